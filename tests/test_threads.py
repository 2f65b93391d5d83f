from chromacell.threads import map_threads, thread_count


def test_nested_maps_keep_their_order_and_do_not_deadlock():
    def row(i):
        return list(map_threads(lambda j: i * j, range(9)))

    assert list(map_threads(row, range(40))) == [[i * j for j in range(9)] for i in range(40)]


def test_closing_leaves_the_rest_undone():
    done = []
    work = map_threads(done.append, range(10_000))
    next(work)
    work.close()
    assert 1 <= len(done) <= 2 * thread_count() + 1

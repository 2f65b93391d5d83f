from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from chromacell.threads import map_threads, serial_blas, thread_count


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


def test_blas_is_serial_for_any_thread_and_is_set_free_again():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    before, inside = counts(), serial_blas()(counts)
    with ThreadPoolExecutor(1) as worker:
        assert inside() == worker.submit(inside).result() == inside() <= {1}
    assert counts() == before

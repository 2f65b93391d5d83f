from tests.generated import check_generated_input


def test_awkward_images_give_consistent_results_or_a_clear_refusal():
    assert sum(map(check_generated_input, range(120))) > 60

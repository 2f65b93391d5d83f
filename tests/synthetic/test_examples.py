import numpy as np
import pytest

from chromacell.synthetic.examples import blood_smear, immunohistochemistry, nuclei_stack


@pytest.fixture(scope="module")
def stack():
    return nuclei_stack()


@pytest.fixture(scope="module")
def smear():
    return blood_smear()


@pytest.mark.parametrize("name", ["smear", "stack"])
def test_shapes_lie_on_their_class_and_train_a_good_model(name, request):
    example = request.getfixturevalue(name)
    model, truth = example.train(method="lvq1"), example.image.to_grid(example.truth)
    assert {shape.class_name for shape in example.shapes} == set(model.class_names.values())
    for shape in example.shapes:
        pixels, _ = shape.pixels(truth.shape, 10**4)
        assert (truth[tuple(pixels.T)] == model.class_value(shape.class_name)).mean() > 0.95
    assert (model.predict(example.image) == example.truth).mean() > 0.97


def test_the_smear_has_four_types_of_white_cell(smear):
    assert len(set(smear.cell_types)) == 4
    assert np.unique(smear.cells[smear.truth == 3]).tolist() == list(range(1, 13))


def test_the_stack_fades(stack):
    assert (stack.image.axes, stack.image.data.dtype) == ("TZCYX", np.uint16)
    assert stack.image.spacing["Z"] > stack.image.spacing["X"]
    assert (np.diff(stack.image.data.mean(axis=(1, 2, 3, 4))) < 0).all()


def test_the_seed_decides_the_smear():
    first, again, other = (blood_smear(seed, (120, 160)).image.data for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_tissue_shapes_tell_brown_from_blue():
    example = immunohistochemistry()
    model = example.train(method="lvq1")
    classes = model.predict(example.image)
    brown, blue = (
        example.image.data[classes == model.class_value(name)].mean(axis=0)
        for name in ("brown stain", "stroma nucleus")
    )
    assert brown[0] > brown[2] + 30
    assert blue[2] > blue[0] + 10

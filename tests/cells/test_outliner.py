"""The network that outlines stained nuclei, on sections that it was not trained on."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc
from chromacell.cells import blocks
from chromacell.cells.segment import network
from chromacell.cells.segment.colors import mixed, stain_mixes
from chromacell.cells.segment.outliner import _compressed
from chromacell.cells.segment.zoom import Zoom
from chromacell.synthetic.examples import immunohistochemistry
from tests.benchmarks.protocol import aggregated_jaccard, load_set, nuclei_draw
from tests.cells.drawing import ball
from tests.shared_data import needs_data
from tests.training.examples import crop, example
from tests.training.sections import draw_section

UNSEEN = 10**6  # training draws its sections from lower seeds


def classified(image, truth):
    return cc.train([image], [nuclei_draw(truth, 0)]).predict(image)


def score(image, classes, truth, **settings):
    return aggregated_jaccard(cc.find_cells(classes, 2, image=image, **settings).labels, truth)


@pytest.fixture(scope="module")
def sections():
    drawn = [draw_section(np.random.default_rng(UNSEEN + seed))[:2] for seed in range(5)]
    return [(image, classified(image, truth), truth) for image, truth in drawn]


def test_outlines_are_far_better_than_the_split_class_map(sections):
    plain = np.mean([score(*section, refine=False) for section in sections])
    assert np.mean([score(*section) for section in sections]) > plain + 0.15


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image * np.uint16(257),
        lambda image: image / 255,
        lambda image: image[..., ::-1],
    ],
    ids=["16-bit", "float", "other colours"],
)
def test_neither_the_range_nor_the_hue_of_a_stain_matters(sections, change):
    image, classes, _ = sections[0]
    assert score(change(image), classes, cc.find_cells(classes, 2, image=image).labels) > 0.98


def test_a_stronger_objective_gives_the_same_nuclei(sections):
    image, classes, _ = sections[0]
    labels = cc.find_cells(classes, 2, image=image).labels
    classes, labels = (one.repeat(3, 0).repeat(3, 1) for one in (classes, labels))
    assert score(cv2.resize(image, None, fx=3, fy=3), classes, labels) > 0.75


def test_blocks_agree_with_the_whole(sections, monkeypatch):
    image, classes, _ = sections[0]
    whole = cc.find_cells(classes, 2, image=image).labels
    monkeypatch.setattr(blocks, "BLOCK_2D", (1, 101, 90))
    assert score(image, classes, whole) > 0.98


def test_the_networks_tiles_agree_with_one_pass(monkeypatch):
    maps = np.float32(example(UNSEEN)[0][:, :160, :144])
    maps[0, 70:] = 0
    reference = cv2.dnn.readNetFromONNX(network._weights())
    reference.setInput(maps[None])
    expected = reference.forward()[0, :3]
    monkeypatch.setattr(network, "_TILE", 3)
    found = network.run_network(maps)
    assert (expected[0, :35] > 0).mean() > 0.05
    assert np.mean((found[0] > 0) == (expected[0] > 0), where=np.arange(80)[:, None] < 35) > 0.995
    assert found[1, :35] == pytest.approx(expected[1, :35], abs=0.1)
    assert (found[0, 56:] < 0).all()


def test_nuclei_that_the_strokes_left_out_stay_out(sections):
    image, classes, truth = sections[0]
    middle = truth.shape[1] // 2
    classes = np.where(np.arange(truth.shape[1]) < middle, classes, 1)
    table = cc.find_cells(classes, 2, image=image).table
    assert len(table) > 0.25 * truth.max()
    assert table["x_px"].max() < middle + 10


@pytest.mark.parametrize("ground", [0, 255], ids=["unscanned", "glass"])
def test_an_empty_slide_around_the_tissue_changes_little(sections, ground):
    image, classes, truth = sections[0]
    alone = score(image, classes, truth)
    slide = np.pad(image, [(0, 600), (0, 600), (0, 0)], constant_values=ground)
    classes, truth = np.pad(classes, (0, 600), constant_values=1), np.pad(truth, (0, 600))
    assert score(slide, classes, truth) == pytest.approx(alone, abs=0.04)


def test_pale_nuclei_in_brown_glands_get_smooth_outlines():
    section = immunohistochemistry()
    annotation = np.zeros(section.image.label_shape, np.uint8)
    values = {each.name: each.value for each in section.classes}
    for shape in section.shapes:
        corners = shape.vertices[:, 2:]
        spot = ball(annotation.shape, corners.mean(axis=0), np.ptp(corners[:, 0]) / 2)
        annotation[spot] = values[shape.class_name]
    classes = cc.train([section.image], [annotation]).predict(section.image)
    table = cc.find_cells(classes, [2, 3], image=section.image).table
    assert len(table) > 200
    assert table["solidity"].quantile(0.25) > 0.87


def test_missing_pixels_spoil_only_their_own_corner(sections):
    image, classes, _ = sections[0]
    whole = cc.find_cells(classes, 2, image=image).labels
    image = image.astype(np.float32)
    image[:5, :5], image[5, 5] = np.nan, np.inf
    assert score(image, classes, whole) > 0.9


def test_a_classifiers_round_nuclei_are_not_taken_for_finished_outlines():
    rng, shape = np.random.default_rng(0), (200, 200)
    centres = [(y, x) for y in range(20, 200, 40) for x in range(20, 200, 40)]
    truth = np.any([ball(shape, centre, 9) for centre in centres], axis=0)
    grain = ndimage.gaussian_filter(rng.normal(size=shape), 1)
    image = 200 * np.exp(-ndimage.gaussian_filter(1.0 * truth, 0.8) - 0.5 * grain)
    too_wide = np.any([ball(shape, centre, 12) for centre in centres], axis=0)
    specks = np.any([ball(shape, (40, x), 2) for x in range(40, 200, 40)], axis=0)
    areas = cc.find_cells(too_wide | specks, 1, image=image).table["area_px"]
    assert areas.tolist() == pytest.approx([truth.sum() / 25] * 25, rel=0.2)


def test_counterstain_is_zero_in_glass_and_in_nuclei_of_any_darkness():
    blue, pink = np.float32([-0.65, -0.7, -0.3]), np.float32([-0.1, -1, -0.2])
    amounts = np.linspace(0, 1, 200, dtype=np.float32)[:, None] ** 4
    mixes = stain_mixes((1 + amounts) * blue, amounts * pink)
    tones = np.stack([0 * blue, blue, 3 * blue, pink])
    darkness, counterstain = mixed(tones, mixes[:-1], mixes[-1]).T
    assert counterstain[:3] == pytest.approx(0, abs=1e-3)
    assert counterstain[3] > 1
    assert darkness[0] < 0 < darkness[1] < darkness[2]


def test_compression_is_the_inverse_hyperbolic_sine():
    values = np.float32([np.geomspace(1e-4, 1e9, 50), -np.geomspace(1e-4, 1e9, 50)])
    assert _compressed(values) == pytest.approx(np.arcsinh(2 * values), abs=1e-5)


@pytest.mark.parametrize("scale", [0.3, 0.77, 1, 1.3])
@pytest.mark.parametrize("step", [1, 2])
def test_zoom_puts_pixels_where_the_image_has_them(scale, step):
    origin, shape = (70_001, 37), (150, 170)
    zoom = Zoom(scale, origin, shape)
    for axis, place in enumerate(np.indices(shape)):
        there = zoom.there(place, step)
        assert not np.any(np.multiply(there.shape, step) % 16)
        assert zoom.back(there, step)[25:-25, 25:-25] == pytest.approx(
            place[25:-25, 25:-25], abs=0.15
        )
        middle = there[len(there) // 2, there.shape[1] // 2]
        on_grid = (float(middle) + origin[axis] + 0.5) * scale / step - 0.5
        assert on_grid == pytest.approx(round(on_grid), abs=0.05)


def test_turned_examples_still_point_to_the_centres_of_their_nuclei():
    drawn, rng = example(UNSEEN), np.random.default_rng(0)
    for _ in range(8):
        inputs, (inside, depth, _, *way) = crop(drawn, 96, rng)
        assert np.corrcoef(inputs[1, ::2, ::2].ravel(), inside.ravel())[0, 1] > 0.3
        for slope, part in zip(np.gradient(depth), way, strict=True):
            assert np.corrcoef(slope.ravel(), part.ravel())[0, 1] > 0.5


@needs_data
@pytest.mark.parametrize(("name", "count"), [("nuclei_he", 1), ("nuclei_stained", 8)])
def test_real_nuclei_gain_too(name, count):
    real = [(i, classified(i, t), t) for i, t in load_set(name, "tuning")[:count]]
    plain = np.mean([score(*section, refine=False) for section in real])
    assert np.mean([score(*section) for section in real]) > plain + 0.05

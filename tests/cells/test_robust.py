"""No part of an image, and no way of taking it, may spoil the counts."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.filters import threshold_otsu

import chromacell as cc
from tests import spoiling
from tests.benchmarks.protocol import nuclei_draw
from tests.cells.drawing import ball, drawn, stained
from tests.cells.jobs import cells_of, f1, field, model_for, nuclei, photographed
from tests.shared_data import DATA, needs_data

KINDS = ["fluorescence", "stain"]
SEEDED = settings(derandomize=True, deadline=None, max_examples=3)


def between(low, high, share):
    return low + (high - low) * share


# By name: the most that each may cost, and how it spoils an image with a strength from 0 to 1.
BOTH = {
    "black fill": (
        0.05,
        lambda image, s: spoiling.padded(image, 0, ((0, 0), (0, int(40 + 200 * s)))),
    ),
    "turned": (0.05, lambda image, s: spoiling.turned(image, 0)),
    "eyepiece": (0.05, lambda image, s: spoiling.eyepiece(image, 0)),
    "missing values": (0.05, lambda image, s: spoiling.missing_tile(image, np.nan)),
    "vignetting": (0.05, lambda image, s: spoiling.vignetted(image, between(0.2, 0.35, s))),
    "hot pixel": (0.05, lambda image, s: spoiling.with_hot_pixel(image, 10 ** between(5, 12, s))),
}
SPOILERS = {
    "fluorescence": BOTH
    | {
        "blot": (0.05, lambda image, s: spoiling.blotted(image, between(800, 4000, s))),
        "glow": (0.05, lambda image, s: spoiling.glowing(image, between(400, 1200, s))),
        "offset": (0.05, lambda image, s: spoiling.rescaled(image, offset=between(200, 2000, s))),
        "gain": (0.1, lambda image, s: spoiling.rescaled(image, gain=4 ** between(-1, 1, s))),
    },
    "stain": BOTH
    | {
        "blot": (
            0.05,
            lambda image, s: spoiling.blotted(image, np.array([90, 60, 130]) * (0.3 + s)),
        ),
        "white fill": (0.05, lambda image, s: spoiling.turned(image, 255)),
        "gain": (0.1, lambda image, s: spoiling.rescaled(image, gain=between(0.5, 1.1, s))),
    },
}


@cache
def unspoiled(kind, seed):
    image, truth = field(kind, seed)
    return image, truth, cells_of(model_for(kind), image).labels


def f1_clear_of(hidden, labels, truth):
    near = ndimage.binary_dilation(hidden, iterations=3)
    return cc.match_cells(*(each * ~np.isin(each, each[near]) for each in (labels, truth))).f1


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in KINDS for name in SPOILERS[k]])
@SEEDED
@given(seed=st.integers(0, 2), strength=st.floats(0, 1))
def test_spoiling_an_image_costs_the_other_cells_little(kind, name, seed, strength):
    (image, truth, clean), (most, spoil) = unspoiled(kind, seed), SPOILERS[kind][name]
    spoiled, back = spoil(image, strength)
    labels, hidden = cells_of(model_for(kind), spoiled).labels, back(np.ones_like(truth)) == 0
    hidden = hidden[: len(truth), : len(truth)]
    assert f1_clear_of(hidden, clean, truth) > 0.9
    assert f1_clear_of(hidden, back(labels), truth) >= f1_clear_of(hidden, clean, truth) - most
    assert not labels[:, len(truth) + 3 :].any()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_calibrated", [False, True])
@SEEDED
@given(seed=st.integers(0, 9), zoom=st.sampled_from([0.5, 2]))
def test_half_or_double_the_pixel_size_costs_little(kind, is_calibrated, seed, zoom):
    def seen(seed, zoom):
        image, truth = field(kind, seed, radius=9 * zoom)
        spacing = dict.fromkeys("YX", 0.5 / zoom) if is_calibrated else {}
        return cc.Image(image, "YXS"[: image.ndim], spacing), truth

    image, truth = seen(100, 1)
    model = cc.train([image], [nuclei_draw(truth, 0)])
    assert f1(model, *seen(seed, zoom)) >= f1(model, *seen(seed, 1)) - 0.1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("noise", [1, 3])
def test_an_empty_field_has_no_cells_however_noisy(kind, noise):
    image = photographed(kind, np.zeros((300, 300)), noise=noise)
    assert cells_of(model_for(kind), image).table.empty


def test_dust_on_glass_is_no_cells():
    dust = ndimage.gaussian_filter(8.0 * (np.random.default_rng(0).random((300, 300)) < 0.001), 1)
    assert cells_of(model_for("stain"), photographed("stain", dust)).table.empty


def test_crowded_nuclei_six_pixels_across_come_out_at_least_as_by_a_threshold():
    image, truth = field("fluorescence", 0, radius=3, count=14)
    plain = cc.match_cells(ndimage.label(image > threshold_otsu(image))[0], truth).f1
    assert f1(model_for("fluorescence", 3), image, truth) >= plain > 0.6


def two_sizes(seed):
    labels, stain = nuclei(seed, radius=5, count=18)
    large, more = nuclei(seed, radius=24, count=2)
    side = len(large) - 10
    labels *= ~np.isin(labels, labels[: side + 16, : side + 16])
    stain *= ndimage.binary_dilation(labels, iterations=2)
    labels[: len(large), : len(large)] += (large + 1000) * (large > 0)
    stain[: len(large), : len(large)] += more
    return photographed("fluorescence", stain, seed), labels


def test_large_and_small_cells_that_were_both_taught_are_both_found():
    image, truth = two_sizes(0)
    strokes = np.maximum(nuclei_draw(truth, 0), 2 * (nuclei_draw(truth * (truth < 1000), 1) == 2))
    image_to_count, truth = two_sizes(1)
    labels = cells_of(cc.train([image], [strokes]), image_to_count).labels
    assert cc.match_cells(labels, truth).f1 > 0.9
    assert cc.match_cells(labels, truth * (truth > 1000)).hits == 4


def test_a_nucleus_that_was_clicked_is_found_with_its_class():
    labels, stain = nuclei(0)
    faint = ndimage.binary_dilation(labels == 28, iterations=2)
    image = photographed("stain", np.where(faint, 0.08 * stain, stain))
    strokes = nuclei_draw(labels * ~faint, 0) * ~faint
    centre = tuple(np.rint(ndimage.center_of_mass(faint)).astype(int))
    strokes[ball(strokes.shape, centre, 1.5)] = 3
    cells = cells_of(cc.train([image], [strokes]), image, (2, 3))
    assert cells.labels[centre] > 0
    assert cells.classes[centre] == 3


def test_nuclei_that_were_drawn_on_as_background_teach_which_to_leave_out():
    def section(seed):
        labels, stain = nuclei(seed, radius=11, count=7)
        y, x = np.indices(labels.shape)
        is_stroma = y > 4 * 3.3 * 11
        fibres = (np.hypot((y % 18 - 9) / 4.5, (x % 50 - 25) / 17) < 1) & (y > 161)
        stain = np.where(is_stroma, ndimage.gaussian_filter(1.0 * fibres, 1), stain)
        return photographed("stain", stain, seed), labels * ~is_stroma, fibres

    image, truth, fibres = section(0)
    strokes = nuclei_draw(truth, 0) * ~fibres
    strokes[170:172], strokes[206:208] = fibres[170:172], fibres[206:208]
    image_to_count, truth, _ = section(1)
    assert f1(cc.train([image], [strokes]), image_to_count, truth) > 0.9


def test_platelets_are_counted_beside_red_cells_and_a_smear_may_have_no_white_cell():
    example = cc.blood_smear(shape=(512, 768))
    model, roles = example.train(), {"cytoplasm": 2, "anucleate": (4, 5)}
    cells = cells_of(model, example.image, 3, **roles)
    counts, platelets = cells.table["class"].value_counts(), ndimage.label(example.truth == 5)[1]
    assert counts["platelet"] == pytest.approx(platelets, rel=0.2)
    assert counts["white cell"] == example.cells.max()
    assert cells.sizes.diameters["platelet"] < cells.sizes.diameters["red cell"] / 2
    pixels = example.image.data.copy()
    glass = np.median(pixels[example.truth == 1], axis=0)
    pixels[ndimage.binary_dilation(example.cells, iterations=4)] = glass
    assert cells_of(model, pixels, 3, cytoplasm=2).table.empty


def test_cells_that_leave_the_class_map_unexplained_are_called_a_problem():
    image, _ = field("stain", 0)
    model = model_for("stain")
    assert not cells_of(model, image).problem
    assert "learned from" in cells_of(model, field("stain", 0, radius=40, count=5)[0]).problem


def test_what_was_learned_is_shown_and_can_be_overruled():
    parts = [(2, (30, 30), 22), (3, (30, 19), 8), (3, (30, 41), 8)]
    classes = drawn((60, 60), *parts)
    lobed, apart = (
        cc.find_cells(classes, 3, 2, image=stained(classes), lobes=x) for x in ("auto", "no")
    )
    assert (len(lobed.table), lobed.sizes.lobes, len(apart.table), apart.sizes.lobes) == (
        1,
        True,
        2,
        False,
    )
    image, model = field("stain", 0)[0], model_for("stain")
    assert cells_of(model, image).sizes.diameters == {"nucleus": pytest.approx(18.5, rel=0.12)}
    assert cells_of(model, image, diameters={"nucleus": 30}).sizes.diameters == {"nucleus": 30}
    with pytest.raises(cc.InputError, match="Use one of"):
        cells_of(model, image, diameters={"nuclei": 30})


@needs_data
def test_a_real_white_cell_with_a_mottled_nucleus_is_one_cell():
    def load(name):
        folder = DATA / "blood_cellavision"
        image = cc.read(folder / "images" / f"{name}.png")
        return image, np.asarray(cc.read_mask(folder / "classes" / f"{name}.png").data)

    model, (image, truth) = (
        cc.train(*zip(*map(load, ["001", "003", "005", "007"]), strict=True)),
        load("011"),
    )
    for known in (model, None):
        labels = cc.find_cells(model.predict(image), 3, 2, image=image, model=known).labels
        assert len(set(labels[truth > 1]) - {0}) == 1

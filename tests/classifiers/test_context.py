import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import chromacell as cc
from chromacell.classifiers.context import engine
from chromacell.classifiers.context.familiarity import Familiarity
from chromacell.classifiers.context.lighting import choose_light
from chromacell.classifiers.context.scores import make_readout, score_context
from chromacell.classifiers.context.surroundings import measure_surroundings
from chromacell.image import Box, as_image
from chromacell.learning.context.fit import sample_points
from chromacell.model.predictor import Predictor
from tests import spoiling
from tests.fields import STAINS, dim_film, disc_truth, painted, scribbles

TRUTH, OTHER_TRUTH = disc_truth(), disc_truth((181, 233), seed=1)
OTHER = painted(OTHER_TRUTH, seed=1)
OUTPUTS = "classes", "confidence", "unfamiliar"


@pytest.fixture(scope="module")
def model():
    return cc.train([painted(TRUTH)], [scribbles(TRUTH)])


def trained_on(image, truth=TRUTH):
    return cc.train([image], [scribbles(truth)])


def test_boundaries_lie_on_edges_that_no_stroke_came_near(model):
    assert (model.predict(OTHER) == OTHER_TRUTH).mean() > 0.998


def test_scores_pick_the_nearest_prototype_of_the_features_that_training_saw(model):
    image, recipe, samples = as_image(painted(TRUTH)), model.recipe, model.samples[0]
    annotation = np.zeros_like(TRUTH)
    annotation[::7, ::5] = TRUTH[::7, ::5]
    samples = cc.train([image], [annotation]).samples[0]
    points = sample_points(recipe, samples, None)
    squared = ((points[:, None].astype(float) - model.prototypes) ** 2).sum(axis=2)
    expected = np.array([-squared[:, model.prototype_classes == v].min(1) / 2 for v in (1, 2, 3)])

    tone, correction = choose_light(recipe, image, 0)
    around = measure_surroundings(image, image.volume(), correction)
    readout = make_readout(
        recipe.center, recipe.projection, model.prototypes, model.prototype_classes
    )
    scores, _ = score_context(around, slice(1), slice(0, 80), tone, recipe.ceilings, readout)
    y, x = np.nonzero(annotation)
    found = scores[:, 0, y // 2, x // 2]
    # Training interpolates before the tone curve and prediction after it, so edges differ a little.
    differences = abs((found - found[0]) - (expected - expected[0]))
    assert np.median(differences[1:]) < 0.05
    assert (found.argmax(axis=0) == expected.argmax(axis=0)).mean() > 0.995


def test_unfamiliar_colours_lie_beyond_the_reach_of_the_palette_at_any_strength(model):
    recipe = model.recipe
    colors = np.random.default_rng(0).uniform(0, 255, (1500, 3))
    toned = choose_light(recipe, as_image(OTHER), 0)[0].densities(np.float32(-colors.T))
    strengths = np.linspace(0, 1.3, 400)[:, None, None]
    familiar = (strengths * recipe.palette).reshape(-1, 3)
    distances = np.linalg.norm((toned.T[:, None] - familiar) @ recipe.color_metric, axis=2)
    for reach in (4.5, 15):
        gap = distances.min(axis=1) - reach
        clear = abs(gap) > 0.1
        assert (
            Familiarity(recipe.palette, recipe.color_metric).excludes(toned, reach) == (gap > 0)
        )[clear].all()


@pytest.fixture(scope="module", params=["plain", "filled and shaded", "enlarged", "shrunk"])
def noise_case(model, request):
    """Noise has close calls everywhere, so any rounding that depends on the tile shows."""
    pixels = np.random.default_rng(0).integers(60, 255, (67, 78, 3), np.uint8)
    pixels = pixels.repeat(7, 0).repeat(7, 1)
    pixels[::5] = pixels[1::5] = 240
    pixels -= np.random.default_rng(1).integers(0, 40, pixels.shape, np.uint8)
    if request.param == "filled and shaded":
        pixels = spoiling.turned(spoiling.vignetted(pixels, 0.5)[0], 0)[0]
        correction = choose_light(model.recipe, as_image(pixels), 0)[1]
        assert correction.levels.shading
        assert correction.fill.is_possible
    size = {"enlarged": 1.37, "shrunk": 0.43}.get(request.param, 1)
    image = cc.Image(pixels, "YXS", {"Y": size, "X": size})
    predictor = Predictor(replace(model, pixel_size=1.0), image)
    whole = predictor.compute(predictor.image.volume(), *OUTPUTS)
    # A pickled predictor has dropped the whole image's scores, and works from halos.
    return whole, pickle.loads(pickle.dumps(predictor))


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 468), st.integers(0, 545), st.integers(1, 200), st.integers(1, 200))
def test_any_box_equals_that_part_of_the_whole_image(noise_case, top, left, height, width):
    whole, predictor = noise_case
    box = Box(0, (0, top, left), (1, min(top + height, 469), min(left + width, 546)))
    for output, part in predictor.compute(box, *OUTPUTS).items():
        np.testing.assert_array_equal(part, whole[output][box.slices])


def test_tiles_chunks_and_a_reloaded_model_agree_on_a_stack_sampled_in_patches(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(engine, "_SAMPLED_WHOLE", 1000)
    truth = np.stack([disc_truth((70, 90), z // 4) for z in range(14)])
    pixels = painted(truth, {1: (100, 90), 2: (150, 400), 3: (900, 200)}, 60, np.uint16)
    spacing = {"Z": 2, "Y": 1, "X": 1}
    image = cc.Image(pixels, "ZYXC", spacing)
    model = trained_on(image, truth)
    model.save(tmp_path / "stack.chromacell")
    lazy = cc.Image(da.from_array(pixels, (3, 50, 50, 1)), "ZYXC", spacing)
    whole = model.confidence(image)
    assert (model.predict(image) == truth).mean() > 0.98
    np.testing.assert_array_equal(model.confidence(image, tile=33), whole)
    np.testing.assert_array_equal(model.confidence(lazy).compute(), whole)
    np.testing.assert_array_equal(
        cc.load_model(tmp_path / "stack.chromacell").confidence(image), whole
    )


def test_time_points_are_never_mixed(model):
    frames = np.stack([OTHER, OTHER[::-1] // 2, painted(np.ones_like(OTHER_TRUTH))])
    together = model.confidence(cc.Image(frames, "TYXS"))
    np.testing.assert_array_equal(together, [model.confidence(frame) for frame in frames])


@pytest.mark.parametrize("gains", [0.7, (1, 0.9, 0.7), (0.75, 1, 1.1), 1 / 255, 257])
def test_exposure_white_balance_and_bit_depth_change_almost_nothing(model, gains):
    assert (model.predict(OTHER * np.array(gains)) == model.predict(OTHER)).mean() > 0.999


def test_a_channel_clipped_by_the_camera_tints_no_cell():
    stains = {1: (250, 230, 210), 2: (190, 160, 170), 3: (165, 160, 170)}
    model = trained_on(painted(TRUTH, stains, noise=2))
    clipped = (painted(OTHER_TRUTH, stains, noise=2) * (1.2, 1, 0.9)).clip(0, 255).astype(np.uint8)
    assert (model.predict(clipped) == OTHER_TRUTH).mean() > 0.99


@pytest.mark.parametrize("value", STAINS)
@pytest.mark.parametrize("noise", [0, 4])
def test_a_field_of_one_class_stays_that_class(model, value, noise):
    assert (model.predict(painted(np.full((90, 90), value), noise=noise)) == value).all()


@pytest.mark.parametrize("gain", [0.6, 0.7, 0.8, 1.05])
def test_a_blank_field_in_other_light_holds_no_cells(model, gain):
    assert (model.predict(painted(np.ones((90, 90), int)) * gain) == 1).all()


@pytest.mark.parametrize("offset", [0, 50_000, -300])
@pytest.mark.parametrize("levels", [(100, 400, 1200), (100, 500, 700), (100, 1000, 1250)])
def test_absolute_intensity_stays_a_signal_in_fluorescence(offset, levels):
    def field(truth, seed):
        return painted(truth, dict(enumerate(levels, 1)), 25, np.float32, seed) + offset

    discs = disc_truth(radii=(14,))
    truth = np.hstack([discs, np.where(discs > 1, 3, 1)]).astype(np.uint8)
    model = trained_on(field(truth, 0), truth)
    for expected in (*np.hsplit(truth, 2), np.ones((60, 60), int)):
        assert (model.predict(field(expected, 1)) == expected).mean() > 0.99


@pytest.mark.parametrize(("dim", "bright"), [(1, 8), (0.6, 3), (1.5, 30)])
def test_strokes_on_the_dim_half_of_mottled_nuclei_count(dim, bright):
    film, labels = dim_film(3, dim=dim, bright=bright)
    truth = np.uint8(1 + (labels > 0))
    found = cc.train(list(film[:2]), list(map(scribbles, truth[:2]))).predict(film[2]) == 2
    assert (found & (labels[2] > 0)).sum() / (found | (labels[2] > 0)).sum() > 0.85
    assert ndimage.mean(found, labels[2], np.unique(labels[2])[1:]).min() > 0.7


def test_colour_counts_in_full_only_where_it_tells_the_classes_apart(model):
    film, labels = dim_film(1)
    assert model.recipe.color_weight > 0.9
    assert trained_on(film[0], np.uint8(1 + (labels[0] > 0))).recipe.color_weight < 0.3


@pytest.mark.parametrize("channels", [12, 40])
@pytest.mark.parametrize(("noise", "blur"), [(5, 1.2), (100, 0)])
def test_many_channels_leave_the_training_image_familiar(channels, noise, blur):
    rng = np.random.default_rng(channels)
    colors = np.vstack([np.zeros((2, channels)), rng.uniform(0, 800, (2, channels))])
    pixels = ndimage.gaussian_filter(colors[TRUTH], (blur, blur, 0))
    pixels = np.float32(pixels + rng.normal(500, noise, pixels.shape))
    model = trained_on(cc.Image(pixels, "YXC"))
    assert model.unfamiliar(cc.Image(pixels, "YXC")).mean() < 0.03
    pixels[:20, :20, ::2] += 2000
    assert model.unfamiliar(cc.Image(pixels, "YXC"))[:20, :20].all()


def test_texture_alone_tells_classes_apart():
    truth = np.where(disc_truth((240, 240), radii=(40,)) > 1, 2, 1).astype(np.uint8)

    def field(seed):
        return 1000 + np.random.default_rng(seed).normal(0, 1, truth.shape) * np.where(
            truth > 1, 60, 15
        )

    assert (trained_on(field(0), truth).predict(field(1)) == truth).mean() > 0.95


def test_a_class_may_be_both_darker_and_brighter_than_another():
    truth = np.where(TRUTH == 2, 2, 1).astype(np.uint8)
    model = cc.train([painted(TRUTH)], [np.where(scribbles(TRUTH) > 0, truth, 0)])
    assert ((model.predict(OTHER) == 2) == (OTHER_TRUTH == 2)).mean() > 0.99


def test_close_colours_of_many_classes_stay_apart():
    rng = np.random.default_rng(0)
    colors = dict(
        enumerate(np.stack(np.meshgrid(*[[110, 150, 190, 230]] * 3), -1).reshape(-1, 3), 1)
    )
    truth = (rng.permutation(64) + 1).reshape(8, 8).repeat(24, 0).repeat(24, 1).astype(np.uint8)
    model = trained_on(painted(truth, colors), truth)
    assert (model.predict(painted(truth.T, colors, seed=1)) == truth.T).mean() > 0.97


def test_thin_lines_survive_smoothing():
    truth = np.ones((120, 120), np.uint8)
    truth[:, 11::30] = truth[:, 12::30] = truth[:, 13::30] = 3
    model = cc.train([painted(truth)], [np.where(np.arange(120)[:, None] % 9 == 0, truth, 0)])
    assert (model.predict(painted(truth.T)) == truth.T).mean() > 0.999


def test_ink_is_unfamiliar_and_cells_are_not(model):
    inked, ink = OTHER.copy(), np.zeros(OTHER_TRUTH.shape, bool)
    ink[41:72, 53:90] = True
    inked[ink] = (30, 150, 70)
    flagged = model.unfamiliar(inked)
    assert flagged[ink].all()
    assert flagged[~ink].mean() < 0.01


def test_confidence_is_low_where_the_class_is_wrong(model):
    noisy = painted(OTHER_TRUTH, noise=25)
    wrong, confidence = model.predict(noisy) != OTHER_TRUTH, model.confidence(noisy)
    assert 0 <= confidence.min() < confidence.max() <= 1
    assert np.median(confidence[wrong]) < np.quantile(confidence[~wrong], 0.1)


def test_missing_values_are_flagged_and_spoil_nothing_around_them(model):
    pixels = OTHER.astype(float)
    pixels[5, 7], pixels[100, 3, 1], pixels[9, 200] = np.nan, np.inf, -1e300
    missing = ~(abs(pixels) < 1e9).all(axis=2)
    assert (model.predict(pixels) == model.predict(OTHER)).mean() > 0.999
    assert model.unfamiliar(pixels)[missing].all()
    assert not model.confidence(pixels)[missing].any()


@pytest.mark.parametrize("value", [0, 255, np.nan, -5, 1e29])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (37, 2)])
def test_flat_and_tiny_images_get_one_class_and_a_finite_confidence(model, value, shape):
    pixels = np.full((*shape, 3), value, float)
    assert set(model.predict(pixels).ravel()) in ({1}, {2}, {3})
    assert np.isfinite(model.confidence(pixels)).all()


@pytest.mark.parametrize("dtype", [">u2", "f2", "i4", "f8", "u8"])
def test_the_dtype_and_the_memory_layout_do_not_matter(model, dtype):
    planar = cc.Image(np.ascontiguousarray(OTHER.astype(dtype).transpose(2, 1, 0)), "SXY")
    np.testing.assert_array_equal(model.predict(planar).T, model.predict(OTHER))


def test_recolouring_paints_each_class_in_the_colour_of_its_samples(model):
    assert np.median(abs(model.recolor(OTHER) - painted(OTHER_TRUTH, noise=0, dtype=float))) <= 1

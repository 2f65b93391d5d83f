import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Literal, get_args, get_origin

import numpy as np
import pytest

import chromacell as cc
from chromacell.learning.collect import annotation_shapes, collect_samples
from chromacell.learning.scoring import held_out_score
from chromacell.learning.settings import (
    CHOICE_NAMES,
    ClusterSettings,
    EdgeSettings,
    HueSettings,
    TrainSettings,
)
from chromacell.learning.suggest import most_helpful_spot
from chromacell.learning.train import learn
from chromacell.model.classes import default_class
from chromacell.model.predictor import Predictor
from tests.fields import STAINS, disc_truth, painted, scribbles

TRUTH = disc_truth()
IMAGE, DRAWN = painted(TRUTH), scribbles(TRUTH)
CLASSES = [default_class(value, name) for value, name in enumerate("abc", 1)]


def rectangle(name, top, left, bottom, right):
    corners = [(top, left), (top, right), (bottom, right), (bottom, left)]
    return cc.Shape("rectangle", np.array([(0, 0, y - 0.5, x - 0.5) for y, x in corners]), name)


def samples_of(image, annotation):
    return collect_samples(image, annotation_shapes(image, annotation, CLASSES), CLASSES)


def test_classes_keep_their_values_and_take_names_in_order():
    model = cc.train([IMAGE], [np.array([0, 200, 7, 50])[DRAWN]], class_names=["x", "y", "z"])
    assert model.class_names == {7: "x", 50: "y", 200: "z"}
    assert (model.predict(IMAGE) == np.array([0, 200, 7, 50])[TRUTH]).mean() > 0.99


def test_the_seed_decides_the_model():
    first, again, other = (cc.train([IMAGE], [DRAWN], seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("settings", "method", "features"),
    [
        ({}, "metric", "context"),
        ({"method": "lvq1"}, "lvq1", "color"),
        ({"features": "color"}, "lvq1", "color"),
        ({"method": "lvq1", "features": "context", "prototypes": 30}, "lvq1", "context"),
    ],
)
def test_every_method_learns_the_discs(settings, method, features):
    model = cc.train([IMAGE], [DRAWN], **settings)
    assert (model.settings["method"], model.settings["features"]) == (method, features)
    assert (model.predict(IMAGE) == TRUTH).mean() > 0.98


def test_one_pixel_per_class_is_enough():
    annotation = np.zeros_like(TRUTH)
    for value in STAINS:
        annotation[tuple(np.argwhere(value == DRAWN)[9])] = value
    assert (cc.train([IMAGE], [annotation]).predict(IMAGE) == TRUTH).mean() > 0.95


@pytest.mark.parametrize(
    ("images", "annotations", "settings", "message"),
    [
        ([IMAGE], [0 * DRAWN], {}, "no samples"),
        ([], [], {}, "no samples"),
        ([IMAGE], [DRAWN > 0], {}, "one class"),
        ([IMAGE], [DRAWN[1:]], {}, r"shape \(159, 200\)"),
        ([IMAGE], [DRAWN, DRAWN], {}, "1 images and 2 annotations"),
        (IMAGE, DRAWN, {}, "are lists"),
        ([IMAGE], [DRAWN * 100.0], {}, "value 300"),
        ([IMAGE], [DRAWN / 2], {}, "value 0.5"),
        ([np.zeros((5, 160, 200))], [DRAWN], {}, "Name its axes"),
        ([IMAGE, cc.Image(IMAGE[..., :2], "YXC")], [DRAWN] * 2, {}, "1 has 3 and image 2 has 2"),
        ([IMAGE], [DRAWN], {"class_names": ["a", "b"]}, "2 class names"),
        ([IMAGE], [DRAWN], {"class_names": ["a", "b", "a"]}, "repeat"),
        ([IMAGE], [DRAWN], {"method": "forest"}, "Use one of"),
        ([IMAGE], [DRAWN], {"method": "metric", "features": "color"}, "lvq1"),
    ],
)
def test_mistakes_are_named(images, annotations, settings, message):
    with pytest.raises(ValueError, match=message):
        cc.train(images, annotations, **settings)


def test_shapes_off_the_image_are_named():
    shapes = [rectangle("a", -30, 0, -9, 9), rectangle("b", 0, 900, 9, 990)]
    with pytest.raises(ValueError, match="cover no pixel"):
        learn([collect_samples(IMAGE, shapes, CLASSES)], CLASSES)


def test_a_saved_model_learns_a_new_class_without_its_first_image(tmp_path):
    cc.train([IMAGE], [DRAWN], class_names=list("abc")).save(tmp_path / "model")
    saved, red = cc.load_model(tmp_path / "model"), default_class(4, "red cell")
    truth = np.where(disc_truth(radii=(14,)) > 1, 4, 1).astype(np.uint8)
    image, classes = painted(truth, STAINS | {4: (215, 130, 125)}), [*saved.classes, red]
    more = collect_samples(image, annotation_shapes(image, scribbles(truth), classes), classes)
    model = learn([*saved.samples, more], classes)
    assert (model.predict(IMAGE) == TRUTH).mean() > 0.99
    assert (model.predict(image) == truth).mean() > 0.99


def test_one_small_shape_corrects_a_mistake_among_many_large_ones():
    image, annotation = IMAGE.copy(), DRAWN.copy()
    debris = np.s_[47:60, 47:60], np.s_[101:114, 155:168]
    for spot in debris:
        image[spot] = painted(np.ones((13, 13), int), {1: (110, 50, 90)})
    annotation[debris[0]] = annotation[debris[1]] = 0
    assert (cc.train([image], [annotation]).predict(image)[debris[0]] != 1).mean() > 0.9
    annotation[51:56, 50:57] = 1
    corrected = cc.train([image], [annotation]).predict(image)
    assert all((corrected[spot] == 1).mean() > 0.8 for spot in debris)
    assert (corrected == TRUTH).mean() > 0.98


def test_damaged_context_is_refused_before_it_reaches_a_kernel():
    samples = samples_of(IMAGE, DRAWN)
    damaged = replace(
        samples, context=dict(samples.context, measures=samples.context["measures"][:, :, :4])
    )
    with pytest.raises(ValueError, match="no usable surroundings"):
        learn([damaged], CLASSES)


def test_later_shapes_cover_earlier_ones():
    samples = collect_samples(
        IMAGE, [rectangle("a", 0, 0, 10, 10), rectangle("b", 0, 6, 10, 12)], CLASSES
    )
    assert samples.counts == {1: 60, 2: 60}
    np.testing.assert_array_equal(
        samples.values[samples.classes == 2], IMAGE[:10, 6:12].reshape(-1, 3)
    )


def test_a_vast_shape_on_a_slide_reads_a_few_tiles_and_hides_what_lies_beneath():
    class Slide:
        shape, dtype, pixels_read = (60_000, 60_000), np.dtype(np.uint8), 0

        def __getitem__(self, where):
            block = np.broadcast_to(np.uint8(9), self.shape)[where]
            self.pixels_read += block.size
            return block

    slide = Slide()
    shapes = [rectangle("a", 99, 99, 120, 120), rectangle("b", 0, 0, 50_000, 50_000)]
    samples = collect_samples(cc.Image(slide, "YX"), shapes, CLASSES)
    assert samples.counts == {2: pytest.approx(50_000**2, rel=0.01)}
    assert 0 < slide.pixels_read < 10e6


def test_whole_images_are_held_out_when_every_class_is_on_two():
    truths = [disc_truth(seed=seed) for seed in range(3)]
    score = held_out_score([samples_of(painted(t), scribbles(t)) for t in truths], CLASSES)
    assert score.held_out == "images"
    assert (score.table.recognised > 0.99).all()


def test_classes_that_look_alike_score_low_and_are_named():
    image = painted(np.minimum(TRUTH, 2))
    random_halves = np.where(np.arange(160)[:, None] // 13 % 2, 2, 3)
    score = held_out_score([samples_of(image, np.where(DRAWN > 1, random_halves, DRAWN))], CLASSES)
    assert (score.held_out, score.most_confused) == ("shapes", ("b", "c"))
    assert score.table.iou["b"] < 0.7 < 0.95 < score.table.iou["a"]


def test_one_shape_per_class_gives_no_score():
    shapes = [rectangle("a", 0, 0, 5, 5), rectangle("b", 24, 24, 30, 30)]
    with pytest.raises(ValueError, match="at least two of each class"):
        held_out_score([collect_samples(IMAGE, shapes, CLASSES)], CLASSES)


def test_the_most_helpful_spot_is_the_unfamiliar_one_until_it_was_visited():
    image = IMAGE.copy()
    image[100:125, 30:55] = (30, 150, 70)
    predictor = Predictor(cc.train([IMAGE], [DRAWN]), image)
    spot = most_helpful_spot(predictor, predictor.image.volume())
    assert (image[spot[2:]] == (30, 150, 70)).all()
    assert (
        np.hypot(
            *np.subtract(most_helpful_spot(predictor, predictor.image.volume(), [spot]), spot)[2:]
        )
        > 40
    )


def test_the_open_background_of_a_full_mask_outweighs_its_slivers():
    mask = np.full((300, 300), 1, np.uint8)
    mask[:, 200:] = 2
    mask[2::4, 202::4] = 1
    samples = samples_of(np.indices(mask.shape)[1], mask)
    assert (samples.values[samples.classes == 1] < 200).mean() > 0.5


def test_warming_up_leaves_nothing_to_compile(tmp_path):
    program = """if True:
        import numpy as np
        import chromacell as cc
        from chromacell.classifiers import filters
        from chromacell.classifiers.context import familiarity, tone, votes
        from chromacell.learning.warm_up import warm_up
        from tests import fields, spoiling

        def variants():
            kernels = (k for m in (filters, familiarity, tone, votes) for k in vars(m).values())
            return [len(k.signatures) for k in kernels if hasattr(k, "signatures")]

        warm_up()
        assert set(variants()) == {1}, variants()
        truth = fields.disc_truth()
        pixels = spoiling.eyepiece(spoiling.vignetted(fields.painted(truth))[0], 0)[0]
        stack = cc.Image(np.stack([pixels[..., :2].astype(">u2")] * 3), "ZYXC")
        for image, classes in (pixels, truth), (stack, np.stack([truth] * 3)):
            cc.train([image], [fields.scribbles(classes)]).save(PATH)
            for apply in "predict", "confidence", "unfamiliar":
                getattr(cc.load_model(PATH), apply)(image, tile=99)
        assert set(variants()) == {1}, variants()
    """
    program = f"PATH = {str(tmp_path / 'model')!r}\n{program}"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])


def test_every_choice_has_a_name_to_show():
    kinds = (TrainSettings, HueSettings, ClusterSettings, EdgeSettings)
    types = (field.type for kind in kinds for field in fields(kind))
    choices = {each for one in types if get_origin(one) is Literal for each in get_args(one)}
    assert choices | {cc.hue_som().settings["method"]} == set(CHOICE_NAMES)

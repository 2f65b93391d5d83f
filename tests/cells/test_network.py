"""The network against plain references, and its first training."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit

from chromacell.cells.segment.network.descent import backpropagate, descend, random_crop
from chromacell.cells.segment.network.inputs import compressed
from chromacell.cells.segment.network.layers import Conv
from chromacell.cells.segment.network.run import run_network
from chromacell.cells.segment.network.unet import (
    INSIDE,
    N_INPUTS,
    UNET,
    checked_weights,
    random_weights,
    shipped_weights,
)
from chromacell.cells.segment.network.zoom import Zoom
from chromacell.errors import InputError
from chromacell.training.lessons import lessons
from tests.cells.drawing import NUCLEUS, crowd


def batch(rng, count=2, side=32):
    shape = count, side, side
    return np.concatenate(
        [rng.normal(size=(*shape, N_INPUTS)), rng.random((*shape, 5))], -1, dtype="f"
    )


@pytest.mark.parametrize("size", [1, 3])
def test_a_layer_is_a_rectifier_and_a_correlation(size):
    rng, layer = np.random.default_rng(0), Conv("a", 3, 2, size)
    maps, values = (
        rng.normal(size=(2, 70, 50, 3)).astype("f"),
        rng.normal(size=layer.shape).astype("f"),
    )
    kernels = values[:-1].reshape(1, size, size, 3, 2)
    expected = [
        ndimage.correlate(maps.clip(0), kernels[..., k], mode="constant")[..., 1] + values[-1, k]
        for k in range(2)
    ]
    assert np.allclose(layer({"a": values}, maps, None), np.stack(expected, -1), atol=1e-5)


def test_gradients_agree_with_differences_of_the_loss():
    rng = np.random.default_rng(0)
    weights, crops = random_weights(rng), batch(rng)

    def loss(values):
        logits = UNET(values, crops[..., :N_INPUTS], None).astype(float)
        entropy = np.logaddexp(0, logits) - crops[..., N_INPUTS:-1] * logits
        return (entropy * [1, 3, 2, 0.7] * crops[..., -1:]).sum() / (crops[..., -1].sum() + 1)

    gradients, _ = backpropagate(weights, crops)
    assert gradients.keys() == weights.keys()
    for name, gradient in gradients.items():
        step = 0.005 * gradient / np.linalg.norm(gradient)
        ahead, behind = (loss(weights | {name: weights[name] + s}) for s in (step, -step))
        assert (ahead - behind) / 2 == pytest.approx((gradient * step).sum(), rel=0.03), name


def test_running_in_tiles_and_only_near_marks_gives_the_whole_networks_objects():
    mask = np.pad(crowd(32, pitch=23, radius=7)[:200, :752] == NUCLEUS, [(0, 200), (0, 0)])
    inputs = np.dstack([mask, 0 * mask, *[compressed(mask.astype("f"))] * 2, 0 * mask]).astype("f")
    whole = expit(UNET(shipped_weights(), inputs[None], None)[0, ..., INSIDE])
    tiled = run_network(shipped_weights(), inputs)[..., INSIDE]
    assert np.mean((tiled > 0.5) != (whole > 0.5)) < 0.001
    assert not tiled[300:].any()


def test_the_fast_arcsinh_is_numpys():
    values = np.linspace(-300, 300, 10_000, dtype="f").reshape(100, 100)
    assert np.allclose(compressed(values), np.arcsinh(2 * values), atol=1e-4)


@pytest.mark.parametrize("scale", [0.37, 1, 2.5])
def test_overlapping_windows_are_zoomed_onto_one_grid(scale):
    plane = ndimage.gaussian_filter(np.random.default_rng(0).random((200, 200), "f"), 2)
    whole, part = Zoom(scale, (0, 0), (200, 200)), Zoom(scale, (53, 71), (147, 129))
    there_and_back = (
        whole.back(whole.there(plane))[53:, 71:],
        part.back(part.there(plane[53:, 71:])),
    )
    assert np.allclose(*(each[20:-20, 20:-20] for each in there_and_back), atol=1e-3)


def test_weights_of_another_network_are_refused():
    with pytest.raises(InputError, match="Learn from its outlines again"):
        checked_weights({"stem": np.zeros((3, 3))})


def test_drawn_lessons_repeat_from_a_seed_and_teach_random_weights():
    drawn = [lesson for seed in range(12) for lesson in lessons(seed)]
    assert all(np.isfinite(lesson).all() for lesson in drawn)
    assert np.array_equal(lessons(0)[0], drawn[0])
    rng = np.random.default_rng(0)
    crops = np.stack([random_crop(each, np.divide(each.shape[:2], 2), 32, rng) for each in drawn])
    errors = list(descend(random_weights(rng), lambda now: backpropagate(now, crops), [0.02] * 25))
    assert errors[-1] < errors[0] / 3

"""How the network learns: at first from many drawn fields, and later from a user's outlines."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from chromacell.cells.segment.network.inputs import IMAGE
from chromacell.cells.segment.network.layers import Floats, Pullback, Weights
from chromacell.cells.segment.network.unet import N_INPUTS, UNET

Lesson: TypeAlias = NDArray[Any]
"""Shape (y, x, 10): the network's five inputs, its four targets, and how much each pixel counts."""

Gradients: TypeAlias = dict[str, Floats]

_TARGETS, _WEIGHT = slice(N_INPUTS, -1), slice(-1, None)
_IMPORTANCE = np.array([1, 3, 2, 0.7], np.float32)
_MOMENTUM = 0.93


def random_crop(lesson: Lesson, center: Any, side: int, rng: np.random.Generator) -> Floats:
    """Cut a square around a (y, x) `center`: turned, stretched and toned at random."""
    flips = np.diag(rng.choice([-1.0, 1.0], 2))
    if rng.random() < 0.5:  # onto whole pixels, which keeps the finest detail
        turn, center = flips[rng.permutation(2)], np.floor(center) + 0.5
    else:
        sine, cosine = np.sin(angle := rng.uniform(0, 7)), np.cos(angle)
        stretch = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.07, 2))
        turn = np.array([[cosine, -sine], [sine, cosine]]) @ flips * stretch
    reach = int(np.abs(turn).sum(axis=1).max() * side / 2) + 2
    start = np.maximum(np.subtract(center, reach).astype(int), 0)
    near = lesson[start[0] : start[0] + 2 * reach, start[1] : start[1] + 2 * reach]
    matrix = np.c_[turn, (center - start)[::-1] - turn.sum(axis=1) * (side - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = np.asarray(
        cv2.warpAffine(
            near.astype(np.float32), matrix, (side, side), None, flags, cv2.BORDER_REFLECT
        ),
        np.float32,
    )
    gains = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.15, 3))
    gains[-1] *= -1 if rng.random() < 0.1 else 1
    mixes = np.sinh(crop[..., IMAGE]) * gains.astype(np.float32)
    mixes += (
        rng.normal(0, 0.12) + rng.normal(0, 0.06, 3) * [1, 1, int(mixes[..., -1].any())]
    ).astype(np.float32)
    if rng.random() < 0.3:  # unmixing the stains amplifies a scanner's noise
        noise = rng.standard_normal((side, side, 3), np.float32)
        mixes += noise * (rng.uniform(0, 0.4) * np.array([1, 0.2, 1]) * mixes[..., -1].any())
    crop[..., IMAGE] = np.arcsinh(mixes)
    return crop


def loss_gradient(logits: Floats, batch: Floats) -> tuple[Floats, float]:
    """Give the gradient of the cross-entropy with the batch's targets, and the squared error."""
    errors = expit(logits) - batch[..., _TARGETS]
    gradient = errors * _IMPORTANCE * (batch[..., _WEIGHT] / (batch[..., _WEIGHT].sum() + 1))
    return gradient, float((gradient * errors).sum())


def backpropagate(weights: Weights, batch: Floats) -> tuple[Gradients, float]:
    """Give the gradients of the weights for a batch of crops, and its error."""
    tape: list[Pullback] = []
    gradients: Gradients = {}
    logits = UNET(weights, np.ascontiguousarray(batch[..., :N_INPUTS]), tape)
    gradient, error = loss_gradient(logits, batch)
    tape[0](gradient, gradients)
    return gradients, error


def descend(
    weights: dict[str, Floats],
    gradients_at: Callable[[Weights], tuple[Gradients, float]],
    rates: Sequence[float],
    decay: float = 0.0,
) -> Generator[float, None, None]:
    """Take a step at each rate, in place, and yield each step's error.

    Steps follow the orthogonalised momentum (Muon: Jordan et al., 2024), which needs far fewer of
    them than Adam does.
    """
    momenta = {name: np.zeros_like(values) for name, values in weights.items()}
    for rate in map(float, rates):
        gradients, error = gradients_at(weights)
        for name, gradient in gradients.items():
            momenta[name] += (1 - _MOMENTUM) * (gradient - momenta[name])
            ahead = gradient + _MOMENTUM * (momenta[name] - gradient)
            weights[name] = weights[name] * (1 - decay * rate) - rate * _orthogonal(ahead)
        yield error


def _orthogonal(matrix: Floats) -> Floats:
    """Bring all singular values near 1, by Newton and Schulz's iteration on the Gram matrix."""
    if len(matrix) < matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / np.float32(np.linalg.norm(matrix) + 1e-20)
    gram = matrix.T @ matrix
    total = identity = np.eye(len(gram), dtype=np.float32)
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        total, gram = total @ factor, factor @ gram @ factor
    return matrix @ total

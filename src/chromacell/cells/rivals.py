"""Choosing the most convincing of rival outlines for stained nuclei.

A mask's waists miss nuclei that overlap, and a pale nucleus comes out of a threshold in crumbs.
Both still have an edge all round them, which a smooth curve can find.
"""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from chromacell.cells.levels import Edges
from chromacell.cells.masks import Labels, Mask, blurred
from chromacell.cells.objects import MIN_PIXELS, Objects
from chromacell.cells.settings import CellSettings
from chromacell.cells.snakes import CIRCLE, Patches, settled
from chromacell.cells.survey import Typical

# Lengths are in radii of a typical nucleus.
_SMOOTHING = 0.08
_SEEDS = (0.5, 0.8), (0.8, 0.65), (1.3, 0.65)  # the radius and the spacing of the first circles
_SURE = 0.78  # an object with this much support has no rivals
_MAX_OVERLAP = 0.2
_MIN_RIVAL = 0.2  # of a typical nucleus: smaller curves settle on grains of chromatin
_MAX_LOG_SIZE = 2.0
# An outline convinces if the sum of these traits, so weighted, is above the bar.
_WEIGHTS = {
    "support": 1.4,
    "steepness": 0.08,
    "hollowness": -0.24,
    "raggedness": -0.19,
    "size": 0.08,
    "odd size": -0.056,
    "stain": -0.13,
    "classified": 0.15,
    "masked": 0.33,
}
_BAR = 1.45
_HEAD_START = 0.12  # of the mask's own objects


def best_outlines(
    objects: Objects,
    classified: Mask,
    edges: Edges,
    typical: Typical,
    settings: CellSettings,
    origin: tuple[int, ...],
) -> Labels:
    """Let curves compete with the objects cut from the mask of one plane.

    `origin` is the window's place in the image, so that overlapping windows try the same curves.
    """
    labels, radius = objects.labels[0], typical.radius
    # On this scale, the rim of a pale nucleus counts for more than the grain of a dark one.
    stain = 1.5 * np.log1p(np.maximum(edges.evidence, -0.2))
    stain = blurred(stain, max(_SMOOTHING * radius, 1))[0]
    slopes = _slopes(stain, radius)
    maps = np.stack([stain, classified[0], edges.mask[0]], axis=-1, dtype=np.float32)
    own = _patches(labels)
    own_traits = _traits(own, slopes, maps, typical)
    is_sure = own_traits["support"] > _SURE
    unsure = (edges.mask[0] | classified[0]) & ~np.r_[False, is_sure].take(labels)
    circles = [_circles(unsure, size * radius, gap * radius, origin) for size, gap in _SEEDS]
    seeds = np.vstack([_ellipses(objects)[~is_sure], *circles])
    # By the root of its steepness, a faint edge holds a curve even beside a strong one.
    pulls = np.asarray(slopes / np.sqrt(np.abs(slopes) + 1e-3), np.complex64)
    rivals = settled(seeds, pulls, radius, complex(origin[-1], origin[-2]))

    own_scores = _scores(own_traits) + _HEAD_START
    # What the user's own settings have cut or kept is not lightly overruled.
    own_scores += 2 * abs(settings.split - CellSettings.split) + 10 * is_sure
    is_small = np.diff(own.ends) < CellSettings.min_size * typical.size
    own_scores[is_small] = np.maximum(own_scores[is_small], 1e-6)
    scores = _scores(_traits(rivals, slopes, maps, typical))
    least = max(max(settings.min_size, _MIN_RIVAL) * typical.size, 3 * MIN_PIXELS)
    scores[np.diff(rivals.ends) < least] = 0
    both = Patches(
        np.r_[own.pixels, rivals.pixels], np.r_[own.ends, own.ends[-1] + rivals.ends[1:]]
    )
    scores = np.r_[own_scores, scores]
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
    return _paint(*both, order, labels.size).reshape(objects.labels.shape)


def _slopes(values: NDArray[np.float32], radius: float) -> NDArray[np.complex64]:
    """Give the rise per radius, as x + iy."""
    parts = [cv2.Sobel(values, -1, dx, 1 - dx, ksize=1, scale=radius / 2) for dx in (1, 0)]
    return np.stack(parts, axis=-1).view(np.complex64)[..., 0]


def _patches(labels: Labels) -> Patches:
    pixels = np.flatnonzero(labels > 0).astype(np.int32)
    owners = labels.ravel()[pixels]
    return Patches(
        pixels[np.argsort(owners, kind="stable")], np.bincount(owners, minlength=1).cumsum()
    )


def _ellipses(objects: Objects) -> NDArray[np.complex128]:
    """Give the ellipse with the moments of each object."""
    points = 2 * np.linalg.cholesky(objects.spreads) @ np.array([CIRCLE.imag, CIRCLE.real])
    # Moments are taken on a grid with a rim of one pixel.
    points += objects.centres[:, 1:, None] - 1
    return points[:, 1] + 1j * points[:, 0]


def _circles(
    mask: Mask, radius: float, gap: float, origin: tuple[int, ...]
) -> NDArray[np.complex128]:
    pitch = max(int(gap), 2)
    top, left = (-start % pitch for start in origin[-2:])
    y, x = np.nonzero(mask[top::pitch, left::pitch])
    centres = pitch * (x + 1j * y) + complex(left, top)
    return centres[:, None] + radius * CIRCLE


def _traits(
    patches: Patches, slopes: NDArray[np.complex64], maps: NDArray[np.float32], typical: Typical
) -> dict[str, NDArray[np.float64]]:
    rim, inner, likeness = _means(*patches, slopes, maps)
    size = np.log(np.maximum(np.diff(patches.ends), 1) / typical.size)
    size = size.clip(-_MAX_LOG_SIZE, _MAX_LOG_SIZE)
    return {
        "support": rim[:, 0],
        "steepness": rim[:, 1],
        "hollowness": inner[:, 0],
        "stain": inner[:, 1],
        "classified": inner[:, 2],
        "masked": inner[:, 3],
        "raggedness": np.log(1.02 - np.minimum(likeness, 1)),
        "size": size,
        "odd size": size**2,
    }


def _scores(traits: dict[str, NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.asarray(sum(_WEIGHTS[name] * trait for name, trait in traits.items())) - _BAR


@njit(nogil=True, cache=True, fastmath=True)
def _means(
    pixels: NDArray[np.int32],
    ends: NDArray[np.int64],
    slopes: NDArray[np.complex64],
    maps: NDArray[np.float32],
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Measure each patch along its rim and inside it, and rate how like an ellipse it is."""
    height, width = slopes.shape
    rims, inners = np.zeros((len(ends) - 1, 2)), np.zeros((len(ends) - 1, 4))
    likeness = np.zeros(len(ends) - 1)
    owner = np.full(height * width, -1, np.int32)
    for index in range(len(ends) - 1):
        patch, rim, inner = pixels[ends[index] : ends[index + 1]], rims[index], inners[index]
        n, centre = max(len(patch), 1), 0j
        for pixel in patch:
            owner[pixel] = index
            y = np.int64(np.uint32(pixel) // np.uint32(width))
            centre += complex(pixel - y * width, y)
        centre /= n
        n_rim, yy, xx, yx = 0, n / 12, n / 12, 0.0
        for pixel in patch:
            y = np.int64(np.uint32(pixel) // np.uint32(width))
            x = pixel - y * width
            out, slope = complex(x, y) - centre, slopes[y, x]
            yy, xx, yx = yy + out.imag**2, xx + out.real**2, yx + out.imag * out.real
            # The image's border is no rim.
            up, down = -width * (y > 0), width * (y < height - 1)
            left, right = -int(x > 0), int(x < width - 1)
            above = owner[pixel + up + left] == index, owner[pixel + up + right] == index
            below = owner[pixel + down + left] == index, owner[pixel + down + right] == index
            if above[0] and above[1] and below[0] and below[1]:
                rise = slope.real * out.real + slope.imag * out.imag
                inner[0] += max(rise, 0.0) / (np.sqrt(out.real**2 + out.imag**2) + 1)
                for k in range(3):
                    inner[k + 1] += maps[y, x, k]
                continue
            dy = below[0] + below[1] + (owner[pixel + down] == index)
            dy -= above[0] + above[1] + (owner[pixel + up] == index)
            dx = above[1] + below[1] + (owner[pixel + right] == index)
            dx -= above[0] + below[0] + (owner[pixel + left] == index)
            rise = (slope.real * dx + slope.imag * dy) / max(np.sqrt(dx * dx + dy * dy), 1.0)
            rim[0] += (max(rise, 0.0) / (np.sqrt(slope.real**2 + slope.imag**2) + 0.1)) ** 3
            rim[1] += rise
            n_rim += 1
        for k in range(2):
            rim[k] /= max(n_rim, 1)
        for k in range(4):
            inner[k] /= max(n - n_rim, 1)
        likeness[index] = n * n / (4 * np.pi * np.sqrt(yy * xx - yx * yx))
    return rims, inners, likeness


@njit(nogil=True, cache=True)
def _paint(
    pixels: NDArray[np.int32], ends: NDArray[np.int64], order: NDArray[np.int64], size: int
) -> Labels:
    """Paint the patches that find room, in this order, and number them from the top down."""
    labels = np.zeros(size, np.int32)
    covered, numbers = np.zeros(len(ends), np.int64), np.zeros(len(ends), np.int32)
    for index in order:
        patch, taken = pixels[ends[index] : ends[index + 1]], 0
        for pixel in patch:
            taken += labels[pixel] > 0
        if taken >= _MAX_OVERLAP * len(patch):
            continue
        for pixel in patch:
            covered[labels[pixel]] += 1
        for pixel in patch:
            other = labels[pixel]
            if not other:
                labels[pixel] = index + 1
            elif 2 * covered[other] > ends[other] - ends[other - 1]:
                # What lies mostly inside a nucleus is a part of it, such as a nucleolus.
                for inner in pixels[ends[other - 1] : ends[other]]:
                    labels[inner] = index + 1 if labels[inner] == other else labels[inner]
            covered[other] = 0
    count = 0
    for pixel in range(size):
        if labels[pixel] and not numbers[labels[pixel]]:
            count += 1
            numbers[labels[pixel]] = count
        labels[pixel] = numbers[labels[pixel]]
    return labels

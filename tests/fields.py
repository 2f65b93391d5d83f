"""Small synthetic fields of discs, with their truth."""

import numpy as np
from scipy import ndimage

STAINS = {1: (236, 228, 222), 2: (188, 160, 200), 3: (84, 44, 130)}


def disc_truth(shape=(160, 200), seed=0, radii=(18, 9)):
    """Background 1, and discs of class 2 around smaller ones of class 3, on a jittered grid."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape)
    truth = np.ones(shape, np.uint8)
    pitch = 3 * radii[0]
    for top in range(pitch // 2, shape[0], pitch):
        for left in range(pitch // 2, shape[1], pitch):
            center = np.array([top, left]) + rng.uniform(-0.3, 0.3, 2) * radii[0]
            distance = np.hypot(y - center[0], x - center[1])
            for value, radius in enumerate(radii, 2):
                truth[distance < radius] = value
    return truth


def painted(truth, colors=STAINS, noise=4, dtype=np.uint8, seed=0):
    """Paint each class in its colour, or its grey value, and add noise."""
    table = np.array([colors.get(value, colors[1]) for value in range(max(colors) + 1)], float)
    pixels = table[truth]
    pixels += np.random.default_rng(seed).normal(0, noise, pixels.shape)
    if np.issubdtype(dtype, np.integer):
        pixels = np.rint(pixels).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return pixels.astype(dtype)


def scribbles(truth):
    """Annotate as people do: a few lines, well inside each class."""
    annotation = np.zeros_like(truth)
    plane = np.ones((1,) * (truth.ndim - 2) + (5, 5))
    for value in np.unique(truth):
        annotation[ndimage.binary_erosion(truth == value, plane)] = value
    annotation[..., np.arange(truth.shape[-2]) % 13 > 1, :] = 0
    return annotation

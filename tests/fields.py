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


def dim_film(frames=4, shape=(256, 320), seed=0, dim=1.0, bright=8.0):
    """Paint noisy frames of mottled nuclei, and give them with their labels, as (t, y, x).

    Half of each nucleus lies `dim` standard deviations of the noise above the background, and the
    rest up to about `bright`.
    """
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape)
    labels, film = np.zeros((frames, *shape), np.int32), np.empty((frames, *shape), np.uint16)
    places = np.argwhere((y % 64 == 32) & (x % 64 == 32))
    for t in range(frames):
        for number, place in enumerate(rng.permutation(places)[: len(places) * 2 // 3], 1):
            top, left = place + rng.uniform(-9, 9, 2)
            turned = (x - left + 1j * (y - top)) * np.exp(1j * rng.uniform(0, np.pi))
            inside = np.hypot(turned.real / rng.uniform(18, 26), turned.imag / rng.uniform(14, 19))
            labels[t][inside < 1] = number
        mottle = ndimage.gaussian_filter(rng.normal(size=shape), 4)
        strength = np.r_[0, rng.uniform(0.7, 1.3, len(places))][labels[t]]
        signal = strength * (dim + bright * (mottle / mottle.std()).clip(0, 1.5) / 1.5)
        signal = ndimage.gaussian_filter(signal, 1)
        film[t] = 200 + 10 * (signal + rng.normal(size=shape) * np.sqrt(1 + signal / 10))
    return film, labels

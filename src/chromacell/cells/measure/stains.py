"""Haematoxylin and DAB in bright-field pictures, and the grades of an immunostain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chromacell.cells.measure.sampling import patches
from chromacell.cells.settings import USUAL_GRADES, checked_grades
from chromacell.image import Image

DARKEST = 1 / 255
"""The share of white below which a pixel counts as no darker, so that black has a density."""

# The optical densities of the pure stains in red, green and blue, after Ruifrok and Johnston.
_STAINS = np.array([[0.650, 0.704, 0.286], [0.268, 0.570, 0.776]])
_UNMIXING = np.linalg.pinv(_STAINS / np.linalg.norm(_STAINS, axis=1, keepdims=True))


def is_rgb(image: Image) -> bool:
    return image.n_channels == 3 and image.sizes.get("S", 1) > 1


def find_white(image: Image, t: int = 0) -> NDArray[np.float64] | None:
    """Give the colour of empty glass, or None if this is no bright-field picture in colour."""
    if not is_rgb(image):
        return None
    sample = patches(image, t, 12, 24)[::4, ::4].reshape(-1, 3).T.astype(np.float64, order="C")
    sample = sample.compress(np.isfinite(sample).all(axis=0), axis=1)
    red, green, blue = sample
    pixels = sample.compress(red + green + blue > 0, axis=1)
    if not pixels.size or ((red == green) & (green == blue)).all():
        return None
    white = _brightest(pixels)
    # Fill is one exact colour, where glass is noisy. White fill must not be taken for glass.
    rest = pixels.compress(pixels.min(axis=0) < pixels.max(), axis=1)
    if white.min() == pixels.max() and rest.size:
        glass = _brightest(rest)
        is_noisy = (rest == glass[:, None]).all(axis=0).sum() < 0.9 * _like(rest, glass.sum()).sum()
        if is_noisy and glass.min() > max(0.85 * glass.max(), 0.6 * white.max()):
            white = glass
    # In fluorescence most pixels are dark, or else the brightest have the colour of a dye.
    is_dark = np.median(pixels.sum(axis=0)) < 0.3 * white.sum()
    is_dark &= _like(pixels, white.sum()).mean() < 0.05
    return None if is_dark or white.min() < 0.4 * white.max() else white


def stain_densities(log_means: NDArray[Any], white: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Turn (n, 3) means of the pixels' natural logarithms into each stain's optical density."""
    densities = (np.log(white) - log_means) / np.log(10)
    # Unlike a matrix product, einsum gives a row the same result in any company.
    haematoxylin, dab = np.einsum("nc,cs->sn", densities, _UNMIXING)
    return {"haematoxylin": haematoxylin, "dab": dab}


def grade_cells(densities: ArrayLike, thresholds: Sequence[float] = USUAL_GRADES) -> NDArray[Any]:
    """Give each DAB density its grade from 0 to 3. `thresholds` are where 1+, 2+ and 3+ begin."""
    values = np.asarray(densities, float)
    return (values[..., None] >= checked_grades(thresholds)).sum(axis=-1)


def h_score(grades: ArrayLike) -> float:
    """Give the percentage at 1+, plus twice that at 2+ and three times that at 3+: 0 to 300."""
    return 100 * float(np.mean(np.asarray(grades))) if np.size(grades) else np.nan


def _brightest(pixels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give the middle of the brightest peak of (3, n) pixels, which noise does not push up."""
    brightness = pixels.sum(axis=0)
    level = np.quantile(brightness, 0.99, method="higher")
    for _ in range(2):
        level = np.quantile(brightness[_like(pixels, level)], 0.5, method="higher")
    return np.median(pixels[:, _like(pixels, level)], axis=1)


def _like(pixels: NDArray[np.float64], brightness: Any) -> NDArray[np.bool_]:
    return np.abs(pixels.sum(axis=0) - brightness) <= 0.04 * brightness

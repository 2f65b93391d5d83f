"""Placing a mask's edges halfway between the colours on their two sides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Holes, Mask, blurred
from chromacell.cells.segment.colors import Contrast, Tone, strongest

# Lengths are in radii of a typical object. A level is 0 around an object and 1 inside it.
_NEIGHBOURHOOD = 1.2
_MAX_GROWTH = 0.5
_SMOOTHING = 0.08
_EDGE_LEVEL = 0.45
_HOLLOW_EDGE_LEVEL = 0.33  # lower, so that the pale side of a red cell still closes its ring
_TRUST_IN_MASK = 0.2
_RELIEF = 0.2
_MIN_CONTRAST = 0.3
_ROUNDING_BY_NOISE = (0.08, 0.15), (0.0, 0.25)
_TINY = 0.005


def place_edges(
    mask: Mask,
    pixels: NDArray[Any],
    tone: Tone,
    contrasts: Sequence[Contrast],
    radius: float,
    hollow: bool = False,
) -> tuple[Mask, NDArray[np.float32]]:
    """Move a mask's edges, plane by plane.

    People draw samples far from edges, so a classifier knows what an object is better than where
    it ends. The colours inside and outside are taken nearby, so dim objects fare like bright ones.
    Gives the new mask, and a relief in pixels that is lower along the pale seams between objects.
    """
    evidence = strongest(contrasts, tone(pixels))
    # An object may be as faint as it likes, so long as it stands clear of the noise.
    noise = max(contrast.noise for contrast in contrasts)
    faintest = min(max(5 * noise, 0.02), _MIN_CONTRAST)
    prior = (blurred(mask, _SMOOTHING * radius) - 0.5) * _TRUST_IN_MASK
    near = blurred(mask, _MAX_GROWTH * radius) > 0.02
    wide = _NEIGHBOURHOOD * radius
    total = blurred(evidence, wide)
    for _ in range(2):
        share, inside = blurred(mask, wide), blurred(evidence * mask, wide)
        high, low = (inside + _TINY) / (share + _TINY), (total - inside) / (1 + _TINY - share)
        level = np.clip((evidence - low) / np.maximum(high - low, faintest), -0.05, 1.15)
        level = blurred(level, _SMOOTHING * radius)
        mask = (level + prior > (_HOLLOW_EDGE_LEVEL if hollow else _EDGE_LEVEL)) & near
    # In stained tissue, the finer turns of an outline are those of the texture.
    rounding = float(np.interp(noise, *_ROUNDING_BY_NOISE))
    if rounding and tone.is_stain and not hollow:
        mask = blurred(Holes(mask, 3 * radius**2).filled, rounding * radius) > 0.55
    return mask, np.maximum(level, 0) * (_RELIEF * radius)

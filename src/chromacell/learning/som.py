"""The hue SOM of García-Lamont, Cuevas and Niño."""

import colorsys
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.hue.recipe import FIRST_NEURON, HueRecipe
from chromacell.image import ImageLike, as_image
from chromacell.learning.kohonen import (
    adapt,
    grid_distances,
    neighbour_pairs,
    presentation_order,
    ring_distances,
)
from chromacell.learning.settings import HueSettings
from chromacell.model.classes import PixelClass, hex_color
from chromacell.model.model import Model

_HUES = 256
_EPOCHS = 20
_GAINS = (0.5, 0.005)
_RECOLOURED_VALUE = 191


def hue_som(
    grid: tuple[int, int] = HueSettings.grid, *, image: ImageLike | None = None, **settings: Any
) -> Model:
    """Make a model that segments by hue, from no samples.

    Parameters
    ----------
    grid
        The rows and columns of neurons.
    image
        A brightfield picture to fit the model to. Its glass becomes white, whatever the lamp's
        colour, and `delta_s` lies between the glass and the palest cells. Settings that are given
        stay as they are. Left out, the method is as published.
    **settings
        The other fields of `HueSettings`, such as `delta_v`, `delta_s` and `topology`.

    Returns
    -------
    model
        Its labels are 1 for black, 2 for white or grey, and 3 and up for the neurons. It takes any
        three channels as red, green and blue. ``model.settings`` holds the values that were fitted.
    """
    balance = (1.0, 1.0, 1.0)
    if image is not None:
        # Imported here, since it loads OpenCV, which the published method does without.
        from chromacell.learning.white import fit_white

        balance, full_range, delta_s = fit_white(as_image(image))
        given = {name: value for name, value in settings.items() if value is not None}
        settings = {"full_range": full_range, "delta_s": delta_s} | given
    chosen = HueSettings(grid=grid, **settings)
    thresholds = chosen.delta_v, chosen.delta_s, chosen.fuzziness, chosen.full_range
    return Model(
        recipe=HueRecipe(*thresholds, balance),
        settings={"method": "hue_som", **vars(chosen), "grid": list(chosen.grid)},
        **_map_fields(chosen.grid, chosen.topology, chosen.seed),
    )


@lru_cache(maxsize=16)
def _map_fields(grid: tuple[int, int], topology: str, seed: int) -> dict[str, Any]:
    """Give those fields of a model that the thresholds leave alone."""
    neurons, edges = _trained_map(grid, topology, seed)
    turns = np.arctan2(neurons[:, 1], neurons[:, 0], dtype=float) / math.tau % 1
    hues = [colorsys.hsv_to_rgb(turn, 1, _RECOLOURED_VALUE) for turn in turns.tolist()]
    colors = [(0, 0, 0), (_RECOLOURED_VALUE,) * 3, *hues]
    names = ["black", "white or grey"]
    names += [f"neuron {i} ({round(360 * turn) % 360}°)" for i, turn in enumerate(turns, 1)]
    return {
        "prototypes": np.vstack([np.zeros((FIRST_NEURON, 2), np.float32), neurons]),
        "prototype_classes": np.arange(1, len(colors) + 1, dtype=np.uint8),
        "prototype_colors": np.array(colors, np.float32),
        "classes": tuple(map(PixelClass, range(1, len(names) + 1), names, map(hex_color, colors))),
        "reach": 2.0,  # The width of the hue circle, since every hue is familiar.
        "map_edges": edges + np.int32(FIRST_NEURON),
    }


def _trained_map(
    grid: tuple[int, int], topology: str, seed: int
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    count = math.prod(grid)
    samples = _on_circle(_HUES)[presentation_order(_HUES, _EPOCHS * _HUES, seed)]
    gains = np.geomspace(*_GAINS, len(samples))
    if topology == "grid":
        distances = grid_distances(count, grid[1])
        start = np.random.default_rng(seed).uniform(-0.1, 0.1, (count, 2))
        weights = adapt(start, samples, gains, distances, radii=1.0)
    else:
        # A ring that starts in order needs only small steps, and then cannot twist. With three
        # neurons or fewer, all are neighbours and would collapse onto one point.
        distances = ring_distances(count)
        weights = adapt(_on_circle(count), samples, gains / 50, distances, radii=float(count > 3))
        # At equal length, each neuron wins at least at its own angle.
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return weights.astype(np.float32), neighbour_pairs(distances)


def _on_circle(count: int) -> NDArray[np.float64]:
    angles = math.tau * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])

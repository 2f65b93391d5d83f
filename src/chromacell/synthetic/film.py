"""Painting a time-lapse of nuclei that move, touch, divide, enter and leave."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from chromacell.synthetic.smear import grain

_SHORTEST_CYCLE = 8
_CAMERA_OFFSET, _READ_NOISE = 400, 20


class Film(NamedTuple):
    """The true cells as TYX or TZYX, numbered by track, and the mother of each daughter."""

    labels: NDArray[np.int32]
    parents: dict[int, int]


@dataclass(frozen=True, kw_only=True)
class Culture:
    """How the nuclei of a film behave. Lengths other than `radius` are in radii.

    Parameters
    ----------
    radius
        Of a typical nucleus, in pixels.
    cover
        The share of the field that nuclei fill at first.
    speed, persistence
        The typical step along an axis, and how much of it carries over to the next frame.
    drift, shake
        How far the stage moves in each frame: steadily, and at random.
    division_rate
        The share of the grown nuclei that divide in each frame.
    elongation
        The greatest ratio of length to width.
    z_step
        The distance between planes, in pixel widths.
    """

    radius: float = 8.0
    cover: float = 0.15
    speed: float = 0.2
    persistence: float = 0.5
    drift: float = 0.0
    shake: float = 0.0
    division_rate: float = 0.015
    elongation: float = 1.5
    z_step: float = 2.0


def draw_film(
    frames: int = 20, shape: tuple[int, ...] = (256, 256), seed: int = 0, **culture: float
) -> Film:
    """Draw a field of (y, x) or (z, y, x) pixels in a larger dish, with fields of `Culture`."""
    how, rng, ndim = Culture(**culture), np.random.default_rng(seed), len(shape)
    voxel = np.array([how.z_step, 1, 1][-ndim:]) / how.radius
    rim = np.array([-min(shape[0] * voxel[0] / 2.1, 1), *[3 + how.drift * frames] * 2][-ndim:])
    low, high = -rim, shape * voxel + rim
    count = max(round(how.cover * np.prod(high - low) / (math.pi * (ndim + 1) / 3)), 1)
    places, stage = rng.uniform(low, high, (count, ndim)), np.zeros(ndim)
    grown, pace = rng.lognormal(0, 0.12, count), how.speed * rng.lognormal(0, 0.3, count)
    cells: dict[str, Any] = {
        "number": np.arange(count) + 1,
        "age": np.full(count, _SHORTEST_CYCLE),
        "place": _pushed_apart(places, grown, 30),
        "velocity": rng.normal(size=places.shape) * pace[:, None],
        "radius": grown.copy(),
        "grown": grown,
        "pace": pace,
        "stretch": np.sqrt(rng.uniform(1, how.elongation, count)),
        "turn": rng.uniform(0, math.pi, count),
    }
    film = Film(np.zeros((frames, *shape), np.int32), {})
    for frame in film.labels:
        _draw_frame(frame, cells, stage, voxel)
        cells = _divided(cells, film.parents, how, rng)
        kicks = rng.normal(size=cells["place"].shape) * cells["pace"][:, None]
        cells["velocity"] *= how.persistence
        cells["velocity"] += math.sqrt(1 - how.persistence**2) * kicks
        cells["radius"] += 0.08 * (cells["grown"] - cells["radius"])
        cells["turn"] += rng.normal(0, 0.1, len(kicks))
        cells["age"] += 1
        moved = np.clip(cells["place"] + cells["velocity"], low, high)
        cells["place"] = _pushed_apart(moved, cells["radius"], 3)
        stage[-2:] += how.drift * np.array([0.6, 0.8]) + rng.normal(0, how.shake, 2)
    return film


def film_pixels(
    labels: NDArray[np.int32], contrast: float = 20.0, seed: int = 0
) -> NDArray[np.uint16]:
    """Photograph a film's mottled, fading nuclei, at `contrast` times the noise at first."""
    rng = np.random.default_rng(seed)
    brightness = np.r_[0, rng.uniform(0.6, 1.4, labels.max())]
    frames = []
    for fade, frame in zip(np.linspace(1, 0.7, len(labels)), labels, strict=True):
        glow = brightness[frame] * (1 + 0.25 * grain(frame.shape, 2, rng))
        signal = fade * contrast * ndimage.gaussian_filter(glow, 0.8)
        frames.append(_CAMERA_OFFSET + _READ_NOISE * (signal + rng.normal(size=frame.shape)))
    return np.clip(frames, 0, 2**16 - 1).astype(np.uint16)


def _divided(
    cells: dict[str, Any], parents: dict[int, int], how: Culture, rng: np.random.Generator
) -> dict[str, Any]:
    count, ndim = cells["place"].shape
    divides = (cells["age"] >= _SHORTEST_CYCLE) & (rng.random(count) < how.division_rate)
    mothers = np.flatnonzero(divides).repeat(2)
    born = {name: values[mothers] for name, values in cells.items()}
    born["number"] = cells["number"].max() + 1 + np.arange(len(mothers))
    parents.update(zip(born["number"].tolist(), cells["number"][mothers].tolist(), strict=True))
    away = born["radius"] * rng.uniform(0.7, 1.3, len(mothers)) * (-1) ** np.arange(len(mothers))
    born["place"][:, -2:] += (away * [np.sin(born["turn"]), np.cos(born["turn"])]).T
    born["radius"] *= rng.uniform(0.4, 0.6, len(mothers)) ** (1 / ndim)
    born["turn"] += math.pi / 2
    born["age"][:] = 0
    return {name: np.concatenate([values[~divides], born[name]]) for name, values in cells.items()}


def _pushed_apart(places: NDArray[Any], radii: NDArray[Any], rounds: int) -> NDArray[Any]:
    for _ in range(rounds):
        a, b = KDTree(places).query_pairs(2 * radii.max(), output_type="ndarray").T
        apart = places[a] - places[b]
        distance = np.linalg.norm(apart, axis=1) + 1e-9
        push = apart * (0.4 * np.maximum(radii[a] + radii[b] - distance, 0) / distance)[:, None]
        np.add.at(places, a, push)
        np.subtract.at(places, b, push)
    return places


def _draw_frame(
    frame: NDArray[np.int32], cells: dict[str, Any], stage: NDArray[Any], voxel: NDArray[Any]
) -> None:
    """Give each pixel to the nucleus that it lies deepest in, so touching ones share a wall."""
    depth = np.ones(frame.shape, np.float32)
    places, reach = cells["place"] + stage, (cells["radius"] * cells["stretch"])[:, None]
    starts = np.maximum((places - reach) // voxel, 0).astype(int)
    stops = np.minimum((places + reach) // voxel + 1, frame.shape).astype(int)
    for i in np.flatnonzero((starts < stops).all(axis=1)):
        box = tuple(map(slice, starts[i], stops[i]))
        *z, y, x = map(np.subtract, map(np.multiply, np.ogrid[box], voxel), places[i])
        turned, stretch = (x + 1j * y) * np.exp(-1j * cells["turn"][i]), cells["stretch"][i]
        squared = (turned.real / stretch) ** 2 + (turned.imag * stretch) ** 2 + sum(z) ** 2
        squared /= cells["radius"][i] ** 2
        frame[box][squared < depth[box]] = cells["number"][i]
        depth[box] = np.minimum(depth[box], squared)

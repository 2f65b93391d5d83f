"""The outlines of drawn objects, and how they pack."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chromacell.synthetic.fields.textures import Plane, Textures, log_uniform

_HARMONICS = np.arange(2, 9)


class Body(NamedTuple):
    """`depth` is the distance inside the outline, for the pixels of `window`.

    Places are x + iy. `length` and `width` reach from the centre, along the heading and across.
    """

    window: tuple[slice, ...]
    depth: Plane
    centre: complex
    heading: float
    length: float
    width: float


def _frame(textures: Textures, centre: complex, heading: float, reach: float) -> tuple[Any, Plane]:
    """Give a window around a centre, and its pixels as along + i·across."""
    window = tuple(
        slice(max(int(c - reach) - 8, 0), max(int(c + reach) + 8, 2))
        for c in np.minimum([centre.imag, centre.real], textures.side - 2)
    )
    grid = textures.grid[window]
    return window, (grid[..., 0] + 1j * grid[..., 1] - centre) * complex(np.exp(-1j * heading))


def blob(
    textures: Textures,
    centre: complex,
    heading: float,
    radius: float,
    elongation: float,
    roughness: float,
) -> Body:
    """Draw a bent, uneven ellipse."""
    rng, stretch = textures.rng, np.sqrt(elongation)
    window, turned = _frame(textures, centre, heading, (1.4 + 2 * roughness) * radius * stretch)
    along = turned.real / (radius * stretch)
    across = (turned.imag / radius - rng.normal(0, 0.18) * (stretch - 0.7) * along**2) * stretch
    turns = np.linspace(-np.pi, np.pi, 64)
    waves = np.cos(_HARMONICS * turns[:, None] + rng.uniform(0, 7, len(_HARMONICS)))
    outline = waves @ (rng.normal(0, 1.6 * roughness, len(_HARMONICS)) / _HARMONICS**1.1)
    reach = np.exp(np.interp(np.arctan2(across, along), turns, outline))
    level = 1 - np.hypot(along, across) / reach
    steepness = np.maximum(np.hypot(*np.gradient(level)), 0.7 / (radius * stretch))
    depth = (level / steepness).astype(np.float32)
    return Body(window, depth, centre, heading, radius * stretch, radius / stretch)


def rod(textures: Textures, centre: complex, heading: float, width: float, length: float) -> Body:
    """Draw a bent capsule. A few have begun to divide."""
    rng = textures.rng
    window, turned = _frame(textures, centre, heading, length + width)
    across = turned.imag - rng.normal(0, 0.1) * turned.real**2 / length
    waist = 0.25 * max(rng.uniform(-3, 1), 0) * np.exp(-((2 * turned.real / width) ** 2))
    beyond = np.maximum(np.abs(turned.real) - length + width, 0)
    depth = width * (1 - waist) - np.hypot(beyond, across)
    return Body(window, depth.astype(np.float32), centre, heading, length, width)


def lobed(textures: Textures, centre: complex, radius: float) -> Body:
    """Draw a band or a chain of lobes, curled up within `radius`."""
    rng, u = textures.rng, textures.rng.uniform
    window, turned = _frame(textures, centre, u(0, 7), 1.2 * radius)
    count = int(rng.integers(2, 6))
    width = radius * u(0.65, 0.85) / np.sqrt(count)
    turns = np.cumsum(u(1.5, 2.3, count) * width / (radius - width)).clip(max=6.3)
    stops = (radius - width) * u(0.55, 1.05, count) * np.exp(1j * turns)
    turned = turned + 0.1 * width * textures.smooth(0.7 * width)[window]
    depth = np.max([width * u(0.75, 1.2) - np.abs(turned - stop) for stop in stops], axis=0)
    is_band = rng.random() < 0.35
    for start, step in zip(stops, np.diff(stops), strict=False):
        along = np.clip(((turned - start) / step).real, 0, 1)
        neck = width * (u(0.65, 0.95) if is_band else u(-0.2, 0.7))
        depth = np.maximum(depth, neck - np.abs(turned - start - along * step))
    return Body(window, depth.astype(np.float32), centre, 0.0, radius, radius)


def pack(
    textures: Textures,
    shape: Callable[[complex, float], Body],
    cover: float,
    clumping: float,
    overlap: float,
    order: float = 0.0,
    taken: Plane | None = None,
) -> list[Body]:
    """Scatter bodies, of ``shape(centre, heading)``, until they cover a share of the field.

    A share `clumping` of them is laid against another, and a share `order` of those in line with
    it. Each may `overlap` those before it, and what is already `taken`, by a share of its area.
    """
    rng, side, u = textures.rng, textures.side, textures.rng.uniform
    taken = np.zeros((side, side), bool) if taken is None else taken.copy()
    bodies: list[Body] = []
    area, misses = 0, 0
    while area < cover * side**2 and misses < 250:
        centre, heading = complex(*u(0, side, 2)), u(0, np.pi)
        if bodies and rng.random() < clumping:
            other = bodies[rng.integers(len(bodies))]
            turn = np.exp(2j * np.pi * u())
            step = complex(other.length * turn.real, other.width * turn.imag) * u(1.4, 2.2)
            if rng.random() < order:
                heading = other.heading + rng.normal(0, 0.13)
                beside = complex(other.length * u(-1.2, 1.2), other.width * u(1.8, 2.3))
                ahead = complex(other.length * u(1.5, 2.4), other.width * rng.normal(0, 0.4))
                step = (beside if rng.random() < 0.65 else ahead) * rng.choice([-1, 1])
            centre = other.centre + step * np.exp(1j * other.heading)
        misses += 1
        is_within = 0 <= min(centre.real, centre.imag) <= max(centre.real, centre.imag) < side
        if not is_within or taken[int(centre.imag), int(centre.real)]:
            continue
        body = shape(centre, heading)
        inside = body.depth > 0
        if inside.sum() >= 6 and taken[body.window][inside].mean() <= overlap:
            area, misses = area + (inside & ~taken[body.window]).sum(), 0
            taken[body.window] |= inside
            bodies.append(body)
    return bodies


def blobs(textures: Textures, radius: float, longest: float, roughest: float) -> Callable:
    """Give a `shape` for one population, whose members vary around the `radius`."""
    rng = textures.rng
    variety, elongation = rng.uniform(0.04, 0.3), log_uniform(rng, 1.08, longest)
    roughness = log_uniform(rng, roughest / 5, roughest)
    small, large = max(rng.uniform(-0.3, 0.3), 0), max(rng.uniform(-0.15, 0.08), 0)

    def shape(centre: complex, heading: float) -> Body:
        odd = rng.uniform(0.35, 0.7), rng.uniform(1.5, 3.5), 1
        size = rng.choice(odd, p=[small, large, 1 - small - large]) * np.exp(rng.normal(0, variety))
        stretch = 1 + (elongation - 1) * rng.gamma(3, 1 / 3)
        return blob(textures, centre, heading, radius * size, stretch, roughness)

    return shape


def labelled(side: int, bodies: list[Body], margin: float = 0.0) -> Plane:
    """Give each pixel to the body that it lies deepest in, or within a `margin` of."""
    labels, deepest = np.zeros((side, side), np.int32), np.full((side, side), -1, np.float32)
    for label, body in enumerate(bodies, 1):
        depth = body.depth / body.width
        own = (body.depth > -margin) & (depth > deepest[body.window])
        labels[body.window][own], deepest[body.window][own] = label, depth[own]
    return labels

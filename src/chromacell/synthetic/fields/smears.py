"""Drawn blood films, in any stain: overlapping red cells, white cells and platelets."""

import numpy as np

from chromacell.cells.segment.network.targets import inner_distance
from chromacell.synthetic.fields import optics
from chromacell.synthetic.fields.bodies import Body, blob, blobs, labelled, lobed, pack
from chromacell.synthetic.fields.field import Field, Target
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform, ramp

GLASS, CYTOPLASM, NUCLEUS, RED_CELL, PLATELET = range(1, 6)


def draw_smear(rng: np.random.Generator) -> Field:
    u, radius = rng.uniform, log_uniform(rng, 11, 28)
    textures = Textures(int(19 * radius), rng)
    side = textures.side
    shape = blobs(textures, radius * u(1.3, 1.9), 1.3, 0.14)
    whites = pack(textures, shape, log_uniform(rng, 0.06, 0.4), u(0, 0.3), 0.1)
    cells = labelled(side, whites)
    white, nuclei = _white_cells(textures, cells, whites)

    red, reds = _red_cells(textures, radius, cells > 0)
    pinkness = np.array([u(0.15, 0.75), 1, u(0.45, 1)])
    densities = white + (red * blurred(cells == 0, 0.8))[..., None] * pinkness
    shape = blobs(textures, radius * u(0.18, 0.4), 1.6, 0.2)
    small = pack(textures, shape, u(0.003, 0.025), u(0, 0.4), 0.15, taken=(cells + reds) > 0)
    platelets = labelled(side, small) * (cells == 0)
    look = optics.chromatin(textures, platelets, 0.3 * radius) ** 0.7 * u(0.25, 1)
    densities += look[..., None] * np.array([u(0.5, 0.9), 1, u(0.1, 0.6)])
    densities += u(0.1, 1) * optics.debris(textures, 0.45 * radius)[..., None] * u(0.5, 1, 3)
    if rng.random() < 0.3:
        densities = densities @ np.abs(np.eye(3) + rng.normal(0, 0.25, (3, 3)))
    pixels = optics.photographed(textures, densities, radius * max(u(-0.04, 0.07), 0))

    reds *= (cells + platelets) == 0
    targets = [Target(cells, (NUCLEUS, CYTOPLASM), (NUCLEUS,))]
    targets += [Target(nuclei, (NUCLEUS,))] * (rng.random() < 0.15)
    parts = [nuclei, cells]
    if rng.random() < 0.5 and red.max() > 0.08:
        parts += [reds, platelets]
        targets += [Target(reds, (RED_CELL,)), Target(platelets, (PLATELET,))]
    values = [NUCLEUS, CYTOPLASM, RED_CELL, PLATELET][: len(parts)]
    classes = np.select([part > 0 for part in parts], values, GLASS).astype(np.uint8)
    return Field(pixels, classes, tuple(targets))


def _white_cells(textures: Textures, labels: Plane, cells: list[Body]) -> tuple[Plane, Plane]:
    """Give the densities of white cells, and the labels of their nuclei."""
    rng, u = textures.rng, textures.rng.uniform
    densities, nuclei = np.zeros((*labels.shape, 3), np.float32), np.zeros_like(labels)
    room, width = inner_distance(labels), float(np.mean([cell.width for cell in cells]))
    fine, coarse = textures.smooth(0.5 + width * u(0, 0.04)), textures.rough(1, 0.25 * width)
    strength, darkness = log_uniform(rng, 0.12, 0.9), u(0.5, 1.6)
    violet = np.array([u(0.45, 0.95), 1, u(0.15, 0.75)])
    for label, cell in enumerate(cells, 1):
        centre = cell.centre + cell.width * complex(*rng.normal(0, 0.12, 2))
        if rng.random() < 0.55:
            core = lobed(textures, centre, cell.width * u(0.62, 0.95))
        else:
            size, roughness = cell.width * u(0.5, 0.98), log_uniform(rng, 0.03, 0.25)
            core = blob(textures, centre, u(0, 3), size, u(1, 1.5), roughness)
        own = (labels[core.window] == label) & (room[core.window] > u(0, 2))
        nuclei[core.window][own & (core.depth > 0)] = label
        at = cell.window
        body, inner = labels[at] == label, blurred(nuclei[at] == label, 0.4 + width * u(0, 0.015))
        amount = strength * np.exp(rng.normal(0, 0.35) + u(0.03, 0.3) * coarse[at])
        amount *= 1 + u(-0.7, 0.9) * np.exp(-room[at] / (u(0.05, 0.3) * cell.width))
        amount *= 1 - max(u(-2, 0.9), 0) * ramp(4 * (coarse[at] - 1.5))
        cytoplasm = amount[..., None] * np.array([u(0.4, 1.2), 1, u(0.3, 0.9)])
        granules = max(u(-1.4, 1.2), 0) * ramp(3 * (fine[at] + 0.5 * coarse[at] - u(-0.8, 1.8)))
        cytoplasm += granules[..., None] * np.array([u(0.2, 0.9), 1, u(0.4, 1)])
        clumps = np.exp(log_uniform(rng, 0.05, 0.35) * (0.6 * fine[at] - coarse[at]))
        nucleus = ((darkness + strength) * u(0.6, 1.2) * clumps)[..., None] * violet
        densities[at] += body[..., None] * (cytoplasm + inner[..., None] * (nucleus - cytoplasm))
    return densities, nuclei


def _red_cells(textures: Textures, radius: float, taken: Plane) -> tuple[Plane, Plane]:
    """Give the density and the labels of red cells, which may be pale in the middle or lysed."""
    rng, u, side = textures.rng, textures.rng.uniform, textures.side
    variety, oddness = u(0.04, 0.16), max(u(-0.2, 0.4), 0)

    def shape(centre: complex, heading: float) -> Body:
        size, is_odd = radius * np.exp(rng.normal(0, variety)), rng.random() < oddness
        stretch, roughness = (u(1, 2.5), u(0.03, 0.2)) if is_odd else (u(1, 1.3), u(0.01, 0.06))
        return blob(textures, centre, heading, size, stretch, roughness)

    bodies = pack(textures, shape, u(0.1, 0.7), u(0, 0.75), u(0.05, 0.6), taken=taken)
    density, rims = np.zeros((2, side, side), np.float32)
    pallor, stacking, unevenness = u(0, 1.15), u(0, 1), textures.smooth(0.4 * radius)
    for window, depth, *_, width in bodies:
        inward = depth / width + 0.07 * unevenness[window]
        middle = ramp((inward - u(0.35, 0.75)) * u(4, 12)) * min(pallor * u(0.5, 1.3), 1)
        own = ramp(depth / u(0.4, 1)) * (1 - middle) * np.exp(rng.normal(0, 0.12))
        below = density[window]
        density[window] = np.maximum(below, own) + stacking * np.minimum(below, own)
        rims[window] += np.exp(-((depth / (0.06 * radius)) ** 2))
    strength = log_uniform(rng, 0.15, 0.9) if rng.random() < 0.92 else 0.02
    return strength * density + rng.normal(0, 0.05) * rims, labelled(side, bodies)

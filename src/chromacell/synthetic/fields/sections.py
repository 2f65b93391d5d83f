"""Drawn tissue sections whose nuclei are known. No real image goes into them."""

import cv2
import numpy as np

from chromacell.synthetic.fields import nuclei as nuclei_of
from chromacell.synthetic.fields.field import Field, Target
from chromacell.synthetic.fields.nuclei import Nucleus
from chromacell.synthetic.fields.optics import debris, photographed
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform, ramp

# The optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston, 2001).
_ABSORPTION = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])


def draw_section(rng: np.random.Generator) -> Field:
    """Draw H&E or an immunostain. Class 2 is the blue nuclei, and class 3 the brown ones."""
    u = rng.uniform
    radius = log_uniform(rng, 6, 19)
    textures = Textures(int(22 * radius), rng)
    has_dab = rng.random() < 0.35
    is_counterstained = rng.random() < (0.3 if has_dab else 0.82)
    stroma = ramp(u(2, 10) * (textures.rough(radius, 8 * radius) - u(-1, 2)))
    gaps = u(0.3, 2.5) if rng.random() < 0.88 else u(-1.2, 0.3)
    glass = ramp(u(5, 30) * (textures.rough(u(3, 25), 7 * radius) - gaps))
    angle = u(0, np.pi)
    nuclei = nuclei_of.place(textures, nuclei_of.kinds(rng, radius, has_dab), stroma, glass, angle)

    stains = _cytoplasm(textures, nuclei, radius)
    brown = log_uniform(rng, 0.05, 2.5) * stains[..., 1]
    stains += stroma[..., None] * (_stroma(textures, angle) - stains)
    stains *= 1 - u(0.85, 1) * glass[..., None]
    _add_clutter(textures, stains, nuclei, radius)
    stains *= np.exp(u(0, 0.3) * textures.rough(0.8, 2.5))[..., None]
    if not is_counterstained:
        stains *= np.array([log_uniform(rng, 0.03, 0.6), u(0, 0.06), 0.02])
    if has_dab:  # in the cytoplasm too, where it can be darker than any nucleus
        stains[..., 1] *= rng.random() < 0.2
        stains[..., 2] += brown * (1 - stroma) * (1 - glass) * rng.choice([0.1, 1], p=[0.7, 0.3])
        stains[..., 0] *= log_uniform(rng, 0.3, 1)
    strength = log_uniform(rng, *((0.25, 1.8) if has_dab else (0.7, 2.6)))
    strength = max(strength, u(0.8, 2) * (stains[..., 0].mean() + 0.5 * stains[..., 1].mean()))
    labels = nuclei_of.stain(textures, nuclei, stains, strength, is_counterstained)
    is_brown = np.array([False, *(nucleus.is_brown for nucleus in nuclei)])
    classes = (1 + (labels > 0) + is_brown[labels]).astype(np.uint8)
    densities = _densities(rng, stains) + debris(textures, radius)[..., None] * u(0.1, 1, 3)
    if rng.random() < 0.15:  # a thick section, which is dark all over
        densities += u(0.2, 1, 3)
    return Field(photographed(textures, densities), classes, (Target(labels, (2, 3)),))


def _tinted(textures: Textures, amount: Plane, blueness: float) -> Plane:
    """Share an amount of tissue between haematoxylin and eosin."""
    shift = textures.rng.uniform(0.05, 0.3) * textures.rough(1.5, 40)
    blue = blueness * amount ** textures.rng.uniform(1, 1.6) * np.exp(shift)
    return np.dstack([blue, amount, np.zeros_like(amount)]).astype(np.float32)


def _cytoplasm(textures: Textures, nuclei: list[Nucleus], radius: float) -> Plane:
    rng, u = textures.rng, textures.rng.uniform
    seeds = (rng.random((textures.side,) * 2) > u(0, 0.1) / radius**2).view(np.uint8)
    for nucleus in nuclei:
        x, y = np.array([nucleus.centre.real, nucleus.centre.imag]) + rng.normal(0, radius / 3, 2)
        seeds[int(y) % textures.side, int(x) % textures.side] = 0
    _, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    bent = textures.wobble(u(3, 10), u(0.5, 2.5))
    cells = cv2.remap(
        cells.astype(np.float32), bent[..., 0], bent[..., 1], 0, borderMode=cv2.BORDER_REFLECT
    )
    walls = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    walls = blurred(walls, u(0.6, 1.6)) * np.exp(0.6 * textures.smooth(u(3, 12)))
    shade = rng.normal(0, u(0, 0.35), int(cells.max()) + 1)[cells.astype(int)]
    amount = np.exp(blurred(shade, 1) + u(0.08, 0.4) * textures.rough(u(0.7, 1.5), u(4, 30)))
    if rng.random() < 0.5:  # vacuoles, up to wholly clear cells
        amount *= 1 - u(0.6, 0.95) * ramp(u(1, 4) * (textures.rough(1.2, u(4, 15)) - u(-1.3, 1.5)))
    amount += walls * rng.choice([0, u(0.5, 3), -u(0.3, 1.5)], p=[0.3, 0.5, 0.2])
    return _tinted(textures, np.maximum(amount, 0) * u(0.2, 0.75), log_uniform(rng, 0.35, 1.5))


def _stroma(textures: Textures, angle: float) -> Plane:
    rng, u = textures.rng, textures.rng.uniform
    grid = textures.wobble(u(25, 60), u(3, 15)) + textures.wobble(u(4, 9), u(0, 2)) - textures.grid
    fine = textures.fibres(grid, angle, u(0.8, 1.8), u(3, 14))
    coarse = textures.fibres(grid, angle + rng.normal(0, 0.2), u(2, 6), u(8, 35))
    amount = np.exp(u(0.1, 0.4) * fine + u(0.1, 0.4) * coarse)
    amount *= 1 - u(0.4, 1) * ramp(
        u(1, 4) * (0.6 * fine * rng.choice([-1, 1]) - coarse - u(-0.7, 2))
    )
    stains = _tinted(textures, amount * u(0.25, 0.9), log_uniform(rng, 0.15, 0.8))
    threads = textures.fibres(grid, angle, u(1, 2.5), u(8, 25))
    stains[..., 0] += u(0, 0.6) * ramp(2 * (threads - u(1.5, 3)))
    return stains


def _add_clutter(textures: Textures, stains: Plane, nuclei: list[Nucleus], radius: float) -> None:
    """Add what looks somewhat like a nucleus, or hides the edge of one."""
    rng, u = textures.rng, textures.rng.uniform
    haloed, cloaked, lumps = u(-0.4, 0.6), u(-0.1, 0.8), textures.smooth(u(4, 9))
    for window, depth, *_ in nuclei:
        near = ramp(u(0.3, 1) * (depth + u(0, 3) + u(1, 5) * lumps[window]))[..., None]
        if rng.random() < haloed:
            stains[window] *= 1 - u(0.4, 1) * near
        elif rng.random() < cloaked:
            stains[window] += near * u(0.2, 0.9) * np.array([u(0.3, 0.9), u(0.3, 1), 0])
    specks = ramp(5 * (textures.smooth(u(1, 2.5)) - u(2.4, 4.5)))
    smudges = ramp(u(1, 3) * (textures.rough(radius / 4, 2 * radius) - u(1.3, 3.5)))
    stains[..., 0] += u(0.4, 1.5) * specks + u(0.1, 0.6) * smudges
    stains[..., 1] += u(0, 0.6) * smudges
    if rng.random() < 0.6:  # shrunken cells and folds, which are dark but pinker than nuclei
        lumps = textures.smooth(u(0.3, 0.8) * radius) + u(0, 0.5) * textures.rough(1.5, 5)
        dense = ramp(u(2, 8) * (lumps - u(1.4, 2.6))) * np.exp(0.3 * textures.smooth(radius))
        stains += dense[..., None] * u(0.5, 1.4) * np.array([u(0.25, 0.9), 1, 0])
    if rng.random() < 0.3:  # red cells
        vessels = np.minimum(textures.smooth(3 * radius) - u(0.5, 1.5), 0)
        red = ramp(5 * (textures.smooth(0.4 * radius) + 3 * vessels - u(-0.3, 0.8)))[..., None]
        stains += red * (np.array([u(0, 0.8), u(0.8, 2), u(0, 0.6)]) - stains)


def _densities(rng: np.random.Generator, stains: Plane) -> Plane:
    u = rng.uniform
    absorption = _ABSORPTION + rng.normal(0, 0.05, (3, 3))
    absorption[1] += u(0, 0.15), 0, u(0.1, 0.5)
    absorption[0] += 0, u(-0.2, 0.2), u(-0.15, 0.2)
    return stains @ np.maximum(absorption, 0.02)

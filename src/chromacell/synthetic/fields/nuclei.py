"""Where the nuclei of a drawn section lie, and how their chromatin looks."""

from typing import NamedTuple

import numpy as np

from chromacell.synthetic.fields.bodies import blob
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform, ramp


class Kind(NamedTuple):
    """What the nuclei of one type of cell share. The radius is in pixels."""

    radius: float
    variety: float
    elongation: float
    roughness: float
    density: float
    rim: float
    grain: float
    nucleoli: float
    brown_share: float


class Nucleus(NamedTuple):
    """`depth` is the distance inside the outline, for the pixels of `window`."""

    window: tuple[slice, ...]
    depth: Plane
    centre: complex
    radius: float
    heading: float
    kind: Kind
    is_brown: bool


def kinds(rng: np.random.Generator, radius: float, may_be_brown: bool) -> tuple[Kind, ...]:
    """Give two epithelial kinds, lymphocytes and spindle cells."""
    u, graininess = rng.uniform, 1 if rng.random() < 0.88 else 0.4 * rng.random()

    def kind(size: float, elongation: float, density: float, rim: float) -> Kind:
        brown_share = may_be_brown * rng.beta(0.7, 1.2)
        grain = graininess * (u(0.15, 0.55) + 0.4 * rim * u())
        look = density, rim, grain, u(0, 2.5) * (rim > 0.3), brown_share
        return Kind(size * radius, u(0.08, 0.3), elongation, log_uniform(rng, 0.03, 0.13), *look)

    def epithelial(size: float) -> Kind:
        openness = rng.random()
        density = u(0.8, 1.2) * (1 - 0.65 * openness)
        return kind(size, log_uniform(rng, 1.2, 2.8), density, u(0.1, 1.25) * openness)

    lymphocyte = kind(u(0.55, 0.9), u(1.05, 1.4), u(0.9, 1.7), u(0, 0.2))
    spindle = kind(u(0.55, 0.95), u(1.8, 4), u(0.5, 1.3), u(0, 0.5))
    return epithelial(1), epithelial(u(0.7, 1.4)), lymphocyte, spindle


def place(
    textures: Textures, kinds: tuple[Kind, ...], stroma: Plane, glass: Plane, angle: float
) -> list[Nucleus]:
    """Scatter nuclei, many of them in clumps. Those that come first lie on top."""
    rng, side, u = textures.rng, textures.side, textures.rng.uniform
    cover, clumping, squeezing = log_uniform(rng, 0.08, 1.6), u(0, 0.8), u(0, 0.8)
    overlap, order, palisading = u(0.05, 0.33), log_uniform(rng, 0.1, 2), u(-0.3, 1)
    headings = angle + u(0, 0.8) * textures.smooth(8 * kinds[0].radius)
    in_sheet, in_stroma = rng.dirichlet([4, 1, 0.7, 0.4]), rng.dirichlet([0.3, 0.2, 1, 1.5])
    room = np.where(stroma > 0.5, u(0.1, 0.7), 1) * (1.03 - glass)
    taken = np.full((side, side), -99, np.float32)
    nuclei: list[Nucleus] = []
    for _ in range(int(1.5 * cover * side**2 / (np.pi * kinds[0].radius ** 2)) + 8):
        centre, leader = complex(*u(0, side, 2)), None
        if nuclei and rng.random() < clumping:
            other = nuclei[rng.integers(len(nuclei))]
            centre = other.centre + other.radius * u(1.3, 2.2) * np.exp(2j * np.pi * u())
            if rng.random() < palisading:
                leader = other
                aside = complex(rng.normal(0, 0.5), rng.choice([-1, 1]) * u(1, 1.7))
                centre = other.centre + other.radius * aside * np.exp(1j * other.heading)
        y, x = np.clip([centre.imag, centre.real], 0, side - 1).astype(int)
        if taken[y, x] > -1 or rng.random() > room[y, x]:
            continue
        kind = kinds[rng.choice(4, p=in_stroma if stroma[y, x] > 0.5 else in_sheet)]
        heading = float(headings[y, x]) + rng.normal(0, 0.25 if kind is kinds[3] else order)
        if leader is not None:
            kind, heading = leader.kind, leader.heading + rng.normal(0, 0.15)
        nucleus = _shaped(textures, kind, complex(x, y), heading)
        inside, others = nucleus.depth > 0, taken[nucleus.window]
        if inside.sum() < 12 or (others[inside] > 0).mean() > overlap:
            continue
        if rng.random() < squeezing:
            free = -others - u(-0.5, 1.5)
            nucleus.depth[:] = -np.logaddexp(-nucleus.depth, -free)
        np.maximum(others, nucleus.depth, out=others)
        nuclei.append(nucleus)
    return nuclei


def _shaped(textures: Textures, kind: Kind, centre: complex, heading: float) -> Nucleus:
    rng = textures.rng
    # The knife cuts only the cap off some nuclei, and a few are giants.
    radius = kind.radius * np.exp(rng.normal(0, kind.variety))
    radius *= rng.choice([rng.uniform(0.4, 0.8), 1, rng.uniform(1.3, 2.4)], p=[0.13, 0.85, 0.02])
    elongation = 1 + (kind.elongation - 1) * rng.gamma(3, 1 / 3)
    roughness = kind.roughness if rng.random() < 0.96 else 0.25
    window, depth, *_ = blob(textures, centre, heading, radius, elongation, roughness)
    return Nucleus(window, depth, centre, radius, heading, kind, rng.random() < kind.brown_share)


def stain(
    textures: Textures,
    nuclei: list[Nucleus],
    stains: Plane,
    strength: float,
    is_counterstained: bool,
) -> Plane:
    """Draw nuclei into (y, x, stain) amounts of haematoxylin, eosin and DAB. Give their labels."""
    rng, u = textures.rng, textures.rng.uniform
    grains = [textures.rough(u(0.8, 1.6), u(1.6, 4)) for _ in range(3)]
    patches, spots = textures.smooth(u(3, 8)), textures.smooth(log_uniform(rng, 1.3, 4))
    unevenness, haze, pinkness = u(0.1, 0.55), u(0, 0.35), u(0, 0.25)
    opacity, rim_width, sheen = u(0.1, 1), u(0.9, 2.3), u(0, 1.2)
    fraying = max(u(-0.2, 0.9), 0) * textures.rough(1, 3)
    softness = u(0.3, 1.1) * np.exp(u(0.2, 0.7) * textures.smooth(u(5, 12)))
    holes = max(u(-0.2, 1), 0) * ramp(3 * (textures.rough(1.2, 4) - u(0.6, 2)))
    # On a bare ground, the soft edge of a nucleus is seen further out.
    margin = -0.6 if is_counterstained else 0.5
    labels, nearest = np.zeros(stains.shape[:2], np.int32), np.zeros(stains.shape[:2], np.float32)
    chromatin = np.zeros_like(stains)
    dab, dab_variety = log_uniform(rng, 1, 7) / strength, u(0.2, 0.9)
    for label, (window, depth, _, radius, _, kind, is_brown) in reversed(
        list(enumerate(nuclei, 1))
    ):
        inner, body = np.maximum(depth, 0), ramp((depth + fraying[window]) / softness[window])
        grain = grains[rng.integers(3)][window] * rng.choice([-1, 1]) * kind.grain * u(0.6, 1.4)
        look = np.exp(0.5 * grain + u(0, 0.35) * patches[window]) * np.maximum(1 + 0.6 * grain, 0.1)
        look *= 1 + u(-0.3, 0.6) * (np.minimum(inner / radius, 0.7) - 0.3) * 2 * (1 - kind.rim / 2)
        look *= 1 - holes[window] * min(0.4 + kind.rim, 1) * ramp(depth - 2)
        rim = 1.6 * kind.rim * u(0.5, 1.4) * np.exp(-((inner / rim_width) ** 2))
        look += rim * np.exp(0.6 * grain - 0.45 * patches[window])
        look += kind.nucleoli * u(0.3, 1.3) * ramp(4 * (spots[window] - 1.7))
        if rng.random() < 0.05 + 0.2 * kind.rim:
            look *= 1 - u(0.3, 0.9) * ramp(inner - u(0.25, 0.6) * radius + 2 * patches[window])
        amount, blur = kind.density * np.exp(rng.normal(0, unevenness)), 0.3
        pink = pinkness * np.exp(rng.normal(0, 0.5))
        if rng.random() < haze:
            amount, blur = amount * u(0.2, 0.9), u(0.7, 3)
        cover = blurred(body, blur)
        drawn = blurred(look * amount * strength * body, blur)
        stains[window] *= 1 - min(opacity * min(amount / kind.density, 1), 1) * cover[..., None]
        chromatin[window] *= 1 - np.clip(sheen + u(-0.3, 0.5), 0, 1) * cover[..., None]
        brown = dab * np.exp(rng.normal(0, dab_variety))
        hue = (u(0.3, 1) + 0.15 * brown, 0, brown) if is_brown else (1, pink, 0)
        chromatin[window] += drawn[..., None] * hue
        # A mere shadow is no nucleus. Where two overlap, the upper one has the larger share.
        if amount / kind.density > (0.1 + 0.08 * blur) * (1 if is_counterstained else 0.5):
            own = (depth > -margin) & (2 * (depth + margin) > nearest[window])
            labels[window][own], nearest[window][own] = label, depth[own]
    stains += chromatin
    return labels

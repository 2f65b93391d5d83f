"""Drawn nuclei, whole cells and microbes, in fluorescence, transmitted light or a stain."""

import numpy as np

from chromacell.cells.segment.network.targets import inner_distance
from chromacell.synthetic.fields import optics
from chromacell.synthetic.fields.bodies import Body, blob, blobs, labelled, lobed, pack, rod
from chromacell.synthetic.fields.field import Field, Target, plain_field
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform


def draw_nuclei(rng: np.random.Generator) -> Field:
    """Draw fluorescent nuclei, from clear to barely above the noise."""
    u, radius = rng.uniform, log_uniform(rng, 3, 22)
    textures = Textures(int(max(22 * radius, 110)), rng)
    plain, lobes = blobs(textures, radius, 2.2, 0.14), max(u(-1.5, 0.4), 0)

    def shape(centre: complex, heading: float) -> Body:
        is_lobed = rng.random() < lobes
        return lobed(textures, centre, 1.4 * radius) if is_lobed else plain(centre, heading)

    bodies = pack(textures, shape, log_uniform(rng, 0.03, 0.8), u(0, 0.8), u(0.02, 0.28))
    labels = labelled(textures.side, bodies)
    signal = optics.chromatin(textures, labels, radius)
    signal += max(u(-0.4, 0.6), 0) * blurred(signal, radius * u(0.5, 1.5))
    if rng.random() < 0.3:  # nuclei of other planes
        others = labelled(textures.side, pack(textures, plain, u(0.02, 0.3), 0.5, 0.2))
        signal += u(0.1, 0.5) * blurred(textures.each(others, 0.4) * (others > 0), radius * 0.6)
    signal += optics.debris(textures, radius)
    noisiest = min(radius / 5, 2.0)
    channels = [optics.exposed(textures, signal, radius, noisiest)]
    if rng.random() < 0.15:
        cells = labelled(textures.side, bodies, min(radius, 7))
        other = optics.cytosol(textures, cells, labels, 2 * radius)
        channels.append(optics.exposed(textures, other, radius, 0.5))
    return plain_field(np.dstack(channels), labelled(textures.side, bodies, radius * u(0, 0.08)))


def draw_cells(rng: np.random.Generator) -> Field:
    """Draw adherent cells with their nuclei: alone, in islands or as a sheet."""
    u, radius = rng.uniform, log_uniform(rng, 9, 28)
    textures = Textures(int(14 * radius), rng)
    shape = blobs(textures, radius, 3.2, 0.3)
    cover = log_uniform(rng, 0.15, 1.2)
    bodies = pack(textures, shape, cover, u(0.3, 0.97), u(0.15, 0.55), u(0, 0.8))
    labels = labelled(textures.side, bodies, max(u(-5, 5), 0))
    nuclei = _nuclei_of(textures, labels, bodies)
    way = rng.choice(["fluorescence", "transmitted", "stain"], p=[0.42, 0.43, 0.15])
    if way == "stain":
        body = optics.cytosol(textures, labels, nuclei, radius) * log_uniform(rng, 0.15, 0.8)
        core = optics.chromatin(textures, nuclei, 0.4 * radius) ** 0.6 * u(0.5, 1.5)
        body += 0.5 * optics.debris(textures, 0.5 * radius)
        densities = body[..., None] * u(0.15, 1, 3) + core[..., None] * u(0.4, 1, 3)
        pixels = optics.photographed(textures, densities)
    else:
        if way == "fluorescence":
            bodies_seen = [optics.cytosol(textures, labels, nuclei, radius) for _ in range(2)]
            seen = bodies_seen[: 1 + (rng.random() < 0.25)]
        else:
            path = optics.thickness(textures, labels, nuclei, radius)
            path += 0.5 * optics.debris(textures, 0.5 * radius)
            seen = [optics.transmitted(textures, path, radius, int(rng.integers(3)))]
        if rng.random() < 0.85:
            marker = optics.chromatin(textures, nuclei, 0.4 * radius)
            seen.append(marker * textures.each(nuclei, max(u(-0.7, 1.2), 0)))
        pixels = np.dstack([optics.exposed(textures, each, 0.4 * radius, 0.4) for each in seen])
    if rng.random() < 0.06:
        return plain_field(pixels, nuclei)
    if rng.random() < (0.1 if pixels.shape[-1] > 1 else 0.7):
        return plain_field(pixels, labels)
    classes = (1 + (labels > 0) + (nuclei > 0)).astype(np.uint8)
    return Field(pixels, classes, (Target(labels, (3, 2), (3,)),))


def _nuclei_of(textures: Textures, labels: Plane, cells: list[Body]) -> Plane:
    """Put a nucleus, with its cell's number, in the roomiest part of each cell."""
    rng, nuclei = textures.rng, np.zeros_like(labels)
    room, share = inner_distance(labels), rng.uniform(0.28, 0.65)
    for label, cell in enumerate(cells, 1):
        own = (labels[cell.window] == label) * room[cell.window]
        if own.max() < 2:
            continue
        spots = textures.grid[cell.window][own >= 0.8 * own.max()]
        radius = min(share * np.sqrt(cell.length * cell.width) * rng.uniform(0.8, 1.2), own.max())
        elongation = (cell.length / cell.width) ** 0.5 * rng.uniform(1, 1.3)
        core = blob(textures, complex(*rng.choice(spots)), cell.heading, radius, elongation, 0.05)
        is_own = (labels[core.window] == label) & (room[core.window] > 1)
        nuclei[core.window][(core.depth > 0) & is_own] = label
    return nuclei


def draw_microbes(rng: np.random.Generator) -> Field:
    """Draw colonies of rods, or round cells such as cocci, yeast and cells in suspension."""
    u, are_rods = rng.uniform, rng.random() < 0.6
    radius = log_uniform(rng, 2.3, 8) if are_rods else log_uniform(rng, 3.5, 16)
    textures = Textures(int(max((36 if are_rods else 22) * radius, 100)), rng)
    length, variety = log_uniform(rng, 2, 8), u(0.1, 0.35)

    def capsule(centre: complex, heading: float) -> Body:
        stretch = length * np.exp(rng.normal(0, variety)) * (u(1.5, 3) if u() < 0.05 else 1)
        return rod(textures, centre, heading, radius * u(0.9, 1.1), radius * max(stretch, 1.3))

    shape = capsule if are_rods else blobs(textures, radius, 1.5, 0.06)
    clumping = 1 - log_uniform(rng, 0.005, 0.7)
    bodies = pack(textures, shape, u(0.1, 0.85), clumping, u(0.05, 0.25), 0.95 * are_rods)
    labels = labelled(textures.side, bodies)
    distance = inner_distance(labels)
    distance += u(0, 0.6) * (optics.rim_distance(textures, labels, radius) - distance)
    body = optics.dome(distance, radius * u(0.4, 1.1)) * textures.each(labels, u(0.02, 0.2))
    body *= np.exp(log_uniform(rng, 0.02, 0.2) * textures.rough(0.2 * radius, radius))
    if not are_rods:  # vacuoles
        body *= 1 - u(-0.3, 0.6) * textures.patches(radius * u(0.1, 0.35), 0.5, 2)
    body += optics.debris(textures, radius)
    way = rng.choice(5, p=[0.5, 0.1, 0.15, 0.15, 0.1] if are_rods else [0.3, 0.2, 0.35, 0.1, 0.05])
    if way == 4:
        pixels = optics.photographed(textures, body[..., None] * u(0.3, 1.5, 3))
    else:
        if way == 3:
            body *= textures.each(labels, u(0, 0.6))
        seen = body if way == 3 else optics.transmitted(textures, body, 1.5 * radius, way)
        pixels = optics.exposed(textures, seen, radius * u(0.5, 2), 0.3)[..., None]
    return plain_field(pixels, labelled(textures.side, bodies, radius * u(0, 0.15)))

"""Flat-coloured shapes of any kind, so that what is plain to see is taken as it is."""

import cv2
import numpy as np
from skimage.segmentation import expand_labels

from chromacell.cells.segment.network.targets import inner_distance
from chromacell.synthetic.fields.bodies import Body, blob, blobs, labelled, lobed, pack, rod
from chromacell.synthetic.fields.field import Field, Target
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform

BACKGROUND, BODY, NUCLEUS, OTHER = range(1, 5)


def draw_diagram(rng: np.random.Generator) -> Field:
    u, has_nuclei = rng.uniform, rng.random() < 0.55
    radius = log_uniform(rng, *((12, 36) if has_nuclei else (3, 20)))
    textures = Textures(int(max((12 if has_nuclei else 24) * radius, 100)), rng)
    plain, oddness = blobs(textures, radius, 1.8, 0.05), max(u(-0.3, 0.9), 0)

    def shape(centre: complex, heading: float) -> Body:
        if rng.random() > oddness:
            return plain(centre, heading)
        size = radius * log_uniform(rng, *((0.7, 1.3) if has_nuclei else (0.3, 3.5)))
        return _odd_shape(textures, centre, heading, size)

    is_sheet = has_nuclei and rng.random() < 0.25
    cover, overlap = (u(0.7, 1.3), 0.4) if is_sheet else (u(0.05, 0.5), u(0, 0.2))
    bodies = pack(textures, shape, cover, u(0, 0.7), overlap)
    labels = labelled(textures.side, bodies, 7 * is_sheet)
    if is_sheet and rng.random() < 0.5:  # with no background at all
        labels = expand_labels(labels, textures.side)
    classes = (BACKGROUND + (labels > 0)).astype(np.uint8)
    for label, body in enumerate(bodies * has_nuclei, 1):
        core = _nucleus(textures, body, may_have_lobes=not is_sheet)
        classes[core.window][(core.depth > 0) & (labels[core.window] == label)] = NUCLEUS
    looks = classes.copy()
    if not has_nuclei and rng.random() < 0.2:  # rings
        looks[inner_distance(labels) > radius * u(0.3, 0.7)] = BACKGROUND
        classes = looks.copy() if rng.random() < 0.7 else classes
    if has_nuclei and rng.random() < 0.6:
        _add_bystanders(textures, classes, looks, radius)
    colors = np.sort(rng.random((5, rng.choice([1, 3, 3]))), axis=0) + 0.25 * np.arange(5)[:, None]
    colors = (colors[::-1] if rng.random() < 0.6 else colors)[[0, 0, 2, 4, 2]]
    colors[OTHER] *= np.exp(rng.normal(0, 0.3, colors.shape[1]))
    pixels = blurred(colors[looks], log_uniform(rng, 0.1, 1.5)) + u(0, 1)
    pixels += rng.normal(0, log_uniform(rng, 0.002, 0.25), pixels.shape)
    target = Target(labels, (NUCLEUS, BODY), (NUCLEUS,)) if has_nuclei else Target(labels, (BODY,))
    return Field(pixels.clip(0), classes, (target,))


def _nucleus(textures: Textures, cell: Body, may_have_lobes: bool) -> Body:
    rng, u = textures.rng, textures.rng.uniform
    centre = cell.centre + cell.width * complex(*rng.normal(0, 0.1, 2))
    if may_have_lobes and rng.random() < 0.15:
        return lobed(textures, centre, 0.75 * cell.width)
    core = blob(textures, centre, 0, cell.width, 1, 0)
    offsets = textures.grid[core.window] @ np.array([1, 1j]) - centre
    count = int(rng.integers(2, 6)) if may_have_lobes and rng.random() < 0.4 else 1
    size = cell.width * (u(0.25, 0.75) if count == 1 else u(0.2, 0.35))
    turns = np.exp(1j * (u(0, 7) + 2 * np.pi * np.arange(count) / count))
    places = turns * cell.width * u(0.28, 0.55) * (count > 1)
    return core._replace(depth=size - np.abs(offsets[..., None] - places).min(axis=-1))


def _add_bystanders(textures: Textures, classes: Plane, looks: Plane, radius: float) -> None:
    """Add discs that are no cells, some of which a classifier took for part of one."""
    u = textures.rng.uniform
    large = u(0.4, 0.9), u(0, 0.3), OTHER, BODY, u(0, 0.3)
    small = u(0.15, 0.3), u(0, 0.02), NUCLEUS, NUCLEUS, 1
    for size, cover, look, taken_for, share in large, small:
        bodies = pack(textures, blobs(textures, size * radius, 1.2, 0.02), cover, 0.3, 0.3)
        labels = labelled(textures.side, bodies) * (looks == BACKGROUND)
        looks[labels > 0] = look
        classes[textures.some(labels, share)] = taken_for


def _odd_shape(textures: Textures, centre: complex, heading: float, radius: float) -> Body:
    """Draw a capsule, a box, a body with spikes or thin arms, or a disc."""
    rng = textures.rng
    kind = rng.choice(["capsule", "box", "spiky", "disc"], p=[0.2, 0.2, 0.4, 0.2])
    if kind == "capsule":
        return rod(textures, centre, heading, 0.7 * radius, radius * rng.uniform(1, 4))
    body = blob(textures, centre, heading, 1.7 * radius, 1, 0)
    offsets = textures.grid[body.window] - (centre.real, centre.imag)
    drawn = (np.linalg.norm(offsets, axis=-1) < radius).view(np.uint8)
    if kind == "box":
        drawn = (np.abs(offsets) < radius * rng.uniform(0.6, 1.4, 2)).all(axis=-1).view(np.uint8)
    start = np.array([centre.real - body.window[1].start, centre.imag - body.window[0].start])
    for turn in rng.uniform(0, 7, rng.integers(1, 13) * (kind == "spiky")):
        end = start + radius * rng.uniform(1.15, 2.3) * np.array([np.cos(turn), np.sin(turn)])
        width = int(1 + radius * rng.uniform(0.08, 0.3))
        cv2.line(drawn, start.astype(int).tolist(), end.astype(int).tolist(), 1, width)
    inner, outer = (cv2.distanceTransform(each, cv2.DIST_L2, 5) for each in (drawn, 1 - drawn))
    return body._replace(depth=(inner - outer).clip(-99, 99), length=radius, width=radius)

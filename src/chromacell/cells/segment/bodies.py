"""Joining nuclear lobes and their cytoplasm into cells."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Holes, Labels, Mask
from chromacell.cells.segment.basins import Basins, MergeRule
from chromacell.cells.segment.distance import spread
from chromacell.cells.segment.objects import (
    MIN_PIXELS,
    Objects,
    gather,
    is_well_formed,
    split_objects,
    waist,
)
from chromacell.cells.segment.typical import Typical
from chromacell.cells.settings import CellSettings

_WORKING_RADIUS = 8
_BODY_WAIST = 0.85
_MAX_LOBES = 6
_RED_CELLS_PER_NUCLEUS = 1.5
_MINOR_LOBE = 0.25
_ROUND = 1.6  # a round body's area, at most, over that of the largest disc inside it
_RAGGED, _OBLONG = 2.6, 1.35
_CLOSE = 1.4  # how far apart the centres of lobes lie, at most, over the sum of their radii


def join_cells(
    nuclei: Mask,
    cytoplasm: Mask,
    typical: Typical,
    steps: NDArray[np.float64],
    settings: CellSettings,
    red_cell: float,
) -> Labels:
    """Label the cells, which may leave gaps in the numbers.

    All that is nucleus or cytoplasm is cut at its waists into bodies. A body with no nucleus is
    dropped, one with a single nucleus is a cell, and any other is shared out among its nuclei.
    A speck beside a `red_cell` of that size is no nucleus, even in a field with nothing larger.
    """
    holes = Holes(nuclei | cytoplasm, 2 * typical.area)
    # Large cells are sorted out on a thinned grid, whose result then spreads to every pixel.
    step = max(int(typical.radius // _WORKING_RADIUS), 1)
    body, nuclei = (
        np.ascontiguousarray(mask[:, ::step, ::step]) for mask in (holes.filled, nuclei)
    )
    thinned = Typical(typical.radius / step, typical.size / step**2)
    least = max(settings.min_size * _RED_CELLS_PER_NUCLEUS * red_cell / step**2, MIN_PIXELS)
    labels = _join(body, nuclei, thinned, steps / (step, 1, 1), settings, least)
    if step > 1:
        dropped = labels.max() + 1
        labels[body & (labels == 0)] = dropped
        height, width = holes.filled.shape[1:]
        seeds = labels.repeat(step, axis=2).repeat(step, axis=1)[:, :height, :width]
        labels = spread(seeds * holes.filled, holes.filled, steps)
        labels *= labels != dropped
    holes.settle(labels)
    return np.ascontiguousarray(labels)


def _join(
    mask: Mask,
    nuclei: Mask,
    typical: Typical,
    steps: NDArray[np.float64],
    settings: CellSettings,
    least: float,
) -> Labels:
    rule = MergeRule(waist(_BODY_WAIST, settings.split), small=0.1, size=2 * typical.size)
    bodies = gather(Basins(mask, steps), rule)
    pieces = split_objects(
        nuclei, typical, steps, replace(settings, min_size=settings.min_size / 5)
    )
    if not len(pieces.sizes):
        return pieces.labels
    inside = np.flatnonzero((pieces.labels > 0) & (bodies.labels > 0))
    piece, body = pieces.labels.flat[inside] - 1, bodies.labels.flat[inside] - 1
    homes, bodies = _homes(piece, body, pieces, bodies)
    cells = _link_lobes(pieces, homes, bodies, steps)
    # A nucleus must be both large and thick enough: the dark rim of a red cell is only the first.
    share = settings.min_size / np.where(is_well_formed(bodies.moments), 2, 1)[homes]
    large = np.bincount(cells, pieces.sizes)[cells] >= np.maximum(share * typical.size, least)
    thick = np.bincount(cells, pieces.radii**2 >= share * typical.radius**2)[cells] > 0
    cells = (cells + 1) * (large & thick)

    # Most bodies hold one cell, and need no search for the nearest nucleus.
    owner = np.zeros(len(bodies.sizes) + 1, np.int32)
    np.maximum.at(owner, homes + 1, cells)
    shared = np.zeros(len(owner), bool)
    shared[homes[(cells > 0) & (cells != owner[homes + 1])] + 1] = True
    labels = (owner * ~shared).take(bodies.labels)
    if shared.any():
        regions = bodies.labels * shared.take(bodies.labels)
        seeds = np.r_[0, cells].take(pieces.labels) * (regions > 0)
        labels += spread(seeds, regions, steps)
    return labels


def _homes(
    piece: NDArray[np.int32], body: NDArray[np.int32], pieces: Objects, bodies: Objects
) -> tuple[NDArray[np.int64], Objects]:
    """Find the body that holds most of each piece, and mend the cuts that went through one."""
    pairs, counts = np.unique(piece * np.int64(len(bodies.sizes)) + body, return_counts=True)
    order = np.argsort(counts, kind="stable")
    piece, body = np.divmod(pairs[order], len(bodies.sizes))
    homes = np.zeros(len(pieces.sizes), np.int64)
    homes[piece] = body
    crossing = (body != homes[piece]) & (counts[order] > 0.1 * pieces.sizes[piece])
    if not crossing.any():
        return homes, bodies
    group = _groups(len(bodies.sizes), body[crossing], homes[piece[crossing]])
    leaders, group = np.unique(group, return_inverse=True)
    radii, moments = np.zeros(len(leaders)), np.zeros((len(leaders), 4, 4))
    np.add.at(moments, group, bodies.moments)
    np.maximum.at(radii, group, bodies.radii)
    labels = np.r_[0, group + 1].astype(np.int32).take(bodies.labels)
    return group[homes], Objects(labels, radii, moments)


def _link_lobes(
    pieces: Objects, homes: NDArray[np.int64], bodies: Objects, steps: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Give the pieces of one nucleus one index.

    A few pieces in a round body are lobes. In a body of another shape they are if they lie close.
    Where a body holds many, it is a sheet of cells, and each piece is a nucleus.
    """
    is_3d, count = len(bodies.labels) > 1, len(bodies.sizes)
    largest = np.zeros(count)
    np.maximum.at(largest, homes, pieces.sizes)
    majors = np.bincount(homes, pieces.sizes >= _MINOR_LOBE * largest[homes], count)
    groups = _close_groups(pieces, homes, majors[homes] <= _MAX_LOBES, steps, is_3d)

    sprawl = (_radii(bodies.sizes, steps, is_3d) / bodies.radii) ** 2
    # Two cells side by side are longer than one cell with a ragged outline.
    few = np.bincount(homes[np.unique(groups)], minlength=count) <= 2
    is_ragged = few & (sprawl < _RAGGED) & (bodies.elongations < _OBLONG)
    is_one = ((sprawl < _ROUND) | is_ragged) & (majors <= _MAX_LOBES)
    any_group = np.zeros(count, np.int64)
    any_group[homes] = groups
    return np.where(is_one[homes], any_group[homes], groups)


def _close_groups(
    pieces: Objects,
    homes: NDArray[np.int64],
    eligible: Mask,
    steps: NDArray[np.float64],
    is_3d: bool,
) -> NDArray[np.int64]:
    """Group the eligible pieces that lie close together in one body."""
    order = np.flatnonzero(eligible)[np.argsort(homes[eligible], kind="stable")]
    radii, centres = _radii(pieces.sizes, steps, is_3d), pieces.centres * steps
    starts, ends = [order], [order]
    for lag in range(1, min(np.bincount(homes[order], minlength=1).max(), 100)):
        a, b = order[:-lag], order[lag:]
        apart = np.linalg.norm(centres[a] - centres[b], axis=1)
        close = (homes[a] == homes[b]) & (apart < _CLOSE * (radii[a] + radii[b]))
        starts.append(a[close])
        ends.append(b[close])
    return _groups(len(homes), np.concatenate(starts), np.concatenate(ends))


def _radii(
    sizes: NDArray[np.float64], steps: NDArray[np.float64], is_3d: bool
) -> NDArray[np.float64]:
    """Give the radii of the discs or balls of these voxel counts."""
    if is_3d:
        return np.cbrt(sizes * steps.prod() * 3 / (4 * np.pi))
    return np.sqrt(sizes * steps[1:].prod() / np.pi)


def _groups(count: int, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """Give each node the lowest index that links lead to. The groups here are always small."""
    group = np.arange(count)
    while (group[starts] != group[ends]).any():
        np.minimum.at(group, starts, group[ends])
        np.minimum.at(group, ends, group[starts])
    return group

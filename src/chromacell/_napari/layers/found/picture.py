"""Cells drawn as outlines: over the visible part of an image, and on small crops of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell._napari.state.table import Look, position
from chromacell.image import Box, Image

if TYPE_CHECKING:
    from chromacell.project.review import ReviewedCells

_OPAQUE, _FAINT_FILL, _STRONG_FILL = 255, 20, 110
_SHADOW_ALPHA = 110
_VEIL = (128, 128, 128, 120)
_INK_ON_LIGHT, _INK_ON_DARK = (0, 0, 0), (86, 180, 233)
_CROP_WIDTHS = 1.8
_LEAST_CROP = 24


class Channel(NamedTuple):
    """How the viewer shows one channel: `low` is black and `high` is `rgb`."""

    low: float
    high: float
    rgb: NDArray[Any]


def draw_view(
    look: Look, cells: "ReviewedCells", t: int, z: int, ys: NDArray[Any], xs: NDArray[Any]
) -> NDArray[np.uint8]:
    """Draw the cells at a grid of points, and veil what a preview has not looked at."""
    picture = draw_cells(look, *sample_cells(cells, t, z, ys, xs))
    if cells.corner:
        (top, left), (height, width) = cells.corner[2:], cells.labels.volume_shape[1:]
        picture[(ys < top) | (ys >= top + height)] = _VEIL
        picture[:, (xs < left) | (xs >= left + width)] = _VEIL
    return picture


def draw_cells(
    look: Look, labels: NDArray[Any], nuclei: NDArray[Any] | None = None
) -> NDArray[np.uint8]:
    """Give an RGBA picture of a plane. Nuclei get a paler line, and selected cells a white one."""
    picture = np.zeros((*labels.shape, 4), np.uint8)
    if not len(look.labels):
        return picture
    inside = labels > 0
    values = labels[inside]
    rows = np.minimum(np.searchsorted(look.labels, values), len(look.labels) - 1)
    alpha = np.where(
        _edges(labels)[inside], _OPAQUE, np.where(look.filled[rows], _STRONG_FILL, _FAINT_FILL)
    )
    rgb = look.rgb[rows]
    if nuclei is not None:
        around = (_edges(nuclei) & (nuclei > 0))[inside] & (alpha < _OPAQUE)
        rgb[around], alpha[around] = rgb[around] // 2 + 128, _OPAQUE
    listed = look.labels[rows] == values
    picture[inside] = np.column_stack([rgb, alpha * (listed & look.shown[rows])])
    drawn = picture[..., 3] > 0
    picture[_edges(drawn) & ~drawn, 3] = _SHADOW_ALPHA  # Pale lines would vanish on a pale stain.
    if look.selected.any():
        chosen = np.zeros(labels.shape, bool)
        chosen[inside] = look.selected[rows] & listed
        rim = _edges(labels * chosen)
        picture[rim] = 0, 0, 0, _OPAQUE
        picture[(rim | _edges(rim)) & chosen] = _OPAQUE
    return picture


def draw_crop(
    cells: "ReviewedCells", row: Any, channels: Sequence[Channel], side: int
) -> NDArray[np.uint8]:
    """Give an RGB picture of one row's cell with its outline, on the plane through its centre."""
    t, z, y, x = position(row)
    width = max(_CROP_WIDTHS * cell_width(cells, row), _LEAST_CROP)
    offsets = np.linspace(-width / 2, width / 2, side) + 0.5
    where = round(t), round(z), np.floor(y + offsets), np.floor(x + offsets)
    lows, highs, tints = map(np.array, zip(*channels, strict=True))
    shares = (sample_plane(cells.cells.scene.frame, *where) - lows) / np.maximum(
        highs - lows, 1e-30
    )
    picture = (255 * np.clip(np.clip(np.nan_to_num(shares), 0, 1) @ tints, 0, 1)).astype(np.uint8)
    ink = _INK_ON_LIGHT if picture.mean() > 140 else _INK_ON_DARK
    for labels in sample_cells(cells, *where):
        cell = labels == row["label"]
        picture[_edges(cell) & cell] = ink
    return picture


def _edges(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the pixels on both sides of every change of label."""
    edges = np.zeros(labels.shape, bool)
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    edges[1:] = down
    edges[:-1] |= down
    edges[:, 1:] |= across
    edges[:, :-1] |= across
    return edges


def sample_cells(
    cells: "ReviewedCells", t: int, z: int, ys: NDArray[Any], xs: NDArray[Any]
) -> list[NDArray[Any]]:
    """Give the labels, and the nuclei if they are smaller, at a grid of the image's points."""
    first_t, first_z, top, left = cells.corner or (0, 0, 0, 0)
    maps, found = [cells.labels], cells.cells
    if found.setup.has_cytoplasm and found.nuclei is not found.labels:
        maps.append(Image(found.nuclei, found.axes))
    where = t - first_t, z - first_z, ys - top, xs - left
    return [sample_plane(each, *where)[..., 0] for each in maps]


def label_at(cells: "ReviewedCells", point: Any) -> int:
    t, z, y, x = np.rint(point).astype(int)
    return int(sample_cells(cells, t, z, np.array([y]), np.array([x]))[0][0, 0])


def cell_width(cells: "ReviewedCells", row: Any) -> float:
    """Give the width of a row's cell, in pixels."""
    diameter = row.get("diameter_um", row.get("diameter_px"))
    return float(diameter / cells.cells.scene.voxel[2])


def sample_plane(image: Image, t: int, z: int, ys: NDArray[Any], xs: NDArray[Any]) -> NDArray[Any]:
    """Read (y, x, channel) at evenly spaced points, from the coarsest level that tells them apart.

    Points off the image give 0.
    """
    depth, height, width = image.volume_shape
    values = np.zeros((len(ys), len(xs), image.n_channels), image.data.dtype)
    rows, columns = (np.flatnonzero((p >= 0) & (p < n)) for p, n in ((ys, height), (xs, width)))
    if not (0 <= t < image.n_times and 0 <= z < depth and len(rows) and len(columns)):
        return values
    spacing = max(np.ptp(xs) / max(len(xs) - 1, 1), 1)
    levels = [Image(data, image.axes) for data in (image.data, *image.levels)]
    level = [each for each in levels if width / each.volume_shape[2] <= spacing * 1.01][-1]
    z, ys, xs = (
        (points * (new / old)).astype(int)
        for points, new, old in zip(
            (np.array(z), ys[rows], xs[columns]),
            level.volume_shape,
            image.volume_shape,
            strict=True,
        )
    )
    box = Box(t, (int(z), ys[0], xs[0]), (int(z) + 1, ys[-1] + 1, xs[-1] + 1))
    inside = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    values[inside] = level.block(box)[0][ys - ys[0]][:, xs - xs[0]]
    return values

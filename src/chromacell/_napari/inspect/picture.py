"""Cells drawn as outlines: over the visible part of an image, and on small crops of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell._napari.inspect.proof import Proof, position, sample_plane
from chromacell._napari.inspect.sheet import Sheet

_OPAQUE, _FAINT_FILL, _STRONG_FILL = 255, 20, 150
_SHADOW_ALPHA = 110
_VEIL = (128, 128, 128, 120)
_INK_ON_LIGHT, _INK_ON_DARK = (0, 0, 0), (86, 180, 233)
_CROP_WIDTHS = 1.8
_LEAST_CROP = 24


class Look(NamedTuple):
    """A sheet as it is at one moment, for a worker to draw."""

    labels: NDArray[Any]
    rgb: NDArray[np.uint8]
    shown: NDArray[np.bool_]
    selected: NDArray[np.bool_]
    fill: int

    @classmethod
    def of(cls, sheet: Sheet) -> "Look":
        fill = _STRONG_FILL if sheet.coloring.limits else _FAINT_FILL
        return cls(sheet.labels, sheet.coloring.rgb, sheet.shown, sheet.selected, fill)


class Channel(NamedTuple):
    """How the viewer shows one channel: `low` is black and `high` is `rgb`."""

    low: float
    high: float
    rgb: NDArray[Any]


def draw_view(
    look: Look, proof: Proof, t: int, z: int, ys: NDArray[Any], xs: NDArray[Any]
) -> NDArray[np.uint8]:
    """Draw the cells at a grid of points, and veil what a preview has not looked at."""
    picture = draw_cells(look, *proof.sample(t, z, ys, xs))
    (top, left), (height, width) = proof.corner[2:], proof.labels.volume_shape[1:]
    if proof.is_preview:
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
    alpha = np.where(_edges(labels)[inside], _OPAQUE, look.fill)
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


def draw_crop(proof: Proof, row: Any, channels: Sequence[Channel], side: int) -> NDArray[np.uint8]:
    """Give an RGB picture of one row's cell with its outline, on the plane through its centre."""
    t, z, y, x = position(row)
    width = max(_CROP_WIDTHS * proof.width(row), _LEAST_CROP)
    offsets = np.linspace(-width / 2, width / 2, side) + 0.5
    where = round(t), round(z), np.floor(y + offsets), np.floor(x + offsets)
    lows, highs, tints = map(np.array, zip(*channels, strict=True))
    shares = (sample_plane(proof.scene.frame, *where) - lows) / np.maximum(highs - lows, 1e-30)
    picture = (255 * np.clip(np.clip(np.nan_to_num(shares), 0, 1) @ tints, 0, 1)).astype(np.uint8)
    ink = _INK_ON_LIGHT if picture.mean() > 140 else _INK_ON_DARK
    for labels in proof.sample(*where):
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

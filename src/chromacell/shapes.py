"""Drawn shapes, and the pixels that they cover."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError

ShapeKind: TypeAlias = Literal["polygon", "rectangle", "ellipse", "path", "line", "pixels"]

MAX_COORDINATE = 1e8
_ELLIPSE_CORNERS = 128
_EXCLUDED_CLASS = re.compile(r"ignored?|excluded?|left out|art[ei]facts?|(?!region\s*\*$).*\*")


@dataclass(frozen=True, eq=False)
class Shape:
    """A shape drawn on one plane of an image.

    Parameters
    ----------
    kind
        A rectangle or an ellipse is given by the four corners of its box, a path or a line by its
        centre line, and "pixels" (brush strokes, points) by the pixels themselves.
    vertices
        Shape (n, 4): t, z, y and x in pixels of the image. Whole numbers are pixel centres.
    class_name
        The class that the shape is a sample of.
    width
        The width of a path or a line, in pixels.
    holes
        Outlines, given like `vertices`, that are cut out of a polygon.
    """

    kind: ShapeKind
    vertices: NDArray[Any]
    class_name: str = ""
    width: float = 1.0
    holes: tuple[NDArray[Any], ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in get_args(ShapeKind):
            raise InputError(f"A shape is of kind {self.kind!r}. Use one of {get_args(ShapeKind)}.")
        for ring in (self.vertices, *self.holes):
            if ring.ndim != 2 or ring.shape[1] != 4 or len(ring) == 0:
                raise InputError(f"A shape has vertices of shape {ring.shape}. Give (n, 4): TZYX.")
            if not (np.abs(ring) < MAX_COORDINATE).all():
                raise InputError("A shape has a vertex that is missing or far off. Draw it again.")
        if self.kind == "ellipse" and len(self.vertices) != 4:
            raise InputError(f"An ellipse has {len(self.vertices)} corners. Give its box's four.")
        if not 0 <= self.width < MAX_COORDINATE:
            raise InputError(f"A shape has width {self.width}. Give a positive number of pixels.")

    @property
    def is_stroke(self) -> bool:
        return self.kind in ("path", "line")

    @property
    def is_excluded(self) -> bool:
        """Whether, as a region, it marks what is to be left out of every count.

        Its class is then "Ignore", "Exclude", "left out" or "Artefact", or ends in ``*`` as the
        classes that QuPath ignores do. QuPath's ``Region*`` is a region like any other.
        """
        name = self.class_name.rpartition(": ")[2]  # a derived class goes by its last part
        return _EXCLUDED_CLASS.fullmatch(name.strip().casefold()) is not None

    @property
    def plane_axes(self) -> list[int]:
        """The two of the axes t, z, y, x that the shape was drawn along."""
        varies = np.ptp(self.vertices, axis=0) > 1e-6
        return sorted(sorted(range(4), key=lambda axis: (varies[axis], axis))[2:])

    def outline(self) -> NDArray[np.float64]:
        """Give the vertices, with an ellipse's box turned into a polygon."""
        corners = self.vertices.astype(float)
        if self.kind != "ellipse":
            return corners
        angles = np.linspace(0, 2 * math.pi, _ELLIPSE_CORNERS, endpoint=False)[:, None]
        first, second = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
        return corners.mean(axis=0) + np.cos(angles) * first + np.sin(angles) * second

    def covers(self, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.bool_]:
        """Tell which pixels of a grid on the shape's plane it covers, as (rows, columns).

        Both coordinates must ascend. The answer for a pixel does not depend on the grid.
        """
        axes = self.plane_axes
        outline = self.outline()[:, axes]
        if self.kind == "pixels":
            return _hits(np.rint(outline), rows, columns)
        if self.is_stroke:
            return _near_line(outline, max(self.width, 1) / 2, rows, columns)
        covered = _inside(outline, rows, columns)
        for hole in self.holes:
            covered &= ~_inside(hole[:, axes], rows, columns)
        return covered

    def contains(self, points: NDArray[Any]) -> NDArray[np.bool_]:
        """Tell which of the (n, 4) pixels the shape covers."""
        outline, axes = self.outline(), self.plane_axes
        slack = np.full(4, 0.5)
        slack[axes] = max(self.width, 1) / 2
        low, high = outline.min(axis=0) - slack, outline.max(axis=0) + slack
        inside = ((points >= low) & (points <= high)).all(axis=1)
        near = np.flatnonzero(inside)
        # The grid that a batch of points spans grows with the square of their number.
        for batch in np.array_split(near, len(near) // 2048 + 1):
            (rows, row), (columns, column) = (
                np.unique(points[batch, axis], return_inverse=True) for axis in axes
            )
            inside[batch] = self.covers(rows, columns)[row, column]
        return inside

    def pixels(self, grid_shape: tuple[int, ...], limit: int) -> tuple[NDArray[np.int64], int]:
        """List the pixels that the shape covers in a (t, z, y, x) grid.

        Returns
        -------
        pixels
            Shape (n, 4). A shape much larger than `limit` is thinned evenly, to about `limit`.
        weight
            How many covered pixels each one stands for.
        """
        if self.kind == "pixels":
            listed = np.rint(self.vertices).astype(np.int64)
            listed = listed[((listed >= 0) & (listed < grid_shape)).all(axis=1)]
            weight = max(len(listed) // limit, 1)
            return listed[::weight], weight
        outline, axes = self.outline(), self.plane_axes
        reach = max(self.width, 1) / 2 if self.is_stroke else 0
        start, stop = np.rint(outline[0]), np.rint(outline[0]) + 1
        start[axes] = np.ceil(outline[:, axes].min(axis=0) - reach)
        stop[axes] = np.floor(outline[:, axes].max(axis=0) + reach) + 1
        start, stop = np.maximum(start, 0), np.minimum(stop, grid_shape)
        if (stop <= start).any():
            return np.empty((0, 4), np.int64), 1
        extent = (stop - start)[axes]
        step = max(min(math.isqrt(int(extent.prod()) // limit), int(extent.min())), 1)
        rows, columns = (np.arange(start[axis], stop[axis], step) for axis in axes)
        row, column = np.nonzero(self.covers(rows, columns))
        pixels = np.tile(start.astype(np.int64), (len(row), 1))
        pixels[:, axes] = np.column_stack([rows[row], columns[column]])
        return pixels, step * step


def _hits(points: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.bool_]:
    points = points[np.isin(points[:, 0], rows) & np.isin(points[:, 1], columns)]
    covered = np.zeros((len(rows), len(columns)), bool)
    covered[np.searchsorted(rows, points[:, 0]), np.searchsorted(columns, points[:, 1])] = True
    return covered


def _inside(ring: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Fill a polygon by the even-odd rule, at a cost that follows the grid, not the polygon."""
    (y0, x0), (y1, x1) = ring.T, np.roll(ring, -1, axis=0).T
    first: Any = np.searchsorted(rows, np.minimum(y0, y1))
    spans = np.searchsorted(rows, np.maximum(y0, y1)) - first
    edge = np.repeat(np.arange(len(ring)), spans)
    row = first[edge] + np.arange(len(edge)) - (spans.cumsum() - spans)[edge]
    crossing = x0[edge] + (rows[row] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    flips = np.zeros((len(rows), len(columns) + 1), bool)
    np.logical_xor.at(flips, (row, np.searchsorted(columns, crossing)), True)
    return np.logical_xor.accumulate(flips[:, :-1], axis=1)


def _near_line(
    line: NDArray[Any], radius: float, rows: NDArray[Any], columns: NDArray[Any]
) -> NDArray[np.bool_]:
    covered = np.zeros((len(rows), len(columns)), bool)
    for start, end in zip(line, line[1:] if len(line) > 1 else line, strict=False):
        low, high = np.minimum(start, end) - radius, np.maximum(start, end) + radius
        near_rows = slice(rows.searchsorted(low[0]), rows.searchsorted(high[0], "right"))
        near_columns = slice(columns.searchsorted(low[1]), columns.searchsorted(high[1], "right"))
        y, x = rows[near_rows, None] - start[0], columns[None, near_columns] - start[1]
        dy, dx = end - start
        along = np.clip((y * dy + x * dx) / max(dy * dy + dx * dx, 1e-12), 0, 1)
        covered[near_rows, near_columns] |= np.hypot(y - along * dy, x - along * dx) <= radius
    return covered

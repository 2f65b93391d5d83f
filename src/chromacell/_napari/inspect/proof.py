"""The cells of one image, as they stand while the user proofreads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.cells.result import Cells
from chromacell.cells.review.doubt import cell_doubt
from chromacell.cells.review.types import CellTypes
from chromacell.cells.scene import Scene
from chromacell.cells.setup import CellSetup
from chromacell.image import Box, Image
from chromacell.shapes import Shape

if TYPE_CHECKING:
    from chromacell.cells.review.editor import CellEditor

DOUBT = "doubt"
_POSITION = ("time", "z_px", "y_px", "x_px")


class Request(NamedTuple):
    """All that decides which cells are found. `blocks` is empty for the whole image."""

    image: Image
    fingerprint: str
    class_names: tuple[str, ...]
    setup: CellSetup
    blocks: tuple[Box, ...]


@dataclass(eq=False)
class Proof:
    """Cells with their edits, and with the types that the user gave by hand.

    Parameters
    ----------
    labels, nuclei
        A number per cell. They cover the scene from the (t, z, y, x) point `corner` on.
    measured
        The rows before any edit.
    editor
        None where the cells can only be looked at: a preview, or the result of a slide.
    request
        What the cells answer. None if they came from a file.
    named
        Types by label, which overrule the learned ones.
    regions
        Where a run looked for cells, if not everywhere.
    restored
        Whether the labels came from a file of edited cells, and so count as edited.
    keep
        Writes the edits back to the run that the cells came from.
    """

    scene: Scene
    labels: Image
    nuclei: Image | None
    measured: pd.DataFrame
    editor: "CellEditor | None" = None
    request: Request | None = None
    corner: tuple[int, ...] = (0, 0, 0, 0)
    named: dict[int, str] = field(default_factory=dict)
    regions: Sequence[Shape] = ()
    restored: bool = False
    keep: Callable[["Proof"], object] | None = None
    types: CellTypes | None = None
    revision: int = 0
    saved_revision: int = 0
    table: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        self.retabulate(self.types)

    @classmethod
    def of(cls, cells: Cells, **options: Any) -> "Proof":
        from chromacell.cells.review.editor import CellEditor

        labels, nuclei = Image(cells.labels, cells.axes), Image(cells.nuclei, cells.axes)
        return cls(cells.scene, labels, nuclei, cells.table, CellEditor(cells), **options)

    @property
    def is_preview(self) -> bool:
        return bool(self.request and self.request.blocks)

    @property
    def is_edited(self) -> bool:
        return self.restored or bool(self.editor and self.editor.can_undo)

    @property
    def is_unsaved(self) -> bool:
        return self.revision != self.saved_revision

    @property
    def measurements(self) -> pd.DataFrame:
        """The table as it is exported. Doubt is relative to the other cells, and is left out."""
        return self.table.drop(columns=DOUBT)

    def require_editor(self) -> "CellEditor":
        if self.editor is None:
            raise ValueError(
                "These cells are a preview of the visible area. Find all the cells, or run the "
                "slide with the Batch widget."
                if self.is_preview
                else "A slide's cells are too many to edit. Leave bad areas out under Counts."
            )
        return self.editor

    def retabulate(self, types: CellTypes | None) -> None:
        """Make `table` from the measurements, with each cell's type and doubt."""
        table = (self.editor.cells.table if self.editor else self.measured).copy(deep=False)
        if types and set(types.columns) <= set(table.columns):
            table = table.drop(columns="type", errors="ignore")
            table.insert(1, "type", types.predict(table))
        if self.named:
            given = table["label"].map(self.named).astype(object)
            names = given.where(given.notna(), table.pop("type") if "type" in table else "")
            table.insert(1, "type", names)
        table[DOUBT] = cell_doubt(table)
        self.types, self.table = types, table

    def sample(self, t: int, z: int, ys: NDArray[Any], xs: NDArray[Any]) -> list[NDArray[Any]]:
        """Give the labels, and the nuclei if they are smaller, at a grid of the scene's points."""
        first_t, first_z, top, left = self.corner
        maps = [self.labels, self.nuclei] if self.scene.setup.cytoplasm else [self.labels]
        where = t - first_t, z - first_z, ys - top, xs - left
        return [sample_plane(each, *where)[..., 0] for each in maps if each is not None]

    def label_at(self, point: Any) -> int:
        t, z, y, x = np.rint(point).astype(int)
        return int(self.sample(t, z, np.array([y]), np.array([x]))[0][0, 0])

    def width(self, row: pd.Series) -> float:
        """Give the diameter, in pixels, of a ball as large as a row's cell."""
        ndim = 3 if self.scene.is_3d else 2
        size = next(row[name] for name in row.index if name.startswith(("area_", "volume_")))
        return float(1.2 * size ** (1 / ndim) / self.scene.voxel[2])


def position(row: pd.Series) -> NDArray[np.float64]:
    """Give the centre of a row's cell as (t, z, y, x)."""
    return np.array([row.get(name, 0) for name in _POSITION], float)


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

"""One image of a project, with what the user has said of it, drawn on it and corrected in it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from chromacell.errors import InputError
from chromacell.image import GRID_AXES, UNNAMED_AXIS, Image
from chromacell.io.images.source import ImageSource
from chromacell.model.samples import Samples
from chromacell.shapes import Shape

DrawingKind: TypeAlias = Literal["shapes", "outlines", "regions"]
DRAWING_KINDS: tuple[DrawingKind, ...] = get_args(DrawingKind)


class Sampled(NamedTuple):
    """The samples of an image, with a `digest` of all that decided them.

    `pixel_size` is the image's own, and `learned_at` the one that they were measured for.
    """

    samples: Samples
    digest: str
    pixel_size: float | None
    learned_at: float | None


@dataclass(frozen=True, eq=False)
class Edits:
    """Proofread cells, as they were found and with each step since, so that undo survives.

    Parameters
    ----------
    found
        The content of a file from `save_cells`.
    steps
        From `CellEditor.to_data`.
    method
        The `Project.method` that found them.
    accepted
        The labels of the cells that the user has called right.
    links
        The edits of their tracks, from `Tracks.to_data`.
    """

    found: bytes = field(repr=False)
    steps: Mapping[str, Any] = field(repr=False)
    method: str
    accepted: tuple[int, ...] = ()
    links: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectImage:
    """One image of a project.

    Parameters
    ----------
    source
        Its files, if it has any.
    pixels
        The image itself, where it came as an array. A project file does not hold it.
    axes, spacing
        What overrules the file, as in `read`.
    shapes
        Samples of the classes.
    outlines
        Whole cells, as examples for the cell finder.
    regions
        Where to count, and what to leave out.
    edits
        The proofreading of its cells and their tracks.
    sampled
        The pixels under its shapes, which teach even while its files are away.
    """

    source: ImageSource | None = None
    pixels: Image | None = None
    axes: str | None = None
    spacing: Mapping[str, float] = field(default_factory=dict)
    shapes: tuple[Shape, ...] = field(default=(), repr=False)
    outlines: tuple[Shape, ...] = field(default=(), repr=False)
    regions: tuple[Shape, ...] = field(default=(), repr=False)
    edits: Edits | None = None
    sampled: Sampled | None = field(default=None, repr=False)

    @property
    def has_work(self) -> bool:
        return bool(self.shapes or self.outlines or self.regions or self.edits)

    @property
    def is_missing(self) -> bool:
        """Whether its pixels are neither in memory nor where the project last saw them."""
        is_there = self.source is not None and all(file.exists() for file in self.source.files)
        return self.pixels is None and not is_there

    @cached_property
    def shapes_digest(self) -> list[int]:
        """A checksum of each shape, without its class."""
        return [
            zlib.crc32(
                np.concatenate([each.vertices, *each.holes], dtype=float).tobytes(),
                zlib.crc32(f"{each.kind} {float(each.width)}".encode()),
            )
            for each in self.shapes
        ]

    def with_axes(self, before: str, after: str) -> "ProjectImage":
        """Name the axes otherwise. What is drawn stays where it is on the screen."""
        renamed = replace(self, axes=after)
        if not self.has_work or UNNAMED_AXIS in before:
            return renamed
        moves = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
        if self.edits or any(not {*move} <= set("TZ") for move in moves):
            raise InputError(
                "What was drawn or corrected on this image would no longer fit its axes. "
                "Remove the image from the project, and open it again."
            )
        order = [GRID_AXES.index(axis) for axis in ("ZTYX" if moves else GRID_AXES)]

        def turned(shape: Shape) -> Shape:
            holes = tuple(hole[:, order] for hole in shape.holes)
            return replace(shape, vertices=shape.vertices[:, order], holes=holes)

        drawn: dict[str, Any] = {k: tuple(map(turned, getattr(self, k))) for k in DRAWING_KINDS}
        return replace(renamed, **drawn)

"""What a run does to each image."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from chromacell.batch.settings import ImageSettings, Regions, RunSettings
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import Image, as_image, check_voxel, checked_spacing
from chromacell.io.errors import PathLike
from chromacell.io.images.read import read
from chromacell.io.images.source import ImageSource
from chromacell.model.channels import as_grey, is_grey_picture
from chromacell.model.model import Model

ALGORITHM = 2
"""Raise this with any change to how images are read, or cells are found or measured.

A rerun then redoes what an earlier number made, and marks what it must keep as proofread.
"""


@dataclass(frozen=True, eq=False)
class Job:
    """What a run does to each image.

    Parameters
    ----------
    model
        Classifies the pixels.
    setup
        Which classes make a cell. Without it, the run ends at the class map.
    settings
        How files are read, worked on and written.
    spacing
        Pixel size in µm by axis, which overrules the files'.
    regions
        Where to segment: shapes, a file of shapes, or a folder with such a file per image,
        in subfolders like those of the images.
    assumed_spacing
        Pixel size in µm by axis, only for the files that give none.
    per_image
        What differs from image to image. A key is an image from `find_images`, a file, or the end
        of a file's path, such as its name.
    asks_first
        Raise `EditsAtRiskError` where proofread images would be kept and marked. Only the Batch
        widget's dialog needs that: `make_job` turns it off.
    """

    model: Model
    setup: CellSetup | None = None
    settings: RunSettings = field(default_factory=RunSettings)
    spacing: Mapping[str, float] = field(default_factory=dict)
    regions: Regions = ()
    assumed_spacing: Mapping[str, float] = field(default_factory=dict)
    per_image: Mapping[ImageSource | PathLike, ImageSettings] = field(default_factory=dict)
    asks_first: bool = True

    def __post_init__(self) -> None:
        names, positive = self.model.class_names, self.settings.positive
        if self.setup and (unknown := set(self.setup.values) - set(names)):
            raise InputError(f"The model has no class {min(unknown)}. Use one of {names}.")
        if positive not in (None, *self.positive_choices):
            nuclei = [names[value] for value in self.setup.nucleus] if self.setup else []
            raise InputError(
                f"positive is {positive!r}, but the nucleus classes are {nuclei}. "
                "Give several nucleus classes, and name one of them."
            )
        if not self.setup and (self.settings.track or self.settings.qupath):
            raise InputError(
                "Tracks and QuPath's objects are made of cells, and this run finds none. Name the "
                "class of the nuclei with --nucleus."
            )
        if self.setup:
            typed = self.setup.settings
            sizes = typed_spacing(typed.pixel_size, typed.z_step)
            object.__setattr__(self, "spacing", sizes | dict(self.spacing))
            # The size goes on the image, so that the label files carry it as well as the table.
            unsized = replace(typed, pixel_size=0.0, z_step=0.0)
            object.__setattr__(self, "setup", replace(self.setup, settings=unsized))
        timed = typed_spacing(interval=self.settings.interval) | dict(self.spacing)
        object.__setattr__(self, "spacing", timed)
        for name in ("spacing", "assumed_spacing"):
            object.__setattr__(self, name, checked_spacing(getattr(self, name)))
        check_voxel({**self.assumed_spacing, **self.spacing})

    @property
    def positive_choices(self) -> list[str]:
        nuclei = self.setup.nucleus if self.setup else ()
        return [self.model.class_names[value] for value in nuclei] if len(nuclei) > 1 else []

    def with_own(self, own: ImageSettings) -> "Job":
        """Give the job of one image."""
        return replace(
            self,
            settings=replace(self.settings, axes=own.axes or self.settings.axes),
            spacing={**self.spacing, **typed_spacing(own.pixel_size, own.z_step, own.interval)},
            regions=self.regions if own.regions is None else own.regions,
            per_image={},
        )

    def method(self) -> dict[str, Any]:
        """Describe what all the images of one table must have in common."""
        return {
            "model": self.model.fingerprint,
            "finder": self.setup and self.model.cell_fingerprint,
            "classes": [asdict(each) | {"value": int(each.value)} for each in self.model.classes],
            "cells": self.setup and self.setup.to_data(),
        }

    def open(self, source: ImageSource) -> Image:
        """Read an image with the job's axes and pixel size."""
        image = as_image(read(source, axes=self.settings.axes, spacing=self.spacing))
        assumed = {axis: size for axis, size in self.assumed_spacing.items() if axis in image.axes}
        check_voxel(spacing := {**assumed, **image.spacing})
        return self._with_shared_columns(replace(image, spacing=spacing))

    def _with_shared_columns(self, image: Image) -> Image:
        """Name channels as the model takes them, so that all images fill the same columns."""
        if self.model.recipe.n_channels == 1 and is_grey_picture(image):
            return as_grey(image)
        known = self.model.channel_names
        if not image.channel_names and image.sizes.get("C") == image.n_channels == len(known):
            return replace(image, channel_names=known)
        return image


def typed_spacing(
    pixel_size: float = 0, z_step: float = 0, interval: float = 0
) -> dict[str, float]:
    """Give the sizes that are not 0, by axis."""
    sizes = {"T": interval, "Z": z_step, "Y": pixel_size, "X": pixel_size}
    return {axis: size for axis, size in sizes.items() if size}


@cache
def software() -> str:
    return f"napari-chromacell {version('napari-chromacell')}"


def digest(data: Any) -> str:
    """Give a short fingerprint of what JSON can hold."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]

"""What the user has said of an image that its file does not say, for a run to use as well."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from chromacell.image import UNNAMED_AXIS, Image


class Answers(NamedTuple):
    """Axes as `RunSettings` takes them, and a pixel size. Empty where the file is right."""

    axes: str | None = None
    spacing: Mapping[str, float] = {}

    @property
    def text(self) -> str:
        size = " × ".join(f"{self.spacing[axis]:g}" for axis in "XZ" if axis in self.spacing)
        return " and ".join(
            [f"{size} µm pixels"] * bool(size) + [f"axes {self.axes}"] * bool(self.axes)
        )


def compare_with_file(image: Image, path: Path | None, scene: int | None) -> Answers:
    from chromacell.io.images import is_image, read

    if path is None or not path.exists() or not is_image(path):
        return Answers()
    stored, axes = read(path, scene=scene or 0), None
    if stored.data.shape == image.data.shape and stored.axes != image.axes:
        pairs = list(zip(stored.axes, image.axes, strict=True))
        only_named = all(old in (new, UNNAMED_AXIS) for old, new in pairs)
        axes = "".join(new for old, new in pairs if old == UNNAMED_AXIS or not only_named)
    same = all(
        math.isclose(size, stored.spacing.get(axis, 0)) for axis, size in image.spacing.items()
    )
    return Answers(axes, {} if same else dict(image.spacing))

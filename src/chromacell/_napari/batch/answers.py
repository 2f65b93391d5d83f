"""What the user has said of an image that its file does not say, for a run to use as well."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from chromacell.image import UNNAMED_AXIS, Image


class Answers(NamedTuple):
    """What differs from the file. All is empty where the file is right.

    Parameters
    ----------
    axes
        As `RunSettings` takes them.
    corrected
        Sizes in place of the file's own, which overrule those of the other files too.
    assumed
        Sizes that the file lacks, which go only to files that lack them too.
    """

    axes: str | None = None
    corrected: Mapping[str, float] = {}
    assumed: Mapping[str, float] = {}

    @property
    def text(self) -> str:
        """A line for each kind of answer."""
        lines = [f"Use axes {self.axes}"] if self.axes else []
        for sizes, where in (
            (self.corrected, "for every file"),
            (self.assumed, "if a file has none"),
        ):
            lines += [
                f"Use a {sizes[axis]:g} µm {name} {where}"
                for axis, name in (("X", "pixel"), ("Z", "Z step"))
                if axis in sizes
            ]
        return "\n".join(lines)


def compare_with_file(image: Image, files: Sequence[Path], scene: int | None) -> Answers:
    from chromacell.io.formats.detect import is_image
    from chromacell.io.images.read import read

    if not files or not all(path.exists() and is_image(path) for path in files):
        return Answers()
    stored, axes = read(files, scene=scene or 0), None
    if stored.data.shape == image.data.shape and stored.axes != image.axes:
        pairs = list(zip(stored.axes, image.axes, strict=True))
        only_named = all(old in (new, UNNAMED_AXIS) for old, new in pairs)
        axes = "".join(new for old, new in pairs if old == UNNAMED_AXIS or not only_named)
    assumed = {axis: size for axis, size in image.spacing.items() if axis not in stored.spacing}
    corrected = {
        axis: size
        for axis, size in image.spacing.items()
        if not math.isclose(size, stored.spacing.get(axis, size))
    }
    return Answers(axes, corrected, assumed)

"""The flags that several subcommands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from tyro.conf import UseAppendAction, arg

from chromacell._cli.command import complain
from chromacell.errors import InputError

if TYPE_CHECKING:
    from chromacell.image import Image
    from chromacell.io.images.source import ImageSource
    from chromacell.model.model import Model

ModelOut: TypeAlias = Annotated[Path, arg(metavar="FILE")]
Annotations: TypeAlias = Annotated[
    tuple[Path, ...], arg(aliases=("--masks", "--shapes"), metavar="PATH [PATH ...]")
]
Outlines: TypeAlias = Annotated[tuple[Path, ...], arg(metavar="PATH [PATH ...]")]
_Names: TypeAlias = Annotated[tuple[str, ...], UseAppendAction, arg(metavar="NAME")]


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which classes make a cell.

    Parameters
    ----------
    nucleus
        The class of nuclei, by name or value. Repeat the flag for several.
    cytoplasm
        The class around a nucleus that belongs to its cell.
    anucleate
        A class of objects that have no nucleus, such as red cells.
    spots
        A class of small objects, such as foci, that are counted in the cell around them.
    """

    nucleus: _Names = ()
    cytoplasm: _Names = ()
    anucleate: _Names = ()
    spots: _Names = ()

    def of(self, model: "Model") -> dict[str, Any]:
        """Give the classes of the roles given. Digits are a value, unless a class is named so."""
        known = model.class_names.values()
        return {
            role: [int(name) if name.isdecimal() and name not in known else name for name in names]
            for role, names in vars(self).items()
            if names
        }


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How images are read.

    Parameters
    ----------
    axes
        Names the axes that a file leaves unnamed, as in T, or all its axes, as in TZYX.
    scene
        Which image to read from a file of several, by name or by index from 0.
    join_channels
        Take files named like A01_w1.tif and A01_w2.tif for the channels of one image.
    """

    axes: str | None = None
    scene: str | None = None
    join_channels: bool = True

    def find(self, inputs: Sequence[Path]) -> list["ImageSource"]:
        """Find the images, and say which files were taken for one."""
        from chromacell.io.images.find import describe_groups, find_images

        images = find_images(inputs, scene=self.scene, join_channels=self.join_channels)
        given = {path.absolute() for path in inputs}
        for image in images:
            if image.problem and image.path in given:
                raise InputError(image.problem)
        for line in describe_groups(images):
            print(line)
        return images

    def annotated(
        self, inputs: Sequence[Path], annotations: Sequence[Path]
    ) -> dict["ImageSource", Path]:
        """Pair the images with their annotations, and say so where their names do not."""
        from chromacell.io.pairing import pair_annotations

        images = self.find(inputs)
        pairs = pair_annotations(images, annotations, inputs)
        for image in images:
            if image.problem and image not in pairs:
                complain(image.problem)
        for image, path in pairs.items():
            if image.stem.casefold() not in path.name.casefold():
                print(f"{image.title} is paired with {path.name}.")
        return pairs

    def open(self, source: "ImageSource", spacing: dict[str, float] | None = None) -> "Image":
        from chromacell.image import as_image
        from chromacell.io.errors import about
        from chromacell.io.images.read import read

        image = read(source, axes=self.axes, spacing=spacing)
        with about(source.path):
            return as_image(image)


def check_model_out(path: Path) -> None:
    """Refuse, before any work, to write a model over anything but a model."""
    from chromacell.model.file import SUFFIX, load_model

    if path.exists():
        try:
            load_model(path)
        except (InputError, OSError):
            raise InputError(
                f"{path} exists, and is not a model. Choose another name, such as model{SUFFIX}."
            ) from None


def save_model(model: "Model", path: Path) -> None:
    from chromacell.io.errors import writing_to

    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        model.save(path)
    names = ", ".join(f"{value} {name}" for value, name in model.class_names.items())
    print(f"Saved {path}, with the classes {names}.")

"""The flags that several subcommands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from tyro.conf import UseAppendAction, arg

if TYPE_CHECKING:
    from chromacell.image import Image
    from chromacell.model.model import Model

ModelOut: TypeAlias = Annotated[Path, arg(metavar="FILE")]
Annotations: TypeAlias = Annotated[
    tuple[Path, ...], arg(aliases=("--masks", "--shapes"), metavar="PATH [PATH ...]")
]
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
    """

    nucleus: _Names = ()
    cytoplasm: _Names = ()
    anucleate: _Names = ()

    def of(self, model: "Model") -> dict[str, Any]:
        """Give the classes of each role. Digits are a value, unless a class is named so."""
        known = model.class_names.values()
        return {
            role: [int(name) if name.isdecimal() and name not in known else name for name in names]
            for role, names in vars(self).items()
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
    """

    axes: str | None = None
    scene: str | None = None

    def open(self, path: Path, spacing: dict[str, float] | None = None) -> "Image":
        from chromacell.image import as_image
        from chromacell.io.errors import about
        from chromacell.io.images.read import read

        image = read(path, axes=self.axes, scene=self.scene, spacing=spacing)
        with about(path):
            return as_image(image)


def check_model_out(path: Path) -> None:
    """Refuse, before any work, to write a model over anything but a model."""
    from chromacell.model.file import SUFFIX, load_model

    if path.exists():
        try:
            load_model(path)
        except (ValueError, OSError):
            raise ValueError(
                f"{path} exists, and is not a model. Choose another name, such as model{SUFFIX}."
            ) from None


def save_model(model: "Model", path: Path) -> None:
    from chromacell.io.errors import writing_to

    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        model.save(path)
    names = ", ".join(f"{value} {name}" for value, name in model.class_names.items())
    print(f"Saved {path}, with the classes {names}.")

"""What a project holds."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from chromacell.batch.job import digest
from chromacell.batch.settings import RunSettings
from chromacell.cells.class_names import ROLES, guess_roles
from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.image import UNNAMED_AXIS, Image, ImageLike, as_image, check_voxel, checked_spacing
from chromacell.io.errors import PathLike
from chromacell.io.formats.detect import is_image
from chromacell.io.images.find import find_images
from chromacell.io.images.read import read
from chromacell.io.images.source import ImageSource
from chromacell.learning.settings import TrainSettings
from chromacell.model.classes import MAX_CLASSES, PixelClass, default_class
from chromacell.model.model import Model
from chromacell.model.samples import Samples
from chromacell.project.image import ProjectImage
from chromacell.shapes import Shape

READY_MADE = tuple(map(default_class, (1, 2, 3), ("background", "cytoplasm", "nucleus")))


@dataclass(frozen=True, eq=False, kw_only=True)
class Project:
    """Images, with all the work that was done on them. A change gives a new project.

    Parameters
    ----------
    images
        By name, in the order in which they were added.
    current
        The name of the image that the window shows.
    assumed_axes, assumed_spacing
        Stand in where a file does not name an axis, or gives no size.
    assumed_from
        The image that each was typed for, by axis or as "axes". Only there can it be changed.
    classes, training
        What the shapes are samples of, and how a model learns from them.
    kept
        Samples whose image is not in the project: those of a model file, or of a table.
    classifier, learned_from
        The model as it was last learned or opened, and the `lesson` of that time.
    taught_from
        The names under which the model holds this project's own examples of cells.
    roles
        The role that the user chose for a class, by value, or "" for none. Others go by name.
    cells
        The settings, types and examples, with the roles that they were made for. See `setup`.
    folder, results, run
        The folder of images that a run takes, the one that it writes to, and its settings.
    """

    images: Mapping[str, ProjectImage] = field(default_factory=dict, repr=False)
    current: str | None = None
    assumed_axes: str | None = None
    assumed_spacing: Mapping[str, float] = field(default_factory=dict)
    assumed_from: Mapping[str, str] = field(default_factory=dict, repr=False)
    classes: tuple[PixelClass, ...] = READY_MADE
    training: TrainSettings = field(default_factory=TrainSettings)
    kept: tuple[Samples, ...] = field(default=(), repr=False)
    classifier: Model | None = field(default=None, repr=False)
    learned_from: str = field(default="", repr=False)
    taught_from: tuple[str, ...] = field(default=(), repr=False)
    roles: Mapping[int, str] = field(default_factory=dict)
    cells: CellSetup | None = field(default=None, repr=False)
    folder: Path | None = None
    results: Path | None = None
    run: RunSettings = field(default_factory=RunSettings)

    def __getitem__(self, name: str) -> ProjectImage:
        if name not in self.images:
            some = ", ".join(map(repr, list(self.images)[:5]))
            raise InputError(f"The project has no image {name!r}. Use a name such as {some}.")
        return self.images[name]

    def read(self, name: str) -> Image:
        """Open an image, with the axes and the pixel size that the project has for it."""
        entry = self[name]
        if entry.is_missing:
            place = f"is no longer at {entry.source.path}" if entry.source else "was in no file"
            raise InputError(f"{name} {place}. Open it again, or locate it: its work is kept.")
        image = None
        if not entry.axes and self.assumed_axes:
            with suppress(InputError):  # It may leave more axes unnamed, or fewer.
                image = _read(entry, self.assumed_axes)
        image = image or _read(entry, entry.axes)
        sizes = {**self.assumed_spacing, **image.spacing, **entry.spacing}
        spacing = {axis: size for axis, size in sizes.items() if axis in image.axes}
        check_voxel(spacing)
        return replace(image, spacing=spacing)

    @cached_property
    def class_roles(self) -> dict[int, str]:
        """The role of each class that the model has learned, or "" where it has none."""
        classes = self.classifier.classes if self.classifier else ()
        guessed = {value: role for role, own in guess_roles(classes).items() for value in own}
        return {c.value: self.roles.get(c.value, guessed.get(c.value, "")) for c in classes}

    @cached_property
    def setup(self) -> CellSetup | None:
        """How cells are found, unless no class is a nucleus or a cell without one."""
        roles: dict[str, Any] = {
            role: tuple(value for value, own in self.class_roles.items() if own == role)
            for role in ROLES
        }
        if not roles["nucleus"] and (roles["cytoplasm"] or not roles["anucleate"]):
            return None
        if self.cells is None:
            return CellSetup(**roles)
        settings, names = self.cells.settings, self.require_model().class_names.values()
        settings = replace(
            settings,
            ring=settings.ring if roles["nucleus"] and not roles["cytoplasm"] else 0,
            diameters={name: own for name, own in settings.diameters.items() if name in names},
        )
        return self.cells.with_roles(roles, settings)

    def require_model(self) -> Model:
        if self.classifier is None:
            raise InputError("There is no model yet. Draw samples of two classes, or open one.")
        return self.classifier

    def require_setup(self) -> CellSetup:
        self.require_model()
        if self.setup is None:
            raise InputError("No class is a nucleus, or a cell with no nucleus. Say which one is.")
        return self.setup

    @cached_property
    def model(self) -> Model | None:
        """The classifier with the set-up, as a model file and a run take it."""
        if self.classifier is None or self.setup is None:
            return self.classifier
        return self.setup.into_model(self.classifier)

    @cached_property
    def method(self) -> str:
        """A digest of all that decides which cells are found. Empty if none can be."""
        return method_of(self.classifier, self.setup) if self.classifier and self.setup else ""

    @cached_property
    def lesson(self) -> str:
        """A digest of the drawings and the settings. The model is up to date if it has the same."""
        drawn = [self.sample_digest(name) for name, each in self.images.items() if each.shapes]
        return digest([drawn, vars(self.training)])

    def sample_digest(self, name: str) -> str:
        entry, values = self[name], {each.name: each.value for each in self.classes}
        sizes = {**self.assumed_spacing, **entry.spacing}
        said = [entry.axes or self.assumed_axes, sizes.get("X"), sizes.get("Z")]
        return digest([said, entry.shapes_digest, [values.get(s.class_name) for s in entry.shapes]])

    def with_images(self, inputs: PathLike | Iterable[PathLike | ImageSource]) -> Self:
        """Add the images among files and folders, as `find_images` lists them, each once.

        The first of them becomes the `current` one.
        """
        given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        sources = [each for each in given if isinstance(each, ImageSource)]
        paths = [Path(each).absolute() for each in given if not isinstance(each, ImageSource)]
        sources += find_images(paths)
        if problem := next((each.problem for each in sources if each.problem), None):
            raise InputError(problem)
        images, names = dict(self.images), []
        known = {
            (file, each.source.scene): name
            for name, each in images.items()
            if each.source
            for file in each.source.files
        }
        for source in sources:
            name = known.get((source.path, source.scene)) or _place(images, source.title, source)
            if name not in images or images[name].is_missing:
                images[name] = replace(images.get(name, ProjectImage()), source=source)
            names.append(name)
        folder = self.folder if self.images else lone_folder(paths)
        return replace(self, images=images, current=(*names, self.current)[0], folder=folder)

    def with_pixels(self, name: str, image: ImageLike, source: ImageSource | None = None) -> Self:
        """Add an image that is in memory, which becomes the `current` one.

        If the project has lost an image of this name, its work comes back.
        """
        same = (n for n, each in self.images.items() if source and each.source == source)
        name = next(same, None) or _place(self.images, name, source)
        pixels = image if isinstance(image, Image) else as_image(image)
        entry = replace(self.images.get(name, ProjectImage()), pixels=pixels, source=source)
        return replace(self, images={**self.images, name: entry}, current=name)

    def with_image(self, name: str, **changes: Any) -> Self:
        """Change fields of one `ProjectImage`."""
        return replace(self, images={**self.images, name: replace(self[name], **changes)})

    def without_image(self, name: str) -> Self:
        """Drop an image, with all the work on it."""
        names = [other for other in self.images if other != name]
        after = names[min(list(self.images).index(name), len(names) - 1)] if names else None
        return replace(
            self,
            images={other: self.images[other] for other in names},
            current=after if self.current == name else self.current,
            assumed_from={key: own for key, own in self.assumed_from.items() if own != name},
        )

    def with_shapes(self, name: str, shapes: Sequence[Shape]) -> Self:
        """Set what is drawn on an image. Classes that are new are added."""
        project = self
        for class_name in dict.fromkeys(shape.class_name for shape in shapes if shape.class_name):
            project = project.with_class(class_name)
        return project.with_image(name, shapes=tuple(shapes))

    def with_class(self, name: str, like: PixelClass | None = None) -> Self:
        """Add a class unless there is one of this name, in the colour of `like` if that is free."""
        if any(each.name == name for each in self.classes):
            return self
        free = set(range(1, MAX_CLASSES + 1)) - {each.value for each in self.classes}
        if not free:
            raise InputError(f"There are {MAX_CLASSES} classes, which is the limit. Remove one.")
        new = default_class(min(free), name)
        if like and like.color not in {each.color for each in self.classes}:
            new = replace(like, value=new.value)
        return replace(self, classes=tuple(sorted((*self.classes, new), key=lambda c: c.value)))

    def with_spacing(self, name: str, sizes: Mapping[str, float]) -> Self:
        """Give an image a size in µm or s by axis, or with 0, take that back.

        The first image that gets a size lends it to those that have none.
        """
        lent = [axis for axis in sizes if self.assumed_from.get(axis, name) == name]
        own = _positive({**self[name].spacing, **sizes})
        assumed = _positive({**self.assumed_spacing, **{axis: sizes[axis] for axis in lent}})
        check_voxel({**assumed, **own})
        lenders = {key: own for key, own in self.assumed_from.items() if key not in lent}
        lenders |= {axis: name for axis in lent if sizes[axis]}
        project = self.with_image(name, spacing=own)
        return replace(project, assumed_spacing=assumed, assumed_from=lenders)

    def with_axes(self, name: str, axes: str) -> Self:
        """Name all of an image's axes. The first answer for unnamed ones is lent to the others."""
        stored, before = _read(self[name], None).axes, self.read(name).axes
        images = {**self.images, name: self[name].with_axes(before, _read(self[name], axes).axes)}
        pairs = list(zip(stored, axes.upper(), strict=False))
        answer = "".join(new for old, new in pairs if old == UNNAMED_AXIS)
        only_names = answer and all(old in (new, UNNAMED_AXIS) for old, new in pairs)
        if not only_names or self.assumed_from.get("axes", name) != name:
            return replace(self, images=images)
        # What was drawn under the earlier answer must stay where it is.
        for other, each in images.items():
            if each.has_work and not each.axes:
                images[other] = replace(each, axes=self.assumed_axes)
        lenders = {**self.assumed_from, "axes": name}
        return replace(self, images=images, assumed_axes=answer, assumed_from=lenders)


def method_of(model: Model, setup: CellSetup) -> str:
    """Give a digest of all that decides which cells are found."""
    settings = vars(replace(setup.settings, grades=()))
    widths = {model.class_value(name): own for name, own in setup.settings.diameters.items()}
    settings["diameters"] = sorted(widths.items())  # A class may be renamed.
    return digest([model.fingerprint, model.cell_fingerprint, setup.roles, settings])


def lone_folder(paths: Sequence[Path]) -> Path | None:
    """Give the folder of images that the paths amount to, if they are just that."""
    return paths[0] if len(paths) == 1 and paths[0].is_dir() and not is_image(paths[0]) else None


def _read(entry: ProjectImage, axes: str | None) -> Image:
    if entry.pixels is None:
        assert entry.source is not None
        return read(entry.source, axes=axes)
    if axes and "X" not in axes.upper():
        if UNNAMED_AXIS not in entry.pixels.axes:
            return entry.pixels
        axes = entry.pixels.axes.replace(UNNAMED_AXIS, "{}").format(*axes.ljust(8, "?"))
    if not axes or axes == entry.pixels.axes:
        return entry.pixels
    names = entry.pixels.channel_names if entry.pixels.axes.find("C") == axes.find("C") else ()
    return replace(entry.pixels, axes=axes, channel_names=names)


def _place(images: Mapping[str, ProjectImage], title: str, source: ImageSource | None) -> str:
    """Name a new image: by its title, unless another that is still there has that."""
    names = [title, f"{source.path.parent.name}/{title}"] if source else [title]
    names += [f"{title} ({number})" for number in range(2, len(images) + 3) if title in images]
    if source and title in images and (lost := images[title]).is_missing and lost.source:
        # Names repeat between folders, and work must not land on a stranger.
        names = names[lost.source.path.parent.name != source.path.parent.name :]
    return next(name for name in names if name not in images or images[name].is_missing)


def _positive(sizes: Mapping[str, float]) -> dict[str, float]:
    return checked_spacing({axis: size for axis, size in sizes.items() if size})

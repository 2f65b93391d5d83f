"""``chromacell train``."""

from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from tyro.conf import Positional, arg

from chromacell._cli.command import Command, OpenWindow
from chromacell._cli.options import (
    Annotations,
    ModelOut,
    Outlines,
    Reading,
    Roles,
    check_model_out,
    save_model,
)
from chromacell.cells.settings import CellSettings
from chromacell.errors import InputError
from chromacell.learning.settings import TrainSettings

if TYPE_CHECKING:
    from chromacell.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Train(Command):
    """Learn a model from images with masks or shapes, or from tables of samples.

    With --nucleus, the model also keeps how cells are found, so segment needs no such flags.

    Parameters
    ----------
    inputs
        Images, folders of them, or CSV tables with a column per channel and one "label".
    out
        The model file to write.
    annotations
        A file per image, or a folder of files named after the images: masks of classes (0 is
        unlabelled) or of cells, saved shapes, QuPath GeoJSON or ImageJ ROIs. Left out, shapes are
        looked for beside each image.
    outlines
        Cells that are outlined whole, to teach where cells end: label images such as Cellpose's
        _masks files, QuPath GeoJSON or ImageJ ROIs. A few are enough.
    class_names
        Names for the masks' values, in ascending order.
    add_to
        A model whose samples, classes and settings are the start. Its images are not needed.
    """

    inputs: Annotated[Positional[tuple[Path, ...]], arg(metavar="INPUT [INPUT ...]")] = ()
    out: ModelOut
    annotations: Annotations = ()
    outlines: Outlines = ()
    class_names: Annotated[tuple[str, ...], arg(metavar="NAME [NAME ...]")] = ()
    add_to: Annotated[Path | None, arg(metavar="MODEL")] = None
    learning: TrainSettings = field(default_factory=TrainSettings)
    reading: Reading = field(default_factory=Reading)
    classes: Roles = field(default_factory=Roles)
    cells: CellSettings = field(default_factory=CellSettings)

    def with_saved_settings(self) -> Self:
        from chromacell.cells.setup import CellSetup

        if (start := self._start()) is None:
            return self
        kept = CellSetup.from_model(start)
        cells = kept.settings if kept else self.cells
        return replace(self, learning=train_settings(start), classes=Roles(), cells=cells)

    def run(self, open_window: OpenWindow) -> int:
        from chromacell._cli.outlines import taught
        from chromacell._cli.samples import TABLE_SUFFIXES, gather_samples
        from chromacell.batch.job import typed_spacing
        from chromacell.cells.setup import CellSetup
        from chromacell.learning.train import learn

        check_model_out(self.out)
        start = self._start()
        if not (self.inputs or start):
            raise InputError("There is nothing to learn from. Give images, or a table of samples.")
        spacing = typed_spacing(self.cells.pixel_size, self.cells.z_step)
        tables = [path for path in self.inputs if path.suffix.lower() in TABLE_SUFFIXES]
        images = [path for path in self.inputs if path not in tables]
        chosen = [
            name
            for name in (*self.classes.nucleus, *self.classes.anucleate)
            if not name.isdecimal()
        ]
        outlines = self.reading.annotated(images, self.outlines) if self.outlines else {}
        # Outlines alone add to a model. Otherwise, its classes need something to learn from.
        is_drawn_on = self.annotations or not (outlines and start)
        pairs = self.reading.annotated(images, self.annotations) if is_drawn_on else {}
        if both := set(pairs.values()) & set(outlines.values()) - set(self.annotations):
            raise InputError(
                f"{min(both)} holds outlines, and the classes need samples too. Give those with "
                "--annotations, or a model with --add-to."
            )
        open_image = partial(self.reading.open, spacing=spacing)
        samples, classes, outlined = gather_samples(
            tables,
            pairs,
            self.class_names,
            start,
            open_image,
            cell_name=chosen[0] if chosen else "cell",
        )
        model = learn(samples, classes, self.learning).keeping(start)
        roles = self.classes.of(model)
        if outlined:
            print(
                f"The masks have a number per cell, so they are taken as outlines of {outlined!r}, "
                "on background. If the numbers are classes, name them with --class-names."
            )
            roles = roles if model.cells or any(roles.values()) else {"nucleus": outlined}
        if model.cells or any(roles.values()):
            model = CellSetup.choose(**roles, model=model, **asdict(self.cells)).into_model(model)
        if outlines:
            model = taught(model, outlines, open_image, self.learning.seed)
        for each in model.classes:
            drawn = sum(one.counts.get(each.value, 0) for one in samples)
            print(f"{drawn:>12,} pixels of {each.name}")
        save_model(model, self.out)
        return 0

    def _start(self) -> "Model | None":
        from chromacell.model.file import load_model

        model = None if self.add_to is None else load_model(self.add_to)
        if model is not None and not model.samples:
            raise InputError(f"{self.add_to} keeps no samples. Add to a model that was trained.")
        return model


def train_settings(model: "Model") -> TrainSettings:
    """Give the settings that a model was learned with."""
    names = {each.name for each in fields(TrainSettings)} & model.settings.keys()
    return TrainSettings(**{name: model.settings[name] for name in names})

"""``chromacell evaluate``."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from chromacell._cli.command import Command, OpenWindow
from chromacell._cli.options import Annotations, Outlines, Reading
from chromacell._cli.train import train_settings
from chromacell.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Evaluate(Command):
    """Score a model against annotated images, or on its own samples kept out of training.

    A model from som or cluster has no named classes, so its regions are compared with the masks'
    by the probabilistic Rand index and the variation of information.

    Parameters
    ----------
    images
        Images or folders that the model did not learn from. Left out, the model is learned again
        without each part of its samples in turn, and tested on that part.
    model
        The model file.
    annotations
        The truth: a mask or shapes per image, or a folder of them, as in train.
    outlines
        Score the cells instead, by F1 and count error, against these outlines of all the cells
        of each image, or of all those inside a region that is drawn with them.
    published
        Instead, compare LVQ1 with k-means on random halves of the model's samples, as the paper
        does.
    out
        Also write the scores to this CSV file.
    """

    images: Annotated[Positional[tuple[Path, ...]], arg(metavar="IMAGE [IMAGE ...]")] = ()
    model: Annotated[Path, arg(metavar="FILE")]
    annotations: Annotations = ()
    outlines: Outlines = ()
    published: bool = False
    out: Annotated[Path | None, arg(metavar="FILE")] = None
    reading: Reading = field(default_factory=Reading)

    def run(self, open_window: OpenWindow) -> int:
        from chromacell._cli.outlines import cell_scores
        from chromacell._cli.scores import class_scores, region_scores
        from chromacell.io.errors import writing_to
        from chromacell.io.tables.write import write_table
        from chromacell.learning.evaluation import recognition_table
        from chromacell.learning.scoring import held_out_score
        from chromacell.model.file import load_model

        if self.out and self.out.suffix.lower() != ".csv":
            raise InputError(f"Cannot write the scores to {self.out}. End the name in .csv.")
        if self.images and self.published:
            raise InputError("--published uses the model's own samples. Give it no images.")
        if self.outlines and (self.annotations or not self.images):
            raise InputError(
                "--outlines scores the cells of images. Give those, and no annotations."
            )
        model = load_model(self.model)
        if self.outlines:
            pairs = self.reading.annotated(self.images, self.outlines)
            table, verdict = cell_scores(model, pairs, self.reading.open)
        elif self.images:
            pairs = self.reading.annotated(self.images, self.annotations)
            score = class_scores if model.samples else region_scores
            table, verdict = score(model, pairs, self.reading.open)
        elif not model.samples:
            raise InputError(f"{self.model} keeps no samples. Give images and --annotations.")
        elif self.published:
            table = recognition_table(model.samples, model.classes, train_settings(model))
            verdict = "Tested on a random half of each class's pixels."
        else:
            held = held_out_score(model.samples, model.classes, train_settings(model))
            table = held.table.reset_index()
            verdict = f"Tested on {held.held_out} kept out of training."
            if held.most_confused:
                verdict += " Most confused: {} and {}.".format(*held.most_confused)
        print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
        print(verdict)
        if self.out:
            with writing_to(self.out):
                write_table(self.out, table)
        return 0

"""One round of the live loop, as a worker does it."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from chromacell._napari.classify.drawings import Drawing
from chromacell._napari.shape_layers import same_shapes
from chromacell._napari.source import Source
from chromacell.learning.settings import TrainSettings
from chromacell.model.classes import PixelClass
from chromacell.model.model import Model
from chromacell.model.samples import Samples


@dataclass
class Lesson:
    """One round of learning. It holds no layer, and `run` fills in the results in a worker."""

    classes: tuple[PixelClass, ...]
    settings: TrainSettings
    n_channels: int | None
    teachers: list[Source]
    samples: dict[Source, Samples]
    kept: list[Samples]
    drawings: dict[Source, Drawing]
    suspects: list[tuple[Samples, Source, Drawing]]
    learned_from: object
    recognised: list[tuple[Samples, Source]] = field(default_factory=list)
    model: Model | None = None
    problem: ValueError | None = None

    def run(self) -> Generator[None, None, "Lesson"]:
        from chromacell.learning.collect import collect_samples
        from chromacell.learning.train import learn

        for source, drawing in self.drawings.items():
            shapes = drawing.all_shapes(self.classes)
            if source in self.samples and same_shapes(shapes, self.samples[source].shapes):
                continue
            self.samples[source] = collect_samples(
                drawing.image, shapes, self.classes, drawing.name
            )
            yield
        for kept, source, drawing in self.suspects:
            # Names repeat between folders, so only the pixels can tell that it is the same image.
            again = collect_samples(drawing.image, kept.shapes, self.classes)
            if np.array_equal(again.values, kept.values):
                self.recognised.append((kept, source))
            yield
        used = usable(self.kept, self.samples, self.teachers, self.n_channels)
        basis = (frozenset(used), self.settings)
        if not self.recognised and basis != self.learned_from:
            self.learned_from = basis
            try:
                self.model = learn(used, drawn_classes(used, self.classes), self.settings)
            except ValueError as error:
                self.problem = error
        return self


def usable(
    kept: Sequence[Samples],
    by_source: Mapping[Source, Samples],
    teachers: Sequence[Source],
    n_channels: int | None,
) -> list[Samples]:
    """Choose the samples that suit an image. If none do, the model is left to refuse the image."""
    samples = [*kept, *(by_source[source] for source in teachers if source in by_source)]
    drawn = [each for each in samples if each.shapes or len(each.classes)]
    return [each for each in drawn if each.values.shape[1] == n_channels] or drawn


def drawn_classes(samples: Sequence[Samples], classes: Sequence[PixelClass]) -> list[PixelClass]:
    present = {value for each in samples for value in np.unique(each.classes).tolist()}
    return [each for each in classes if each.value in present]

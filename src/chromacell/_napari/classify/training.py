"""The samples of all images, open or not, and the model that is learned from them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import compress
from pathlib import PurePath
from typing import Any

import numpy as np
from psygnal import Signal

from chromacell._napari.classify.drawings import BRUSH, SHAPES, Drawings, renamed
from chromacell._napari.classify.lesson import Lesson, usable
from chromacell._napari.dialogs import listed
from chromacell._napari.saved import pixels_key
from chromacell._napari.session import Session
from chromacell._napari.shape_layers import drawable, same_shape
from chromacell._napari.source import Source
from chromacell.image import UNNAMED_AXIS
from chromacell.learning.settings import TrainSettings
from chromacell.model.classes import MAX_CLASSES, PixelClass
from chromacell.model.model import Model
from chromacell.model.samples import Samples


class Training:
    """Knows which drawings have changed, so that only those are read again.

    Attributes
    ----------
    kept
        Samples whose image is not open: from a model file, or from an image that was closed.
    problem
        Why there is no model.
    """

    outdated = Signal()
    """There is something new to learn from."""
    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session = session
        self.drawings: Drawings = session.part(Drawings)
        self.classes = self.drawings.classes
        self.settings = TrainSettings()
        self.kept: list[Samples] = []
        self.problem: ValueError | None = None
        self._samples: dict[Source, Samples] = {}
        self._edited: set[Source] = set(session.sources)
        self._replaced: set[Source] = set()
        self._unread: set[Source] = set()  # Drawn on since the last lesson.
        self._strangers: set[tuple[Samples, Source]] = set()
        self._learned_from: object = None
        self._cells: Mapping[str, Any] = {}
        self.drawings.edited.connect(self._on_drawn)
        self.classes.renamed.connect(self._rename)
        self.classes.changed.connect(self._restyle)
        session.image_changed.connect(self._reread)

    @property
    def samples(self) -> list[Samples]:
        """The samples that the chosen image's model learns from."""
        image = self._session.image
        return usable(
            self.kept, self._samples, self._teachers(), image.n_channels if image else None
        )

    def count(self, pixel_class: PixelClass) -> int:
        return sum(each.counts.get(pixel_class.value, 0) for each in self.samples)

    def is_drawn(self, pixel_class: PixelClass) -> bool:
        """Tell whether a class has a shape or a sample on any image."""
        return self.drawings.has(pixel_class) or any(
            pixel_class.value in each.counts
            or pixel_class.name in {s.class_name for s in each.shapes}
            for each in self.kept
        )

    def summary(self) -> str:
        """Say what the model has learned from, or what to do to get one."""
        try:
            source = self._session.require_source()
        except ValueError as error:
            return str(error)
        if unclassed := sum(not shape.class_name for shape in self.drawings.shapes(source)):
            return f"{unclassed} of the shapes have no class. Select them, then click a class."
        if not (samples := self.samples):
            for layer in self.drawings.free_layers(source):
                if layer.nshapes:
                    return f"To learn from “{layer.name}”, select shapes in it and click a class."
            return "Click a class, then drag over a few examples of it in the image."
        if self.problem:
            return str(self.problem)
        closed = sum(each in self.kept for each in samples)
        text = f"Learned from {len(samples)} image{'s' * (len(samples) > 1)}"
        text += f", {closed} not open." if closed else "."
        if missed := [each.name for each in samples if not len(each.classes)]:
            text += f" The shapes on {missed[0]} lie off the image."
        return text

    def unsaved(self) -> list[str]:
        own = [each for source, each in self._samples.items() if not source.is_example]
        saved = self._session.saved
        names = [each.name for each in (*self.kept, *own) if each.shapes and each not in saved]
        names += [source.name for source in self._unread if not source.is_example]
        remedy = "“Save model” keeps it."
        return [f"The drawing on {listed(names)} is not saved. {remedy}"] if names else []

    def keep(self, samples: Samples, classes: Sequence[PixelClass]) -> None:
        """Add samples that have no image, such as a table's."""
        self.kept.append(_renumbered(samples, self.classes.merge(classes)))
        self.outdated.emit()

    def configure(self, settings: TrainSettings) -> None:
        self.settings = settings
        self.outdated.emit()

    def lesson(self) -> Lesson:
        """Gather what a worker needs to bring the samples and the model up to date."""
        sources = [each for each in self._session.sources if UNNAMED_AXIS not in each.image.axes]
        self._keep_closed()
        self._edited &= set(sources)
        read, image = self.drawings.read, self._session.image
        return Lesson(
            tuple(self.classes),
            self.settings,
            image.n_channels if image else None,
            self._teachers(),
            {
                source: each
                for source, each in self._samples.items()
                if source not in self._replaced
            },
            list(self.kept),
            {
                each: read(each)
                for each in sources
                if each in self._edited and self._has_drawn(each)
            },
            [
                (kept, source, read(source))
                for kept in self.kept
                for source in sources
                if (kept, source) not in self._strangers and _may_be_from(kept, source)
            ],
            self._learned_from,
        )

    def accept(self, lesson: Lesson) -> None:
        """Take the results of a lesson, which nothing has overtaken."""
        self._samples, self._learned_from = lesson.samples, lesson.learned_from
        self._edited.clear()
        self._replaced.clear()
        self._unread.clear()
        self._strangers |= {(kept, source) for kept, source, _ in lesson.suspects}
        for kept, source in lesson.recognised:
            self._hand_back(kept, source)
        if lesson.model or lesson.problem:
            self.problem = lesson.problem
            self._cells = self._session.model.cells if self._session.model else self._cells
            self._session.set_model(lesson.model and replace(lesson.model, cells=self._cells))
        self.changed.emit()

    def open_model(self, model: Model) -> None:
        """Carry on from a saved model. What is drawn stays, and adds to the model's samples."""
        self._keep_closed()
        used = {each.name for each in self.classes if self.is_drawn(each)}
        self._session.set_model(None)
        moved = self.classes.take_over(model.classes, used)
        self.drawings.renumber(moved)
        for shape in (shape for each in model.samples for shape in each.shapes):
            self.classes.add(shape.class_name)  # It has no pixels if it lay off the image.
        known = set(map(pixels_key, model.samples))
        closed = [_renumbered(each, moved) for each in self.kept if pixels_key(each) not in known]
        self.kept = [*model.samples, *closed]
        self._session.saved.note(model)
        self._samples, self._edited = {}, set(self._session.sources)
        names = {each.name for each in fields(TrainSettings)}
        with suppress(ValueError):  # A hue or cluster model has settings of another kind.
            self.settings = TrainSettings(**{n: v for n, v in model.settings.items() if n in names})
        self._learned_from = (frozenset(usable(model.samples, {}, [], None)), self.settings)
        self.problem = None
        self._session.set_model(model)
        self.changed.emit()
        self.outdated.emit()

    def remove_class(self, pixel_class: PixelClass) -> None:
        """Remove a class with all its samples."""
        self.classes.remove(pixel_class)
        self.drawings.erase(pixel_class)
        self.kept = [_without(each, pixel_class) for each in self.kept]
        self._samples = {s: _without(each, pixel_class) for s, each in self._samples.items()}
        self._edited = set(self._session.sources)
        self._replaced = set(self._edited)
        self.outdated.emit()

    def forget_kept(self) -> None:
        self.kept = []
        self.outdated.emit()

    def _keep_closed(self) -> None:
        for source in [each for each in self._samples if each not in self._session.sources]:
            samples = self._samples.pop(source)
            if len(samples.classes) and not source.is_example:
                self.kept.append(samples)

    def _teachers(self) -> list[Source]:
        """List the images to learn from. An example's shapes must not end up in a real model."""
        chosen = self._session.source
        if chosen and chosen.is_example:
            return [chosen]
        return [source for source in self._session.sources if not source.is_example]

    def _has_drawn(self, source: Source) -> bool:
        return source in self._samples or bool({SHAPES, BRUSH} & set(source.companions))

    def _touch(self, source: Source) -> None:
        self._edited.add(source)
        self.outdated.emit()

    def _on_drawn(self, source: Source) -> None:
        self._unread.add(source)
        self._touch(source)

    def _reread(self, source: Source) -> None:
        self._replaced.add(source)
        self._touch(source)

    def _hand_back(self, kept: Samples, source: Source) -> None:
        """Put an image's shapes back on it, where they can be edited again."""
        if kept not in self.kept:
            return
        self.kept.remove(kept)
        drawn = self.drawings.shapes(source)
        missing = [
            s for s in kept.shapes if not any(same_shape(drawable([s])[0], d) for d in drawn)
        ]
        was_blank = source not in self._samples or not self._samples[source].shapes
        self.drawings.add(source, missing)
        if was_blank:
            self._samples[source] = kept
            self._edited.discard(source)
        self.outdated.emit()

    def _rename(self, old: str, new: str) -> None:
        fresh = {
            each: replace(each, shapes=tuple(renamed(each.shapes, old, new)))
            for each in (*self.kept, *self._samples.values())
        }
        current = self._learned_from == (frozenset(self.samples), self.settings)
        self.kept = [fresh[each] for each in self.kept]
        self._samples = {source: fresh[each] for source, each in self._samples.items()}
        if current and (model := self._session.model):
            self._learned_from = (frozenset(self.samples), self.settings)
            samples = tuple(fresh.get(each, each) for each in model.samples)
            self._session.set_model(replace(model, samples=samples), self._session.class_map)

    def _restyle(self) -> None:
        if model := self._session.model:
            latest = {each.value: each for each in self.classes}
            classes = tuple(latest.get(each.value, each) for each in model.classes)
            if classes != model.classes:
                self._session.set_model(replace(model, classes=classes), self._session.class_map)
        self.outdated.emit()


def _may_be_from(kept: Samples, source: Source) -> bool:
    def stem(name: str) -> str:
        return PurePath(name).name.partition(".")[0]

    alike = kept.values.shape[1] == source.image.n_channels
    return alike and bool(kept.shapes) and stem(kept.name) == stem(source.name)


def _renumbered(samples: Samples, values: Mapping[int, int]) -> Samples:
    table = np.zeros(MAX_CLASSES + 1, np.uint8)
    table[list(values)] = list(values.values())
    counts = {values[old]: count for old, count in samples.counts.items() if old in values}
    return replace(samples, classes=table[samples.classes], counts=counts)


def _without(samples: Samples, pixel_class: PixelClass) -> Samples:
    rest = samples.subset(samples.classes != pixel_class.value)
    stays = [shape.class_name != pixel_class.name for shape in samples.shapes]
    return replace(
        rest,
        groups=(np.cumsum(stays, dtype=np.int32) - 1)[rest.groups] if stays else rest.groups,
        counts={value: n for value, n in samples.counts.items() if value != pixel_class.value},
        shapes=tuple(compress(samples.shapes, stays)),
    )

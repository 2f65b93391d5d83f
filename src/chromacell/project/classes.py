"""Changing a project's classes, which its shapes, samples and model all refer to."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import compress
from typing import Any

import numpy as np

from chromacell.cells.setup import CellSetup
from chromacell.errors import InputError
from chromacell.learning.settings import TrainSettings
from chromacell.model.classes import MAX_CLASSES, PixelClass
from chromacell.model.model import Model
from chromacell.model.samples import Samples
from chromacell.project.project import READY_MADE, Project
from chromacell.shapes import Shape


def all_samples(project: Project) -> tuple[Samples, ...]:
    """List what the model learns from: the kept samples, and then those of each image."""
    own = (each.sampled.samples for each in project.images.values() if each.sampled)
    return (*project.kept, *own)


def as_in_model(samples: Sequence[Samples]) -> tuple[Samples, ...]:
    """Give samples as a model holds them."""
    from chromacell.learning.patches import with_few_patches
    from chromacell.learning.train import aligned_samples

    with suppress(InputError):  # Samples that fit no others are kept as they are.
        samples = aligned_samples(samples)
    return with_few_patches(samples)


def classes_in_use(project: Project) -> list[PixelClass]:
    """List the classes that have a shape or a sample."""
    names = {shape.class_name for each in project.images.values() for shape in each.shapes}
    values = {value for each in project.kept for value in each.counts}
    return [each for each in project.classes if each.name in names or each.value in values]


def add_classes(project: Project, classes: Sequence[PixelClass]) -> Project:
    """Add the classes of a file, in place of the ready-made ones if those are unused."""
    if project.classes == READY_MADE and len(classes) > 1 and not classes_in_use(project):
        return replace(project, classes=tuple(sorted(classes, key=lambda each: each.value)))
    for each in classes:
        project = project.with_class(each.name, like=each)
    return project


def edit_class(project: Project, old: PixelClass, **changes: Any) -> Project:
    """Change a class's `name`, `color` or `background`. Nothing has to be learned again."""
    new = replace(old, **changes)
    if not new.name.strip():
        raise InputError("A class needs a name. Type one.")
    if any(each.name == new.name and each != old for each in project.classes):
        raise InputError(f"There is a class named {new.name!r} already. Choose another name.")

    def renamed(shapes: Sequence[Shape]) -> tuple[Shape, ...]:
        return tuple(
            replace(s, class_name=new.name) if s.class_name == old.name else s for s in shapes
        )

    def restyled(classes: Sequence[PixelClass]) -> tuple[PixelClass, ...]:
        return tuple(new if each.value == old.value else each for each in classes)

    project = _changed(project, renamed, lambda each: replace(each, shapes=renamed(each.shapes)))
    if model := project.classifier:
        model = replace(
            model, classes=restyled(model.classes), samples=as_in_model(all_samples(project))
        )
    if setup := project.cells:
        widths = {new.name if k == old.name else k: v for k, v in setup.settings.diameters.items()}
        setup = replace(setup, settings=replace(setup.settings, diameters=widths))
    return replace(project, classes=restyled(project.classes), classifier=model, cells=setup)


def remove_class(project: Project, old: PixelClass) -> Project:
    """Remove a class, with its shapes and samples on every image."""
    if len(project.classes) <= 2:
        raise InputError("A model needs two classes. Rename this one instead.")

    def without(samples: Samples) -> Samples:
        rest = samples.subset(samples.classes != old.value)
        stays = [shape.class_name != old.name for shape in samples.shapes]
        return replace(
            rest,
            groups=(np.cumsum(stays, dtype=np.int32) - 1)[rest.groups] if stays else rest.groups,
            counts={value: n for value, n in samples.counts.items() if value != old.value},
            shapes=tuple(compress(samples.shapes, stays)),
        )

    learned_from = "" if old in classes_in_use(project) else project.learned_from
    return replace(
        _changed(project, lambda all_: tuple(s for s in all_ if s.class_name != old.name), without),
        classes=tuple(each for each in project.classes if each != old),
        roles={value: role for value, role in project.roles.items() if value != old.value},
        learned_from=learned_from,
    )


def keep_samples(project: Project, samples: Samples, classes: Sequence[PixelClass]) -> Project:
    """Add samples that have no image, such as a table's."""
    project = add_classes(project, classes)
    kept = (*project.kept, _renumbered(samples, _values(classes, project)))
    return replace(project, kept=kept, learned_from="")


def take_model(project: Project, model: Model) -> Project:
    """Carry on from a saved model. What is drawn stays, and adds to the model's samples."""
    setup, used = CellSetup.from_model(model), classes_in_use(project)
    project = replace(project, classes=model.classes)
    for each in used:
        project = project.with_class(each.name, like=each)
    for name in {shape.class_name for each in model.samples for shape in each.shapes}:
        project = project.with_class(name)  # It has no pixels if it lay off the image.
    moved = _values(used, project)
    project = _changed(project, tuple, lambda each: _renumbered(each, moved))
    ours, theirs = (
        {s.values.tobytes() for s in own} for own in (all_samples(project), model.samples)
    )
    drawn = [each for each in project.images.values() if each.shapes]
    knows_all = ours <= theirs and all(each.sampled for each in drawn)
    roles = {value: role for role, own in setup.roles.items() for value in own} if setup else {}
    project = replace(
        project,
        kept=(
            *(each for each in model.samples if each.values.tobytes() not in ours),
            *project.kept,
        ),
        classifier=model,
        taught_from=(),
        training=_settings_of(model) or project.training,
        roles={value: roles.get(value, "") for value in model.class_names} if setup else {},
        cells=setup,
    )
    return replace(project, learned_from=project.lesson if knows_all else "")


def _settings_of(model: Model) -> TrainSettings | None:
    names = {each.name for each in fields(TrainSettings)}
    try:
        return TrainSettings(**{key: own for key, own in model.settings.items() if key in names})
    except InputError:  # A model of hues or of clusters has settings of another kind.
        return None


def _changed(
    project: Project,
    shapes: Callable[[Sequence[Shape]], tuple[Shape, ...]],
    samples: Callable[[Samples], Samples],
) -> Project:
    """Make a change to every drawing, and one to all samples."""
    images = dict(project.images)
    for name, each in images.items():
        if each.shapes or each.sampled:
            sampled = each.sampled and each.sampled._replace(samples=samples(each.sampled.samples))
            images[name] = replace(each, shapes=shapes(each.shapes), sampled=sampled)
    return replace(project, images=images, kept=tuple(map(samples, project.kept)))


def _values(classes: Sequence[PixelClass], project: Project) -> dict[int, int]:
    """Give the values that classes of these names have in the project."""
    now = {each.name: each.value for each in project.classes}
    return {each.value: now[each.name] for each in classes}


def _renumbered(samples: Samples, values: Mapping[int, int]) -> Samples:
    table = np.arange(MAX_CLASSES + 1, dtype=np.uint8)
    table[list(values)] = list(values.values())
    counts = {int(table[old]): count for old, count in samples.counts.items()}
    return replace(samples, classes=table[samples.classes], counts=counts)

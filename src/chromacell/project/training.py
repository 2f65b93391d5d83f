"""Bringing a project's samples and model up to date with its drawings."""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.learning.collect import collect_samples
from chromacell.learning.context.probes import pixel_values
from chromacell.learning.train import learn
from chromacell.model.classes import PixelClass
from chromacell.model.model import Model
from chromacell.model.rescaling import common_pixel_size, pixel_size
from chromacell.model.samples import Samples
from chromacell.project.image import Sampled
from chromacell.project.project import Project
from chromacell.steps import finish

_SHAPES_COMPARED = 12


class Learned(NamedTuple):
    """The outcome of training: a model, or else the `problem`.

    The `lesson` is empty unless the model knows all that is drawn.
    """

    lesson: str
    sampled: Mapping[str, Sampled]
    model: Model | None
    problem: str

    def into(self, project: Project) -> Project:
        """Put it into the project, which may have changed in other ways meanwhile."""
        images = dict(project.images)
        for name, each in images.items():
            if each.sampled is not self.sampled.get(name):
                images[name] = replace(each, sampled=self.sampled.get(name))
        # Only the model holds the kept samples and the adaptation, so it stays for their sake.
        earlier = project.classifier
        must_stay = project.kept or (earlier and earlier.adaptation)
        model = self.model.keeping(earlier) if self.model else earlier if must_stay else None
        return replace(project, images=images, classifier=model, learned_from=self.lesson)


def train_project(project: Project) -> Project:
    """Give the project with a model that knows all that is drawn. Only what changed is read."""
    if project.classifier and project.learned_from == project.lesson:
        return project
    learned = finish(training(project))
    if learned.problem:
        raise InputError(learned.problem)
    return learned.into(project)


def training(project: Project, opened: Mapping[str, Image] = {}) -> Generator[None, None, Learned]:
    """Learn, with a pause for cancelling after each image. `opened` images are not read again."""
    read = lru_cache(8)(lambda name: opened.get(name) or project.read(name))
    drawn = {name: each for name, each in project.images.items() if each.shapes}
    digests = {name: project.sample_digest(name) for name in drawn}
    sampled = {name: each.sampled for name, each in drawn.items() if each.sampled}
    sizes = {name: each.pixel_size for name, each in sampled.items()}
    present = [name for name, each in drawn.items() if not each.is_missing]
    for name in present:
        if name not in sampled or sampled[name].digest != digests[name]:
            sizes[name] = pixel_size(read(name))
    size = common_pixel_size([*(each.pixel_size for each in project.kept), *map(sizes.get, drawn)])
    for name in present:
        old = sampled.get(name)
        if old is None or (old.digest, old.learned_at) != (digests[name], size):
            shapes = [shape for shape in drawn[name].shapes if shape.class_name]
            samples = collect_samples(read(name), shapes, project.classes, name, pixel_size=size)
            sampled[name] = Sampled(samples, digests[name], sizes[name], size)
            yield
    used = [*project.kept, *(sampled[name].samples for name in drawn if name in sampled)]
    try:
        model = learn(used, sampled_classes(used, project.classes), project.training)
    except InputError as error:
        return Learned("", sampled, None, str(error))
    is_complete = all(name in sampled and sampled[name].digest == digests[name] for name in drawn)
    return Learned(project.lesson if is_complete else "", sampled, model, "")


def sampled_classes(samples: Sequence[Samples], classes: Sequence[PixelClass]) -> list[PixelClass]:
    present = {value for each in samples for value in np.unique(each.classes).tolist()}
    return [each for each in classes if each.value in present]


def find_own_samples(project: Project, name: str, image: Image) -> Samples | None:
    """Find the kept samples that were drawn on this very image, if there are any."""
    for samples in project.kept:
        # Names repeat between folders, so only the pixels can tell.
        if samples.shapes and _stem(samples.name) == _stem(name) and _lie_in(samples, image):
            return samples
    return None


def hand_back(project: Project, name: str, image: Image, samples: Samples) -> Project:
    """Put kept shapes back on their image, where they can be edited, with its pixel size."""
    if samples not in project.kept:
        return project
    was_learned, drawn = project.learned_from == project.lesson, project[name].shapes
    project = replace(project, kept=tuple(each for each in project.kept if each is not samples))
    if samples.pixel_size and "X" not in image.spacing:
        project = project.with_spacing(name, dict.fromkeys("YX", samples.pixel_size))
    known = {shape.vertices.astype(np.float32).tobytes() for shape in drawn}
    new = [s for s in samples.shapes if s.vertices.astype(np.float32).tobytes() not in known]
    project = project.with_shapes(name, [*new, *drawn])
    if drawn:
        return replace(project, learned_from="")
    size = pixel_size(image) or samples.pixel_size
    sampled = Sampled(samples, project.sample_digest(name), size, samples.pixel_size)
    project = project.with_image(name, sampled=sampled)
    return replace(project, learned_from=project.lesson if was_learned else "")


def _stem(name: str) -> str:
    return PurePath(name).name.partition(".")[0]


def _lie_in(samples: Samples, image: Image) -> bool:
    """Tell whether the image has the samples' values under their shapes."""
    groups, counts = np.unique(samples.groups, return_counts=True)
    channels, grid = samples.values.shape[1], (image.n_times, *image.volume_shape)
    for group in groups[np.argsort(counts)[:_SHAPES_COMPARED]]:
        pixels, thinning = samples.shapes[group].pixels(grid, 2**22)
        there = Counter(map(tuple, pixel_values(image, pixels)[:, :channels].tolist()))
        kept = Counter(map(tuple, samples.values[samples.groups == group].tolist()))
        if thinning == 1 and kept - there:
            return False
    return bool(len(groups))

"""Learning a model from samples."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.color.recipe import ColorRecipe
from chromacell.classifiers.nearest import nearest_prototypes
from chromacell.errors import InputError
from chromacell.image import Image, ImageLike, as_image
from chromacell.learning.collect import annotation_shapes, annotation_values, collect_samples
from chromacell.learning.context.fit import learn_context, sample_points
from chromacell.learning.lvq import PUBLISHED_PROTOTYPES, lvq1
from chromacell.learning.masks import class_masks
from chromacell.learning.patches import with_few_patches
from chromacell.learning.reach import color_reach
from chromacell.learning.settings import TrainSettings
from chromacell.model.channels import channel_order
from chromacell.model.classes import PixelClass, default_class
from chromacell.model.model import Model
from chromacell.model.rescaling import common_pixel_size, pixel_size
from chromacell.model.samples import Samples

_DEFAULTS = TrainSettings()


def train(
    images: Sequence[ImageLike],
    annotations: Sequence[NDArray[Any]],
    class_names: Sequence[str] | None = None,
    **settings: Any,
) -> Model:
    """Learn to classify pixels from a few annotated ones.

    Parameters
    ----------
    images
        A list of images with the same channels. Named channels may come in any order, and
        calibrated images are brought to the pixel size of the first.
    annotations
        An integer array per image, with its axes except C and S. 0 is unlabelled, and a class
        keeps its value. Masks with a number per cell give two classes, background and cell.
    class_names
        A name per class, by ascending value.
    **settings
        The fields of `TrainSettings`, such as `method` and `seed`.
    """
    checked = TrainSettings(**settings)
    if isinstance(images, Image) or hasattr(images, "shape") or hasattr(annotations, "shape"):
        raise InputError("images and annotations are lists. Write train([image], [annotation]).")
    if len(images) != len(annotations):
        raise InputError(
            f"There are {len(images)} images and {len(annotations)} annotations. Give one each."
        )
    given = [np.asarray(annotation) for annotation in annotations]
    masks, class_names = class_masks(given, list(map(as_image, images)), class_names)
    classes = named_classes({v for mask in masks for v in annotation_values(mask)}, class_names)
    size = common_pixel_size(pixel_size(as_image(image)) for image in images)
    samples = [
        collect_samples(
            image,
            annotation_shapes(image, mask, classes),
            classes,
            f"image {number}",
            pixel_size=size,
        )
        for number, (image, mask) in enumerate(zip(images, masks, strict=True), 1)
    ]
    # Full masks would swell the model file, and the caller still has them.
    return learn([replace(each, shapes=()) for each in samples], classes, checked)


def named_classes(values: set[int], names: Sequence[str] | None) -> list[PixelClass]:
    """Pair the values found in annotations with names: one per value, or one each from 1 up."""
    if names is None or not values:
        return [default_class(value) for value in sorted(values)]
    if len(set(names)) != len(names):
        raise InputError(f"The class names {list(names)} repeat. Give each class its own name.")
    if len(names) == len(values):
        return list(map(default_class, sorted(values), names))
    if len(names) >= max(values):
        return [default_class(value, name) for value, name in enumerate(names, 1)]
    raise InputError(
        f"There are {len(names)} class names for the annotated values {sorted(values)}. "
        "Give one name per value."
    )


def learn(
    samples: Sequence[Samples], classes: Sequence[PixelClass], settings: TrainSettings = _DEFAULTS
) -> Model:
    """Learn from samples alone, such as a saved model's together with new ones."""
    samples = aligned_samples(samples)
    drawn = usable_samples(samples, classes)
    size = common_pixel_size(each.pixel_size for each in drawn)
    settings = _resolved(settings, all(each.context for each in drawn))
    values = np.concatenate([each.values for each in drawn]).astype(np.float32)
    labels = np.concatenate([each.classes for each in drawn])
    record: dict[str, Any] = {
        "classes": tuple(sorted(classes, key=lambda pixel_class: pixel_class.value)),
        "settings": asdict(settings),
        "samples": with_few_patches(samples),
        "pixel_size": size,
        "channel_names": next((each.channel_names for each in drawn if each.channel_names), ()),
    }
    if settings.features == "context":
        recipe, prototypes, owners, reach = learn_context(drawn, settings, size)
        colors = {value: values[labels == value].mean(axis=0, dtype=float) for value in set(owners)}
        return Model(
            recipe=recipe,
            prototypes=prototypes,
            prototype_classes=owners,
            prototype_colors=np.array([colors[value] for value in owners]),
            reach=reach,
            **record,
        )
    count = settings.prototypes or PUBLISHED_PROTOTYPES
    codebook = lvq1(values, labels, count, settings.order, settings.seed)
    return Model(
        recipe=ColorRecipe(values.shape[1]),
        prototypes=codebook.prototypes,
        prototype_classes=codebook.classes,
        prototype_colors=codebook.prototypes,
        map_edges=codebook.map_edges,
        reach=color_reach(values, codebook.prototypes),
        **record,
    )


def classify_samples(model: Model, samples: Samples) -> NDArray[np.uint8]:
    """Give each sample the class of its nearest prototype."""
    points = samples.values
    if model.recipe.uses_surroundings:
        points = sample_points(model.recipe, samples, model.pixel_size)
    return model.prototype_classes[nearest_prototypes(points, model.prototypes)[0]]


def _resolved(settings: TrainSettings, has_context: bool) -> TrainSettings:
    """Replace each "auto" by what it stands for."""
    method, features = settings.method, settings.features
    if features == "auto":
        features = (
            "context" if method == "metric" or (method == "auto" and has_context) else "color"
        )
    if method == "auto":
        method = "metric" if features == "context" else "lvq1"
    if (method, features) == ("metric", "color"):
        raise InputError(
            'The metric is learned on context features. For colour, use method="lvq1".'
        )
    return replace(settings, method=method, features=features)


def usable_samples(samples: Sequence[Samples], classes: Sequence[PixelClass]) -> list[Samples]:
    """Keep the images that have samples, once it is clear that a model can come of them."""
    drawn = [each for each in aligned_samples(samples) if len(each.classes)]
    if not drawn:
        if any(each.shapes for each in samples):
            raise InputError("The shapes cover no pixel of the image. Draw them on the image.")
        raise InputError("There are no samples. Draw or label some pixels of at least two classes.")
    names = {pixel_class.value: pixel_class.name for pixel_class in classes}
    present = {int(value) for each in drawn for value in np.unique(each.classes)}
    if unknown := present - set(names):
        raise InputError(f"Samples have the class values {sorted(unknown)}. Add those classes.")
    if len(present) < 2:
        raise InputError(
            f"All samples are of one class, {names[present.pop()]!r}. "
            "Add samples of at least one more, such as the background."
        )
    return drawn


def aligned_samples(samples: Sequence[Samples]) -> list[Samples]:
    """Give all samples the channels of the first image with the fewest, matching them by name."""
    drawn = [each for each in samples if len(each.classes)]
    if not drawn:
        return list(samples)
    if {each.values.shape[1] for each in drawn} == {1, 3}:
        samples = _with_one_kind_of_grey(samples)
        drawn = [each for each in samples if len(each.classes)]
    first = min(drawn, key=lambda each: (each.values.shape[1], not each.channel_names))
    wanted, aligned = first.values.shape[1], []
    for each in samples:
        order = channel_order(
            each.channel_names, each.values.shape[-1], first.channel_names, wanted
        )
        if order is None and len(each.classes):
            raise InputError(
                f"The images differ in their channels: {_channels(each)} and {_channels(first)}. "
                "Use one kind per model."
            )
        aligned.append(each if order is None else each.with_channels(order))
    return aligned


def _with_one_kind_of_grey(samples: Sequence[Samples]) -> Sequence[Samples]:
    """Take three equal channels for grey, and grey among colour pictures for a colour."""
    colored = [
        each for each in samples if len(each.classes) and (each.values.T[0] != each.values.T).any()
    ]
    if not colored:
        return [each.with_channels([0]) for each in samples]
    if np.any(colored[0].context.get("is_picture", False)):
        return [s.with_channels([0] * 3) if s.values.shape[1] == 1 else s for s in samples]
    return samples


def _channels(samples: Samples) -> str:
    return f"{samples.name} has {list(samples.channel_names) or samples.values.shape[1]}"

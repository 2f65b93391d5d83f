"""A drawn or real image, and the objects that a user might want from it."""

from typing import NamedTuple

from chromacell.synthetic.fields.textures import Plane


class Target(NamedTuple):
    """Labelled objects, the classes that they are made of and, in whole cells, their nuclei's."""

    labels: Plane
    values: tuple[int, ...]
    nucleus: tuple[int, ...] = ()


class Field(NamedTuple):
    """(y, x, channel) pixels, their true classes with 1 for the background, and the targets."""

    pixels: Plane
    classes: Plane
    targets: tuple[Target, ...]


def plain_field(pixels: Plane, labels: Plane) -> Field:
    """Make a field with one class of object."""
    return Field(pixels, (1 + (labels > 0)).astype("uint8"), (Target(labels, (2,)),))

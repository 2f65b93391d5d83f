"""The one model: a feature recipe, prototypes, and the class of each prototype."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chromacell.features.color import ColorRecipe
from chromacell.features.context import ContextRecipe
from chromacell.features.hue import FIRST_NEURON, HueRecipe
from chromacell.image import Array, ImageLike
from chromacell.model.classes import PixelClass
from chromacell.model.plain import field_values, to_plain
from chromacell.model.predictor import Predictor
from chromacell.model.samples import Samples

Recipe: TypeAlias = ColorRecipe | ContextRecipe | HueRecipe

MAX_PROTOTYPES = 4096

_ARRAY_DTYPES: dict[str, type[np.generic]] = {
    "prototypes": np.float32,
    "prototype_classes": np.uint8,
    "prototype_colors": np.float32,
    "map_edges": np.int32,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Gives each pixel the class of its nearest prototype.

    Parameters
    ----------
    recipe
        How pixels become features.
    prototypes
        Shape (prototype, feature).
    prototype_classes
        Shape (prototype,): the value of each prototype's class.
    prototype_colors
        Shape (prototype, channel): what each prototype looks like, in pixel values.
    classes
        The classes, by ascending value.
    reach
        How far from every prototype a pixel must be to count as unfamiliar.
    map_edges
        Shape (edge, 2): the pairs of prototypes that are neighbours on a Kohonen map.
    settings
        A record of how the model was learned, as plain data.
    samples
        What it was learned from, image by image.
    cells
        How cells are found and typed with this model, as plain data.
    """

    recipe: Recipe
    prototypes: NDArray[np.float32] = field(repr=False)
    prototype_classes: NDArray[np.uint8] = field(repr=False)
    prototype_colors: NDArray[np.float32] = field(repr=False)
    classes: tuple[PixelClass, ...]
    reach: float
    map_edges: NDArray[np.int32] = field(
        default_factory=lambda: np.empty((0, 2), np.int32), repr=False
    )
    settings: Mapping[str, Any] = field(default_factory=dict)
    samples: tuple[Samples, ...] = field(default=(), repr=False)
    cells: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        # The kernels check no bounds, so nothing inconsistent may reach them.
        for name, dtype in _ARRAY_DTYPES.items():
            object.__setattr__(self, name, _converted(name, getattr(self, name), dtype))
        _check_prototypes(self)
        _check_classes(self)

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of all that decides the predictions. Class names and `cells` are left out."""
        decisive = [
            type(self.recipe).__name__,
            field_values(self.recipe),
            [self.prototypes, self.prototype_classes, self.prototype_colors, float(self.reach)],
            [each.value for each in self.classes if each.background],
        ]
        return hashlib.sha256(json.dumps(to_plain(decisive, _array_digest)).encode()).hexdigest()

    @property
    def class_names(self) -> dict[int, str]:
        """The name of each class, by value."""
        return {pixel_class.value: pixel_class.name for pixel_class in self.classes}

    def class_value(self, name: str) -> int:
        """Look a class up by its name."""
        for pixel_class in self.classes:
            if pixel_class.name == name:
                return pixel_class.value
        known = ", ".join(map(repr, self.class_names.values()))
        raise ValueError(f"The model has no class named {name!r}. Use one of {known}.")

    def predict(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Classify every pixel.

        Parameters
        ----------
        image
            Has the channels that the model learned from. A dask array gives a dask array.
        tile
            The side of the tiles that are worked on, in pixels. It never changes the result.

        Returns
        -------
        classes
            uint8, from 1, with the image's axes except C and S.
        """
        return Predictor(self, image, tile).whole("classes")

    def confidence(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Rate each pixel's class from 0 (a tie with another class) to 1, as float32."""
        return Predictor(self, image, tile).whole("confidence")

    def unfamiliar(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Flag the pixels that are unlike every sample, such as ink or debris."""
        return Predictor(self, image, tile).whole("unfamiliar")

    def recolor(self, image: ImageLike, *, tile: int | None = None) -> Array:
        """Paint each pixel in its prototype's colour, keeping the image's axes.

        The result has the image's dtype and no alpha. A hue SOM always paints in 8 bits: black,
        grey (191, 191, 191), or the winner's hue at full saturation and a value of 191.
        """
        return Predictor(self, image, tile).recolored()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with its samples, as one file of plain data."""
        from chromacell.model.file import save_model

        save_model(self, path)


def _converted(name: str, values: Any, dtype: type[np.generic]) -> NDArray[Any]:
    with np.errstate(over="ignore", invalid="ignore"):
        array = np.array(values).astype(dtype, order="C")
    if not (np.isfinite(array) if dtype is np.float32 else array == values).all():
        raise ValueError(f"The model's {name} hold values that are no finite {array.dtype}.")
    return array


def _check_prototypes(model: Model) -> None:
    recipe, shape = model.recipe, model.prototypes.shape
    least, most = (FIRST_NEURON + 1, 255) if isinstance(recipe, HueRecipe) else (1, MAX_PROTOTYPES)
    if len(shape) != 2 or not least <= shape[0] <= most or not shape[1]:
        raise ValueError(f"The prototypes have shape {shape}. Give {least} to {most} rows.")
    expected = {
        "prototypes": (shape[0], getattr(recipe, "n_features", shape[1])),
        "prototype_classes": shape[:1],
        "prototype_colors": (shape[0], recipe.n_channels),
        "map_edges": (model.map_edges.size // 2, 2),
    }
    for name, wanted in expected.items():
        if (found := getattr(model, name).shape) != wanted:
            raise ValueError(f"The model's {name} have shape {found}, where {wanted} is needed.")
    if ((model.map_edges < 0) | (model.map_edges >= shape[0])).any():
        raise ValueError(f"The map's edges join prototypes that are not among the {shape[0]}.")
    if not (isinstance(model.reach, Real) and model.reach >= 0):
        raise ValueError(f"The model's reach is {model.reach!r}. Give a distance.")


def _check_classes(model: Model) -> None:
    values = [each.value for each in model.classes]
    if len(set(values)) != len(values):
        raise ValueError(f"The classes have the values {values}. Give each a value of its own.")
    if unknown := set(model.prototype_classes.tolist()) - set(values):
        raise ValueError(f"Prototypes have the class values {sorted(unknown)}. Add those classes.")
    if isinstance(model.recipe, ContextRecipe):
        sampled = set(model.recipe.palette_classes.tolist())
        if len(sampled) < 2 or sampled != set(model.prototype_classes.tolist()):
            raise ValueError(
                "The palette and the prototypes must cover the same two or more classes."
            )
    if not (isinstance(model.settings, Mapping) and isinstance(model.cells, Mapping)):
        raise ValueError("The model's settings and cells must each map names to plain data.")


def _array_digest(array: NDArray[Any]) -> list[Any]:
    little_endian = array.astype(array.dtype.newbyteorder("<"))
    return [
        little_endian.dtype.str,
        array.shape,
        hashlib.sha256(little_endian.tobytes()).hexdigest(),
    ]

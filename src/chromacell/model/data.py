"""What a model holds: a feature recipe, prototypes, and the class of each prototype."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.protocol import MAX_PROTOTYPES, Recipe
from chromacell.errors import InputError
from chromacell.model.classes import PixelClass
from chromacell.model.format.plain import field_values, to_plain
from chromacell.model.patches import Adaptation
from chromacell.model.samples import Samples

_ARRAY_DTYPES: dict[str, type[np.generic]] = {
    "prototypes": np.float32,
    "prototype_classes": np.uint8,
    "prototype_colors": np.float32,
    "map_edges": np.int32,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelData:
    """The fields of `Model`, which describes them. The predictor and the file need no more."""

    recipe: Recipe
    prototypes: NDArray[np.float32] = field(repr=False)
    prototype_classes: NDArray[np.uint8] = field(repr=False)
    prototype_colors: NDArray[np.float32] = field(repr=False)
    classes: tuple[PixelClass, ...]
    reach: float
    map_edges: NDArray[np.int32] = field(
        default_factory=lambda: np.empty((0, 2), np.int32), repr=False
    )
    pixel_size: float | None = None
    channel_names: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    samples: tuple[Samples, ...] = field(default=(), repr=False)
    adaptation: Adaptation | None = field(default=None, repr=False)
    cells: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        # The kernels check no bounds, so nothing inconsistent may reach them.
        for name, dtype in _ARRAY_DTYPES.items():
            object.__setattr__(self, name, _converted(name, getattr(self, name), dtype))
        _check_prototypes(self)
        _check_classes(self)
        _check_image(self)

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of all that decides the predictions. Class names and `cells` are left out."""
        decisive = [
            self.recipe.kind,
            field_values(self.recipe),
            [self.prototypes, self.prototype_classes, self.prototype_colors, float(self.reach)],
            [list(self.background_values), self.pixel_size, list(self.channel_names)],
        ]
        return hashlib.sha256(json.dumps(to_plain(decisive, _array_digest)).encode()).hexdigest()

    @cached_property
    def cell_fingerprint(self) -> str:
        """A SHA-256 of what else decides the cells: what was drawn where, and the adaptation."""
        drawn = [
            [each.places, each.classes, [p.pixels for p in each.patches]] for each in self.samples
        ]
        adapted = self.adaptation and [self.adaptation.weights, self.adaptation.taught]
        return hashlib.sha256(
            json.dumps(to_plain([drawn, adapted], _array_digest)).encode()
        ).hexdigest()

    @property
    def class_names(self) -> dict[int, str]:
        """The name of each class, by value."""
        return {pixel_class.value: pixel_class.name for pixel_class in self.classes}

    @property
    def background_values(self) -> tuple[int, ...]:
        """The values of the classes that are marked as background."""
        return tuple(each.value for each in self.classes if each.background)

    def class_value(self, name: str) -> int:
        """Look a class up by its name."""
        for pixel_class in self.classes:
            if pixel_class.name == name:
                return pixel_class.value
        known = ", ".join(map(repr, self.class_names.values()))
        raise InputError(f"The model has no class named {name!r}. Use one of {known}.")


def _converted(name: str, values: Any, dtype: type[np.generic]) -> NDArray[Any]:
    with np.errstate(over="ignore", invalid="ignore"):
        array = np.array(values).astype(dtype, order="C")
    if not (np.isfinite(array) if dtype is np.float32 else array == values).all():
        raise InputError(f"The model's {name} hold values that are no finite {array.dtype}.")
    return array


def _check_prototypes(model: ModelData) -> None:
    recipe, shape = model.recipe, model.prototypes.shape
    if len(shape) != 2 or not 1 <= shape[0] <= MAX_PROTOTYPES or not shape[1]:
        raise InputError(f"The prototypes have shape {shape}. Give 1 to {MAX_PROTOTYPES} rows.")
    expected = {
        "prototypes": (shape[0], recipe.n_features),
        "prototype_classes": shape[:1],
        "prototype_colors": (shape[0], recipe.n_channels),
        "map_edges": (model.map_edges.size // 2, 2),
    }
    for name, wanted in expected.items():
        if (found := getattr(model, name).shape) != wanted:
            raise InputError(f"The model's {name} have shape {found}, where {wanted} is needed.")
    recipe.check_prototypes(model.prototype_classes)
    if ((model.map_edges < 0) | (model.map_edges >= shape[0])).any():
        raise InputError(f"The map's edges join prototypes that are not among the {shape[0]}.")
    if not (isinstance(model.reach, Real) and model.reach >= 0):
        raise InputError(f"The model's reach is {model.reach!r}. Give a distance.")


def _check_classes(model: ModelData) -> None:
    values = [each.value for each in model.classes]
    if len(set(values)) != len(values):
        raise InputError(f"The classes have the values {values}. Give each a value of its own.")
    if unknown := set(model.prototype_classes.tolist()) - set(values):
        raise InputError(f"Prototypes have the class values {sorted(unknown)}. Add those classes.")
    if not (isinstance(model.settings, Mapping) and isinstance(model.cells, Mapping)):
        raise InputError("The model's settings and cells must each map names to plain data.")


def _check_image(model: ModelData) -> None:
    size, names = model.pixel_size, model.channel_names
    if size is not None and not (isinstance(size, Real) and 0 < size < math.inf):
        raise InputError(f"The model's pixel_size is {size!r}. Give a size in µm, or None.")
    if len(names) not in (0, model.recipe.n_channels) or not all(isinstance(n, str) for n in names):
        raise InputError(f"The model's channel_names are {names!r}. Name all channels, or none.")


def _array_digest(array: NDArray[Any]) -> list[Any]:
    little_endian = array.astype(array.dtype.newbyteorder("<"))
    return [
        little_endian.dtype.str,
        array.shape,
        hashlib.sha256(little_endian.tobytes()).hexdigest(),
    ]

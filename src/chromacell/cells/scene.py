"""The inputs that cells are found in, read box by box."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.class_names import whole_cell_name
from chromacell.cells.measure.stains import find_white
from chromacell.cells.measure.tissue import Tissue, find_tissue
from chromacell.cells.setup import CellSetup
from chromacell.classifiers.protocol import Maps, Output
from chromacell.errors import InputError
from chromacell.image import Array, Box, Image, ImageLike, as_image, check_voxel
from chromacell.model.predictor import Predictor

if TYPE_CHECKING:
    from chromacell.model.model import Model

TRUST: tuple[Output, ...] = ("confidence", "unfamiliar")


class View(NamedTuple):
    """What has been read of a box: its (z, y, x, channel) pixels, if any, and some of its maps."""

    box: Box
    pixels: NDArray[Any] | None
    maps: Maps

    def part(self, box: Box) -> "View":
        crop = box.within(self.box)
        pixels = None if self.pixels is None else self.pixels[crop]
        return View(box, pixels, {name: values[crop] for name, values in self.maps.items()})


class Scene:
    """A class map, its image and its model's maps. None of them needs to be in memory.

    Parameters
    ----------
    classes
        A sliceable array with the image's label axes, an `Image` that names its axes, or a
        `Predictor`, which brings its own image and model.
    setup
        Which classes make a cell.
    image, model, confidence, unfamiliar
        As in `find_cells`.

    Attributes
    ----------
    frame
        An image with the scene's axes and sizes: the image itself, or else the class map.
    spacing
        The pixel size in µm by axis. It is empty unless every spatial axis has one.
    """

    def __init__(
        self,
        classes: Array | Image | Predictor,
        setup: CellSetup,
        *,
        image: ImageLike | None = None,
        model: "Model | None" = None,
        confidence: Array | None = None,
        unfamiliar: Array | None = None,
    ) -> None:
        self.setup = setup
        self._predictor = classes if isinstance(classes, Predictor) else None
        if self._predictor is not None:
            image, model, classes = self._predictor.image, self._predictor.model, None
        self.image = None if image is None else as_image(image)
        self.frame = self.image or label_frame(classes)
        given: dict[Output, Any] = {"classes": classes}
        given |= {"confidence": confidence, "unfamiliar": unfamiliar}
        self._maps = {name: self.named(map_) for name, map_ in given.items() if map_ is not None}
        if model is not None and self.image is not None and self._predictor is None:
            self._predictor = Predictor(model, self.image)
        self.trust = tuple(name for name in TRUST if self._predictor or name in self._maps)
        self.model = model
        self.matched = self._predictor.matched if self._predictor else self.image
        self.class_names = {} if model is None else model.class_names
        self.spacing = self._spacing()
        check_voxel(self.spacing)
        names = {self.class_names.get(value, str(value)) for value in setup.values}
        if unknown := sorted(
            set(setup.settings.diameters) - names - set(self.class_names.values())
        ):
            raise InputError(f"A diameter is given for {unknown[0]!r}. Use one of {sorted(names)}.")
        self._whites: dict[int, NDArray[np.float64] | None] = {}
        if not self.spacing and (setup.settings.min_diameter or setup.settings.max_diameter):
            raise InputError(
                "The limits of size are in µm, but the image has no pixel size. Give pixel_size, "
                "or set min_diameter and max_diameter to 0."
            )

    def named(self, labels: Array | Image) -> Image:
        """Name the axes of a map, after checking that it fits the scene."""
        named = labels if isinstance(labels, Image) else None
        data: Array = labels if named is None else named.data
        shape, wanted = tuple(np.shape(data)), self.frame.label_shape
        if named is None:
            fits = shape == wanted
        else:
            sizes = [(one.n_times, one.volume_shape) for one in (as_image(named), self.frame)]
            fits = sizes[0] == sizes[1] and named.n_channels == 1
        if not fits:
            raise InputError(
                f"The labels have shape {shape}, but the image has {wanted} "
                f"({self.frame.label_axes}). Use labels made for this image."
            )
        return named or Image(data, self.frame.label_axes)

    @property
    def is_3d(self) -> bool:
        return self.frame.volume_shape[0] > 1

    @cached_property
    def voxel(self) -> NDArray[np.float64]:
        """The (z, y, x) size of a voxel: in µm if calibrated, or else in pixels."""
        return np.array([self.spacing.get(axis, 1.0) for axis in "ZYX"])

    @cached_property
    def steps(self) -> NDArray[np.float64]:
        """The (z, y, x) size of a voxel, in pixel widths."""
        return self.voxel / self.voxel[2]

    @property
    def cell_classes(self) -> dict[int, Any]:
        """What the column "class" calls each class that a whole cell can have."""
        setup = self.setup
        names: dict[int, Any] = {value: self.class_names.get(value, value) for value in setup.kinds}
        if self.class_names and len(setup.nucleus) == 1:
            nucleus, *others = map(str, names.values())
            names[setup.nucleus[0]] = whole_cell_name(nucleus, others)
        return names

    def white(self, t: int) -> NDArray[np.float64] | None:
        """Give the colour of empty glass. The first time point decides whether there is any."""
        if self.image is None or (t and self.white(0) is None):
            return None
        if t not in self._whites:
            own = find_white(self.image, t)
            self._whites[t] = self.white(0) if t and own is None else own
        return self._whites[t]

    @cached_property
    def tissue(self) -> Tissue | None:
        """What densities are taken over, if that is not the whole image."""
        return None if self.image is None else find_tissue(self.image)

    def read(self, box: Box, *outputs: Output) -> Maps:
        """Give the classes of a box, or the maps named in `trust`, each as (z, y, x)."""
        maps = {name: self._maps[name].block(box)[..., 0] for name in outputs if name in self._maps}
        missing = [name for name in outputs if name not in maps]
        if missing and self._predictor is not None:
            maps |= self._predictor.compute(box, *missing)
        if "classes" in maps:
            maps["classes"] = whole_numbers(maps["classes"], np.uint8)
        return maps

    def view(self, box: Box, *outputs: Output) -> View:
        """Read the pixels of a box, and the named maps."""
        return View(
            box, None if self.image is None else self.image.block(box), self.read(box, *outputs)
        )

    def matched_pixels(self, view: View) -> NDArray[Any] | None:
        """Give a view's pixels with the model's channels, in the model's order."""
        return view.pixels if self.matched in (self.image, None) else self.matched.block(view.box)

    @property
    def is_predicted(self) -> bool:
        """Whether the classes are computed as they are read."""
        return "classes" not in self._maps

    def _spacing(self) -> dict[str, float]:
        settings = self.setup.settings
        known = dict(self._maps["classes"].spacing) if "classes" in self._maps else {}
        known |= self.frame.spacing
        if settings.pixel_size:
            known |= {"Y": settings.pixel_size, "X": settings.pixel_size}
        if settings.z_step:
            known["Z"] = settings.z_step
        axes = "ZYX" if self.is_3d else "YX"
        if set(axes) <= set(known):
            return {axis: known[axis] for axis in axes}
        if self.is_3d and (settings.pixel_size or settings.z_step):
            raise InputError("The stack's voxel size is half known. Give pixel_size and z_step.")
        return {}


def label_frame(labels: Array | Image) -> Image:
    """Name the axes of a map that comes with no image."""
    if isinstance(labels, Image):
        return as_image(labels)
    if np.ndim(labels) != 2:
        raise InputError(
            f"The labels have shape {np.shape(labels)}, and their axes have no names. Pass "
            'image= too, or name them, as in chromacell.Image(labels, axes="ZYX").'
        )
    return Image(labels, "YX")


def whole_numbers(values: NDArray[Any], dtype: type[np.integer]) -> NDArray[Any]:
    """Convert a map to `dtype`, unless that would change a value."""
    if values.dtype == dtype and np.dtype(dtype).kind == "u":
        return values
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype)
    wrong = (converted != values) | (converted < 0)
    if wrong.any():
        raise InputError(
            f"The labels hold the value {values[wrong][0]}. Give whole numbers from 0 to "
            f"{np.iinfo(dtype).max}, such as the result of model.predict."
        )
    return converted


def make_box(t: int, start: Any, stop: Any) -> Box:
    """Make a box from NumPy's numbers."""
    z0, y0, x0, z1, y1, x1 = map(int, (*start, *stop))
    return Box(int(t), (z0, y0, x0), (z1, y1, x1))


def overlap(first: Box, second: Box) -> Box:
    start = np.maximum(first.start, second.start)
    return make_box(first.t, start, np.maximum(np.minimum(first.stop, second.stop), start))

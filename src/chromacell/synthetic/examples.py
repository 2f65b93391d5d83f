"""The bundled examples: an image, shapes drawn on it, and which classes make up a cell."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Image
from chromacell.learning.collect import collect_samples
from chromacell.learning.settings import TrainSettings
from chromacell.learning.train import learn
from chromacell.model.classes import PixelClass, default_class
from chromacell.model.model import Model
from chromacell.shapes import Shape
from chromacell.synthetic import smear, stack
from chromacell.synthetic.strokes import simulated_strokes


@dataclass(frozen=True, eq=False, kw_only=True)
class Example:
    """An image with shapes that are ready to train.

    Parameters
    ----------
    nucleus, cytoplasm
        The names of the classes that cells are found from.
    truth, cells
        For a synthetic image, its true classes and its numbered cells, shaped like a prediction.
    cell_types
        The true type of each cell, by ascending number, where there are types.
    """

    name: str
    image: Image
    shapes: tuple[Shape, ...] = field(repr=False)
    classes: tuple[PixelClass, ...]
    nucleus: tuple[str, ...]
    cytoplasm: str | None = None
    truth: NDArray[np.uint8] | None = field(default=None, repr=False)
    cells: NDArray[np.int32] | None = field(default=None, repr=False)
    cell_types: tuple[str, ...] = ()

    def train(self, **settings: Any) -> Model:
        """Learn from the example's shapes, with the fields of `TrainSettings`."""
        samples = collect_samples(self.image, self.shapes, self.classes, self.name)
        return learn([samples], self.classes, TrainSettings(**settings))


def blood_smear(seed: int = 0, shape: tuple[int, int] = (720, 960)) -> Example:
    """Synthesise a stained blood film with four types of white cell, red cells and platelets."""
    painted, rng = smear.paint_smear(shape, seed), np.random.default_rng(seed)
    classes = _classes("background", "cytoplasm", "nucleus", "red cell", "platelet")
    regions = [(painted.classes == smear.GLASS, 8, "background")]
    for number in range(1, min(len(painted.cell_types), 6) + 1):
        for value in smear.CYTOPLASM, smear.NUCLEUS:
            region = (painted.cells == number) & (painted.classes == value)
            regions.append((region, 2, classes[value - 1].name))
    regions.append((painted.classes == smear.RED_CELL, 10, "red cell"))
    regions.append((painted.classes == smear.PLATELET, 6, "platelet"))
    return Example(
        name="blood smear",
        image=Image(painted.pixels, "YXS", {"Y": 0.2, "X": 0.2}),
        shapes=tuple(stroke for region in regions for stroke in simulated_strokes(*region, rng)),
        classes=classes,
        nucleus=("nucleus",),
        cytoplasm="cytoplasm",
        truth=painted.classes,
        cells=painted.cells,
        cell_types=painted.cell_types,
    )


def nuclei_stack(seed: int = 0) -> Example:
    """Synthesise a 16-bit TZCYX series, with shapes early and late, shallow and deep."""
    painted, rng = stack.paint_stack(seed), np.random.default_rng(seed)
    classes = _classes("background", "cytoplasm", "nucleus")
    shapes = [
        stroke
        for plane in [(0, 8), (0, 6), (2, 8), (3, 10)]
        for each in classes
        for stroke in simulated_strokes(
            painted.classes[plane] == each.value, 4, each.name, rng, plane
        )
    ]
    return Example(
        name="two-channel stack",
        image=Image(painted.pixels, "TZCYX", stack.SPACING, ("DNA", "cytosol")),
        shapes=tuple(shapes),
        classes=classes,
        nucleus=("nucleus",),
        cytoplasm="cytoplasm",
        truth=painted.classes,
        cells=painted.cells,
    )


def immunohistochemistry() -> Example:
    """Open scikit-image's colon section: glands stained brown by DAB, and blue nuclei."""
    from skimage import data

    shapes = [
        Shape("ellipse", _corners(y, x, radius), name)
        for name, (radius, centres) in _TISSUE_SPOTS.items()
        for y, x in centres
    ]
    return Example(
        name="immunohistochemistry",
        image=Image(data.immunohistochemistry(), "YXS"),
        shapes=tuple(shapes),
        classes=_classes(*_TISSUE_SPOTS),
        nucleus=("gland nucleus", "stroma nucleus"),
    )


EXAMPLES: dict[str, Callable[[], Example]] = {
    "smear": blood_smear,
    "stack": nuclei_stack,
    "immunohistochemistry": immunohistochemistry,
}

# The radius and the (y, x) centres of discs, by class.
_TISSUE_SPOTS = {
    "background": (6, [
        (340, 20), (440, 15), (420, 452), (300, 170), (125, 338), (335, 235), (100, 472),
        (300, 330), (480, 405), (425, 230),
    ]),
    "gland nucleus": (3, [
        (287, 95), (190, 11), (180, 307), (265, 367), (351, 263), (365, 306), (358, 343),
        (412, 358), (471, 331), (353, 80), (490, 128), (110, 425), (165, 449), (125, 310),
        (213, 29), (148, 245), (72, 73),
    ]),
    "stroma nucleus": (2.5, [
        (392, 181), (425, 172), (422, 212), (252, 297), (291, 317), (272, 290), (288, 229),
        (355, 188), (490, 241), (37, 446), (40, 484), (163, 471), (325, 438), (240, 482),
        (367, 418), (503, 452),
    ]),
    "brown stain": (9, [
        (100, 100), (50, 238), (200, 350), (400, 315), (300, 70), (200, 200), (40, 380),
        (440, 110), (150, 400), (170, 60), (250, 385),
    ]),
}  # fmt: skip


def _classes(*names: str) -> tuple[PixelClass, ...]:
    return tuple(default_class(value, name) for value, name in enumerate(names, 1))


def _corners(y: int, x: int, radius: float) -> NDArray[np.float64]:
    signs = np.array([[0, 0, -1, -1], [0, 0, -1, 1], [0, 0, 1, 1], [0, 0, 1, -1]], float)
    return (0, 0, y, x) + radius * signs

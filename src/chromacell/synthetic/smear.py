"""Painting a stained blood film."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

GLASS, CYTOPLASM, NUCLEUS, RED_CELL, PLATELET = 1, 2, 3, 4, 5

_LIGHT = np.array([238.0, 232.0, 228.0])
_RED_CELL_RADIUS, _LEAST_SIDE = 19, 64
_COLORS = {"red cell": (214, 140, 146), "platelet": (168, 96, 160)}


class _CellType(NamedTuple):
    radius: float
    cytoplasm: tuple[int, int, int]
    granules: float
    nucleus: tuple[int, int, int]
    # The lobes lie along an arc. Both lengths are shares of the cell's radius.
    lobes: int
    lobe_radius: float
    arc_radius: float
    lobe_spacing: float


_TYPES = {
    "neutrophil": _CellType(35, (208, 180, 212), 0.14, (92, 48, 138), 4, 0.25, 0.48, 1.15),
    "lymphocyte": _CellType(26, (168, 180, 222), 0.04, (74, 42, 132), 1, 0.70, 0.10, 0.0),
    "monocyte": _CellType(42, (182, 180, 210), 0.08, (116, 74, 158), 4, 0.36, 0.36, 0.75),
    "eosinophil": _CellType(35, (214, 158, 196), 0.24, (98, 54, 142), 2, 0.33, 0.42, 2.2),
}
_DIFFERENTIAL = ("neutrophil", "lymphocyte", "monocyte", "neutrophil", "eosinophil", "lymphocyte")


class Smear(NamedTuple):
    """An RGB picture, its true classes, its white cells numbered from 1, and their types."""

    pixels: NDArray[np.uint8]
    classes: NDArray[np.uint8]
    cells: NDArray[np.int32]
    cell_types: tuple[str, ...]


def paint_smear(shape: tuple[int, int], seed: int) -> Smear:
    """Paint white cells, red cells and platelets as stain that absorbs light, and photograph it."""
    if min(shape) < _LEAST_SIDE:
        raise ValueError(
            f"A smear of shape {shape} has no room for a cell. Use {_LEAST_SIDE} or more."
        )
    film = _Film(shape, np.random.default_rng(seed))
    area = math.prod(shape)
    cell_types: list[str] = []
    for _ in range(max(area // 55_000, 1)):
        name = _DIFFERENTIAL[len(cell_types) % len(_DIFFERENTIAL)]
        if film.add_white_cell(_TYPES[name], len(cell_types) + 1):
            cell_types.append(name)
    for _ in range(area // 2_700):
        film.add_red_cell()
    for _ in range(area // 30_000):
        film.add_platelet()
    return Smear(film.photograph(), film.classes, film.cells, tuple(cell_types))


class _Patch(NamedTuple):
    where: tuple[slice, slice]
    offsets: NDArray[np.complex128]
    """From the centre, as x + iy, in radii."""


class _Film:
    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.rng = rng
        self.density = np.zeros((*shape, 3))
        self.classes = np.full(shape, GLASS, np.uint8)
        self.cells = np.zeros(shape, np.int32)
        self.fine, self.coarse = (grain(shape, sigma, rng) for sigma in (0.9, 2.0))

    def add_white_cell(self, kind: _CellType, number: int) -> bool:
        patch = self._free_patch(kind.radius * self.rng.uniform(0.92, 1.08), 1.3, whole=True)
        if patch is None:
            return False
        body = self._blob(patch.offsets, 0.03) < 1
        turn = self.rng.uniform(0, math.tau)
        arc = kind.arc_radius * np.exp(1j * (turn + kind.lobe_spacing * np.arange(kind.lobes)))
        lobes = [self._blob((patch.offsets - at) / kind.lobe_radius, 0.05) < 1 for at in arc]
        threads = [abs(patch.offsets - at) < 0.06 for at in np.linspace(arc[:-1], arc[1:], 16).flat]
        nucleus = np.any([*lobes, *threads], axis=0) & body
        granules = 1 + kind.granules * self.fine[patch.where]
        self._stain(patch, body & ~nucleus, CYTOPLASM, kind.cytoplasm, granules)
        self._stain(patch, nucleus, NUCLEUS, kind.nucleus, 1 + 0.11 * self.coarse[patch.where])
        self.cells[patch.where][body] = number
        return True

    def add_red_cell(self) -> None:
        if patch := self._free_patch(_RED_CELL_RADIUS * self.rng.normal(1, 0.05), 0.92):
            radius = self._blob(patch.offsets, 0.025)
            pallor = self.rng.uniform(0.3, 0.55) * np.exp(-((radius / 0.42) ** 2))
            inside = (radius < 1) & (self.cells[patch.where] == 0)
            self._stain(patch, inside, RED_CELL, _COLORS["red cell"], 1 - pallor)

    def add_platelet(self) -> None:
        if patch := self._free_patch(self.rng.uniform(4, 6), 1.6):
            inside = self._blob(patch.offsets, 0.08) < 1
            granules = 1 + 0.15 * self.fine[patch.where]
            self._stain(patch, inside, PLATELET, _COLORS["platelet"], granules)

    def photograph(self) -> NDArray[np.uint8]:
        y, x = np.ogrid[-1 : 1 : 1j * len(self.cells), -1 : 1 : 1j * len(self.cells.T)]
        vignette = 1 - 0.025 * (y * y + x * x) + 0.003 * self.coarse
        light = ndimage.gaussian_filter(_LIGHT * np.exp(-self.density), (0.9, 0.9, 0))
        noisy = light * vignette[..., None] + self.rng.normal(0, 2, light.shape)
        return np.clip(np.rint(noisy), 0, 255).astype(np.uint8)

    def _free_patch(self, radius: float, clearance: float, whole: bool = False) -> _Patch | None:
        """Find a place where a disc of `clearance` radii covers only glass."""
        shape, reach = np.array(self.classes.shape), max(clearance, 1.3) * radius
        margin = np.minimum(reach, shape / 2) if whole else 0
        for _ in range(40):
            centre = self.rng.uniform(margin, shape - margin)
            start, stop = np.clip([centre - reach, centre + reach + 1], 0, shape).astype(int)
            where = slice(start[0], stop[0]), slice(start[1], stop[1])
            y, x = np.ogrid[where]
            offsets = (x - centre[1] + 1j * (y - centre[0])) / radius
            if (self.classes[where][abs(offsets) < clearance] == GLASS).all():
                return _Patch(where, offsets)
        return None

    def _blob(self, offsets: NDArray[Any], roughness: float) -> NDArray[Any]:
        """Give the distance from the centre, where 1 is the outline of a slightly uneven disc."""
        angle = np.angle(offsets)
        waves = (
            self.rng.normal(0, 2 * roughness / n)
            * np.cos(n * angle + self.rng.uniform(0, math.tau))
            for n in (2, 3, 5)
        )
        return abs(offsets) / (1 + sum(waves))

    def _stain(
        self, patch: _Patch, inside: Any, value: int, color: tuple[int, ...], depth: NDArray[Any]
    ) -> None:
        density = np.log(_LIGHT / color) * self.rng.normal(1, 0.05)
        self.density[patch.where][inside] += depth[inside][:, None] * density
        self.classes[patch.where][inside] = value


def grain(shape: tuple[int, ...], sigma: Any, rng: np.random.Generator) -> NDArray[np.float32]:
    """Make smooth noise with a standard deviation of 1."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma)
    return noise / noise.std()

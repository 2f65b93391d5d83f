"""The one decoder: from the network's maps to objects."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Labels, Mask, components, enclosed, opened
from chromacell.cells.segment.basins import Basins
from chromacell.cells.segment.network.layers import Floats

_POSSIBLE = 0.2  # the probability from which a pixel may belong to an object
_EDGE = 0.53  # an outline lies where the probability has fallen to this share of the middle's
_SLACK, _LOWEST_PASS = 0.02, 0.1
_CLEAR = 0.25  # a probability this near 0 or 1 speaks clearly against the class map
_EMPHASIS = 8
_DISSENT = 0.1  # the share of differing pixels up to which the class map's own outlines stand
_FINEST = 3  # in the network's pixels
_FILLED = 0.9  # the share of a hole that must lie in one object
_FEWEST_PIXELS = 5


class Maps(NamedTuple):
    """The network's (z, y, x) answers at the image's own scale. Only whole cells have `nucleus`."""

    inside: Floats
    depth: Floats
    nucleus: Floats | None = None


class Objects(NamedTuple):
    """Objects as a list of pixels, which costs nothing where there are none.

    Parameters
    ----------
    shape
        Of the (z, y, x) window.
    where, owners, depths
        Per pixel: its flat index, its object from 0, and how deep in that it lies.
    peaks
        Per object: its greatest depth, which nears 1 as the network grows sure of it.
    """

    shape: tuple[int, ...]
    where: NDArray[np.intp]
    owners: NDArray[np.intp]
    depths: Floats
    peaks: Floats

    def sums(self, values: Any = None) -> NDArray[Any]:
        """Add up a value per pixel, or else count the pixels."""
        return np.bincount(self.owners, values, len(self.peaks))

    def means(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Average a value per pixel, with the most weight on each object's middle."""
        weights = self.depths**2 + 1e-6
        return self.sums(values * weights) / np.maximum(self.sums(weights), 1e-12)

    def areas(self) -> NDArray[Any]:
        """Give each object's largest area on one plane."""
        depth, count = self.shape[0], len(self.peaks)
        if depth == 1:
            return self.sums()
        planes = self.where // (self.shape[1] * self.shape[2])
        areas = np.bincount(self.owners * depth + planes, minlength=count * depth)
        return areas.reshape(count, depth).max(axis=1)

    def at(self, volume: NDArray[Any]) -> NDArray[Any]:
        """Read a (z, y, x, ...) volume at the objects' pixels."""
        return volume.reshape(-1, *volume.shape[3:])[self.where]

    def trimmed(self, stays: Mask) -> "Objects":
        """Keep some pixels."""
        return self._replace(
            where=self.where[stays], owners=self.owners[stays], depths=self.depths[stays]
        )

    def subset(self, keep: Mask) -> "Objects":
        """Keep some objects."""
        rest = self.trimmed(keep[self.owners])
        return rest._replace(owners=(keep.cumsum() - 1)[rest.owners], peaks=self.peaks[keep])

    def in_order(self) -> "Objects":
        """Number the objects by their centres, row by row."""
        rows, columns = np.divmod(self.where, self.shape[2])
        order = np.lexsort(np.rint([self.sums(columns), self.sums(rows)] / self.sums()))
        return self._replace(owners=np.argsort(order)[self.owners], peaks=self.peaks[order])

    def painted(self, values: Any) -> NDArray[Any]:
        """Give the volume in which each pixel has its value, and the rest 0."""
        volume = np.zeros(self.shape, np.asarray(values).dtype)
        volume.reshape(-1)[self.where] = values
        return volume

    def labels(self) -> Labels:
        return self.painted((self.owners + 1).astype(np.int32))


def decode(
    maps: Maps, mask: Mask, steps: NDArray[np.float64], split: float, refine: bool, scale: float
) -> Objects:
    """Give every object that there may be, as the basins of the depth map.

    Unless they are to be `refine`d, their outlines are those of the class map's `mask`. `scale` is
    the network's.
    """
    ground = (maps.inside > _POSSIBLE) | mask
    basins = Basins(ground, steps, maps.depth)
    leaders = basins.merged(_saddle(split, is_stack=len(mask) > 1), _SLACK, _LOWEST_PASS)
    where, members = np.flatnonzero(ground), leaders[basins.members]
    depths = maps.depth.reshape(-1)[where]
    objects = Objects(mask.shape, where, members, depths, basins.peaks)
    objects = objects.subset(leaders == np.arange(len(leaders)))
    objects = _connected(objects.trimmed(outlined(objects, maps.inside, mask, refine, scale)))
    return objects.subset(objects.sums() >= _FEWEST_PIXELS).in_order()


def outlined(
    objects: Objects,
    probability: Floats,
    mask: Mask,
    refine: bool,
    scale: float,
    level: Any = None,
    fill: bool = True,
) -> Mask:
    """Tell which of the objects' pixels lie within the outline that a probability gives.

    A doubtful object is no smaller for that, so the outline follows each one's own `level`, by
    default that of its middle. If the `mask` nearly agrees on them all, it stands, as it has finer
    detail. To `fill` it is to close the holes that lie within one object.
    """
    values = objects.at(probability)
    level = (objects.means(values) if level is None else level)[objects.owners]
    seen, marked = values > np.maximum(_EDGE * level, _POSSIBLE), objects.at(mask)
    if refine:
        # Where the network is sure, it counts several times.
        say = 1 + _EMPHASIS * ((values < _CLEAR * level) | (values > (1 - _CLEAR) * level))
        room = _DISSENT * np.count_nonzero(seen) - say[seen & ~marked].sum()
        # What is too thin for the network to see has no say.
        if room < 0 or say[objects.at(opened(mask, _FINEST / scale)) & ~seen].sum() > room:
            return seen
    return marked | _holes(objects, mask, seen) if fill else marked


def _saddle(split: float, is_stack: bool) -> float:
    """Give the share of a peak below which a pass parts it from its neighbour."""
    share = float(np.interp(split, [0, 0.1, 0.5, 1], [0, 0.3, 0.68, 0.98]))
    # In a stack, the views from the side make every pass shallower.
    return share**0.5 if is_stack else share


def _holes(objects: Objects, mask: Mask, seen: Mask) -> Mask:
    gaps = enclosed(mask) & ~mask
    if not gaps.any():
        return np.zeros_like(seen)
    numbers = components(gaps)
    gap, sizes = objects.at(numbers), np.bincount(numbers[gaps])
    owner = np.zeros(len(sizes), np.intp)
    owner[gap] = objects.owners
    within = np.bincount(gap, seen & (objects.owners == owner[gap]), len(sizes))
    return ((within >= _FILLED * sizes) & (sizes > 0))[gap]


def _connected(objects: Objects) -> Objects:
    """Drop the islands that lie apart from an object's deepest pixel."""
    part = objects.at(components(objects.painted(True)))
    deepest = np.zeros(len(objects.peaks), np.float32)
    np.maximum.at(deepest, objects.owners, objects.depths)
    is_top, home = objects.depths == deepest[objects.owners], np.zeros(len(deepest), part.dtype)
    home[objects.owners[is_top]] = part[is_top]
    return objects.trimmed(part == home[objects.owners])

"""Splitting a mask into compact objects, such as nuclei or red cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Holes, Labels, Mask
from chromacell.cells.segment.basins import Basins, MergeRule, likeness
from chromacell.cells.segment.typical import Typical
from chromacell.cells.settings import CellSettings

MIN_PIXELS = 5
_MAX_HOLE = 0.5  # of a typical object
_WELL_FORMED, _ENOUGH_TO_TELL = 0.98, 25
_ONE_OBJECT = MergeRule(waist=1.0, slack=0.3, ellipse=1.6, small=0.06, large=0.05)


class Objects(NamedTuple):
    """Labels from 1 without gaps, and for each its inscribed radius and its `Basins.moments`."""

    labels: Labels
    radii: NDArray[np.float64]
    moments: NDArray[np.float64]

    @property
    def sizes(self) -> NDArray[np.float64]:
        return self.moments[:, 0, 0]

    @property
    def centres(self) -> NDArray[np.float64]:
        return self.moments[:, 0, 1:] / self.moments[:, 0, :1]

    @property
    def elongations(self) -> NDArray[np.float64]:
        """Length over width, as seen from above."""
        centres = self.centres[:, 1:]
        spread = (
            self.moments[:, 2:, 2:] / self.moments[:, :1, :1]
            - centres[:, None] * centres[..., None]
        )
        narrow, long = np.linalg.eigvalsh(spread + np.eye(2) / 12).T
        return np.sqrt(long / narrow)


def split_objects(
    mask: Mask,
    typical: Typical,
    steps: NDArray[np.float64],
    settings: CellSettings,
    relief: NDArray[np.float32] | None = None,
    usual_waist: float = _ONE_OBJECT.waist,
) -> Objects:
    """Fill a mask's holes, cut it at its waists and drop its specks.

    A mask that comes with a `relief` was drawn from the colours, so its holes may be ragged.
    """
    holes = Holes(mask, _MAX_HOLE * typical.area, wary=relief is None)
    basins = Basins(holes.filled, steps, relief)
    rule = _ONE_OBJECT._replace(waist=waist(usual_waist, settings.split), size=typical.size)
    objects = gather(basins, rule, settings.min_size * typical.size, MIN_PIXELS)
    holes.settle(objects.labels)
    return objects


def waist(usual: float, split: float) -> float:
    """Turn the setting `split` into a rule's waist, which is `usual` at the default."""
    return float(np.interp(split, [0, 0.1, 0.5, 1], [-10, usual - 0.6, usual, usual + 0.2]))


def is_well_formed(moments: NDArray[np.float64]) -> Mask:
    """Tell which objects are clean ellipses, and so less likely to be debris, however small."""
    return (likeness(moments) > _WELL_FORMED) & (moments[:, 0, 0] >= _ENOUGH_TO_TELL)


def gather(basins: Basins, rule: MergeRule, speck: float = 0, least: int = 1) -> Objects:
    """Merge basins into objects, and drop those under `speck` voxels, or always under `least`."""
    group, moments = basins.merged(rule)
    sizes = moments[:, 0, 0]
    keep = (group == np.arange(len(group))) & (sizes >= least)
    keep[keep] = sizes[keep] >= np.where(is_well_formed(moments[keep]), speck / 4, speck)
    labels = basins.paint((keep.cumsum() * keep)[group])
    return Objects(labels, basins.radii[keep].astype(float), moments[keep])

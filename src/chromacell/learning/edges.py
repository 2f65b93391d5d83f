"""Finishing the outlines of a class map by Sobel or Canny edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.feature import canny
from skimage.measure import label
from skimage.segmentation import find_boundaries, watershed

from chromacell.classifiers.pixels import float_planes
from chromacell.image import Array, Box, ImageLike, as_image
from chromacell.learning.settings import EdgeSettings
from chromacell.threads import map_threads

_CANNY_THRESHOLDS = (0.25, 0.5)


def finish_outlines(classes: Array, image: ImageLike, **settings: Any) -> NDArray[Any]:
    """Move the outlines between classes onto the image's nearby edges, plane by plane.

    Parameters
    ----------
    classes
        A class map of `image`, as `Model.predict` gives it. Fringes of one or two pixels, where
        two colours blend into a third class, vanish. All other regions stay.
    image
        Edges are found in all its channels.
    **settings
        The fields of `EdgeSettings`: `method` ("sobel" or "canny"), `reach` and `sigma`.
    """
    chosen, source = EdgeSettings(**settings), as_image(image)
    grid = source.to_grid(np.array(classes))

    def finish(plane: tuple[int, ...]) -> None:
        t, z = plane
        block = source.block(Box(t, (z, 0, 0), (z + 1, *source.volume_shape[1:])))
        channels = float_planes(block, at_least=1).reshape(-1, *grid.shape[2:])
        grid[t, z] = _finished(grid[t, z], np.nan_to_num(channels, posinf=0, neginf=0), chosen)

    for _ in map_threads(finish, np.ndindex(grid.shape[:2])):
        pass
    return source.from_grid(grid)


def _finished(classes: NDArray[Any], channels: NDArray[Any], chosen: EdgeSettings) -> NDArray[Any]:
    outlines = find_boundaries(classes)
    if not outlines.any():
        return classes
    free = ndimage.maximum_filter(outlines, 2 * chosen.reach - 1)
    slopes = [_sobel(channel, chosen.sigma) for channel in channels]
    relief = np.sqrt(np.square(slopes).sum(axis=0))
    if chosen.method == "canny":
        # An outline moves only where Canny confirms an edge, which then stands as a wall.
        edges = _canny(channels, np.max(slopes, axis=0)[outlines], chosen.sigma)
        free &= ndimage.maximum_filter(edges, 2 * chosen.reach + 1)
        relief += edges * relief.max()
    free &= relief > 0
    regions = label(classes, background=-1)
    # A narrow region keeps all its inside as a core, or its neighbours would flood it.
    free &= outlines | _has_any(regions, ~free)
    # One with no inside at all stays as it is, unless it is a fringe between two other classes.
    specks = ~_has_any(regions, ~outlines) & ~_has_any(regions, _between_two(classes))
    free &= ~specks
    cores = np.where(free, 0, classes.astype(np.int32) + 1)
    flooded = watershed(relief, cores, mask=ndimage.binary_dilation(free) & ~specks)
    return np.where(flooded > 0, flooded - 1, classes)


def _has_any(regions: NDArray[Any], pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return (np.bincount(regions[pixels], minlength=regions.max() + 1) > 0)[regions]


def _between_two(classes: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the pixels that have three classes among themselves and their neighbours."""
    low, high = ndimage.minimum_filter(classes, 3), ndimage.maximum_filter(classes, 3)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(classes, 1, "edge"), classes.shape)
    return ((windows > low) & (windows < high)).any(axis=(0, 1))


def _sobel(channel: NDArray[Any], sigma: float) -> NDArray[np.float64]:
    smooth = ndimage.gaussian_filter(channel.astype(float), sigma)
    return np.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1))


def _canny(channels: NDArray[Any], on_outlines: NDArray[Any], sigma: float) -> NDArray[np.bool_]:
    """Find the edges of any channel that are nearly as steep as the present outlines."""
    typical = np.median(on_outlines) or on_outlines.max() or np.inf
    return np.any(
        [canny(each / typical, sigma, *_CANNY_THRESHOLDS, mode="nearest") for each in channels],
        axis=0,
    )

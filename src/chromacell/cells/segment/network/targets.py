"""What the network should answer for labelled objects."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from chromacell.cells.segment.basins import Basins
from chromacell.cells.segment.network.layers import Floats
from chromacell.cells.segment.network.zoom import Zoom

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SEAM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_WAIST, _SLACK = 0.85, 0.05


def inner_distance(labels: NDArray[Any]) -> Floats:
    """Give each pixel's distance to the outline of its object. The plane's edge is no outline."""
    is_rim = cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, _CROSS) > 0
    distance = cv2.distanceTransform((~is_rim).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return (np.minimum(distance, max(labels.shape)) + np.float32(0.5)) * (labels > 0)


def inscribed_radii(labels: NDArray[Any], distance: Floats) -> Floats:
    """Give, for labels 0 and up, the radius of the largest disc inside."""
    radii = np.zeros(labels.max(initial=0) + 1, np.float32)
    np.maximum.at(radii, labels.ravel(), distance.ravel())
    return radii


def target_maps(labels: NDArray[Any], nuclei: NDArray[Any], zoom: Zoom) -> Floats:
    """Give the network's (y, x, output) targets for a plane's labels and its mask of nuclei."""
    inside, labels = zoom.there(labels > 0), zoom.labels_there(labels)
    distance, numbers = inner_distance(labels), labels.astype(np.float32)
    depth: Any = distance / np.maximum(inscribed_radii(labels, distance), 1)[labels]
    _bridge_waists(depth, distance, labels)
    lowest = cv2.erode(np.where(labels > 0, numbers, np.inf), _SEAM)
    return np.dstack([inside, depth, zoom.there(nuclei), cv2.dilate(numbers, _SEAM) > lowest])


def _bridge_waists(depth: Floats, distance: Floats, labels: NDArray[Any]) -> None:
    """Join the peaks of each object by ridges, or it would be cut at its waist like two."""
    from scipy.ndimage import find_objects
    from skimage.graph import MCP_Geometric

    basins, where = Basins(labels[None], np.ones(3), depth[None]), np.flatnonzero(labels > 0)
    is_top, tops = depth.flat[where] == basins.peaks[basins.members], np.zeros_like(basins.regions)
    tops[basins.members[is_top]] = where[is_top]
    leaders, boxes = np.unique(basins.merged(_WAIST, _SLACK)), find_objects(labels)
    leaders = leaders[np.argsort(-basins.peaks[leaders])]
    for label in np.flatnonzero(np.bincount(basins.regions[leaders]) > 1):
        box = boxes[label - 1]
        part, inside = depth[box], labels[box] == label
        places = np.unravel_index(tops[leaders[basins.regions[leaders] == label]], depth.shape)
        highest, *others = np.transpose(places) - [side.start for side in box]
        ways = MCP_Geometric(np.where(inside, np.maximum(part, 0.01) ** -2.0, np.inf))
        costs, _ = ways.find_costs([highest])
        for top in (top for top in others if np.isfinite(costs[*top])):
            is_off = np.ones(part.shape, np.uint8)
            is_off[*np.transpose(ways.traceback(top))] = 0
            to_ridge = cv2.distanceTransform(is_off, cv2.DIST_L2, cv2.DIST_MASK_5)
            slope = distance[box] / np.maximum(distance[box] + to_ridge, 0.5)
            np.maximum(part, part[*top] * slope, out=part, where=inside)

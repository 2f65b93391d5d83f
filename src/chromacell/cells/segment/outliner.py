"""Outlining stained nuclei with a small convolutional network.

No threshold finds a pale nucleus beside dark cytoplasm, or the seam between two that overlap. The
network learns both from drawn sections, in ``tests/training``. It knows no stain by its colour: it
sees the class map, and the image through three colour mixes that are fitted to that map.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from chromacell.cells.masks import Labels, Mask, kept
from chromacell.cells.scene import Scene
from chromacell.cells.segment.colors import mixed, strongest
from chromacell.cells.segment.network import STEP, run_network
from chromacell.cells.segment.objects import split_objects
from chromacell.cells.segment.survey import Survey
from chromacell.cells.segment.zoom import Zoom
from chromacell.image import Triple

# In pixels: the smallest nuclei that the network can outline, its usual ones and its largest.
_MIN_RADIUS, _RADIUS, _MAX_RADIUS = 3, 10, 17
_MAX_SCALE = 1.8
_RELIEF = 3  # in radii, so that the network has more of a say than the waists
_WAIST = 0.8
_LIFT = 0.3  # keeps a doubtful seam above the floor, where cuts can still follow it
_SMOOTHING = 0.6
_MIN_CLASSIFIED = 0.1


def can_outline(survey: Survey) -> bool:
    return survey.stains is not None and survey.nucleus.radius >= _MIN_RADIUS


def outline_nuclei(
    classified: Mask, pixels: NDArray[Any], origin: Triple, scene: Scene, survey: Survey
) -> Labels:
    """Redraw and split the nuclei that are roughly `classified`, in a window of one plane."""
    typical, settings = survey.nucleus, scene.setup.settings
    zoom = Zoom(_scale(typical.radius), origin[1:], classified.shape[1:])
    inside, depth, seam = run_network(network_input(classified, pixels, scene, survey, zoom))
    relief = np.maximum(depth - expit(seam) / 2 + _LIFT, 0) * np.float32(_RELIEF * typical.radius)
    # Where the network is in doubt, its maps have a grain that would make cuts wander.
    relief = zoom.back(cv2.GaussianBlur(relief, (0, 0), _SMOOTHING), STEP)[None]
    mask = zoom.back(inside, STEP)[None] > 0
    objects = split_objects(mask, typical, scene.steps, settings, relief, _WAIST)
    # Only the strokes say which nuclei are wanted.
    seen = np.bincount(objects.labels[classified], minlength=len(objects.sizes) + 1)[1:]
    return kept(objects.labels, seen >= _MIN_CLASSIFIED * objects.sizes)


def network_input(
    classified: Mask, pixels: NDArray[Any], scene: Scene, survey: Survey, zoom: Zoom
) -> NDArray[np.float32]:
    """Give the (channel, y, x) maps that the network sees: the mask and the three mixes."""
    assert survey.stains is not None
    tones = survey.tone(pixels)[0]
    evidence = strongest(survey.contrasts_of(scene.setup.nucleus), tones)
    mixes = evidence, *cv2.split(mixed(tones, survey.stains[:-1], survey.stains[-1]))
    return np.stack([zoom.there(classified[0]), *(_compressed(zoom.there(mix)) for mix in mixes)])


def _compressed(mix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Give ``arcsinh(2 * mix)``, several times as fast as NumPy does.

    On this scale, the rim of a pale nucleus counts for as much as the grain of a dark one.
    """
    size = 2 * np.abs(mix)
    return np.copysign(cv2.log(size + np.sqrt(size * size + 1)), mix)


def _scale(radius: float) -> float:
    """Zoom only part of the way, since clumps pass for large nuclei and crumbs for small ones."""
    return min((_RADIUS / radius) ** 0.6, _MAX_RADIUS / radius, _MAX_SCALE)

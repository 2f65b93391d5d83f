"""Drawn sections as the network meets them: after strokes, a classifier and the survey."""

import cv2
import numpy as np

import chromacell as cc
from chromacell.cells.masks import among
from chromacell.cells.scene import Scene
from chromacell.cells.segment.network import STEP
from chromacell.cells.segment.outliner import network_input
from chromacell.cells.segment.survey import take_survey
from chromacell.cells.segment.zoom import Zoom
from chromacell.cells.setup import CellSetup
from tests.benchmarks.protocol import simulated_strokes
from tests.training.sections import draw_section

_SQUARE = np.ones((3, 3), np.uint8)


def example(seed):
    """Give (channel, y, x) inputs and targets, or None for a section that needs no network."""
    rng = np.random.default_rng(seed)
    picture, labels, is_brown = draw_section(rng)
    if len(labels) > 190 and rng.random() < 0.15:  # as by a weaker objective
        size = (int(len(labels) * rng.uniform(0.4, 0.7)),) * 2
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    truth = np.uint8(1 + (labels > 0) + is_brown[labels])
    if np.mean(truth == 2) < 0.005:
        return None
    if rng.random() < 0.05:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    nucleus = [2, 3] if np.mean(truth == 3) > 0.005 else [2]
    classes = _classified(picture, np.minimum(truth, nucleus[-1]), rng)
    scene = Scene(classes, CellSetup.choose(nucleus, None, None), image=picture)
    view = scene.view(scene.frame.volume(0), "classes")
    survey = take_survey(scene, [view])
    if not (survey.contrasts and survey.stains is not None):
        return None
    true_radius = 0.8 * np.sqrt(np.median(np.bincount(labels.ravel())[labels[labels > 0]]) / np.pi)
    # Sizes are often misjudged, and one image may hold very different nuclei.
    scale = 10.5 / np.sqrt(true_radius * survey.nucleus.radius) * np.exp(rng.normal(0, 0.22))
    scale = min(scale, 1.3)
    zoom = Zoom(scale, (0, 0), labels.shape)
    inputs = network_input(among(view.maps["classes"], nucleus), view.pixels, scene, survey, zoom)
    targets = np.stack([zoom.there(target, STEP) for target in _targets(labels, scale)])
    # Past the picture's edge lie mirror images, in which directions are wrong.
    side = int(len(labels) * scale / STEP)
    return np.float16(inputs[:, : STEP * side, : STEP * side]), np.float16(targets[:, :side, :side])


def _classified(picture, truth, rng):
    """Mostly the default classifier's map, but also a colour model's, or a good one gone astray."""
    choice = rng.random()
    if choice < 0.08:
        grow = rng.choice([cv2.dilate, cv2.dilate, cv2.erode])
        return grow(truth, _SQUARE, iterations=int(rng.integers(0, 3)))
    count = int(rng.integers(4, 17))
    strokes = simulated_strokes(truth, {1: 2 * count, 2: count, 3: count // 2}, rng)
    settings = {"method": "lvq1", "features": "color", "prototypes": 30} if choice < 0.13 else {}
    return cc.train([picture], [strokes], **settings).predict(picture)


def _targets(labels, scale):
    """Give the maps inside, depth, seam, and the (y, x) way to the centre."""
    inside, numbers = labels > 0, np.float32(labels)
    is_rim = cv2.morphologyEx(numbers, cv2.MORPH_GRADIENT, _SQUARE) > 0
    depth = cv2.distanceTransform(np.uint8(inside & ~is_rim), cv2.DIST_L2, 3) + 0.5
    deepest = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(deepest, labels, depth)
    reach = np.ones((2 * round(1.7 / scale) + 1,) * 2, np.uint8)
    highest, lowest = cv2.dilate(numbers, reach), cv2.erode(np.where(inside, numbers, 1e6), reach)
    seam = highest > lowest
    return inside, inside * depth / np.maximum(deepest[labels], 1), seam, *inside * _inwards(labels)


def _inwards(labels):
    """Point to each nucleus's centre, with a length of about 1 on its outline."""
    sizes = np.maximum(np.bincount(labels.ravel()), 1)

    def means(values):
        return np.bincount(labels.ravel(), values.ravel()) / sizes

    offsets = np.array([means(axis)[labels] - axis for axis in np.indices(labels.shape)])
    spreads = np.array([[means(a * b) for a in offsets] for b in offsets]).T + np.eye(2) / 2
    variances, axes = np.linalg.eigh(spreads)
    whitening = axes / np.sqrt(variances)[:, None] @ axes.transpose(0, 2, 1) / 2
    return np.einsum("yxab,byx->ayx", whitening[labels], offsets)


def crop(example, side, rng):
    """Cut out a square, turned and toned at random."""
    inputs, targets = example
    y, x = rng.integers(max(len(targets[0]) - side // STEP, 0) + 1, size=2)
    inputs = _square(inputs[:, STEP * y :, STEP * x :], side)
    targets = _square(targets[:, y:, x:], side // STEP)
    for axis in (1, 2):
        if rng.random() < 0.5:
            inputs, targets = np.flip(inputs, axis), np.flip(targets, axis)
            targets[2 + axis] *= -1
    if rng.random() < 0.5:
        inputs, targets = inputs.swapaxes(1, 2), targets.swapaxes(1, 2)[[0, 1, 2, 4, 3]]
    stains = np.sinh(inputs[1:]) * np.exp(rng.normal(0, 0.2, (3, 1, 1)))
    stains += rng.normal(0, 0.12, (3, 1, 1))
    if rng.random() < 0.3:
        grain = cv2.GaussianBlur(rng.standard_normal((side, side)), (0, 0), rng.uniform(0.4, 1.3))
        strength = rng.uniform(0, 0.35) + rng.uniform(0, 0.15) * np.abs(stains).clip(0, 2)
        strength *= rng.random()
        stains += strength * grain / grain.std() * [[[1]], [[1]], [[rng.uniform(-1, 1)]]]
    if rng.random() < 0.3:  # unmixing the stains amplifies a scanner's noise
        stains[::2] += rng.uniform(0, 0.35) * rng.standard_normal((2, side, side), np.float32)
    inputs[1:] = np.arcsinh(stains)
    return inputs, targets


def _square(maps, side):
    square = np.zeros((len(maps), side, side), np.float32)
    maps = maps[:, :side, :side]
    square[:, : maps.shape[1], : maps.shape[2]] = maps
    return square

"""Fields as the network meets them: after strokes, a classifier, the mixes and the zoom."""

from collections.abc import Sequence

import cv2
import numpy as np

from chromacell.cells.masks import among, components
from chromacell.cells.segment.network.descent import Lesson
from chromacell.cells.segment.network.inputs import CELL_RADIUS, OBJECT_RADIUS, network_input
from chromacell.cells.segment.network.mixes import fit_mixes, sample_colors
from chromacell.cells.segment.network.targets import inner_distance, inscribed_radii, target_maps
from chromacell.cells.segment.network.unet import SEAM
from chromacell.cells.segment.network.zoom import Zoom
from chromacell.cells.segment.sizing.size import typical_radius
from chromacell.synthetic.fields import optics
from chromacell.synthetic.fields.cultures import draw_cells, draw_microbes, draw_nuclei
from chromacell.synthetic.fields.diagrams import draw_diagram
from chromacell.synthetic.fields.field import Field, Target, plain_field
from chromacell.synthetic.fields.sections import draw_section
from chromacell.synthetic.fields.smears import draw_smear
from chromacell.synthetic.fields.textures import Plane, Textures, blurred, log_uniform
from chromacell.training.class_maps import flawed_map, predicted_map

_SHARES = {
    draw_section: 0.37,
    draw_nuclei: 0.11,
    draw_cells: 0.15,
    draw_microbes: 0.09,
    draw_smear: 0.16,
    draw_diagram: 0.12,
}
_REAL_SHARE = 0.15
_LARGEST_SIDE = 192


def lessons(seed: int, real: Sequence[Field] = ()) -> list[Lesson]:
    """Draw a field, or alter a `real` one, and give a lesson for each of its targets."""
    rng = np.random.default_rng(seed)
    if real and rng.random() < _REAL_SHARE:
        draw = None
        field = _altered(_pick(real, rng), rng)
    else:
        draw = list(_SHARES)[rng.choice(len(_SHARES), p=list(_SHARES.values()))]
        field = draw(rng)
    if field.pixels.dtype == np.uint8 and rng.random() < 0.03:
        field = field._replace(pixels=field.pixels.mean(axis=-1, keepdims=True))
    is_diagram, classes = draw is draw_diagram, field.classes
    if rng.random() < (0.8 if is_diagram else 0.06):
        classes = flawed_map(field, _typical_radius(field, field.targets[0]), rng)
    elif field.targets[0].labels.any():
        classes = predicted_map(field, rng)
    if rng.random() < (0.35 if is_diagram else 0.015):
        field, classes = _unseen(field, classes, rng)
    found = [_lesson(field, classes, target, rng) for target in field.targets]
    if rng.random() < 0.03:
        found.append(_empty_field(rng))
    return [lesson for lesson in found if lesson is not None]


def _pick(real: Sequence[Field], rng: np.random.Generator) -> Field:
    """Stained images are the rarer, and the harder."""
    odds = np.array([field.pixels.shape[-1] ** 1.6 for field in real])
    return real[rng.choice(len(real), p=odds / odds.sum())]


def _altered(field: Field, rng: np.random.Generator) -> Field:
    """Cut a square from a real field, and give it other stains or more noise."""
    side = min(*field.classes.shape, 400)
    top, left = (rng.integers(length - side + 1) for length in field.classes.shape)
    at = np.s_[top : top + side, left : left + side]
    pixels, labels = field.pixels[at], field.targets[0].labels[at]
    textures, radius = Textures(side, rng), _typical_radius(field, field.targets[0])
    if labels.any() and rng.random() < 0.6:
        each = blurred(np.where(labels > 0, textures.each(labels, rng.uniform(0, 0.6)), 1), 1)
        if pixels.shape[-1] == 3:
            densities = -np.log((pixels + 1.0) / 256) @ (np.eye(3) + rng.normal(0, 0.12, (3, 3)))
            densities *= log_uniform(rng, 0.4, 1.6) * each[..., None] ** 0.5
            pixels = optics.photographed(textures, densities.clip(0))
        else:
            grey = pixels[..., 0].astype(np.float32)
            signal = grey - np.quantile(grey, 0.1)
            signal *= each / max(float(np.median(signal[labels > 0])), 1)
            signal += optics.debris(textures, radius)
            pixels = optics.exposed(textures, signal, radius / 2, min(radius / 6, 1.5))[..., None]
    return plain_field(pixels, labels)


def _unseen(field: Field, classes: Plane, rng: np.random.Generator) -> tuple[Field, Plane]:
    """Take the image away, or make it show nothing. The class map is then all there is to go by."""
    if rng.random() < 0.55:
        return field._replace(pixels=np.atleast_3d(1.0 * (classes > 1) + (classes == 3))), classes
    noise = rng.random(field.pixels.shape) * (rng.random() < 0.55)
    return field._replace(pixels=noise), field.classes


def _typical_radius(field: Field, target: Target) -> float:
    """Size the objects or, where there are none, what passes for them."""
    labels = target.labels if target.labels.any() else components(field.classes[None] > 1)[0]
    radii = inscribed_radii(labels, inner_distance(labels))
    return typical_radius(radii[radii > 1]) if (radii > 1).any() else OBJECT_RADIUS


def _lesson(
    field: Field, classes: Plane, target: Target, rng: np.random.Generator
) -> Lesson | None:
    pixels, mask = field.pixels, among(classes, target.values)
    if not mask.any():
        return None
    # Sizes are misjudged, at first by far, and one job may hold very different objects.
    error = np.exp(rng.normal(0, 0.25) if rng.random() < 0.8 else rng.uniform(-1, 1.2))
    radius = _typical_radius(field, target) / error
    zoom = Zoom((CELL_RADIUS if target.nucleus else OBJECT_RADIUS) / radius, (0, 0), mask.shape)
    masks = [classes[None] == value for value in target.values]
    mixes = fit_mixes(*sample_colors(pixels[None], masks, radius))
    nuclei = among(classes, target.nucleus) if target.nucleus else None
    true_nuclei = among(field.classes, target.nucleus) & (target.labels > 0)
    targets = target_maps(target.labels, true_nuclei, zoom)
    weight = 1 + cv2.blur(targets[..., SEAM], (3, 3))
    lesson = np.dstack([network_input(pixels, mask, nuclei, mixes, zoom), targets, weight])
    # Where objects are few, keep a part that holds some.
    places = np.argwhere(lesson[..., 0] + targets[..., 0] > 0.5)
    center = places[rng.integers(len(places))] if len(places) else (0, 0)
    limit = np.maximum(np.subtract(lesson.shape[:2], _LARGEST_SIDE), 0)
    top, left = np.clip(np.subtract(center, _LARGEST_SIDE // 2), 0, limit)
    return lesson[top : top + _LARGEST_SIDE, left : left + _LARGEST_SIDE].astype(np.float16)


def _empty_field(rng: np.random.Generator) -> Lesson | None:
    """Give noise, whose peaks a classifier took for objects."""
    textures = Textures(int(rng.integers(60, 250)), rng)
    pixels = textures.smooth(log_uniform(rng, 0.3, 1)) + rng.uniform(0, 0.3) * textures.smooth(30)
    evidence = blurred(pixels, log_uniform(rng, 1, 3))
    classes = 1 + (evidence > np.quantile(evidence, 1 - log_uniform(rng, 0.005, 0.6)))
    field = Field(pixels[..., None], classes, (Target(np.zeros_like(classes), (2,)),))
    return _lesson(field, classes, field.targets[0], rng)

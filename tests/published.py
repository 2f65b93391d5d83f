"""The published methods in plain NumPy, and small models and images to try them on."""

import numpy as np
from scipy import ndimage

import chromacell as cc
from chromacell.classifiers.color.recipe import ColorRecipe
from chromacell.model.classes import default_class


def color_model(prototypes, classes=None, reach=30.0, **fields):
    prototypes = np.asarray(prototypes, np.float32)
    classes = np.arange(1, len(prototypes) + 1) if classes is None else np.asarray(classes)
    fields.setdefault("classes", tuple(map(default_class, np.unique(classes).tolist())))
    return cc.Model(
        recipe=ColorRecipe(prototypes.shape[1]),
        prototypes=prototypes,
        prototype_classes=classes,
        prototype_colors=prototypes,
        reach=reach,
        **fields,
    )


def random_model(count=20, channels=3, low=0, high=255, seed=0):
    rng = np.random.default_rng(seed)
    prototypes = rng.uniform(low, high, (count, channels))
    return color_model(prototypes, np.arange(count) % 3 + 1, reach=(high - low) / 8)


def squared_distances(model, pixels):
    """Shape (..., prototype), in float64."""
    return np.square(pixels.astype(float)[..., None, :] - model.prototypes).sum(axis=-1)


def assert_nearest(model, pixels, classes):
    """Check that each pixel has the class of its nearest prototype, or of one that ties with it."""
    squared = squared_distances(model, pixels)
    own = np.where(model.prototype_classes == classes[..., None], squared, np.inf).min(axis=-1)
    assert (own <= squared.min(axis=-1) * (1 + 1e-5)).all()


def hue_reference(model, rgb, full_range=255):
    """Segment as the paper says. Returns the labels, and each neuron's squared distance."""
    r, g, b = np.moveaxis(rgb.astype(float), -1, 0)
    high, low = np.maximum(np.maximum(r, g), b), np.minimum(np.minimum(r, g), b)
    spread = np.where(high > low, high - low, 1)
    sixths = np.select([high == r, high == g], [g - b, b - r + 2 * spread], r - g + 4 * spread)
    hue = sixths / spread * np.pi / 3
    neurons = model.prototypes[2:].astype(float)
    squared = np.stack([np.cos(hue), np.sin(hue)], -1) @ (-2 * neurons.T)
    squared += 1 + np.square(neurons).sum(axis=1)
    black = high / full_range <= model.recipe.delta_v
    grey = (high - low) / np.where(high > 0, high, 1) <= model.recipe.delta_s
    return np.select([black, grey], [1, 2], 3 + squared.argmin(axis=-1)), squared


def assert_hue_labels(model, rgb, labels, full_range=255):
    expected, squared = hue_reference(model, rgb, full_range)
    differ = labels != expected
    assert (np.minimum(labels[differ], expected[differ]) >= 3).all()
    own = squared[differ, labels[differ].astype(int) - 3]
    assert (own <= squared[differ].min(axis=-1) + 1e-6).all()


def four_color_image(seed=0, blur=0.5, noise=6):
    """Make an image like the LVQ paper's, which is not published: its four colours and pixel
    counts, with blurred edges and noise. Returns it and its classes."""
    truth = np.full((100, 100), 2, np.uint8)
    y, x = np.mgrid[:100, :100]
    for value, count, (row, column) in [(1, 715, (27, 30)), (3, 448, (35, 74)), (4, 692, (72, 50))]:
        truth.flat[np.argsort(np.hypot(y - row, x - column), axis=None, kind="stable")[:count]] = (
            value
        )
    colors = np.array([(0, 0, 0), (130, 80, 40), (70, 150, 70), (50, 70, 190), (190, 130, 200)])
    image = ndimage.gaussian_filter(colors[truth].astype(float), (blur, blur, 0))
    image += np.random.default_rng(seed).normal(0, noise, image.shape)
    return image.round().clip(0, 255).astype(np.uint8), truth


def color_cube():
    """All 2²⁴ colours, as a (4096, 4096, 3) image in which each 16 rows share their red."""
    codes = np.arange(2**24, dtype=">u4").view(np.uint8).reshape(4096, 4096, 4)
    return np.ascontiguousarray(codes[..., 1:])

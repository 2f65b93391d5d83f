"""Class maps and pictures whose cells are known exactly."""

import numpy as np
from scipy import ndimage

BACKGROUND, CYTOPLASM, NUCLEUS, RED_CELL = 1, 2, 3, 4
COLORS = np.array([[0, 0, 0], [235, 230, 215], [175, 165, 210], [80, 40, 130], [215, 140, 140]])


def ball(shape, centre, radius, spacing=None):
    """Mark a disc or a ball. With a radius per axis, it is an ellipse or an ellipsoid."""
    grids = np.ogrid[tuple(slice(length) for length in shape)]
    radii, spacing = np.broadcast_to(radius, len(shape)), spacing or [1] * len(shape)
    parts = zip(grids, centre, radii, spacing, strict=True)
    return sum(((grid - middle) * step / r) ** 2 for grid, middle, r, step in parts) <= 1


def drawn(shape, *discs):
    """Paint (class, centre, radius) discs on background, later ones on top."""
    classes = np.full(shape, BACKGROUND, np.uint8)
    for value, centre, radius in discs:
        classes[ball(shape, centre, radius)] = value
    return classes


def stained(classes, blur=0.0, noise=4.0, seed=0):
    """Make the colour picture that a class map describes."""
    picture = ndimage.gaussian_filter(COLORS.astype(np.float32)[classes], blur, axes=(0, 1))
    picture += noise * np.random.default_rng(seed).standard_normal(picture.shape, np.float32)
    return picture.clip(0, 255).astype(np.uint8)


def crowd(side, pitch=24, radius=9, nucleus=None, seed=0):
    """Scatter side × side discs, some touching, each with a nucleus if its radius is given."""
    rng = np.random.default_rng(seed)
    centres = (np.indices((side, side)).reshape(2, -1).T + 1) * pitch
    centres += rng.integers(-pitch // 6, pitch // 6 + 1, centres.shape)
    classes = np.full(((side + 1) * pitch,) * 2, BACKGROUND, np.uint8)
    layers = [(CYTOPLASM, radius), (NUCLEUS, nucleus)] if nucleus else [(NUCLEUS, radius)]
    for value, r in layers:
        for dy, dx in np.argwhere(ball((2 * r + 1,) * 2, (r, r), r + 0.3)) - r:
            classes[centres[:, 0] + dy, centres[:, 1] + dx] = value
    return classes

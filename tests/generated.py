"""Awkward images from a seed, and what must hold for every one of them."""

import warnings

import numpy as np
from scipy import ndimage

import chromacell as cc

DTYPES = ["u1", "u1", "i1", "u2", ">u2", "i2", "i4", "u8", "f2", "f4", ">f4", "f8", "?"]
ODD_VALUES = [np.nan, np.inf, -np.inf, 0, 1e-40, 1e38, -1e300]


def awkward_image(rng):
    """Give an image with any axes, dtype and strides, its (t, z, y, x, c) pixels, and a truth."""
    sizes = {
        "T": rng.choice([1, 1, 2]),
        "Z": rng.choice([1, 1, 2, 5]),
        "Y": rng.choice([1, 2, 7, 30, 65]),
        "X": rng.choice([1, 3, 16, 47]),
        "C": rng.choice([1, 2, 3, 3, 5]),
    }
    *grid, channels = sizes.values()
    blobs = ndimage.uniform_filter(rng.random(grid), (1, 2, 9, 9))
    truth = 1 + np.digitize(blobs, np.quantile(blobs, [0.6, 0.85]))
    pixels = rng.random((4, channels))[truth] + rng.normal(
        0, rng.choice([0, 0.03]), (*grid, channels)
    )
    dtype = np.dtype(rng.choice(DTYPES))
    if dtype.kind == "f":
        pixels = pixels * rng.choice([0, 1e-20, 1e-4, 1, 255, 1e20]) + rng.choice([0, 0, -7, 6e4])
        pixels[rng.random(pixels.shape) < rng.choice([0, 0, 0.02, 1])] = rng.choice(ODD_VALUES)
    elif dtype.kind == "b":
        pixels = pixels > 0.5
    else:
        low, high = np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**40)
        low = rng.choice([low, 0, high - 100])
        pixels = (low + pixels * (high - low)).clip(low, high)
    with np.errstate(over="ignore"):
        pixels = pixels.astype(dtype)

    axes = [
        a for a in rng.permutation(list(sizes)) if a in "YX" or sizes[a] > 1 or rng.random() < 0.2
    ]
    stored = pixels.reshape([size for axis, size in sizes.items() if axis in axes])
    stored = stored.transpose([[a for a in sizes if a in axes].index(axis) for axis in axes])
    stored = [stored, stored.copy(), stored[::-1].copy()[::-1]][rng.integers(3)].view()
    stored.flags.writeable = bool(rng.integers(2))
    spacing = rng.choice([{}, {"Z": 2.0, "Y": 0.3, "X": 0.3}, {"Y": 0.5, "X": 0.25}])
    letters = "".join(axes).replace("C", "S" if channels == 3 and rng.integers(2) else "C")
    spacing = {axis: size for axis, size in spacing.items() if axis in letters}
    return cc.Image(stored, letters, spacing), pixels, truth


def learned_model(rng, image, truth):
    """Give a model by any method, or None where its input is rightly refused."""
    drawn = image.from_grid(truth * (rng.random(truth.shape) < rng.choice([0.02, 0.5])))
    learners = [
        lambda: cc.train([image], [drawn]),
        lambda: cc.train([image], [drawn]),
        lambda: cc.train([image], [drawn], method="lvq1", prototypes=9),
        lambda: cc.cluster(image, classes=3, method=rng.choice(["kmeans", "competitive"]).item()),
        lambda: cc.hue_som() if image.n_channels == 3 else None,
    ]
    try:
        return learners[rng.integers(len(learners))]()
    except ValueError as error:
        if any(cause in str(error) for cause in ("no samples", "one class", "no pixel", "missing")):
            return None
        raise


def check_generated_input(seed):
    """Take one generated image from learning to cells. Returns whether a model could be learned."""
    rng = np.random.default_rng(seed)
    image, pixels, truth = awkward_image(rng)
    before = image.data.tobytes()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "The image's .* values reach")
        if (model := learned_model(rng, image, truth)) is None:
            return False
        classes, confidence = model.predict(image), model.confidence(image)
        assert (
            classes.shape == confidence.shape == model.unfamiliar(image).shape == image.label_shape
        )
        assert np.isin(classes, list(model.class_names)).all()
        assert ((confidence >= 0) & (confidence <= 1)).all()
        plain = cc.Image(np.ascontiguousarray(pixels), "TZYXC", image.spacing)
        tiled = model.predict(plain, tile=int(rng.choice([13, 32])))
        np.testing.assert_array_equal(tiled, image.to_grid(classes))
        check_cells(cc.find_cells(classes, 3, rng.choice([2, None]), image=image))
    assert image.data.tobytes() == before
    return True


def check_cells(cells):
    labels, areas = np.unique(cells.labels[cells.labels > 0], return_counts=True)
    assert cells.table["label"].tolist() == labels.tolist()
    assert ((cells.nuclei == cells.labels) | (cells.nuclei == 0)).all()
    assert set(cells.nuclei.ravel()) - {0} == set(labels)
    sizes = cells.table.filter(regex="^(area|volume)_").iloc[:, 0].to_numpy()
    if len(labels):
        np.testing.assert_allclose(sizes / areas, sizes[0] / areas[0], rtol=1e-5)

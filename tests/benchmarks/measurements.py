"""What the measurements cost, as a share of finding cells, and beside scikit-image.

With PYTHONPATH set to another version's source, the first column times that version.
"""

from functools import partial

import numpy as np
from skimage.measure import regionprops_table

import chromacell as cc
from tests.benchmarks.cells_speed import (
    INTENSITIES,
    OUTLINES,
    SHAPES,
    real_nuclei,
    real_white_cells,
)
from tests.benchmarks.protocol import median_seconds
from tests.cells.drawing import CYTOPLASM, NUCLEUS, crowd, stained

SPOT = 5


def fluorescent(classes):
    levels = np.array([[0, 400, 500, 3000, 0, 3000], [0, 400, 2000, 800, 0, 5000]])[:, classes]
    return cc.Image(np.random.default_rng(0).poisson(levels).astype(np.uint16), "CYX")


def scenes():
    nuclei, cells = crowd(100), crowd(60, pitch=36, radius=14, nucleus=7)
    yield "Drawn nuclei, RGB", nuclei, stained(nuclei, blur=1)
    yield "Drawn nuclei, two channels", nuclei, fluorescent(nuclei)
    yield "Drawn cells, two channels", cells, fluorescent(cells)
    yield "H&E nuclei", *real_nuclei()
    yield "White cells", *real_white_cells()


def scikit_image(labels, image):
    """Give our columns for whole cells, less texture, lobes, stains and the background."""

    def intensity_sum(mask, values):
        return values[mask].sum()

    pixels = np.moveaxis(image.data, 0, -1) if isinstance(image, cc.Image) else image
    wanted = (*INTENSITIES, *SHAPES, *OUTLINES, "intensity_max", "intensity_median")
    return regionprops_table(labels, pixels, wanted, extra_properties=[intensity_sum])


def main(repeats=5):
    print("| Image | Find and measure (s) | Measure (s) | scikit-image (s) |\n|---|---|---|---|")
    for name, classes, image in scenes():
        cytoplasm = CYTOPLASM if (classes == CYTOPLASM).any() else None
        find = partial(cc.find_cells, classes, NUCLEUS, cytoplasm, image=image)
        labels = find().labels
        seconds = median_seconds(
            repeats, find=find, measure=partial(cc.measure_cells, labels, image=image)
        )
        seconds |= median_seconds(1, peer=partial(scikit_image, labels, image))
        print(f"| {name} |", *(f"{each:.3f} |" for each in seconds.values()), flush=True)

    plain = crowd(100)
    spotted = np.where((plain == NUCLEUS) & (np.indices(plain.shape) % 10 < 3).all(0), SPOT, plain)
    find = partial(cc.find_cells, nucleus=NUCLEUS, image=fluorescent(spotted))
    calls = {"plain": partial(find, plain), "ring=6": partial(find, plain, ring=6)}
    seconds = median_seconds(repeats, **calls, spots=partial(find, spotted, spots=SPOT))
    print("\n| With 10,000 nuclei | Find and measure (s) |\n|---|---|")
    print(*(f"| {name} | {each:.2f} |" for name, each in seconds.items()), sep="\n")


if __name__ == "__main__":
    main()

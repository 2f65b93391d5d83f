"""How fast cells are found, measured and edited, beside scikit-image."""

import numpy as np
import pandas as pd
from skimage.measure import regionprops_table
from skimage.segmentation import watershed

import chromacell as cc
from tests.benchmarks.protocol import load_set, median_seconds, nuclei_draw, textbook_watershed
from tests.cells.drawing import CYTOPLASM, NUCLEUS, crowd, stained

INTENSITIES = ("label", "area", "intensity_mean", "intensity_std")
SHAPES = ("centroid", "bbox", "axis_major_length", "axis_minor_length", "eccentricity")
OUTLINES = ("equivalent_diameter_area", "perimeter_crofton", "solidity")


def scikit_image(classes, image):
    """Give our columns, less lobes and texture, which scikit-image does not have."""
    nuclei = textbook_watershed(classes == NUCLEUS)
    parts = [(nuclei, INTENSITIES + SHAPES + OUTLINES)]
    if (classes == CYTOPLASM).any():
        cells = watershed(np.zeros(classes.shape, np.uint8), nuclei, mask=classes >= CYTOPLASM)
        parts += [(cells, INTENSITIES + SHAPES + OUTLINES), (cells - nuclei, INTENSITIES)]
    return [pd.DataFrame(regionprops_table(labels, image, wanted)) for labels, wanted in parts]


def ours(classes, image):
    cytoplasm = CYTOPLASM if (classes == CYTOPLASM).any() else None
    return cc.find_cells(classes, NUCLEUS, cytoplasm, image=image)


def real_nuclei():
    """Join the H&E tiles, with predicted masks, which leave the refinement all its work."""
    images, truths = zip(*load_set("nuclei_he"), strict=True)
    image = np.hstack(images)
    model = cc.train(images, [nuclei_draw(truth, 0) for truth in truths])
    return np.where(model.predict(image) == 2, NUCLEUS, 1).astype(np.uint8), image


def real_white_cells():
    """Join the CellaVision crops, with masks that are off by a few pixels."""
    images, truths = zip(*load_set("blood_cellavision"), strict=True)
    return np.roll(np.hstack(truths), 3, axis=0), np.hstack(images)


def compare(name, classes, image, repeats):
    count = len(ours(classes, image).table)
    seconds = median_seconds(
        repeats, ours=lambda: ours(classes, image), peer=lambda: scikit_image(classes, image)
    )
    times = f"{seconds['ours']:.3f} | {seconds['peer']:.2f}"
    print(
        f"| {name} | {count:,} | {times} | {seconds['peer'] / seconds['ours']:.1f}× |", flush=True
    )


def main(repeats=3):
    print("| Find and measure | Cells | Ours (s) | scikit-image (s) | Speed-up |")
    print("|---|---|---|---|---|")
    nuclei, cells = crowd(100), crowd(100, pitch=36, radius=14, nucleus=7)
    compare("Drawn nuclei", nuclei, stained(nuclei, blur=1), repeats)
    compare("Drawn cells with cytoplasm", cells, stained(cells, blur=1), repeats)
    compare("H&E nuclei", *real_nuclei(), repeats)
    compare("White cells", *real_white_cells(), repeats)

    many = crowd(317)
    few_image, many_image = stained(nuclei, blur=1), stained(many, blur=1)
    seconds = median_seconds(
        repeats, few=lambda: ours(nuclei, few_image), many=lambda: ours(many, many_image)
    )
    found = ours(many, many_image)
    editor = cc.CellEditor(found)
    edits = median_seconds(9, merge=lambda: editor.merge([500, 501]), undo=editor.undo)
    print(f"\n| With {len(found.table):,} nuclei | Result |\n|---|---|")
    print(f"| Find and measure | {seconds['many']:.2f} s |")
    print(f"| Over the time for 10,000 | {seconds['many'] / seconds['few']:.1f}× |")
    print(f"| Merge two cells | {1000 * edits['merge']:.0f} ms |")
    print(f"| Undo | {1000 * edits['undo']:.0f} ms |")


if __name__ == "__main__":
    main()

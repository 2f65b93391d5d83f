"""The speed of the published methods, beside faiss, OpenCV and a copy."""

import time
import tracemalloc
from functools import partial

import cv2
import faiss
import imageio.v3 as iio
import numpy as np

import chromacell as cc
from chromacell.classifiers.color.engine import forget_tables
from chromacell.classifiers.hue import engine as hue_engine
from chromacell.classifiers.hue.kernels import byte_rule
from chromacell.learning import som
from tests.benchmarks.protocol import blood_draw, load_set, median_seconds, smear_mosaic
from tests.shared_data import DATA

RANGES = {"8-bit": ("u1", 1), "16-bit": ("u2", 257), "float": ("f4", 1 / 255)}
HUE_BINS = (np.arange(256) * 16 // 180).astype(np.uint8)


def pictures():
    mosaic = smear_mosaic()
    return {
        "smear mosaic": mosaic,
        "noise": np.random.default_rng(0).integers(0, 256, mosaic.shape, np.uint8),
        "one smear": iio.imread(min((DATA / "smears").glob("*.jpg"))),
        "one crop": load_set("blood_rapid_stain")[0][0],
    }


def converted(image, depth):
    """Widen 8-bit pixels, with noise in the new bits, so that no two are alike."""
    dtype, factor = RANGES[depth]
    if factor == 1:
        return image
    dither = np.random.default_rng(0).random(image.shape, np.float32) - 0.5
    return ((image + dither).clip(0, 255) * factor).astype(dtype)


def cold_lvq(model, image):
    forget_tables()
    return model.predict(image)


def cold_hue(image):
    for cached in som._map_fields, hue_engine._arcs, hue_engine._difference_table, byte_rule:
        cached.cache_clear()
    return moved_threshold(image)


def moved_threshold(image):
    return cc.hue_som().predict(image)


def faiss_classes(model, image):
    index = faiss.IndexFlatL2(3)
    index.add(model.prototypes)
    return model.prototype_classes[index.search(image.reshape(-1, 3).astype(np.float32), 1)[1]]


def opencv_hues(image):
    return cv2.LUT(cv2.extractChannel(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), 0), HUE_BINS)


def row(name, image, peer, **ours):
    """Print ms and the ratio to the peer for each of our calls, then the peer's and a copy's ms."""
    calls = {**ours, "peer": peer, "copy": image.copy}
    for call in calls.values():
        call()
    # The peers' threads spin for a while after a call, which would slow whatever ran next.
    seconds = median_seconds(7, **calls, rest=partial(time.sleep, 0.05))
    cells = [f"{1e3 * seconds[key]:.2f} ({seconds['peer'] / seconds[key]:.1f}×)" for key in ours]
    cells += [f"{1e3 * seconds[key]:.2f}" for key in ("peer", "copy")]
    print(f"| {name} | {image.size / 3e6:.2f} | {' | '.join(cells)} |")


def extra_megabytes(model, image):
    forget_tables()
    tracemalloc.start()
    classes = model.predict(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - classes.nbytes) / 1e6


def main():
    images = pictures()
    drawn, annotations, _ = blood_draw(load_set("blood_cellavision"), seed=0)
    published = {"method": "lvq1", "features": "color", "prototypes": 200}
    models = {
        depth: cc.train([converted(image, depth) for image in drawn], annotations, **published)
        for depth in RANGES
    }
    print("LVQ1 with 200 prototypes, in ms (times as fast as faiss)\n")
    print("| Image | Mpx | Cold | Warm | faiss | Copy |\n|---|---|---|---|---|---|")
    for depth, model in models.items():
        for name, picture in images.items():
            image = converted(picture, depth)
            cold, warm = partial(cold_lvq, model, image), partial(model.predict, image)
            peer = partial(faiss_classes, model, image)
            row(f"{name}, {depth}", image, peer, cold=cold, warm=warm)

    print("\nHue SOM 4×4, in ms (times as fast as OpenCV). Cold includes training the map.\n")
    print("| Image | Mpx | Cold | New threshold | OpenCV | Copy |\n|---|---|---|---|---|---|")
    for name, image in images.items():
        cold, moved = partial(cold_hue, image), partial(moved_threshold, image)
        row(name, image, partial(opencv_hues, image), cold=cold, moved=moved)

    print("\nPeak memory beyond the output, in MB\n")
    print("| Model | 4.9 Mpx | 49 Mpx |\n|---|---|---|")
    for depth in "8-bit", "16-bit":
        small = converted(images["smear mosaic"], depth)
        large = np.tile(small, (10, 1, 1))
        for name, model in ("LVQ1", models[depth]), ("Hue SOM", cc.hue_som()):
            extra = [f"{extra_megabytes(model, image):.1f}" for image in (small, large)]
            print(f"| {name}, {depth} | {' | '.join(extra)} |")


if __name__ == "__main__":
    main()

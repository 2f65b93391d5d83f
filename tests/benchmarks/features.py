"""Each feature through the command and through Python, on a small and a large drawn film.

The command's time includes start-up and its files. Python's first call includes the imports.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import tifffile

import chromacell as cc
from chromacell.synthetic.film import draw_film, film_pixels
from tests.benchmarks.protocol import nuclei_draw

SIDES = 512, 1620
FIND = "cc.find_cells(model.predict({0}), 2, image={0}, model=model)"
FEATURES = {
    "Train": ("train a.tif --masks strokes.tif --out new", "cc.train([image], [strokes])"),
    "Classes": ("segment a.tif --model m --out classes", "model.predict(image)"),
    "Cells": ("segment a.tif --model m --out cells --nucleus 2", FIND.format("image")),
    "Learn from 20 outlines": (
        "train a.tif --outlines outlines.tif --add-to m --out taught --nucleus 2",
        "cc.learn_cells(model, [image], [outlines], 2)",
    ),
    "Cells and tracks, 10 frames": (
        "segment film.ome.tif --model m --out tracks --nucleus 2 --track",
        f"cc.track_cells({FIND.format('film')})",
    ),
    "Cluster colours": ("cluster rgb.tif --out clusters", "cc.cluster(rgb)"),
    "Segment by hue": ("segment rgb.tif --model hue --out hues", "cc.hue_som().predict(rgb)"),
}
TWICE = """
import time, chromacell as cc, tifffile
image, strokes, outlines, rgb = (
    tifffile.imread(f"{{name}}.tif") for name in ("a", "strokes", "outlines", "rgb")
)
start = time.perf_counter()
model, film = cc.load_model("m"), cc.read("film.ome.tif")
for _ in range(2):
    {0}
    print(time.perf_counter() - start)
    start = time.perf_counter()
"""


def write_inputs(side):
    labels = draw_film(10, (side, side), cover=0.2, seed=7).labels
    pixels, strokes = film_pixels(labels), nuclei_draw(labels[0], 0)
    tifffile.imwrite("film.ome.tif", pixels, metadata={"axes": "TYX"})
    outlines = np.uint16(labels[0] * np.isin(labels[0], np.unique(labels[0])[:21]))
    rgb = cc.blood_smear(seed=7, shape=(side, side)).image.data
    for name, array in {
        "a": pixels[0],
        "strokes": strokes,
        "outlines": outlines,
        "rgb": rgb,
    }.items():
        tifffile.imwrite(f"{name}.tif", array)
    cc.train([pixels[0]], [strokes]).save("m")
    cc.hue_som().save("hue")


def seconds(line, call):
    start = time.perf_counter()
    subprocess.check_output([sys.executable, "-m", "chromacell", *line.split()])
    command = time.perf_counter() - start
    python = subprocess.check_output([sys.executable, "-c", TWICE.format(call)])
    return command, *map(float, python.split())


def main():
    rows = {name: [] for name in FEATURES}
    for side in SIDES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(side)
            for name, ways in FEATURES.items():
                rows[name] += seconds(*ways)
    ways = "command", "Python, first call", "Python, again"
    print("| Seconds |", *(f"{side}², {way} |" for side in SIDES for way in ways))
    print("|---" * 7 + "|")
    for name, row in rows.items():
        print(f"| {name} |", *(f"{each:.2g} |" for each in row))


if __name__ == "__main__":
    main()

"""How quickly the window answers. With no display, run it under ``xvfb-run -a``."""

import statistics
import subprocess
import sys
import time

import napari
import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest

from tests.benchmarks.protocol import Forest, smear_mosaic
from tests.napari_plugin.user import (
    LEFT,
    canvas,
    drag,
    on_screen,
    pause,
    pick_class,
    settle,
)

WIDGETS = ("Classify from samples", "Segment by hue", "Cluster colours", "Inspect cells", "Batch")
REPEATS = 5
OPENING = """
import sys, time, napari
viewer = napari.Viewer()
wall, cpu = time.perf_counter(), time.thread_time()
viewer.window.add_plugin_dock_widget("napari-chromacell", sys.argv[1])
print(time.perf_counter() - wall, time.thread_time() - cpu)
"""


def opening_seconds(name):
    """Time a widget's first opening, imports included, in a new process: wall and GUI thread."""
    command = [sys.executable, "-c", OPENING, name]
    return map(float, subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:])


def simulated_strokes(image, rng):
    """Give endless short strokes for each class, at spots that are light, middling or dark."""
    green = image[30:-30, 30:-30, 1]
    bands = {"background": (70, 100), "cytoplasm": (5, 25), "nucleus": (0, 0.5)}
    while True:
        for name, band in bands.items():
            low, high = np.percentile(green, band)
            start = 30 + rng.choice(np.argwhere((low <= green) & (green <= high)))
            yield name, np.linspace(start - 12, start + 12, 3)


def time_a_stroke(viewer, widget, name, points):
    """Give the seconds from mouse release to the new preview, and the window's longest pause."""
    pick_class(widget, name)
    drag(viewer, [points[0], points[1], points[2], points[2] + (15, 0)], release=False)
    pause(0.2)
    ticks, drawn = [], []
    timer = QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(2)
    widget.overlay.drawn.connect(note := lambda: drawn.append(time.perf_counter()))
    ticks.append(time.perf_counter())
    QTest.mouseRelease(canvas(viewer), LEFT, pos=on_screen(viewer, points[2] + (15, 0)))
    settle(widget)
    widget.overlay.drawn.disconnect(note)
    timer.stop()
    ticks.append(time.perf_counter())
    return (drawn[0] - ticks[0] if drawn else np.nan), np.diff(ticks).max()


def forest_seconds(image, model):
    """Time the forest on the same strokes: features, training and prediction."""
    annotation = np.zeros(image.shape[:2], np.uint8)
    for shape in model.samples[0].shapes:
        pixels, _ = shape.pixels((1, 1, *annotation.shape), annotation.size)
        annotation[tuple(pixels[:, 2:].T)] = model.class_value(shape.class_name)
    start = time.perf_counter()
    Forest([image], [annotation]).predict(image)
    return time.perf_counter() - start


def main():
    print("| Widget | First opening (s) | CPU time of the GUI thread (s) |\n|---|---|---|")
    for name in WIDGETS:
        print("| {} | {:.2f} | {:.2f} |".format(name, *opening_seconds(name)))

    image = np.ascontiguousarray(smear_mosaic(3, 2)[:1000, :1000])
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    viewer.add_image(image, name="mosaic")
    _, widget = viewer.window.add_plugin_dock_widget("napari-chromacell", WIDGETS[0])
    pause(0.5)
    viewer.reset_view()
    strokes = simulated_strokes(image, np.random.default_rng(0))
    for _ in range(9):
        time_a_stroke(viewer, widget, *next(strokes))
    rounds = []
    for _ in range(REPEATS):
        ours = time_a_stroke(viewer, widget, *next(strokes))
        rounds.append((*ours, forest_seconds(image, widget.session.model)))
    preview, stall, forest = map(statistics.median, zip(*rounds, strict=True))
    print("\n| Mouse release to new preview, 1 Mpx (s) | Forest (s) | Ratio | Longest pause (s) |")
    print("|---|---|---|---|")
    print(f"| {preview:.3f} | {forest:.2f} | {forest / preview:.0f}× | {stall:.3f} |")
    viewer.close()


if __name__ == "__main__":
    main()

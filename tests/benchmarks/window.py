"""How quickly the window answers. With no display, run it under ``xvfb-run -a``."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import napari
import numpy as np
import psutil
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest

from tests.benchmarks.protocol import Forest, smear_mosaic
from tests.napari_plugin.user import (
    LEFT,
    button,
    canvas,
    drag,
    on_screen,
    pause,
    pick_class,
    settle,
    wait_until,
)
from tests.shared_data import DATA

WIDGETS = ("Classify from samples", "Segment by hue", "Cluster colours", "Inspect cells", "Batch")
REPEATS = 5
OPENING = """
import sys, time, napari
viewer = napari.Viewer()
wall, cpu = time.perf_counter(), time.thread_time()
viewer.window.add_plugin_dock_widget("napari-chromacell", sys.argv[1])
print(time.perf_counter() - wall, time.thread_time() - cpu, flush=True)
"""
FIRST_PREVIEW = "from tests.benchmarks.window import first_preview; first_preview()"
SECONDS_A_STROKE = 3


@contextmanager
def laptop_window(name=WIDGETS[0]):
    """Give a viewer and a widget in it, whose drafts stay out of the user's own folder."""
    with (
        tempfile.TemporaryDirectory() as home,
        patch("chromacell._napari.state.files.user_data_path", lambda *_, **__: Path(home)),
    ):
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        yield viewer, viewer.window.add_plugin_dock_widget("napari-chromacell", name)[1]
        viewer.close()


def timed(widget, action):
    """Give the seconds until all is done and drawn, and the window's longest pause."""
    ticks, timer = [time.perf_counter()], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(2)
    action()
    settle(widget)
    done = len(ticks)
    wait_until(lambda: len(ticks) > done + 1)
    timer.stop()
    return ticks[-1] - ticks[0], np.diff(ticks).max()


def in_new_process(*arguments, **variables):
    output = subprocess.check_output([sys.executable, "-c", *arguments], env=os.environ | variables)
    return list(map(float, output.split()[-2:]))


def simulated_strokes(image, rng):
    """Give endless short strokes for each class, at spots that are light, middling or dark."""
    green = image[30:-30, 30:-30, 1]
    bands = {"background": (70, 100), "cytoplasm": (5, 25), "nucleus": (0, 0.5)}
    while True:
        for name, band in bands.items():
            low, high = np.percentile(green, band)
            start = 30 + rng.choice(np.argwhere((low <= green) & (green <= high)))
            yield name, np.linspace(start - 12, start + 12, 3)


def time_a_stroke(viewer, widget, name, points, drawing=1):
    """Give the seconds from mouse release to the new preview, and the window's longest pause."""
    pick_class(widget, name)
    drag(viewer, [*points, end := points[2] + (15, 0)], release=False)
    pause(drawing)
    release = partial(QTest.mouseRelease, canvas(viewer), LEFT, pos=on_screen(viewer, end))
    preview, drawn = widget.workspace.preview, {}
    widget.workspace.changed.connect(
        note := lambda: drawn.setdefault(preview.shown, time.perf_counter())
    )
    start, (_, longest) = time.perf_counter(), timed(widget, release)
    widget.workspace.changed.disconnect(note)
    return drawn[preview.shown] - start, longest


def show_mosaic(viewer, widget):
    viewer.add_image(image := np.ascontiguousarray(smear_mosaic(3, 2)[:1000, :1000]))
    settle(widget)
    return image, simulated_strokes(image, np.random.default_rng(0))


def first_preview():
    """Draw two strokes, as soon after the start as a user could, and time the second."""
    with laptop_window() as (viewer, widget):
        _, strokes = show_mosaic(viewer, widget)
        time_a_stroke(viewer, widget, *next(strokes), SECONDS_A_STROKE)
        print(*time_a_stroke(viewer, widget, *next(strokes), SECONDS_A_STROKE), flush=True)


def forest_seconds(image, model):
    """Time the forest on the same strokes: features, training and prediction."""
    annotation = np.zeros(image.shape[:2], np.uint8)
    for shape in model.samples[0].shapes:
        pixels, _ = shape.pixels((1, 1, *annotation.shape), annotation.size)
        annotation[tuple(pixels[:, 2:].T)] = model.class_value(shape.class_name)
    start = time.perf_counter()
    Forest([image], [annotation]).predict(image)
    return time.perf_counter() - start


def report(action, seconds, longest=None, note=""):
    pause_text = "" if longest is None else f"{longest:.2f}"
    print(f"| {action} | {seconds:.2f} | {pause_text} | {note} |", flush=True)


def medians(rounds):
    return map(statistics.median, zip(*rounds, strict=True))


def starting():
    for name in WIDGETS:
        wall, cpu = in_new_process(OPENING, name)
        report(f"First opening of {name}", wall, note=f"{cpu:.2f} s of CPU on the window's thread")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("an empty", "a full"):
            times = in_new_process(FIRST_PREVIEW, NUMBA_CACHE_DIR=cache)
            report(f"Mouse release to the first preview, with {state} compile cache", *times)


def drawing():
    with laptop_window() as (viewer, widget):
        image, strokes = show_mosaic(viewer, widget)
        wait_until(lambda: not widget.session.jobs.busy)
        for _ in range(9):
            time_a_stroke(viewer, widget, *next(strokes))
        rounds = [time_a_stroke(viewer, widget, *next(strokes)) for _ in range(REPEATS)]
        forest = forest_seconds(image, widget.session.project.classifier)
        action = "Mouse release to a new preview of 1 Mpx, with training"
        report(action, *medians(rounds), f"The forest takes {forest:.2f} s")


def stepping():
    """Step through copies of real smears, each of which is classified as it is shown."""
    smears = sorted(DATA.glob("smears/bccd_*.jpg"))[:5]
    for count in (5, 500):
        with laptop_window() as (viewer, widget), tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                shutil.copy(smears[index % len(smears)], Path(folder, f"{index}.jpg"))
            widget.open([Path(folder)])
            wait_until(lambda widget=widget: not widget.session.jobs.busy)
            strokes = simulated_strokes(widget.session.image.data, np.random.default_rng(0))
            for _ in range(3):
                time_a_stroke(viewer, widget, *next(strokes))
            memory = []
            for steps in (20, 100):
                rounds = [timed(widget, button(widget, "▶").click) for _ in range(steps)]
                memory.append(psutil.Process().memory_info().rss / 2**20)
            note = f"100 steps add {memory[1] - memory[0]:.0f} MiB"
            report(f"The next of {count} images, with its preview", *medians(rounds), note)


def learning():
    with laptop_window("Inspect cells") as (viewer, widget):
        viewer.open_sample("napari-chromacell", "smear")
        settle(widget)
        widget.workspace.cells.change(lambda cells: cells.accept(range(1, 21)), "")
        settle(widget)
        report(
            "Learn from 20 cells, to the new cells", *timed(widget, button(widget, "Learn").click)
        )


def main():
    print("| Action | Seconds | Longest pause (s) | |\n|---|---|---|---|")
    for part in (starting, drawing, stepping, learning):
        part()


if __name__ == "__main__":
    main()

"""Reading and writing, each beside a peer or its limit."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import dask.array
import imagecodecs
import imageio.v3
import numpy as np
import openslide
import pandas as pd
import roifile
import tifffile
import zarr
from skimage.color import label2rgb
from skimage.measure import find_contours, regionprops
from skimage.segmentation import mark_boundaries

import chromacell as cc
from chromacell.io.lazy import regions
from chromacell.threads import map_threads, thread_count
from tests.io import slides
from tests.shared_data import DATA

SLIDE_SIDE, BOX, HALO = 8192, 1024, 64
ROUNDS = 3
STREAMED = """
import sys, chromacell as cc
from tests.benchmarks.files import stream
stream(cc.read(sys.argv[1]).data)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def compare(task: str, ours: Callable, peers: dict[str, Callable], clock: Callable) -> None:
    times = {name: [] for name in ("ours", *peers)}
    for _ in range(ROUNDS):
        for name, function in {"ours": ours, **peers}.items():
            start = clock()
            function()
            times[name].append(clock() - start)
    own = statistics.median(times.pop("ours"))
    for name, measured in times.items():
        other = statistics.median(measured)
        print(f"| {task} | {own:.3f} | {name} | {other:.3f} | {other / own:.2f}× |", flush=True)


def discs(count: int) -> np.ndarray:
    """Label a square grid of about `count` cells of 16 pixels across."""
    side = round(count**0.5)
    disc = np.hypot(*np.mgrid[-10:10, -10:10]) < 8
    return np.kron(np.arange(1, side * side + 1, dtype=np.uint32).reshape(side, side), disc)


def stream(array) -> None:
    def read(box):
        grown = (slice(max(along.start - HALO, 0), along.stop + HALO) for along in box)
        pixels = array[tuple(grown)]
        return pixels.compute().shape if hasattr(pixels, "compute") else pixels.size

    deque(map_threads(read, regions(array.shape[:2], (BOX, BOX))), maxlen=0)


def reading(folder: Path, smears: list[Path]):
    paths = list(islice(cycle(smears), 100))
    yield (
        "Read 100 JPEG smears",
        lambda: [cc.read(path) for path in paths],
        {"imageio": lambda: [imageio.v3.imread(path, rotate=True) for path in paths]},
    )
    slide = folder / "slide.tif"
    tiles = cycle([cc.read(path).data[:256, :256] for path in smears])
    shape = (SLIDE_SIDE, SLIDE_SIDE, 3)
    tifffile.imwrite(slide, tiles, shape=shape, dtype="u1", tile=(256, 256), compression="jpeg")

    def decode_only():
        with tifffile.TiffFile(slide) as tiff:
            deque(tiff.pages.first.segments(maxworkers=thread_count()), maxlen=0)

    def through(opener):
        with tifffile.imread(slide, aszarr=True) as store:
            stream(opener(zarr.open(store, mode="r")))

    yield (
        "Stream a 67-Mpx JPEG slide in boxes with halos",
        lambda: stream(cc.read(slide).data),
        {
            "decoding alone": decode_only,
            "zarr": lambda: through(lambda array: array),
            "dask": lambda: through(dask.array.from_zarr),
        },
    )


def philips_slide(path: Path, smears: list[Path], side: int, share_missing: float = 0) -> Path:
    tiles = [imagecodecs.jpeg8_encode(cc.read(each).data[:256, :256].copy()) for each in smears]
    count = (side // 256) ** 2
    missing = np.random.default_rng(0).random(count) < share_missing
    chosen = (b"" if gone else tile for gone, tile in zip(missing, cycle(tiles)))
    return slides.philips_of_tiles(path, chosen, (side, side, 3), 256)


class OpenSlideAlone:
    """Gives what ``read_region`` does, and converts nothing."""

    def __init__(self, path: Path) -> None:
        self.slide = openslide.OpenSlide(path)
        self.shape = self.slide.dimensions[::-1]

    def __getitem__(self, box):
        (top, bottom, _), (left, right, _) = map(slice.indices, box, self.shape)
        return self.slide.read_region((left, top), 0, (right - left, bottom - top))


def through_openslide(folder: Path, smears: list[Path]):
    mosaic = np.tile(cc.read(smears[0]).data[:256, :256], (28, 28, 1))
    for name, path in {
        "a 67-Mpx Philips slide": philips_slide(folder / "full.tiff", smears, SLIDE_SIDE),
        "one that lacks half its tiles": philips_slide(
            folder / "sparse.tiff", smears, SLIDE_SIDE, 0.5
        ),
        "a 51-Mpx Aperio slide in JPEG 2000": slides.aperio_ycbcr(folder, mosaic, 256),
    }.items():
        yield (
            f"Stream {name}",
            lambda path=path: stream(cc.read(path).data),
            {"OpenSlide alone": lambda path=path: stream(OpenSlideAlone(path))},
        )


def peak_memory(folder: Path, smears: list[Path]) -> None:
    """Stream slides of two sizes through OpenSlide, each in a process of its own."""
    print("\n| Slide through OpenSlide (Mpx) | Peak memory (MiB) |\n|---|---|")
    for side in (SLIDE_SIDE, 4 * SLIDE_SIDE):
        path = philips_slide(folder / "large.tiff", smears, side)
        peak = subprocess.check_output([sys.executable, "-c", STREAMED, path], text=True)
        print(f"| {side**2 / 1e6:.0f} | {int(peak) >> 10} |")


def writing(folder: Path, smears: list[Path]):
    many, few = discs(100_000), discs(10_000)
    yield (
        "Write 40 Mpx of labels, with a pyramid",
        lambda: cc.write_labels(folder / "a.ome.tif", many),
        {
            "tifffile, no pyramid": lambda: tifffile.imwrite(
                folder / "b.tif", many, tile=(512, 512), compression="zlib"
            )
        },
    )
    table = pd.DataFrame(np.random.default_rng(0).random((100_000, 20))).add_prefix("value ")
    table.insert(0, "file", "smear.jpg")
    yield (
        "Write 100,000 rows of 21 columns",
        lambda: cc.write_table(folder / "a.csv", table),
        {"pandas": lambda: table.to_csv(folder / "b.csv", index=False)},
    )
    yield (
        "Read them",
        lambda: cc.read_table(folder / "a.csv"),
        {"pandas": lambda: pd.read_csv(folder / "a.csv")},
    )
    smear, cells = cc.read(smears[0]).data, few[:480, :640]
    class_map = (cells > 0).astype(np.uint8) + 1
    yield (
        "Draw a smear's overlay",
        lambda: cc.overlay(smear, class_map, cells=cells),
        {"scikit-image": lambda: mark_boundaries(label2rgb(class_map, smear), cells)},
    )

    def contours():
        for cell in regionprops(few):
            yield find_contours(np.pad(cell.image, 1))[0] + cell.bbox[:2]

    def rois():
        roifile.roiwrite(folder / "b.zip", map(roifile.ImagejRoi.frompoints, contours()), mode="w")

    yield (
        "Outline 10,000 cells for ImageJ",
        lambda: cc.write_outlines(folder / "a.zip", few),
        {"scikit-image and roifile": rois},
    )
    yield (
        "Outline 10,000 cells for QuPath",
        lambda: cc.write_outlines(folder / "a.geojson", few),
        {
            "scikit-image, tracing alone": lambda: list(contours()),
            "ours, 100,000 cells": lambda: cc.write_outlines(folder / "a.geojson", many),
        },
    )


def main(clock: Callable = time.perf_counter) -> None:
    smears = sorted((DATA / "smears").glob("*.jp*g"))
    print("| Task | Ours (s) | Peer | Peer (s) | Peer / ours |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for tasks in (reading, through_openslide, writing):
            for task, ours, peers in tasks(Path(folder), smears):
                compare(task, ours, peers, clock)
        if sys.platform == "linux":
            peak_memory(Path(folder), smears)


if __name__ == "__main__":
    main()

"""Folders and slides, end to end, beside a script of the forest and beside decoding alone.

python -m tests.benchmarks.batch [--smears 500] [--gigapixels 1] [--frames 1000]
    [--only help folder plate slide film]
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import imageio.v3 as iio
import numpy as np
import pandas as pd
import tifffile
from skimage.measure import regionprops_table

import chromacell as cc
from chromacell.synthetic.film import draw_film, film_pixels
from chromacell.threads import thread_count
from tests import scenes
from tests.benchmarks import protocol
from tests.io import microscopes
from tests.shared_data import DATA

PEER_SMEARS = 6
TILE = 512
CELLS = ("--nucleus", "nucleus", "--cytoplasm", "cytoplasm")
PROPERTIES = ("label", "area", "centroid", "eccentricity", "solidity", "intensity_mean")

# Run in the measured process: the peak that wait4 reports would start at this process's size.
MEASURED = """
import resource, sys, time
from pathlib import Path
from chromacell._cli.main import run_command
status = run_command(sys.argv[1:], None)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
if Path("/proc/self/status").exists():
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
print(time.process_time(), peak / 2**20)
sys.exit(status)
"""


def segment(inputs, model, out, *flags):
    """Run the command afresh. Returns seconds, CPU seconds and the peak memory in GiB."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-c", MEASURED, "segment", inputs, "--model", model, "--out", out]
    start = time.perf_counter()
    done = subprocess.run([*command, *flags], check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, *map(float, done.stdout.splitlines()[-1].split())


def timed(call):
    start, cpu = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - start, time.process_time() - cpu


def make_smears(folder, count):
    """Write distinct 640 × 480 fields: the real ones, flipped and cut at random."""
    folder.mkdir()
    smears = [iio.imread(path) for path in sorted((DATA / "smears").glob("*.jpg"))]
    rng = np.random.default_rng(0)
    for index in range(count):
        smear = np.flip(smears[index % len(smears)], np.flatnonzero(rng.integers(2, size=2)))
        y, x = rng.integers(64, size=2)
        field = np.pad(smear, ((32, 32), (32, 32), (0, 0)), "reflect")[y : y + 480, x : x + 640]
        iio.imwrite(folder / f"smear{index:04}.jpg", field, quality=90)
    return sorted(folder.iterdir())


def smear_annotations():
    """Simulate strokes on a few smears, in classes that are told apart by a rule on colour."""
    images = [iio.imread(path) for path in sorted((DATA / "smears").glob("*.jpg"))[::4]]
    rng, annotations = np.random.default_rng(0), []
    for image in images:
        red, green, blue = cv2.GaussianBlur(image, (0, 0), 2).astype(float).transpose(2, 0, 1)
        darkness = green / np.percentile(green, 90)
        bluish = blue / np.percentile(blue, 90) - red / np.percentile(red, 90)
        truth = np.select([(bluish > 0.15) & (darkness < 0.6), bluish > 0.1], [3, 2], 1)
        annotations.append(protocol.simulated_strokes(truth, {1: 16, 2: 4, 3: 4}, rng))
    return images, annotations


def forest_script(forest, paths, out):
    tables = []
    for path in paths:
        image = iio.imread(path)
        labels = protocol.textbook_watershed(forest.predict(image) > 1)
        tifffile.imwrite(out / f"{path.stem}.tif", labels, compression="zlib")
        table = pd.DataFrame(regionprops_table(labels, image, PROPERTIES))
        tables.append(table.assign(file=path.name))
    pd.concat(tables).to_csv(out / "cells.csv")


def folder_table(work, count):
    paths = make_smears(work / "smears", count)
    images, annotations = smear_annotations()
    model = work / "smear.chromacell"
    cc.train(images, annotations, ["background", "cytoplasm", "nucleus"]).save(model)
    forest = protocol.Forest(images, annotations)
    segment(paths[0], model, work / "out", *CELLS)  # compiles the kernels
    few = paths[:: max(count // PEER_SMEARS, 1)][:PEER_SMEARS]
    peer = np.multiply(timed(lambda: forest_script(forest, few, work)), count / len(few))
    ours = segment(work / "smears", model, work / "out", *CELLS)
    start_up = segment(paths[0], model, work / "one", *CELLS)
    print(f"\n## A folder of {count} smears, 640 × 480, with cells\n")
    print(
        "| | seconds | CPU seconds | ms per smear | times the script's speed |\n" + "|---" * 5 + "|"
    )
    rows = {
        f"forest, watershed and regionprops (timed on {len(few)}, scaled; no start-up)": peer,
        "chromacell segment (start-up, labels, overlays, tables and report included)": ours,
    }
    for name, (seconds, cpu, *_) in rows.items():
        ratio = f"{peer[0] / seconds:.1f} ({peer[1] / cpu:.1f} by CPU)"
        print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {1000 * seconds / count:.0f} | {ratio} |")
    print(f"\nThe command on one smear takes {start_up[0]:.1f} s ({start_up[1]:.1f} s of CPU).")


def one_tiff(folder, fields):
    with tifffile.TiffWriter(folder / "plate.ome.tif") as tiff:
        for field in fields:
            tiff.write(field, photometric="minisblack", metadata={"axes": "CYX"})


def file_per_channel(folder, fields):
    for at, field in enumerate(fields):
        for number, plane in enumerate(field, 1):
            tifffile.imwrite(folder / f"s{at}_w{number}.tif", plane)


def by_name(fields):
    return {f"s{at}": field for at, field in enumerate(fields)}


PLATES = {
    "OME-Zarr": lambda folder, fields: microscopes.zarr_plate(folder / "p.zarr", fields, "cyx"),
    "one OME-TIFF": one_tiff,
    "OME-TIFFs with a companion": lambda folder, fields: microscopes.ome_set(
        folder, by_name(fields), "p.companion.ome"
    ),
    "Micro-Manager": lambda folder, fields: microscopes.micro_manager_stacks(
        folder, by_name(fields[:, None]), ["a", "b", "c"]
    ),
    "a file per channel": file_per_channel,
}


def plate_table(work):
    """Time plates of small fields, in which any cost of finding a field shows."""
    fields = np.array([np.moveaxis(scenes.picture(seed), -1, 0) for seed in range(960)])

    def run(write, count):
        shutil.rmtree(folder := work / "plate", ignore_errors=True)
        folder.mkdir()
        write(folder, fields[:count])
        job = partial(
            cc.segment_files, folder, scenes.model(), folder / "out", nucleus=scenes.NUCLEI
        )
        times = timed(job)
        assert [each.status for each in cc.Results(folder / "out").images] == ["done"] * count
        return np.array(times)

    print("\n## Plates of 96 × 128 fields, with cells, once the kernels are loaded\n")
    print("| Stored as | 96 fields (s) | 960 fields (s) | ratio | by CPU |\n" + "|---" * 5 + "|")
    run(file_per_channel, 4)
    for name, write in PLATES.items():
        before, large, after = (run(write, count) for count in (96, 960, 96))
        small = (before + after) / 2
        ratio, by_cpu = large / small
        print(
            f"| {name} | {small[0]:.1f} | {large[0]:.1f} | {ratio:.1f} | {by_cpu:.1f} |", flush=True
        )


def make_slide(path, gigapixels, glass=0.0):
    """Write a JPEG-tiled slide with no pyramid from crops of the H&E tiles, beside any `glass`."""
    side = max(round(math.sqrt(gigapixels * 1e9) / TILE), 1) * TILE
    tissue = [image for image, _ in protocol.load_set("nuclei_he")]
    rng = np.random.default_rng(0)
    tiles = []
    for index in range(192):
        y, x = rng.integers(1000 - TILE, size=2)
        crop = np.rot90(tissue[index % len(tissue)][y : y + TILE, x : x + TILE], index // 6)
        tiles.append(imagecodecs.jpeg8_encode(np.ascontiguousarray(crop), level=80))
    picks = rng.integers(len(tiles), size=(side // TILE,) * 2)
    picks[:, : round(glass * len(picks))] = len(tiles)
    tiles.append(imagecodecs.jpeg8_encode(np.uint8(rng.normal(240, 2, (TILE, TILE, 3))), level=80))
    tifffile.imwrite(
        path,
        (tiles[pick] for pick in picks.flat),
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(TILE, TILE),
        compression="jpeg",
        bigtiff=True,
        metadata={"axes": "YXS", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25},
    )
    return side**2 / 1e6


def decode(path):
    """Only decode every tile, with tifffile, on all cores."""
    with tifffile.TiffFile(path) as tiff, ThreadPoolExecutor(thread_count()) as pool:
        page = tiff.pages.first
        segments = tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts)
        for _ in pool.map(lambda segment: page.decode(*segment)[0] is None, segments):
            pass


def slide_models(work):
    pairs = protocol.load_set("nuclei_he")
    drawn = [image for image, _ in pairs], [protocol.nuclei_draw(truth, 0) for _, truth in pairs]
    models = {"colour": work / "colour.chromacell", "context": work / "context.chromacell"}
    cc.train(*drawn, ["background", "nucleus"], method="lvq1").save(models["colour"])
    cc.train(*drawn, ["background", "nucleus"]).save(models["context"])
    return {
        "classes, colour model": (models["colour"],),
        "classes, default model": (models["context"],),
        "classes and cells, default model": (models["context"], "--nucleus", "nucleus"),
    }


def slide_table(work, gigapixels):
    jobs, slide, out = slide_models(work), work / "slide.ome.tif", work / "out"
    make_slide(slide, 0.002)
    start_up = {}
    for name, (model, *flags) in jobs.items():
        segment(slide, model, out, *flags)  # compiles the kernels
        start_up[name] = segment(slide, model, out, *flags)
    print("\n## A slide that is all tissue, in JPEG tiles\n")
    print("Times include start-up and every output. The last column leaves start-up out.\n")
    print(
        "| Mpx | job | seconds | CPU seconds | Mpx/s | times decoding | peak GiB | cells "
        "| CPU ms per 1024² tile |\n" + "|---" * 9 + "|"
    )
    for size in (gigapixels / 10, gigapixels):
        mpx = make_slide(slide, size)
        floor, cpu = timed(lambda: decode(slide))
        tiles = mpx / 1.024**2
        print(
            f"| {mpx:.0f} | decoding alone | {floor:.1f} | {cpu:.1f} | {mpx / floor:.0f} | 1 | | "
            f"| {1000 * cpu / tiles:.1f} |"
        )
        for name, (model, *flags) in jobs.items():
            seconds, cpu, peak = segment(slide, model, out, *flags)
            cells = cc.Results(out).images[0].cells or ""
            print(
                f"| {mpx:.0f} | {name} | {seconds:.1f} | {cpu:.1f} | {mpx / seconds:.1f} "
                f"| {seconds / floor:.1f} | {peak:.2f} | {cells} "
                f"| {1000 * (cpu - start_up[name][1]) / tiles:.1f} |",
                flush=True,
            )
    make_slide(slide, gigapixels, glass=0.7)
    share = segment(slide, model, out, *flags)[0] / seconds
    print(f"\nWith 70% glass, the last job takes {share:.0%} of its time.")


def make_film(path, frames):
    """Write a film of about 1,000 nuclei a frame, which plays a drawn one to and fro."""
    labels = draw_film(50, (1024, 1024), division_rate=0, cover=0.2).labels
    pixels = film_pixels(labels)
    order = np.resize(np.r_[0:49, 49:0:-1], frames)
    shape, metadata = (frames, *pixels.shape[1:]), {"axes": "TYX", "TimeIncrement": 60}
    tifffile.imwrite(path, (pixels[t] for t in order), shape=shape, dtype="u2", metadata=metadata)
    return cc.train([pixels[0]], [protocol.nuclei_draw(labels[0], 0)], ["background", "nucleus"])


def film_table(work, longest):
    film, model, out = work / "film.ome.tif", work / "film.chromacell", work / "out"
    print("\n## A film of 1024 × 1024 pixels, with its tracks\n")
    print("| frames | GiB of pixels | rows | tracks | seconds | peak GiB |\n" + "|---" * 6 + "|")
    for frames in (2, longest // 10, longest):
        make_film(film, frames).save(model)
        seconds, _, peak = segment(film, model, out, "--nucleus", "nucleus", "--track")
        found = cc.Results(out).images[0].summary
        if frames > 2:  # the first compiles the kernels
            print(
                f"| {frames} | {frames / 512:.2f} | {found['cells_in_all_frames']} "
                f"| {found['tracks']} | {seconds:.1f} | {peak:.2f} |",
                flush=True,
            )


def help_table():
    def python(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    seconds = protocol.median_seconds(
        ours=python("-m", "chromacell", "--help"),
        peer=python("-c", "import skimage.segmentation, skimage.io"),
    )
    print("\n## Start-up\n\n| | seconds |\n|---|---|")
    print(f"| chromacell --help | {seconds['ours']:.2f} |")
    print(f"| importing skimage.segmentation and skimage.io | {seconds['peer']:.2f} |")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smears", type=int, default=500)
    parser.add_argument("--gigapixels", type=float, default=1.0)
    parser.add_argument("--only", nargs="+", default=["help", "folder", "plate", "slide", "film"])
    parser.add_argument("--frames", type=int, default=1000)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as work:
        if "help" in options.only:
            help_table()
        if "folder" in options.only:
            folder_table(Path(work), options.smears)
        if "plate" in options.only:
            plate_table(Path(work))
        if "slide" in options.only:
            slide_table(Path(work), options.gigapixels)
        if "film" in options.only:
            film_table(Path(work), options.frames)


if __name__ == "__main__":
    main(sys.argv[1:])

"""How well and how fast cells are tracked, beside LapTrack."""

import tracemalloc
from functools import partial

import imageio.v3 as iio
import numpy as np
import pandas as pd
from laptrack import LapTrack
from skimage.measure import regionprops_table

import chromacell as cc
from chromacell.io.lazy import LazyArray
from chromacell.synthetic.film import Film, draw_film, film_pixels
from chromacell.tracking.tracks import track_cells
from tests.benchmarks.protocol import median_seconds, nuclei_draw
from tests.shared_data import DATA
from tests.tracking.films import corrupted, parents_of, renumbered, scores

CULTURES = {
    "plain": {},
    "crowded": {"cover": 0.6},
    "fast": {"speed": 0.8, "persistence": 0.7},
    "erratic": {"speed": 0.7, "persistence": 0},
    "drifting and shaken": {"drift": 1, "shake": 1.5, "cover": 0.3},
    "rods": {"elongation": 4, "cover": 0.3, "division_rate": 0.04},
    "stack": {"shape": (16, 160, 160), "radius": 7},
}


def ours(labels):
    tracks = track_cells(cc.Image(labels, "TYX" if labels.ndim == 3 else "TZYX"))
    return tracks.labels, parents_of(tracks)


def laptrack_tables(labels):
    """Link centroids, with divisions and gaps, up to three radii apart."""
    spacing = (2, 1, 1)[-labels.ndim + 1 :]
    cells = pd.concat(
        [
            pd.DataFrame(
                regionprops_table(labels[t], None, ("label", "area", "centroid"), spacing=spacing)
            ).assign(frame=t)
            for t in range(len(labels))
        ],
        ignore_index=True,
    )
    radius = (cells["area"].median() / (np.pi * labels.ndim / 3)) ** (1 / len(spacing))
    cutoffs = dict.fromkeys(("cutoff", "splitting_cutoff", "gap_closing_cutoff"), (3 * radius) ** 2)
    return LapTrack(**cutoffs).predict_dataframe(cells, list(cells.filter(like="centroid")))[:2]


def laptrack(labels):
    (cells, splits), painted = laptrack_tables(labels), np.zeros_like(labels)
    for t, rows in cells.groupby("frame"):
        numbers = np.zeros(labels[t].max() + 1, labels.dtype)
        numbers[rows["label"]] = rows["track_id"] + 1
        painted[t] = numbers[labels[t]]
    return painted, {row.child_track_id + 1: row.parent_track_id + 1 for row in splits.itertuples()}


def from_strokes(pixels, truth):
    """Find the cells with simulated strokes on the first and the last frame."""
    model = cc.train([pixels[0], pixels[-1]], [nuclei_draw(truth[t], 0) for t in (0, -1)])
    image = cc.Image(pixels, "TYX")
    return cc.find_cells(model.predict(image), 2, image=image, model=model).labels


def noisy(pixels, truth, contrast=0.7):
    """Add noise, until the median nucleus lies so many of its deviations above the background."""
    signal = np.median(pixels[truth > 0]) - np.median(pixels[truth == 0])
    return np.float32(pixels + np.random.default_rng(0).normal(0, signal / contrast, pixels.shape))


def films():
    folder = DATA / "field" / "track_sim"
    parents = dict(np.loadtxt(folder / "tracks.txt", int)[:, [0, 3]])
    simulated = Film(iio.imread(folder / "instances.tif").astype(np.int32), parents)
    drawn = {
        name: draw_film(30, seed=1, **{"shape": (384, 384)} | how) for name, how in CULTURES.items()
    }
    for name, film in {"`track_sim`": simulated, **drawn}.items():
        yield name, "true", renumbered(film.labels), film
        yield name, "faulty", corrupted(film.labels, 0.03, 0.03, 0.03, 0.03), film
    found = from_strokes(iio.imread(folder / "image.tif"), simulated.labels)
    yield "`track_sim`", "from strokes", found, simulated
    found = from_strokes(
        noisy(iio.imread(folder / "image.tif"), simulated.labels), simulated.labels
    )
    yield "`track_sim`, noisy", "from strokes", found, simulated
    film = drawn["plain"]
    yield "plain, dim", "from strokes", from_strokes(film_pixels(film.labels, 2), film.labels), film


def long_film(frames, base):
    """Play a film forwards and backwards, a frame at a time."""
    order = np.resize(np.r_[: len(base), len(base) - 2 : 0 : -1], frames)
    return LazyArray((frames, *base.shape[1:]), base.dtype, lambda at: base[order[at[0]], *at[1:]])


def table_of(labels):
    return track_cells(cc.Image(labels, "TYX")).table


def main():
    print(
        "| Film | Cells | Link F1 | LapTrack | Division F1 | LapTrack |\n|---|---|---|---|---|---|"
    )
    for name, kind, labels, film in films():
        figures = np.transpose([scores(*tracker(labels), film) for tracker in (ours, laptrack)])
        print(f"| {name} | {kind} |", *(f"{figure:.3f} |" for figure in figures.flat), flush=True)

    true = draw_film(51, (1024, 1024), cover=0.19, division_rate=0).labels
    print("\n| 1,000 cells a frame | 100 frames (s) | 1,000 frames (s) | LapTrack, 100 (s) |")
    print("|---|---|---|---|")
    for kind, base in {"true": true, "faulty": corrupted(true, 0.01, 0.01, 0.01, 0.01)}.items():
        short, long = long_film(100, base), long_film(1000, base)
        calls = {"short": partial(table_of, short), "long": partial(table_of, long)}
        seconds = median_seconds(1, **calls, peer=partial(laptrack_tables, short))
        print(f"| {kind} |", *(f"{each:.1f} |" for each in seconds.values()), flush=True)
    tracemalloc.start()
    table_of(long_film(1000, true))
    peak, whole = tracemalloc.get_traced_memory()[1], 1000 * true[0].nbytes
    print(f"\nPeak for 1,000 frames: {peak / 1e6:.0f} MB. Their labels: {whole / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()

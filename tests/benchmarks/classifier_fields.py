"""The class map itself on the field sets and on dim films, beside the forest.

The strokes, and the round of corrections, are those of the field test.
"""

import sys

import numpy as np
from scipy import ndimage
from skimage.segmentation import find_boundaries

import chromacell as cc
from tests.benchmarks import field
from tests.fields import dim_film
from tests.shared_data import DATA

DRAWS = 3
SETS = (
    *("blood_txl", "ki67_bcdata", "he_nuinsseg", "cells_phase", "cells_ecoli"),
    *("nuclei3d_bbbc050", "track_sim"),
)
FILMS = {"dim film": (1.0, 8.0), "dimmer film": (0.6, 3.0), "dim beside bright": (1.5, 30.0)}


def load_job(name):
    if name in SETS:
        return field.SETS[name](DATA / "field" / name)
    dim, bright = FILMS[name]
    cases = []
    for frame, truth in zip(*dim_film(6, dim=dim, bright=bright), strict=True):
        hint = np.uint8(1 + (truth > 0)) * ~find_boundaries(truth, mode="inner")
        cases.append(field.Case(name, cc.Image(frame, "YX"), hint, truth))
    return field.Job(cases, {}, -2, 20)


def ours(images, marks, *_):
    predict = cc.train(images, marks).predict
    return predict, predict


def forest(*arguments):
    predict = field.forest(*arguments)[0]
    return predict, predict


def class_maps(job, method, seed):
    rng, predict = np.random.default_rng(seed), None
    if job.drawn_on > 0:
        predict = field.taught(field.showing_every_class(job, rng), job, method, rng)
    elif job.drawn_on:
        predict = field.taught(job.cases[: -job.drawn_on], job, method, rng)
    return [(predict or field.taught([case], job, method, rng))(case.image) for case in job.cases]


def scores(job, maps):
    """Give the pixel IoU, and the share of true objects of which more than half is covered.

    Where the truth is points or boxes, only the pixels that may be drawn on are known. Both
    figures are then means over the classes, and an object must have its own class.
    """
    shared, either, covered = np.zeros(256), np.zeros(256), {}
    for case, found in zip(job.cases, maps, strict=True):
        if job.kinds:
            true, found = case.hint, found * (case.hint > 0)
        else:
            true, found = 1 + (case.truth > 0), np.minimum(found, 2)
        for value in job.kinds or [2]:
            mine, theirs = found == value, true == value
            shared[value] += (mine & theirs).sum()
            either[value] += (mine | theirs).sum()
            objects = ndimage.label(theirs)[0] if job.kinds else case.truth
            shares = ndimage.mean(mine, objects, np.unique(objects)[1:])
            covered.setdefault(value, []).extend(shares > 0.5)
    values = list(covered)
    return np.mean(shared[values] / either[values]), np.mean(list(map(np.mean, covered.values())))


def main(names=(*SETS, *FILMS)):
    print(f"| Set | Pixel IoU | Forest | Objects covered | Forest |\n{'|---' * 5}|")
    for name in names:
        job = load_job(name)
        mine, theirs = (
            np.mean([scores(job, class_maps(job, method, seed)) for seed in range(draws)], axis=0)
            for method, draws in ((ours, DRAWS), (forest, 1))
        )
        print(f"| {name} | {mine[0]:.3f} | {theirs[0]:.3f} | {mine[1]:.3f} | {theirs[1]:.3f} |")


if __name__ == "__main__":
    main(*[sys.argv[1:]] if sys.argv[1:] else [])

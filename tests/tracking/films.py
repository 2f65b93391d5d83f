"""Faults to put into true masks, and the scores of a tracking against the truth."""

from collections import Counter

import numpy as np
from scipy import ndimage
from skimage.draw import ellipse


def renumbered(labels, seed=0):
    """Number each frame's cells at random, as a tool that knows nothing of tracks would."""
    rng = np.random.default_rng(seed)
    return np.stack([np.r_[0, rng.permutation(frame.max()) + 1][frame] for frame in labels])


def corrupted(labels, miss=0.0, split=0.0, merge=0.0, false=0.0, lasting=0.3, seed=0):
    """Give each cell these chances of a fault per frame. One goes on with the chance `lasting`."""
    rng, spoiled, faults = np.random.default_rng(seed), labels.copy(), {}
    for truth, frame in zip(labels, spoiled, strict=True):
        spare = labels.max() + 1
        faults = {number: fault for number, fault in faults.items() if rng.random() < lasting}
        boxes = {i + 1: box for i, box in enumerate(ndimage.find_objects(truth)) if box}
        for number, box in boxes.items():
            chances = [miss, split, merge, 1 - miss - split - merge]
            fault = faults.get(number) or rng.choice(["miss", "split", "merge", ""], p=chances)
            if not fault:
                continue
            faults[number] = fault
            box = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in box)
            cell, view = truth[box] == number, frame[box]
            if fault == "miss":
                view[cell] = 0
            elif fault == "split":
                along = np.argwhere(cell)[:, -2:] @ rng.normal(size=2)
                beyond = along > np.quantile(along, rng.uniform(0.25, 0.75))
                view[cell], spare = np.where(beyond, spare, view[cell]), spare + 1
            else:
                beside = view[ndimage.binary_dilation(cell, iterations=2) & ~cell & (view > 0)]
                view[cell] = np.bincount(beside).argmax() if len(beside) else view[cell]
        radius = np.sqrt((truth > 0).any(axis=0).sum() if truth.ndim == 3 else (truth > 0).sum())
        radius /= np.sqrt(np.pi * max(len(boxes), 1))
        for number in range(rng.binomial(len(boxes), false)):
            plane = frame if frame.ndim == 2 else frame[rng.integers(len(frame))]
            radii = radius * rng.uniform(0.4, 1) * rng.uniform(0.8, 1.2, 2)
            blot = ellipse(*rng.uniform(0, plane.shape), *radii, plane.shape)
            plane[blot] = np.where(plane[blot] == 0, spare + number, plane[blot])
    return renumbered(spoiled, seed)


def links_of(labels, parents):
    """Give each (frame, track, track in the next frame)."""
    present = [set(np.unique(frame).tolist()) - {0} for frame in labels]
    return {
        (t, before, track)
        for t in range(len(labels) - 1)
        for track in present[t + 1]
        if (before := track if track in present[t] else parents.get(track)) in present[t]
    }


def scores(labels, parents, film):
    """Give the F1 of the links, and of the divisions to within two frames.

    A found cell stands for the true one whose middle it covers.
    """
    names = {}
    for t, frame in enumerate(film.labels):
        for index, box in enumerate(ndimage.find_objects(frame)):
            if box:
                middle = np.rint(np.argwhere(frame[box] == index + 1).mean(axis=0)).astype(int)
                names[t, labels[t][box][tuple(middle)]] = index + 1
    found = {
        (t, names.get((t, a), -a), names.get((t + 1, b), -b))
        for t, a, b in links_of(labels, parents)
    }
    true = links_of(*film)
    mine, real = (
        [mother for mother, count in Counter(link[:2] for link in links).items() if count > 1]
        for links in (found, true)
    )
    hits = sum(
        any(abs(t - u) <= 2 and m in (n, film.parents.get(n)) for u, n in mine) for t, m in real
    )
    divisions = 2 * hits / (len(mine) + len(real)) if mine or real else 1.0
    return 2 * len(found & true) / (len(found) + len(true)), divisions


def parents_of(tracks):
    return dict(zip(tracks.table["track"], tracks.table["parent"], strict=True))


def same_cells(first, second):
    """Tell whether two films part the same pixels into the same cells, whatever their numbers."""
    for a, b in zip(first, second, strict=True):
        pairs = np.unique(a.astype(np.int64) << 32 | b)
        if ((a > 0) != (b > 0)).any() or not len(pairs) == len(np.unique(a)) == len(np.unique(b)):
            return False
    return True

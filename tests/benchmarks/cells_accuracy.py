"""How right the cells and their types are, beside the forest."""

import argparse

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.color import rgb2hed
from skimage.filters import threshold_otsu
from sklearn.ensemble import RandomForestClassifier

import chromacell as cc
from tests.benchmarks.protocol import (
    BLOOD_SETS,
    NUCLEI_SETS,
    Forest,
    aggregated_jaccard,
    blood_draw,
    class_ious,
    load_set,
    nuclei_draw,
    textbook_watershed,
)
from tests.shared_data import DATA

EXAMPLES_PER_TYPE = 10


def nuclear_share_error(labels, classes, truth):
    """Give the relative error of nucleus area / cell area, in the cell most like the true one."""
    overlaps = np.bincount(labels[truth > 1], minlength=2)[1:]
    if not overlaps.any():
        return 1.0
    share = (classes[labels == overlaps.argmax() + 1] == 3).mean()
    return abs(share / (truth[truth > 1] == 3).mean() - 1)


def our_blood(images, annotations, others, seed):
    model = cc.train(images, annotations, seed=seed)
    found = [
        cc.find_cells(model.predict(image), 3, 2, image=image, model=model) for image in others
    ]
    return [(cells.labels, cells.classes) for cells in found]


def forest_blood(images, annotations, others, seed):
    predictions = map(Forest(images, annotations, seed).predict, others)
    return [(ndimage.label(classes > 1)[0], classes) for classes in predictions]


def blood_scores(method, pairs, seed):
    images, annotations, others = blood_draw(pairs, seed)
    others, truths = zip(*others, strict=True)
    found = method(images, annotations, others, seed)
    shares = [nuclear_share_error(*one, truth) for one, truth in zip(found, truths, strict=True)]
    return 1 - class_ious([classes for _, classes in found], truths).mean(), np.median(shares)


def our_nuclei(image, annotation, seed):
    model = cc.train([image], [annotation], seed=seed)
    return cc.find_cells(model.predict(image), 2, image=image, model=model).labels


def forest_nuclei(image, annotation, seed):
    return textbook_watershed(Forest([image], [annotation], seed).predict(image) == 2)


def otsu_nuclei(image):
    """Threshold the haematoxylin. It needs no strokes, so it shows how hard the images are."""
    stain = ndimage.gaussian_filter(rgb2hed(image)[..., 0], 1)
    mask = ndimage.binary_fill_holes(stain > threshold_otsu(stain))
    return textbook_watershed(ndimage.binary_opening(mask, iterations=2))


def nuclei_scores(method, pairs, seed):
    return [
        aggregated_jaccard(method(image, nuclei_draw(truth, (seed, index)), seed), truth)
        for index, (image, truth) in enumerate(pairs)
    ]


def type_scores(draws):
    """Type the cells of the true masks. A type with no more cells than examples is all examples."""
    pairs = load_set("blood_rapid_stain")
    rows = [cc.measure_cells(truth > 1, truth == 3, image=image) for image, truth in pairs]
    table = pd.concat(rows, ignore_index=True)
    names = pd.read_csv(DATA / "blood_rapid_stain" / "types.csv")["type"]
    for seed in range(draws):
        shuffled = names.sample(frac=1, random_state=seed)
        known = names.index.isin(shuffled.groupby(shuffled).head(EXAMPLES_PER_TYPE).index)
        types = cc.train_cell_types(table[known], names[known])
        features = table[list(types.columns)]
        forest = RandomForestClassifier(100, random_state=seed).fit(features[known], names[known])
        guesses = types.predict(table[~known]), forest.predict(features[~known])
        yield [np.mean(guess == names[~known]) for guess in guesses]


def main(part="all", draws=10, forest=True):
    print(f"Images: {part}. Draws: {draws}. Each figure is the mean, with the worst draw.\n")
    print("| Blood | Method | Error | Nuclear share error |\n|---|---|---|---|")
    for name in BLOOD_SETS:
        pairs = load_set(name, part)
        for label, method in [("cells", our_blood), ("forest", forest_blood)][: 1 + forest]:
            errors, shares = np.transpose([blood_scores(method, pairs, s) for s in range(draws)])
            error = f"{errors.mean():.3f} ({errors.max():.3f})"
            print(f"| {name} | {label} | {error} | {shares.mean():.1%} ({shares.max():.1%}) |")
    print("\n| Nuclei | Method | AJI | Held out |\n|---|---|---|---|")
    for name in NUCLEI_SETS:
        pairs = load_set(name, part)
        for label, method in [("cells", our_nuclei), ("forest", forest_nuclei)][: 1 + forest]:
            scores = np.array([nuclei_scores(method, pairs, seed) for seed in range(draws)])
            overall = f"{scores.mean():.3f} ({scores.mean(axis=1).min():.3f})"
            held_out = f"{scores[:, 2::3].mean():.3f}" if part == "all" else ""
            print(f"| {name} | {label} | {overall} | {held_out} |", flush=True)
        if name != "nuclei_fluorescence":
            score = np.mean([aggregated_jaccard(otsu_nuclei(one), truth) for one, truth in pairs])
            print(f"| {name} | Otsu | {score:.3f} | |")
    print("\n| Types, on all of blood_rapid_stain | Right |\n|---|---|")
    for label, scores in zip(("LVQ", "forest"), np.transpose(list(type_scores(10))), strict=True):
        print(f"| {label} | {scores.mean():.1%} ({scores.min():.1%}) |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["all", "tuning", "held out"], default="all")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="one draw, tuning images, no forest")
    options = parser.parse_args()
    main(*(("tuning", 1, False) if options.quick else (options.part, options.draws)))

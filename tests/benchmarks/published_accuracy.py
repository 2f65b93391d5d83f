"""The published methods' accuracy, and the plot of quantisation error over many starts."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
from matplotlib.figure import Figure
from scipy.io import loadmat

import chromacell as cc
from chromacell.learning.clustering import kmeans, quantisation_error, split_and_compete
from chromacell.model.classes import default_class
from chromacell.model.samples import Samples
from tests.benchmarks.protocol import BLOOD_SETS, blood_draw, class_ious, load_set
from tests.published import four_color_image
from tests.shared_data import DATA

PLOT = Path(__file__).parents[2] / "docs" / "images" / "quantisation.png"
DRAWS, STARTS = 10, 200


def berkeley():
    pairs = []
    for path in sorted((DATA / "berkeley" / "images").glob("*.jpg")):
        people = loadmat(DATA / "berkeley" / "segmentations" / f"{path.stem}.mat")["groundTruth"][0]
        pairs.append((iio.imread(path), [person["Segmentation"][0, 0] for person in people]))

    def row(name, segmentations):
        scored = [
            (labels, truths) for labels, (_, truths) in zip(segmentations, pairs, strict=True)
        ]
        rand = np.sort([cc.probabilistic_rand_index(*each) for each in scored])
        bits = np.mean([cc.variation_of_information(*each) for each in scored])
        print(f"| {name} | {rand.mean():.4f} | {rand[-20:].mean():.4f} | {bits:.2f} |")

    print(f"Hue SOM on {len(pairs)} Berkeley images\n")
    print("| Segmentation | Mean PRI | PRI, best 20 | VI (bits) |\n|---|---|---|---|")
    models = {f"{side}×{side}": cc.hue_som((side, side)) for side in (3, 4, 5, 6)}
    models["ring of 16"] = cc.hue_som(topology="ring")
    models["4×4, fuzziness 0.5"] = cc.hue_som(fuzziness=0.5)
    for name, model in models.items():
        classes = [model.predict(image) for image, _ in pairs]
        row(f"{name}, by label", classes)
        row(f"{name}, by region", map(cc.connected_regions, classes))
    row("Each pixel its own region", (np.arange(t[0].size).reshape(t[0].shape) for _, t in pairs))


def four_colors():
    classes = list(map(default_class, range(1, 5), ["brown", "green", "blue", "mauve"]))
    print(
        f"\nRecognition of held-out pixels on {DRAWS} images like the paper's, mean (worst) in %\n"
    )
    print("| Edge blur σ (px) | Class | LVQ1 | k-means |\n|---|---|---|---|")
    for blur in 0.5, 1.0:
        tables = []
        for seed in range(DRAWS):
            image, truth = four_color_image(seed, blur)
            values, groups = image.reshape(-1, 3), np.zeros(truth.size, np.int32)
            samples = Samples(values=values, classes=truth.ravel(), groups=groups, counts={})
            tables.append(cc.recognition_table([samples], classes))
        scores = np.array([table[["LVQ1 (%)", "k-means (%)"]] for table in tables])
        for name, own in zip(tables[0]["class"], scores.transpose(1, 2, 0), strict=True):
            figures = " | ".join(f"{each.mean():.2f} ({each.min():.2f})" for each in own)
            print(f"| {blur} | {name} | {figures} |")


def blood():
    print(f"\nLVQ1 on colour with 200 prototypes, {DRAWS} draws of simulated strokes\n")
    print("| Set | Mean IoU | Worst draw | With Sobel | With Canny |\n|---|---|---|---|---|")
    for name in BLOOD_SETS:
        pairs, scores = load_set(name), []
        for seed in range(DRAWS):
            drawn, annotations, others = blood_draw(pairs, seed)
            model = cc.train(drawn, annotations, method="lvq1", features="color", prototypes=200)
            images, truths = zip(*others, strict=True)
            results = [list(map(model.predict, images))]
            for method in "sobel", "canny":
                plain = zip(results[0], images, strict=True)
                results.append([cc.finish_outlines(*each, method=method) for each in plain])
            scores.append([class_ious(result, truths).mean() for result in results])
        mean, sobel, canny = np.mean(scores, axis=0)
        print(f"| {name} | {mean:.3f} | {min(scores)[0]:.3f} | {sobel:.3f} | {canny:.3f} |")


def quantisation():
    pixels = four_color_image()[0].reshape(-1, 3)
    learners = {
        "k-means, one random start": lambda seed: kmeans(pixels, 4, seed, plain=True),
        "k-means, best of four k-means++ starts": lambda seed: kmeans(pixels, 4, seed),
        "splitting and competitive learning": lambda seed: split_and_compete(pixels, 4, seed),
    }
    errors = {
        name: np.array([quantisation_error(pixels, learn(seed)) for seed in range(STARTS)])
        for name, learn in learners.items()
    }
    print(f"\nMean quantisation error of 4 clusters on the four-colour image, {STARTS} seeds\n")
    print("| Method | Least | Median | Greatest | Within 1% of the best |\n|---|---|---|---|---|")
    best, worst = np.min([*errors.values()]), np.max([*errors.values()])
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    panels = figure.subplots(len(errors), sharex=True, sharey=True)
    for axes, (name, own) in zip(panels, errors.items(), strict=True):
        figures = " | ".join(f"{value:.2f}" for value in np.quantile(own, [0, 0.5, 1]))
        print(f"| {name} | {figures} | {(own < 1.01 * best).mean():.0%} |")
        axes.hist(own, np.linspace(best - 0.3, worst + 0.3, 60), color="#0072b2")
        axes.set_title(name, loc="left", fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("Mean quantisation error (8-bit levels)")
    figure.supylabel(f"Runs, of {STARTS}", fontsize="medium")
    figure.savefig(PLOT, dpi=120)


def main():
    berkeley()
    four_colors()
    blood()
    quantisation()


if __name__ == "__main__":
    main()

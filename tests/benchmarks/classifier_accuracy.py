"""The default classifier beside the forest, from simulated strokes."""

import numpy as np
from sklearn.metrics import roc_auc_score

import chromacell as cc
from tests.benchmarks.protocol import (
    BLOOD_SETS,
    NUCLEI_SETS,
    Forest,
    blood_draw,
    class_ious,
    load_set,
    nuclei_draw,
)

DRAWS = 10
LIGHTS = {"30% dimmer": 0.7, "cooler": (0.8, 0.95, 1.0), "warmer, clipping red": (1.1, 1.0, 0.8)}
INK = (30, 150, 70)


def relit(image, gains):
    return np.rint(image * np.array(gains)).clip(0, 255).astype(np.uint8)


def blood_scores(pairs, seed):
    """Score one draw. The forest is scored on every third row and column, to save time."""
    images, annotations, others = blood_draw(pairs, seed)
    model, forest = cc.train(images, annotations, seed=seed), Forest(images, annotations, seed)
    tested, truths = zip(*others, strict=True)
    found = [model.predict(image) for image in tested]
    features = np.concatenate(
        [forest.features(image)[::3, ::3].reshape(-1, 60) for image in tested]
    )
    untuned_images = {id(image) for image, _ in pairs[2::3]}
    untuned = [
        (a, b) for a, (image, b) in zip(found, others, strict=True) if id(image) in untuned_images
    ]
    scores = {
        "error": 1 - class_ious(found, truths).mean(),
        "forest": 1
        - class_ious([forest.trees.predict(features)], [t[::3, ::3] for t in truths]).mean(),
        "untuned": 1 - class_ious(*zip(*untuned, strict=True)).mean(),
    }
    for light, gains in LIGHTS.items():
        changed = [model.predict(relit(image, gains)) for image in tested]
        scores[light] = 1 - class_ious(changed, truths).mean() - scores["error"]
    right = np.concatenate([(a == b).ravel() for a, b in zip(found, truths, strict=True)])
    confidence = np.concatenate([model.confidence(image).ravel() for image in tested])
    scores["auc"] = roc_auc_score(right[::7], confidence[::7])
    scores["ordinary"] = np.mean([model.unfamiliar(image).mean() for image in tested])
    scores["ink"] = np.mean([ink_flagged(model, image) for image in tested[::5]])
    return scores


def ink_flagged(model, image):
    inked, patch = image.copy(), np.s_[11:41, 15:45]
    inked[patch] = (image[patch] + 3 * np.array(INK)) / 4
    return model.unfamiliar(inked)[patch].mean()


def nuclei_ious(image, instances):
    """Give our pixel IoU and the forest's, which is scored on every fourth row and column."""
    truth, features = 1 + (instances > 0), Forest.features(image)
    for seed in range(DRAWS):
        drawn = nuclei_draw(instances, seed)
        ours = cc.train([image], [drawn], seed=seed).predict(image)
        trees = Forest.fit(features[drawn > 0], drawn[drawn > 0], seed)
        theirs = trees.predict(features[::4, ::4].reshape(-1, features.shape[-1]))
        yield class_ious([ours], [truth], [2])[0], class_ious([theirs], [truth[::4, ::4]], [2])[0]


def main():
    blood = {}
    for name in BLOOD_SETS:
        pairs = load_set(name)
        draws = [blood_scores(pairs, seed) for seed in range(DRAWS)]
        blood[name] = {key: np.array([draw[key] for draw in draws]) for key in draws[0]}
    print(f"| Set | Error (worst) | Forest | Ratio | On the untuned third |\n{'|---' * 5}|")
    for name, s in blood.items():
        ours, theirs = s["error"], s["forest"]
        print(
            f"| {name} | {ours.mean():.3f} ({ours.max():.3f}) "
            f"| {theirs.mean():.3f} ({theirs.max():.3f}) "
            f"| {ours.mean() / theirs.mean():.2f} | {s['untuned'].mean():.3f} |"
        )
    losses = " | ".join(f"IoU lost: {light}" for light in LIGHTS)
    print(f"\n| Set | {losses} | Ink flagged | Ordinary flagged | AUC |\n{'|---' * 7}|")
    for name, s in blood.items():
        lost = " | ".join(f"{s[light].mean():.3f}" for light in LIGHTS)
        flagged = f"{s['ink'].mean():.1%} | {s['ordinary'].mean():.1%}"
        print(f"| {name} | {lost} | {flagged} | {s['auc'].mean():.2f} |", flush=True)
    print("\n| Set | Pixel IoU (worst draw) | Forest |\n|---|---|---|")
    for name in NUCLEI_SETS:
        ious = np.mean([list(nuclei_ious(*pair)) for pair in load_set(name)], axis=0).T
        ours, theirs = (f"{each.mean():.3f} ({each.min():.3f})" for each in ious)
        print(f"| {name} | {ours} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()

"""The data, simulated strokes, peers and scores that the benchmarks share."""

import statistics
import time

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage.feature import multiscale_basic_features, peak_local_max
from skimage.segmentation import watershed
from sklearn.ensemble import RandomForestClassifier

from tests.shared_data import DATA

BLOOD_SETS = ("blood_rapid_stain", "blood_cellavision")
NUCLEI_SETS = ("nuclei_he", "nuclei_stained", "nuclei_fluorescence")
BLOOD_STROKES = {1: 8, 2: 4, 3: 4}
NUCLEI_STROKES = {1: 24, 2: 12}


def load_set(name, part="all"):
    """Load (image, truth) pairs. Every third image is "held out" of the "tuning" part."""
    truth = "classes" if name in BLOOD_SETS else "instances"
    paths = sorted((DATA / name / "images").iterdir())
    kept = {"all": (0, 1, 2), "tuning": (0, 1), "held out": (2,)}[part]
    return [
        (
            np.ascontiguousarray(iio.imread(path)[..., :3]),
            iio.imread(DATA / name / truth / path.name),
        )
        for index, path in enumerate(paths)
        if index % 3 in kept
    ]


def simulated_strokes(truth, strokes, rng):
    """Annotate with random walks of 25 steps, 3 px wide, that each stay inside one true class."""
    annotation = np.zeros(truth.shape, np.uint8)
    for value, count in strokes.items():
        inside = truth == value
        room = ndimage.binary_erosion(inside, np.ones((3, 3)))
        room = room if room.any() else inside
        starts = np.argwhere(room)
        walked = np.zeros_like(inside)
        for _ in range(count if len(starts) else 0):
            _walk(walked, room, starts[rng.integers(len(starts))], rng)
        annotation[ndimage.binary_dilation(walked, np.ones((3, 3))) & inside] = value
    return annotation


def _walk(walked, room, position, rng):
    heading = rng.uniform(0, 2 * np.pi)
    walked[tuple(position)] = True
    for _ in range(25):
        heading += rng.normal(0, 0.3)
        step = position + np.array([np.sin(heading), np.cos(heading)])
        y, x = np.rint(step).astype(int)
        if 0 <= y < room.shape[0] and 0 <= x < room.shape[1] and room[y, x]:
            position, walked[y, x] = step, True
        else:
            heading += rng.uniform(np.pi / 2, 3 * np.pi / 2)


def blood_draw(pairs, seed):
    """Draw on 5 random images. Returns them, their annotations and the other pairs."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(pairs), 5, replace=False)
    annotations = [simulated_strokes(pairs[i][1], BLOOD_STROKES, rng) for i in chosen]
    others = [pair for i, pair in enumerate(pairs) if i not in chosen]
    return [pairs[i][0] for i in chosen], annotations, others


def nuclei_draw(instances, seed):
    """Annotate one image: 1 outside nuclei, 2 inside."""
    return simulated_strokes(1 + (instances > 0), NUCLEI_STROKES, np.random.default_rng(seed))


class Forest:
    """The ilastik and Weka recipe: multiscale features and a random forest of 100 trees."""

    def __init__(self, images, annotations, seed=0):
        pairs = list(zip(images, annotations, strict=True))
        features = np.concatenate([self.features(image)[drawn > 0] for image, drawn in pairs])
        classes = np.concatenate([drawn[drawn > 0] for drawn in annotations])
        self.trees = self.fit(features, classes, seed)

    @staticmethod
    def fit(features, classes, seed):
        return RandomForestClassifier(100, n_jobs=-1, random_state=seed).fit(features, classes)

    @staticmethod
    def features(image):
        return multiscale_basic_features(
            np.atleast_3d(image), sigma_min=1, sigma_max=16, channel_axis=-1
        )

    def predict(self, image):
        features = self.features(image)
        return self.trees.predict(features.reshape(-1, features.shape[-1])).reshape(image.shape[:2])


def textbook_watershed(mask):
    """Split a mask at the peaks of its distance transform."""
    distance = ndimage.distance_transform_edt(mask)
    peaks = peak_local_max(distance, min_distance=7, labels=mask, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return watershed(-distance, markers, mask=mask)


def class_ious(predictions, truths, values=(1, 2, 3)):
    """IoU per class, over all the pixels of all the images."""
    found = np.concatenate([prediction.ravel() for prediction in predictions])
    true = np.concatenate([truth.ravel() for truth in truths])
    return np.array(
        [((found == v) & (true == v)).sum() / ((found == v) | (true == v)).sum() for v in values]
    )


def aggregated_jaccard(found, truth):
    """The aggregated Jaccard index of Kumar et al. (2017)."""
    overlap = np.zeros((int(truth.max()) + 1, int(found.max()) + 2))
    np.add.at(overlap, (truth.ravel(), found.ravel()), 1)
    true_area, found_area = overlap.sum(axis=1)[1:], overlap.sum(axis=0)[1:]
    shared = overlap[1:, 1:]
    best = (shared / np.maximum(true_area[:, None] + found_area - shared, 1)).argmax(axis=1)
    hit = shared[np.arange(len(best)), best]
    unmatched = np.delete(found_area, best[hit > 0]).sum()
    return hit.sum() / (
        (true_area + np.where(hit > 0, found_area[best], 0) - hit).sum() + unmatched
    )


def smear_mosaic(rows=4, columns=4):
    """Join distinct smears into one picture: 4.9 Mpx by default."""
    smears = [iio.imread(path) for path in sorted((DATA / "smears").glob("*.jpg"))]
    return np.vstack([np.hstack(smears[row * columns :][:columns]) for row in range(rows)])


def median_seconds(repeats=5, **calls):
    """Time the named calls by turns, and give each one's median."""
    seconds = {name: [] for name in calls}
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}

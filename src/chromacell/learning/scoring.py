"""An honest score, from whole images or shapes that the model under test never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.learning.context.probes import rank_within
from chromacell.learning.settings import TrainSettings
from chromacell.learning.train import classify_samples, learn, usable_samples
from chromacell.model.classes import PixelClass
from chromacell.model.samples import Samples

_FOLDS = 5
_DEFAULTS = TrainSettings()


@dataclass(frozen=True)
class Score:
    """How well drawn pixels are recognised when their image or shape is kept out of training.

    Parameters
    ----------
    confusion
        Pixel counts, with the drawn class by row and the predicted class by column.
    held_out
        What was kept out in turn.
    """

    confusion: pd.DataFrame
    held_out: Literal["images", "shapes"]

    @property
    def table(self) -> pd.DataFrame:
        """Per class: the pixels tested, the share of them recognised, and the IoU.

        A class with a single shape cannot be tested, and has no share.
        """
        counts = self.confusion.to_numpy()
        tested, right = counts.sum(axis=1), counts.diagonal()
        known = np.where(tested > 0, tested, np.nan)
        iou = right / (known + counts.sum(axis=0) - right)
        columns = {"pixels": tested, "recognised": right / known, "iou": iou}
        return pd.DataFrame(columns, index=self.confusion.index)

    @property
    def most_confused(self) -> tuple[str, str] | None:
        """The names of the two classes most often taken for each other, if any are."""
        counts = self.confusion.to_numpy()
        rates = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        mixed = np.triu(rates + rates.T, 1)
        first, second = np.unravel_index(mixed.argmax(), mixed.shape)
        names = self.confusion.index
        return (names[first], names[second]) if mixed.any() else None


def held_out_score(
    samples: Sequence[Samples], classes: Sequence[PixelClass], settings: TrainSettings = _DEFAULTS
) -> Score:
    """Train without each fifth of the images in turn, and test on it.

    Where some class was drawn on one image only, shapes are kept out instead. Pixels of one shape
    are never on both sides, since neighbours are too alike to test anything.
    """
    drawn = usable_samples(samples, classes)
    values = np.unique(np.concatenate([each.classes for each in drawn]))
    folds = _image_folds(drawn, values)
    held_out: Literal["images", "shapes"] = "images" if folds else "shapes"
    folds = folds or _shape_folds(drawn)
    confusion = np.zeros((len(values), len(values)), np.int64)
    for fold in range(_FOLDS):
        tested = [each.subset(own == fold) for each, own in zip(drawn, folds, strict=True)]
        if not any(len(each.classes) for each in tested):
            continue
        kept = [each.subset(own != fold) for each, own in zip(drawn, folds, strict=True)]
        model = learn(kept, classes, settings)
        for each in tested:
            if len(each.classes):
                pair = (
                    values.searchsorted(each.classes),
                    values.searchsorted(classify_samples(model, each)),
                )
                np.add.at(confusion, pair, 1)
    if not confusion.any():
        raise InputError("No shape can be kept out to test on. Draw at least two of each class.")
    named = {pixel_class.value: pixel_class.name for pixel_class in classes}
    names = pd.Index([named[value] for value in values], name="class")
    return Score(pd.DataFrame(confusion, names, names.rename("predicted")), held_out)


def _image_folds(drawn: Sequence[Samples], values: NDArray[Any]) -> list[NDArray[Any]]:
    """Give each sample its image's fold, or nothing if a class would then lie in one fold."""
    folds = [np.full(len(each.classes), index % _FOLDS) for index, each in enumerate(drawn)]
    classes, fold = np.concatenate([each.classes for each in drawn]), np.concatenate(folds)
    return folds if all(np.ptp(fold[classes == value]) for value in values) else []


def _shape_folds(drawn: Sequence[Samples]) -> list[NDArray[Any]]:
    """Deal each class's shapes out to the folds. A class's only shape is always trained on."""
    keys = [
        np.column_stack([each.classes, np.full(len(each.groups), index), each.groups])
        for index, each in enumerate(drawn)
    ]
    shapes, shape = np.unique(np.concatenate(keys), axis=0, return_inverse=True)
    classes = shapes[:, 0]
    folds = np.where(np.bincount(classes)[classes] > 1, rank_within(classes) % _FOLDS, -1)
    return np.split(folds[shape], np.cumsum([len(each) for each in keys])[:-1])

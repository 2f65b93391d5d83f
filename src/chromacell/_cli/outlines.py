"""Outlined cells on a command line: learning from them, and scoring against them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from chromacell.cells.find import find_cells
from chromacell.cells.measure.regions import in_regions
from chromacell.cells.scene import make_box
from chromacell.cells.setup import CellSetup
from chromacell.cells.teach.learn import learn_cells
from chromacell.cells.teach.score import CellScore, match_cells
from chromacell.errors import InputError
from chromacell.image import Box, Image
from chromacell.io.errors import about
from chromacell.io.images.source import ImageSource
from chromacell.io.outlined import Outlined, painted, read_outlines
from chromacell.model.model import Model
from chromacell.model.predictor import Predictor

_MARGIN = 256
_MOST_PIXELS = 2**28

_Opener = Callable[[ImageSource], Image]


def taught(
    model: Model, pairs: Mapping[ImageSource, Path], open_image: _Opener, seed: int
) -> Model:
    """Adapt a model to the outlines of each image, and say whether that helped."""
    images = list(map(open_image, pairs))
    outlines = [
        _read(model, path, image, source).cells
        for (source, path), image in zip(pairs.items(), images, strict=True)
    ]
    names = [source.title for source in pairs]
    with tqdm(total=1, bar_format="{percentage:3.0f}% {bar}", leave=False, disable=None) as bar:
        model = learn_cells(
            model,
            images,
            outlines,
            names=names,
            seed=seed,
            progress=lambda s: bar.update(s - bar.n),
        )
    assert model.adaptation is not None
    print(model.adaptation.verdict)
    return model


def cell_scores(
    model: Model, pairs: Mapping[ImageSource, Path], open_image: _Opener
) -> tuple[pd.DataFrame, str]:
    """Match each image's cells with its outlines, within any regions that are drawn with those."""
    scores = {}
    for source, path in pairs.items():
        image = open_image(source)
        truth = _read(model, path, image, source)
        with about(source.path):
            scores[source.title] = _score(model, image, truth)
    total = sum(scores.values(), CellScore())
    rows = [(name, s.true, s.found, s.hits, s.f1, s.count_error) for name, s in scores.items()]
    table = pd.DataFrame(rows, columns=["file", "true", "found", "matched", "f1", "count_error"])
    return (
        table,
        f"F1 {total.f1:.3f} and count error {total.count_error:.1%}, on {total.true} cells.",
    )


def _read(model: Model, path: Path, image: Image, source: ImageSource) -> Outlined:
    setup = CellSetup.from_model(model)
    if setup is None:
        raise InputError("Outlines are of cells, and the model finds none. Give --nucleus NAME.")
    return read_outlines(path, image, source.path, nuclei=not setup.cytoplasm)


def _score(model: Model, image: Image, truth: Outlined) -> CellScore:
    part = _around_regions(image, truth)
    if image.n_times * np.prod(part.shape) > _MOST_PIXELS:
        raise InputError("It is too large to score whole. Draw a region around the outlined cells.")
    if isinstance(truth.cells, list):
        true = painted(truth.cells, image.n_times, part)
    else:
        true = image.to_grid(truth.cells).astype(np.int32)
    where = dict(zip("ZYX", part.slices, strict=True))
    pixels = image.data[tuple(where.get(axis, slice(None)) for axis in image.axes)]
    image = replace(image, data=np.asarray(pixels), levels=())
    found = image.to_grid(find_cells(Predictor(model, image)).labels)
    if truth.regions:
        found, true = (_in_regions(each, truth, part) for each in (found, true))
    return match_cells(found, true)


def _around_regions(image: Image, truth: Outlined) -> Box:
    corners = [shape.outline()[:, 2:] for shape in truth.regions if not shape.is_excluded]
    if not corners:
        return image.volume()
    points, (depth, *sides) = np.concatenate(corners), image.volume_shape
    start, stop = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    return make_box(0, (0, *start.clip(0)), (depth, *np.minimum(stop, sides)))


def _in_regions(labels: NDArray[Any], truth: Outlined, part: Box) -> NDArray[Any]:
    """Keep the cells whose centre lies in the regions."""
    *_, y, x = where = np.nonzero(labels)
    places = pd.DataFrame({"y_px": y + part.start[1], "x_px": x + part.start[2]})
    centres = places.groupby(labels[where]).mean()
    return labels * np.isin(labels, centres.index[in_regions(centres, truth.regions)])

"""Which of the objects are wanted, and the class of each. Strokes are the examples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from chromacell.cells.masks import Mask, among
from chromacell.cells.segment.objects import Objects
from chromacell.cells.segment.population import UNWANTED, Examples, Population, Window
from chromacell.cells.segment.search import Search

LEAST_PEAK = 0.25

_LEAST_MARKED = 0.03
_TOLERANCE, _DOUBT = 0.24, 0.08  # in peak height: what costs nothing, and what costs a factor of e
_CENTRAL = 0.5  # of an object's peak
_FEWEST_EXAMPLES = 3
_SAY_OF_EXAMPLES = 0.9  # under 1, so that a class map that is of one mind stands
_SURELY_UNWANTED = 0.9
_SHRINKAGE, _UNLIKE = 0.1, 25.0


def voted_kinds(objects: Objects, window: Window, population: Population) -> NDArray[np.float64]:
    """Give (object, kind): the share of each object that the class map gives to each kind."""
    classes = objects.at(window.classes)
    return np.column_stack([objects.means(classes == kind) for kind in population.kinds])


def drawn_kinds(objects: Objects, window: Window, population: Population) -> NDArray[np.int64]:
    """Give the kind that each object was drawn on with, or -1. A stroke on its rim says nothing."""
    marks, kinds = window.marks, np.array([*population.kinds, UNWANTED])
    votes = np.zeros((len(objects.peaks), len(kinds)))
    if len(marks.places) and len(objects.where):
        places = np.ravel_multi_index(tuple(marks.places.T), objects.shape)
        pixel = objects.where.searchsorted(places).clip(max=len(objects.where) - 1)
        owners = objects.owners[pixel]
        hits = objects.where[pixel] == places
        hits &= objects.depths[pixel] >= _CENTRAL * objects.peaks[owners]
        hits &= ~among(marks.classes, population.cytoplasm)
        column = np.select([marks.classes == kind for kind in kinds], range(len(kinds)), -1)
        np.add.at(votes, (owners[hits], column[hits]), 1)
    return np.where(votes.any(axis=1), kinds[votes.argmax(axis=1)], -1)


def looks(objects: Objects, window: Window, search: Search) -> NDArray[np.float64]:
    """Give (object, feature): each channel's contrast, the size, and the elongation."""
    assert window.pixels is not None
    size = np.log(objects.areas() / search.population.radius**2)
    objects = objects.trimmed(objects.depths >= _CENTRAL * objects.peaks[objects.owners])
    colors = search.mixes.contrasts(objects.at(window.pixels)).T
    y, x = np.divmod(objects.where % (objects.shape[1] * objects.shape[2]), objects.shape[2])
    y, x = (place - objects.means(place)[objects.owners] for place in (y, x))
    yy, xx, yx = objects.means(y * y) + 0.1, objects.means(x * x) + 0.1, objects.means(y * x)
    elongation = np.hypot(yy - xx, 2 * yx) / (yy + xx)
    return np.column_stack([*map(objects.means, colors), size, elongation])


def choose(
    objects: Objects, window: Window, search: Search, min_size: float, refine: bool
) -> tuple[Mask, NDArray[np.uint8]]:
    """Tell which objects are cells, and give the kind of each."""
    population = search.population
    scores = voted_kinds(objects, window, population)
    keep = objects.means(among(objects.at(window.classes), population.values)) >= _LEAST_MARKED
    if refine and population.examples is not None and window.pixels is not None:
        features, (taught, known) = looks(objects, window, search), population.examples
        wanted = taught != UNWANTED
        # The class of a cell is a matter of its stain, while any of its looks may rule it out.
        colors = Examples(taught[wanted], known[wanted, :-2])
        scores += _SAY_OF_EXAMPLES * _likeness(colors, features[:, :-2], population.kinds)
        keep &= _likeness(population.examples, features, (UNWANTED,))[:, 0] < _SURELY_UNWANTED
    kinds = scores.argmax(axis=1)
    peaks, areas = np.array([population.usual(kind) for kind in population.kinds])[kinds].T
    # The surer the network is of an object, the smaller it may be.
    doubt = (peaks - _TOLERANCE - objects.peaks) / _DOUBT
    least = min_size * areas * np.exp(doubt if refine else doubt.clip(max=0))
    keep &= (objects.areas() >= least) & (
        objects.peaks >= np.maximum(LEAST_PEAK, peaks / 2) * refine
    )
    drawn, values = drawn_kinds(objects, window, population), np.array(population.kinds)[kinds]
    return np.where(drawn < 0, keep, drawn > 0), np.where(drawn > 0, drawn, values).astype(np.uint8)


def _likeness(examples: Examples, features: NDArray[Any], kinds: tuple[int, ...]) -> NDArray[Any]:
    """Give (object, kind) probabilities by linear discriminants, or 0 where there is no telling."""
    taught, owners, counts = np.unique(examples.kinds, return_inverse=True, return_counts=True)
    is_known, result = counts >= _FEWEST_EXAMPLES, np.zeros((len(features), len(kinds)))
    if is_known.sum() < 2 or not np.isin(kinds, taught[is_known]).all():
        return result
    spread = examples.features.std(axis=0) + 1e-12
    known = examples.features / spread
    means = np.array([known[owners == each].mean(axis=0) for each in range(len(taught))])
    offsets = known - means[owners]
    scatter = offsets.T @ offsets / len(known) + _SHRINKAGE * np.eye(len(spread))
    gaps = features[:, None] / spread - means[is_known]
    distances = np.einsum("okf,fg,okg->ok", gaps, np.linalg.inv(scatter), gaps)
    shares = softmax(np.log(counts[is_known]) - distances / 2, axis=1)
    shares *= distances.min(axis=1, keepdims=True) < _UNLIKE + len(spread)
    return shares[:, taught[is_known].searchsorted(kinds)]

"""Serving models whose features are a pixel's own values."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.color.recipe import ColorRecipe
from chromacell.classifiers.color.table import ByteTable, FloatTable
from chromacell.classifiers.nearest import group_prototypes, search
from chromacell.classifiers.pixels import byte_triples, flat_output, float_planes, float_strips
from chromacell.classifiers.protocol import OUTPUT_DTYPES, Maps, Output, Prototypes
from chromacell.image import Box, Image

_WORTH_A_TABLE, _WORTH_A_FINE_TABLE = 2**16, 2**20
_COARSE_DEPTH, _FINE_DEPTH = 5, 6


class ColorEngine:
    """Gives each pixel the class of the prototype nearest to its raw values.

    A pixel with a missing or infinite value is unfamiliar, has no confidence, and goes to the
    background, or to the first class if none is marked so.
    """

    def __init__(self, recipe: ColorRecipe, prototypes: Prototypes, image: Image, t: int) -> None:
        self._image = image
        self._reach = prototypes.reach
        classes = prototypes.classes
        foreground = np.ones(256, bool)
        foreground[list(prototypes.background)] = False
        order = np.lexsort((classes, foreground[classes]))
        self._prototypes = prototypes.points[order].tobytes()
        self._labels: Maps = {"classes": classes[order], "prototypes": order + 1}

    def tile(self, box: Box) -> None:
        return None

    def fill(self, box: Box, maps: Maps) -> None:
        block = self._image.block(box)
        if "confidence" in maps or "unfamiliar" in maps:
            self._rate(block, maps)
        elif "classes" in maps:
            self._labeller("classes").fill(block, maps["classes"])
        if "prototypes" in maps:
            self._labeller("prototypes").fill(block, maps["prototypes"])
            np.subtract(maps["prototypes"], 1, out=maps["prototypes"])

    def _labeller(self, output: Output) -> "_Labeller":
        labels = self._labels[output].astype(OUTPUT_DTYPES[output])
        with _CACHE_LOCK:
            return _shared_labeller(self._prototypes, labels.tobytes(), output)

    def _rate(self, block: NDArray[Any], maps: Maps) -> None:
        groups = self._labeller("classes").groups
        for strip in float_strips(block):
            shape = block[strip].shape[:-1]
            found = search(float_planes(block[strip]), groups)
            if "classes" in maps:
                maps["classes"][strip] = found.labels.reshape(shape)
            if "unfamiliar" in maps:
                # As a float64, since a reach may be too large for float32.
                unfamiliar = (found.distance > np.float64(self._reach)) | np.isinf(found.distance)
                maps["unfamiliar"][strip] = unfamiliar.reshape(shape)
            if "confidence" in maps:
                with np.errstate(invalid="ignore"):
                    ratio = np.fmin(found.distance / found.runner_up, 1)
                maps["confidence"][strip] = ((1 - ratio) / (1 + ratio)).reshape(shape)


class _Labeller:
    """Searches pixel by pixel until it has seen enough pixels for a table to pay."""

    def __init__(self, prototypes: NDArray[np.float32], labels: NDArray[Any]) -> None:
        self.groups = group_prototypes(prototypes, labels)
        self._dtype = labels.dtype.type
        self._seen = 0
        self._tables: dict[tuple[Any, ...], Any] = {}
        self._lock = threading.Lock()

    def fill(self, block: NDArray[Any], target: NDArray[Any]) -> None:
        self._seen += target.size
        tabled = block.shape[-1] <= 3 and self._seen >= _WORTH_A_TABLE
        depth = _FINE_DEPTH if self._seen >= _WORTH_A_FINE_TABLE else _COARSE_DEPTH
        with flat_output(target) as flat:
            if tabled and block.dtype == np.uint8:
                self._table(ByteTable).label(byte_triples(block), flat)
                return
            for strip in float_strips(block):
                planes, out = float_planes(block[strip]), flat.reshape(target.shape)[strip].ravel()
                if tabled:
                    self._table(FloatTable, depth).label(planes, out)
                else:
                    out[:] = search(planes, self.groups).labels

    def _table(self, kind: type, *depth: int) -> Any:
        with self._lock:
            if (kind, *depth) not in self._tables:
                self._tables[kind, *depth] = kind(self.groups, self._dtype, *depth)
            return self._tables[kind, *depth]


_CACHE_LOCK = threading.Lock()


@lru_cache(maxsize=4)
def _shared_labeller(prototypes: bytes, labels: bytes, output: Output) -> _Labeller:
    # Keyed by content, so that tables are never pickled and copies of a model share them.
    values = np.frombuffer(labels, OUTPUT_DTYPES[output])
    return _Labeller(np.frombuffer(prototypes, np.float32).reshape(len(values), -1), values)


def forget_tables() -> None:
    """Free the colour tables of the models last used."""
    _shared_labeller.cache_clear()

"""A predictor that classifies no pixel twice."""

import math
import threading
from collections.abc import Generator

import numpy as np
from cachetools import LRUCache

from chromacell.classifiers.protocol import Maps, Output
from chromacell.image import Box, Image
from chromacell.model.model import Model
from chromacell.model.predictor import Predictor

_KEPT_BYTES = 96 << 20
_LEAST_SHARE = 1 / 8  # Working around a smaller piece costs more than the piece saves.


class RememberingPredictor(Predictor[Model]):
    """Keeps its latest boxes, for the preview and the cell finder to share as the view moves."""

    def __init__(self, model: Model, image: Image, rescale: bool = True) -> None:
        super().__init__(model, image, rescale=rescale)
        self._lock = threading.Lock()
        self._known: LRUCache[tuple[Box, tuple[Output, ...]], Maps] = LRUCache(_KEPT_BYTES, _size)

    def fill(self, box: Box, maps: Maps) -> Generator[float, None, None]:
        with self._lock:
            known = [(at, own) for (at, _), own in self._known.items() if maps.keys() <= own.keys()]
        known.sort(key=lambda piece: -_volume(_overlap(box, piece[0])))
        missing = [box]
        for at, own in known:
            if _volume(shared := _overlap(box, at)) >= _LEAST_SHARE * _volume(box):
                for output, values in maps.items():
                    values[shared.within(box)] = own[output][shared.within(at)]
                missing = [rest for part in missing for rest in _without(part, shared)]
        for index, part in enumerate(missing):
            for share in super().fill(
                part, {key: own[part.within(box)] for key, own in maps.items()}
            ):
                yield (index + share) / len(missing)
        if missing and _size(maps) <= _KEPT_BYTES:
            with self._lock:
                self._known[box, tuple(maps)] = {key: own.copy() for key, own in maps.items()}


def _size(maps: Maps) -> int:
    return sum(values.nbytes for values in maps.values())


def _volume(box: Box) -> int:
    return math.prod(box.shape)


def _overlap(first: Box, second: Box) -> Box:
    start = np.maximum(first.start, second.start)
    stop = np.maximum(np.minimum(first.stop, second.stop), start) if first.t == second.t else start
    return Box(first.t, tuple(start.tolist()), tuple(stop.tolist()))


def _without(box: Box, hole: Box) -> list[Box]:
    """Cut what is left of a box into at most six."""
    if not _volume(hole := _overlap(box, hole)):
        return [box]
    parts, start, stop = [], list(box.start), list(box.stop)
    for axis in range(3):
        for low, high in ((start[axis], hole.start[axis]), (hole.stop[axis], stop[axis])):
            start[axis], stop[axis], kept = low, high, (start[axis], stop[axis])
            parts.append(Box(box.t, tuple(start), tuple(stop)))  # type: ignore[arg-type]
            start[axis], stop[axis] = kept
        start[axis], stop[axis] = hole.start[axis], hole.stop[axis]
    return [part for part in parts if _volume(part)]

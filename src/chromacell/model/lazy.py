"""Predicting on dask arrays, on any scheduler."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from chromacell.image import Array, Box, Image


def is_dask(array: Array) -> bool:
    """Tell a dask array from others, without importing dask."""
    return hasattr(array, "__dask_graph__")


def read_in_place(image: Image) -> Image:
    """Make each slice of a dask image compute in the thread that asks for it.

    That thread may be a dask worker's, where waiting for other tasks could deadlock.
    """
    if not is_dask(image.data):
        return image
    data, *levels = (_InPlace(a) if is_dask(a) else a for a in (image.data, *image.levels))
    return replace(image, data=data, levels=tuple(levels))


def time_point(image: Image, t: int) -> Image:
    """Cut a dask image down to one time point, so that only that part travels between workers."""
    if image.n_times == 1:
        return image
    where = tuple(slice(t, t + 1) if axis == "T" else slice(None) for axis in image.axes)
    data, *levels = (_culled(array[where]) for array in (image.data, *image.levels))
    return replace(image, data=data, levels=tuple(levels))


def lazy_grid(
    image: Image,
    prepare: Callable[[int], Any],
    compute: Callable[[Box, Any], NDArray[Any]],
    dtype: Any,
    channels: int | None = None,
) -> Array:
    """Build a (t, z, y, x) or (t, z, y, x, channel) dask array, in the image's spatial chunks.

    ``prepare(t)`` runs once a time point, and ``compute(box, prepared)`` once a chunk, with the box
    at time 0. Tasks read their own pixels, because only the engine knows what halo it needs.
    """
    import dask.array as da

    sizes = dict(zip(image.axes, image.data.chunks, strict=True))
    chunks = [(1,) * image.n_times, *(sizes.get(axis, (1,)) for axis in "ZYX")]
    spans = [list(enumerate(pairwise(accumulate(each, initial=0)))) for each in chunks[1:]]
    last = () if channels is None else (0,)
    # A graph by hand, because dask's fusion would copy `prepare` into the task of every chunk.
    name = f"chromacell-{uuid4().hex}"
    graph: dict[Any, Any] = {f"model-{name}": (partial(_same, prepare),)}
    for t in range(image.n_times):
        graph[f"statistics-{name}", t] = (partial(_call, t), f"model-{name}")
        for parts in product(*spans):
            index, bounds = zip(*parts, strict=True)
            box = Box(0, *zip(*bounds, strict=True))
            graph[name, t, *index, *last] = (partial(compute, box), (f"statistics-{name}", t))
    chunks += [] if channels is None else [(channels,)]
    return da.Array(graph, name, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype))


def _culled(array: Array) -> Array:
    import dask

    return dask.optimize(array)[0] if is_dask(array) and not _is_persisted(array) else array


def _is_persisted(array: Array) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and bool(distributed.futures_of(array))


def _same(value: Any) -> Any:
    return value


def _call(t: int, prepare: Callable[[int], Any]) -> Any:
    return prepare(t)


class _InPlace:
    """A dask array whose slices are NumPy arrays."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim
        self.chunksize = array.chunksize
        self._persisted = _is_persisted(array)

    def __getitem__(self, where: Any) -> NDArray[Any]:
        part = self._array[where]
        if not self._persisted:
            return part.compute(scheduler="synchronous")
        import distributed

        # A persisted array lives on the cluster. A worker gives up its slot while it waits for it.
        try:
            distributed.get_worker()
        except ValueError:
            return part.compute()
        with distributed.worker_client() as client:
            return client.compute(part).result()

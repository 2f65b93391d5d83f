"""Label pyramids, built block by block in one pass over the source."""

import tempfile
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from chromacell.errors import InputError
from chromacell.io.lazy import LazyArray, Region, assemble, regions
from chromacell.threads import map_threads

BLOCK = 2048
"""The side of the squares in which labels are read."""

_LARGEST_FLAT = 4096
_COARSEST = 1024
_SPOOL_IN_MEMORY = 32 << 20

Result = TypeVar("Result")


class Pyramid:
    """Levels that each keep every second row and column of the last, and so invent no label.

    Parameters
    ----------
    labels
        Shape (t, z, y, x).
    spool
        Holds the compressed pixels of the coarser levels until their turn.
    """

    def __init__(self, labels: LazyArray, spool: IO[bytes]) -> None:
        self.dtype = _storable(labels.dtype)
        self.shapes = [labels.shape]
        while has_pyramid(labels.shape) and max(self.shapes[-1][2:]) > _COARSEST:
            t, z, y, x = self.shapes[-1]
            self.shapes.append((t, z, (y + 1) // 2, (x + 1) // 2))
        # Labels with no pyramid are narrow enough to be taken in whole rows.
        self._block = (1, 1, BLOCK, BLOCK if len(self.shapes) > 1 else _LARGEST_FLAT)
        self._labels, self._first = labels, 0
        self._spool = spool
        self._lock = threading.Lock()
        self._pieces: dict[tuple[int, ...], tuple[int, int, tuple[int, ...]]] = {}
        self._running: Generator[Any, None, None] | None = None

    def map(
        self, level: int, function: Callable[[Region, NDArray[Any]], Result]
    ) -> Iterator[Result]:
        """Call ``function(region, block)`` on threads. Go through the levels finest first."""

        def work(region: Region) -> Result:
            block = self._read(level, region)
            if level + 1 < len(self.shapes):
                t, z, y, x = (along.start for along in region)
                self._keep((level + 1, t, z, y // BLOCK, x // BLOCK), block[..., ::2, ::2])
            return function(region, block)

        self._running = map_threads(work, regions(self.shapes[level], self._block))
        return self._running

    def start_after(self, level: int, labels: LazyArray) -> None:
        """Leave out the levels up to this one, whose labels are given."""

        def halved(region: Region) -> NDArray[Any]:
            finer = (slice(2 * along.start, 2 * along.stop) for along in region[2:])
            return labels[*region[:2], *finer][..., ::2, ::2]

        self._first = level + 1
        self._labels = LazyArray(self.shapes[self._first], labels.dtype, halved)

    def close(self) -> None:
        """Wait for the threads, so that none writes after a failure has been cleaned up."""
        if self._running is not None:
            self._running.close()

    def _read(self, level: int, region: Region) -> NDArray[Any]:
        if level > self._first:
            piece_shape = (1, 1, BLOCK // 2, BLOCK // 2)
            return assemble(piece_shape, self.dtype, partial(self._take, level), region)
        block = self._labels[region]
        if block.dtype.itemsize == 8 and not 0 <= block.min() <= block.max() < 2**32:
            raise InputError(
                f"The labels run from {block.min()} to {block.max()}, but a label file holds 0 to "
                f"{2**32 - 1}. Number them from 1."
            )
        return block.astype(self.dtype, copy=False)

    def _keep(self, key: tuple[int, ...], piece: NDArray[Any]) -> None:
        packed = imagecodecs.lz4_encode(piece.tobytes(), header=True)
        with self._lock:
            self._pieces[key] = self._spool.seek(0, 2), self._spool.write(packed), piece.shape

    def _take(self, level: int, position: tuple[int, ...]) -> NDArray[Any]:
        with self._lock:
            offset, length, shape = self._pieces.pop((level, *position))
            self._spool.seek(offset)
            packed = self._spool.read(length)
        return np.frombuffer(imagecodecs.lz4_decode(packed, header=True), self.dtype).reshape(shape)


def has_pyramid(shape: tuple[int, ...]) -> bool:
    return max(shape[-2:]) > _LARGEST_FLAT


@contextmanager
def label_pyramid(labels: LazyArray, folder: Path) -> Iterator[Pyramid]:
    """Make a pyramid whose spool overflows into `folder`."""
    with (
        tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY, dir=str(folder)) as spool,
        closing(Pyramid(labels, spool)) as pyramid,
    ):
        yield pyramid


def _storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Give the nearest dtype that OME has, which lacks booleans and 64-bit integers."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    return np.dtype(np.uint32) if dtype.itemsize == 8 else dtype.newbyteorder("=")

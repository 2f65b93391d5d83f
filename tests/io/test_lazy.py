import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

from chromacell.io.lazy import LazyArray, assemble

PIXELS = np.arange(4 * 9 * 7).reshape(4, 9, 7)


def chunk(position):
    z, y, x = position
    return PIXELS[z : z + 1, 4 * y : 4 * y + 4, 3 * x : 3 * x + 3]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(basic_indices(PIXELS.shape, allow_newaxis=True))
def test_indexing_chunks_equals_numpy(key):
    lazy = LazyArray(PIXELS.shape, int, lambda region: assemble((1, 4, 3), int, chunk, region))
    np.testing.assert_array_equal(lazy[key], PIXELS[key], strict=True)


def test_a_thumbnail_is_read_in_small_blocks():
    sizes = []

    def read(region):
        pixels = np.broadcast_to(np.uint8(1), (9000, 9000))[region]
        sizes.append(pixels.size)
        return pixels

    assert LazyArray((9000, 9000), np.uint8, read)[::100, ::100].sum() == 90 * 90
    assert max(sizes) <= 2048**2

import numpy as np
import pytest
from scipy import ndimage

import chromacell as cc
from chromacell.classifiers.background.levels import ImageStatistics
from chromacell.classifiers.context import surroundings
from chromacell.classifiers.context.correction import Correction
from chromacell.classifiers.filters import weighted_sums

BINOMIAL = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256


def blur(plane):
    return ndimage.correlate(plane, BINOMIAL, mode="nearest")


def most(plane):
    return ndimage.maximum_filter(plane, 5, mode="nearest")


def least(plane):
    return ndimage.minimum_filter(plane, 5, mode="nearest")


def halve(plane, how=np.mean):
    even = np.pad(plane, [(0, side % 2) for side in plane.shape], "edge")
    return how(even.reshape(len(even) // 2, 2, -1, 2), axis=(1, 3))


def double(plane, like):
    return ndimage.map_coordinates(
        plane, np.indices(like.shape) / 2 - 0.25, order=1, mode="nearest"
    )


def reference_measures(plane):
    half = halve(plane)
    blocks = half.repeat(2, 0).repeat(2, 1)[: plane.shape[0], : plane.shape[1]]
    grain, quarter = halve(halve(abs(plane - blocks))), halve(blur(half))
    eighth, peaks = blur(halve(blur(quarter))), halve(quarter, np.max)
    return [
        blur(quarter),
        double(double(blur(blur(halve(eighth))), eighth), quarter),
        blur(most(quarter)),
        double(blur(most(peaks)), quarter),
        double(double(blur(most(halve(peaks, np.max))), eighth), quarter),
        blur(least(quarter)),
        most(least(quarter)),
        least(most(quarter)),
        blur(grain),
        blur(least(grain)),
        blur(halve(abs(blur(half) - half))),
    ]


def measures_of(image, sign=1.0):
    """Give the coarse measures of the only channel, as (measure, z, y, x)."""
    statistics = ImageStatistics(image, 0)
    correction = Correction.of(statistics.fill, statistics.levels(sign, False), np.full(1, 100))
    around = surroundings.measure_surroundings(image, image.volume(), correction, both_signs=True)
    return around.coarse[:, 0]


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (33, 1), (61, 90), (150, 131)])
@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_measures_equal_plain_scipy(shape, sign):
    plane = np.random.default_rng(0).uniform(0, 100, shape)
    opposite = reference_measures(-sign * plane)[surroundings.EXTREMES]
    found = measures_of(cc.Image(plane, "YX"), sign)[:, 0]
    np.testing.assert_allclose(found, reference_measures(sign * plane) + opposite, atol=1e-3)


@pytest.mark.parametrize("features", [1, 2, 3, 7])
def test_weighted_sums_equal_a_matrix_product(features):
    rng = np.random.default_rng(0)
    weights, planes, start = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [(5, features), (features, 1100), (5, 1100)]
    )
    np.testing.assert_allclose(weighted_sums(weights, planes), weights @ planes, atol=1e-5)
    highest = np.maximum.reduceat(weights @ planes + start, [0, 3, 4])
    found = weighted_sums(weights, planes, start, np.array([0, 3, 4, 5]))
    np.testing.assert_allclose(found, highest, atol=1e-5)


@pytest.mark.parametrize(("z_step", "planes_reached"), [(2.0, 11), (5.0, 5), (100.0, 1)])
def test_a_peak_is_seen_through_as_many_planes_as_the_voxel_size_allows(z_step, planes_reached):
    stack = np.zeros((15, 32, 32))
    stack[7] = 1
    image = cc.Image(stack, "ZYX", {"Z": z_step, "Y": 1, "X": 1})
    assert measures_of(image)[surroundings.NEAR_PEAK, :, 4, 4].sum() == planes_reached

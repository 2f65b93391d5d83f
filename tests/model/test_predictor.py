import pickle

import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import chromacell as cc
from chromacell.classifiers.pixels import sample_pixels
from chromacell.model.predictor import Predictor
from chromacell.synthetic.examples import blood_smear
from tests.published import assert_nearest, color_model, random_model

METHODS = ("predict", "confidence", "unfamiliar", "recolor")
MODELS = {"colour": random_model(high=4095), "hue": cc.hue_som()}
SERIES = np.random.default_rng(0).integers(0, 4096, (2, 3, 20, 30, 3), np.uint16)


def series(data=SERIES):
    return cc.Image(data, "TZYXC")


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["YXC", "TYXS", "ZYXC", "TZYXC"]).flatmap(st.permutations),
    st.sampled_from([None, 1, 3]),
    st.sampled_from(["u1", "f4"]),
)
def test_results_keep_the_axes_in_any_order_and_tiling(letters, tile, dtype):
    model, axes = random_model(), "".join(letters)
    shape = [{"T": 2, "Z": 3, "Y": 4, "X": 5}.get(axis, 3) for axis in axes]
    pixels = np.random.default_rng(0).uniform(0, 255, shape).astype(dtype)
    image, channel = cc.Image(pixels, axes), axes.replace("S", "C").index("C")
    classes = model.predict(image, tile=tile)
    assert_nearest(model, np.moveaxis(pixels, channel, -1), classes)
    recolored = model.recolor(image, tile=tile)
    assert (recolored.shape, recolored.dtype) == (pixels.shape, pixels.dtype)
    offsets = np.moveaxis(recolored, channel, -1)[..., None, :] - model.prototypes
    assert np.abs(offsets).max(axis=-1).min(axis=-1).max() <= 0.5
    assert np.array_equal(model.predict(cc.Image(recolored, axes)), classes)


@pytest.mark.parametrize("method", METHODS)
def test_a_series_equals_its_frames(method):
    apply = getattr(MODELS["colour"], method)
    assert np.array_equal(apply(series()), [list(map(apply, stack)) for stack in SERIES])


def test_a_grey_image_is_recoloured_in_grey():
    recolored = color_model([[-5], [99.6], [300]]).recolor(np.array([[3, 90, 250]], np.uint8))
    assert recolored.tolist() == [[0, 100, 255]]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", MODELS)
def test_dask_stays_lazy_and_equals_numpy(name, method):
    reads = []
    chunked = da.from_array(SERIES, (2, 2, 11, 17, 2))
    watched = chunked.map_blocks(lambda block: reads.append(1) or block, meta=SERIES[:0])
    apply = getattr(MODELS[name], method)
    lazy, expected = apply(series(watched)), apply(series())
    assert isinstance(lazy, da.Array)
    assert not reads
    assert lazy.dtype == expected.dtype
    assert np.array_equal(lazy.compute(), expected)


def test_a_context_model_reads_its_halo_across_chunks():
    example = blood_smear(shape=(150, 200))
    model, pixels = example.train(), example.image.data
    lazy = model.predict(da.from_array(pixels, (64, 90, 3)))
    assert np.array_equal(pickle.loads(pickle.dumps(lazy)).compute(), model.predict(pixels))


def test_statistics_are_taken_once_a_time_point(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "chromacell.classifiers.hue.engine.sample_pixels",
        lambda *arguments: calls.append(1) or sample_pixels(*arguments),
    )
    MODELS["hue"].predict(series(da.from_array(SERIES, (1, 1, 10, 10, 3)))).compute()
    assert len(calls) == len(SERIES)


def test_one_worker_with_one_thread_does_not_deadlock():
    distributed = pytest.importorskip("distributed")
    model, lazy = MODELS["hue"], da.from_array(SERIES, (1, 3, 10, 30, 3))
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    options |= {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**options) as client:
        for data in lazy, client.persist(lazy + 0):
            found = client.compute(model.predict(series(data))).result(timeout=60)
            assert np.array_equal(found, model.predict(series()))


def test_zarr_gives_numpy():
    stored = zarr.create_array({}, data=SERIES, chunks=(1, 2, 8, 8, 3))
    found = MODELS["hue"].predict(series(stored))
    assert isinstance(found, np.ndarray)
    assert np.array_equal(found, MODELS["hue"].predict(series()))


def test_a_pickled_predictor_leaves_its_tables_behind():
    image = np.broadcast_to(np.arange(300, dtype=np.uint8)[:, None], (300, 300, 3))
    predictor = Predictor(random_model(), image)
    expected = predictor.whole("classes")
    packed = pickle.dumps(predictor)
    assert len(packed) < image.size + 10_000
    assert np.array_equal(pickle.loads(packed).whole("classes"), expected)


def test_time_points_have_their_own_statistics():
    frames = np.stack([SERIES[0, 0], SERIES[0, 0] // 16, SERIES[0, 0] * 16])
    together = MODELS["hue"].predict(cc.Image(frames, "TYXC"))
    assert np.array_equal(together, [MODELS["hue"].predict(frame) for frame in frames])


def test_only_patches_of_a_slide_are_sampled():
    read = []

    class Slide:
        shape, dtype = (100_000, 100_000), np.dtype("u2")

        def __getitem__(self, where):
            read.append(np.broadcast_to(np.uint16(7), self.shape)[where])
            return read[-1]

    assert (sample_pixels(cc.Image(Slide(), "YX"), 0, 1000) == 7).all()
    assert 0 < sum(patch.size for patch in read) < 10**6


def test_other_channels_and_bad_tiles_are_refused():
    with pytest.raises(ValueError, match="has 1 channel, but the model learned from 3"):
        random_model().predict(np.zeros((4, 4)))
    with pytest.raises(ValueError, match="tile is 0"):
        random_model().predict(np.zeros((4, 4, 3)), tile=0)

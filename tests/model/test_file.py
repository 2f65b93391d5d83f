import io
import json
import zipfile
from dataclasses import is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import chromacell as cc
from chromacell.learning.collect import collect_samples
from chromacell.learning.train import learn
from chromacell.model.file import SUFFIX
from chromacell.model.format.document import VERSION
from chromacell.model.format.plain import field_values
from chromacell.model.samples import Samples
from chromacell.synthetic.examples import blood_smear
from tests.published import random_model

STORED = sorted((Path(__file__).parent / "stored").glob(f"*{SUFFIX}"))
PICTURE = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
SQUARE = np.array([[0, 1, 0, 0], [0, 1, 0, 4.5], [0, 1, 4.5, 4.5], [0, 1, 4.5, 0]])


def full_model(shapes=None):
    shapes = shapes or (
        cc.Shape("polygon", SQUARE * 3, "核 <b>", holes=(SQUARE + 1,)),
        cc.Shape("path", SQUARE[:2], "=1+1", width=2.5),
    )
    samples = Samples(
        name="é.png",
        channel_names=("a", "b", "核"),
        pixel_size=0.25,
        values=PICTURE[0].astype(">u2"),
        classes=np.arange(9, dtype=np.uint8) % 3 + 1,
        groups=np.arange(9, dtype=np.int32),
        counts={1: 3, 2: 3, 3: 300},
        shapes=shapes,
        context={"../wide": np.full((9, 2), np.nan, np.float16), "white": np.array(2.0)},
    )
    return replace(
        random_model(6),
        classes=tuple(cc.PixelClass(v, f"核 {v}", "#0a0b0c", v == 2) for v in (1, 2, 3)),
        pixel_size=0.25,
        channel_names=("a", "b", "核"),
        map_edges=np.array([[0, 1]]),
        settings={"$odd": (1, None), "far": float("inf")},
        samples=(samples,),
        cells={"nucleus": [3], "types": {"weights": np.eye(2)}},
    )


def as_data(value):
    if is_dataclass(value):
        return type(value), as_data(field_values(value))
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [as_data(item) for item in value]
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


@pytest.fixture
def saved(tmp_path):
    full_model().save(tmp_path / "模型.bin")
    return tmp_path / "模型.bin"


@pytest.fixture(scope="module", params=["colour", "hue", "context"])
def model(request):
    if request.param == "context":
        return blood_smear(shape=(120, 120)).train()
    return full_model() if request.param == "colour" else cc.hue_som((2, 2), fuzziness=0.3)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def assert_refused(path, cause):
    with pytest.raises(cc.InputError, match=cause) as refusal:
        cc.load_model(path)
    assert str(path) in str(refusal.value)


def works_or_is_refused(path):
    try:
        model = cc.load_model(path)
    except cc.InputError as error:
        return str(path) in str(error)
    picture = PICTURE[..., 0] if model.recipe.n_channels == 1 else PICTURE
    is_classified = set(model.predict(picture).flat) <= set(model.class_names)
    return is_classified and model.recolor(picture).shape == picture.shape


def test_everything_comes_back(model, tmp_path):
    model.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    loaded = cc.load_model(tmp_path / "model")
    assert as_data(loaded) == as_data(model)
    assert loaded.fingerprint == model.fingerprint
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


def test_many_shapes_share_a_few_members(saved):
    few = len(members(saved))
    shapes = tuple(cc.Shape("rectangle", SQUARE + i, "a") for i in range(3000))
    full_model(shapes).save(saved)
    assert len(members(saved)) == few
    assert as_data(cc.load_model(saved).samples[0].shapes) == as_data(shapes)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_kept_files_still_give_their_labels(path):
    with np.load(path.with_suffix(".npz")) as kept:
        assert np.array_equal(cc.load_model(path).predict(kept["image"]), kept["classes"])


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_kept_files_are_saved_again_whole(path, tmp_path):
    model = cc.load_model(path)
    model.save(tmp_path / "again")
    assert as_data(cc.load_model(tmp_path / "again")) == as_data(model)
    kept = json.loads(members(path)["model.json"])["model"]
    assert [each.name for each in model.samples] == [each["name"] for each in kept["samples"]]
    assert (model.settings, model.cells.keys()) == (kept["settings"], kept["cells"].keys())


def test_a_model_of_version_1_learns_more():
    old = cc.load_model(STORED[0].with_name(f"v1-context{SUFFIX}"))
    other = blood_smear(seed=1, shape=(240, 240))
    shapes = [each for each in other.shapes if each.class_name in old.class_names.values()]
    more = collect_samples(other.image, shapes, old.classes)
    for samples in old.samples, [*old.samples, more]:
        with np.load(STORED[0].with_name("v1-context.npz")) as kept:
            found = learn(samples, old.classes).predict(kept["image"])
            assert (found == kept["classes"]).mean() > 0.95


def test_a_bug_of_ours_is_not_reported_as_a_damaged_file(saved, monkeypatch):
    def broken(entry):
        raise ValueError("a bug")

    monkeypatch.setattr("chromacell.model.format.document.unpacked_shapes", broken)
    with pytest.raises(ValueError, match=r"^a bug$"):
        cc.load_model(saved)


def test_a_file_of_each_version_is_kept():
    versions = {json.loads(members(path)["model.json"])["version"] for path in STORED}
    assert versions == set(range(1, VERSION + 1))


def test_a_failed_save_leaves_the_old_file_whole(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="cannot keep"):
        replace(full_model(), cells={"code": print}).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        cc.load_model(tmp_path / "absent")


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    assert_refused(saved, "damaged")


def test_another_zip_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", a=1)
    assert_refused(tmp_path / "other.npz", "is not a chromacell model")


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(
        saved, {"model.json": json.dumps({"format": "chromacell model", "version": VERSION + 1})}
    )
    assert_refused(saved, "newer.*Upgrade")


def test_a_pickle_is_never_loaded(saved):
    rewrite(saved, {"arrays/0.npy": npy(np.array([{}], object))})
    assert_refused(saved, "real numbers")


def test_an_array_that_claims_terabytes_is_refused(saved):
    claim = npy(np.zeros((6, 3))).replace(b"(6, 3), }" + b" " * 12, b"(6000000000000, 3), }")
    rewrite(saved, {"arrays/0.npy": claim})
    assert_refused(saved, "real numbers")


def test_a_zip_bomb_is_refused(saved):
    rewrite(saved, {"arrays/0.npy": bytes(2**27)})
    assert_refused(saved, "would unpack to")


def test_changed_bytes_are_noticed_or_harmless(saved):
    rng, original = np.random.default_rng(0), np.frombuffer(saved.read_bytes(), np.uint8)
    expected, refusals = as_data(cc.load_model(saved)), 0
    for place in rng.integers(len(original), size=300):
        changed = original.copy()
        changed[place] ^= 1 << int(rng.integers(8))
        saved.write_bytes(changed.tobytes())
        try:
            loaded = cc.load_model(saved)
        except cc.InputError:
            refusals += 1
        else:
            assert as_data(loaded) == expected
    assert refusals > 100


def places(data):
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for key, item in items:
        yield data, key
        if isinstance(item, dict | list):
            yield from places(item)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_edited_contents_work_or_are_refused(path, tmp_path):
    rng = np.random.default_rng(0)
    odd_values = [None, -1, 0, 0.5, 10**30, "x", [], {}, [[]], True, {"$float": "nan"}]
    odd_arrays = [
        np.array(1),
        np.ones((0, 3)),
        np.full(6, -1),
        np.full((6, 3), 99),
        np.ones((6, 9)),
    ]
    saved, original, contents = tmp_path / "model", path.read_bytes(), members(path)
    for _ in range(150):
        document = json.loads(contents["model.json"])
        spots = list(places(document))
        holder, key = spots[rng.integers(len(spots))]
        if key == "$array":
            change = {holder[key]: npy(odd_arrays[rng.integers(len(odd_arrays))])}
        else:
            holder[key] = odd_values[rng.integers(len(odd_values))]
            change = {"model.json": json.dumps(document)}
        saved.write_bytes(original)
        rewrite(saved, change)
        assert works_or_is_refused(saved), (key, holder[key])

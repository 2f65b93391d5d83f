"""How ``train`` finds its images, and the mask of each."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from skimage.measure import label

import chromacell as cc
from chromacell.io.pairing import pair_annotations
from chromacell.learning.masks import class_masks, numbers_cells
from tests import scenes


def pairs_of(folder, images, masks, given=None):
    scenes.write_pictures(folder, *images.split(), *masks.split())
    inputs = [folder / name for name in images.split()]
    annotations = [folder / name for name in (given or masks).split()]
    pairs = pair_annotations(cc.find_images(inputs), annotations, inputs)
    return " ".join(path.relative_to(folder).as_posix() for path in pairs.values())


@pytest.mark.parametrize(
    ("images", "masks", "folder"),
    [
        ("img1.png img10.png img2.png", "img1_masks.png img10_masks.png img2_masks.png", "."),
        ("a.png a_b.png", "m/a_cp_masks.png m/a_b_cp_masks.png", "m"),
        ("Liver.png lung.png", "m/mask-liver.png m/mask-LUNG.png", "m"),
        ("t2.png t10.png", "m/seg002.png m/seg010.png", "m"),
        ("A01_raw.png B01_raw.png", "m/gt_A01.png m/gt_B01.png", "m"),
        ("a_img.png b_img.png", "m/a_masks.png m/b_masks.png", "m"),
        ("day1/a.png day2/a.png", "m/day1/a.png m/day2/a.png", "m"),
    ],
)
def test_masks_pair_by_name_in_any_order(tmp_path, images, masks, folder):
    for given in (masks, " ".join(masks.split()[::-1]), folder):
        assert pairs_of(tmp_path, images, masks, given) == masks


def test_cellposes_masks_are_told_from_what_else_it_leaves_beside_the_images(tmp_path):
    others = ("a_flows.png", "a_outlines.png", "b_dP.png", "b_cp_output.png")
    scenes.write_pictures(tmp_path, "a.png", "a_masks.png", "b.png", "b_cp_masks.png", *others)
    pairs = pair_annotations(cc.find_images(tmp_path), [tmp_path], [tmp_path])
    assert {image.stem: path.stem for image, path in pairs.items()} == {
        "a": "a_masks",
        "b": "b_cp_masks",
    }


def test_masks_pair_in_order_only_if_no_name_speaks_against_it(tmp_path):
    assert pairs_of(tmp_path, "a.png b.png", "y.png x.png") == "y.png x.png"
    for images, masks in (("a.png b.png", "b_mask.png x.png"), ("i1.png i2.png", "m2.png m3.png")):
        with pytest.raises(cc.InputError, match="no annotation of its name"):
            pairs_of(tmp_path, images, masks)
    with pytest.raises(cc.InputError, match="fits both"):
        pairs_of(tmp_path, "day1/c.png day2/c.png", "m/c.png", "m")


def test_train_and_segment_group_channel_files_alike(chromacell):
    Path("plate").mkdir()
    for seed, well in enumerate(("A01", "A02")):
        picture, truth = scenes.painted(seed)
        tifffile.imwrite(f"plate/{well}_w1.tif", picture[..., 0])
        tifffile.imwrite(f"plate/{well}_w2.tif", picture[..., 2])
    iio.imwrite("A02_mask.png", truth)
    trained = chromacell(
        "train plate --masks A02_mask.png --nucleus 2 --nucleus 3 --out m.chromacell"
    )
    segmented = chromacell("segment plate --model m.chromacell --out out")
    for outcome in (trained, segmented):
        assert (outcome.status, outcome.err) == (0, "")
        assert "A01_w1.tif and A01_w2.tif are one image's channels" in outcome.out
    assert cc.read_table("out/summary.csv")["cells"].tolist()[1] == label(truth > 1).max()


@pytest.mark.parametrize(("flags", "name"), [("", "cell"), ("--nucleus nucleus", "nucleus")])
def test_a_mask_with_a_number_per_cell_is_taken_as_outlines(chromacell, flags, name):
    cells = label(scenes.painted(0)[1] > 1)
    tifffile.imwrite("a.tif", (cells * 100).astype(np.uint16))
    outcome = chromacell(f"train images --masks a.tif {flags} --out m.chromacell")
    assert "taken as outlines" in outcome.out
    assert list(cc.load_model("m.chromacell").class_names.values()) == ["background", name]
    assert (
        f"{cells.max()} cells"
        in chromacell("segment images/a.png --model m.chromacell --out o").out
    )
    assert not chromacell("evaluate images --masks a.tif --model m.chromacell --out s.csv").status
    assert (cc.read_table("s.csv")["iou"] > 0.95).all()


def test_a_few_cells_are_told_from_classes_that_were_drawn_with_one_stroke_each():
    picture, truth = scenes.painted(0, (30, 128))
    image, cells = cc.Image(picture, "YXS"), label(truth > 1)
    assert numbers_cells(cells, image)
    assert not numbers_cells(truth, image)
    cells[0, 40:60] = cells.max() + 1
    assert not numbers_cells(cells, image)


def test_masks_in_python_get_the_same_care():
    picture, truth = scenes.painted(0)
    images, cells = [cc.Image(picture, "YXS")], label(truth > 1) * 100
    with pytest.warns(UserWarning, match="taken as outlines of 'cell'"):
        (mask,), names = class_masks([cells], images, None)
    assert names == ("background", "cell")
    assert np.array_equal(mask == 2, truth > 1)
    assert class_masks([truth], images, None)[0][0] is truth
    assert class_masks([cells], images, list("abc"))[0][0] is cells


def test_tables_of_samples_are_matched_by_their_headers(chromacell):
    Path("a.csv").write_text("DAPI,GFP,label\n" + "900,10,nucleus\n10,900,cytoplasm\n" * 9)
    Path("b.csv").write_text("gfp,dapi,label\n" + "20,800,nucleus\n800,20,cytoplasm\n" * 9)
    assert not chromacell("train a.csv b.csv --prototypes 2 --out m.chromacell").status
    image = cc.Image(np.uint16([[[15, 850]], [[850, 15]]]), "CYX", channel_names=("GFP", "DAPI"))
    assert cc.load_model("m.chromacell").predict(image).tolist() == [[1, 2]]


def test_images_of_two_pixel_sizes_train_the_model_that_python_does(chromacell):
    Path("masks").mkdir()
    for seed, (name, size) in enumerate({"c": 0.5, "d": 0.25}.items()):
        picture, truth = scenes.painted(seed)
        resolution = {"resolution": (1e4 / size,) * 2, "resolutionunit": "centimeter"}
        tifffile.imwrite(f"images/{name}.tif", picture, **resolution)
        iio.imwrite(f"masks/{name}.png", truth)
    assert not chromacell("train images --masks masks --out m.chromacell").status
    images = [cc.read(f"images/{name}.tif") for name in "cd"]
    expected = cc.train(images, [scenes.painted(seed)[1] for seed in range(2)])
    assert cc.load_model("m.chromacell").fingerprint == expected.fingerprint

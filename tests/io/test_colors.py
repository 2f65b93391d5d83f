"""Values come as the file means them."""

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

import chromacell as cc
from tests import scenes

STAINED = scenes.picture(0, (40, 50))
FLUORESCENT = (255 - STAINED) // 2
RAMP = np.arange(48).reshape(6, 8)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".jp2"])
@pytest.mark.parametrize(("pixels", "glass"), [(STAINED, 255), (FLUORESCENT, 0)])
def test_transparent_pixels_are_empty_glass(tmp_path, suffix, pixels, glass):
    rgba, expected = np.dstack([pixels, np.full((40, 50), 255, np.uint8)]), pixels.copy()
    rgba[:10], expected[:10] = (90, 0, 90, 0), glass
    rgba[20, 20, 3], expected[20, 20] = 51, np.rint(0.2 * pixels[20, 20] + 0.8 * glass)
    Picture.fromarray(rgba).save(tmp_path / f"a{suffix}", lossless=True)
    np.testing.assert_array_equal(cc.read(tmp_path / f"a{suffix}").data, expected)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("LA", ".png"), ("LA", ".tif"), ("P", ".png"), ("P", ".gif"), ("RGB", ".png")],
)
def test_so_they_are_in_grey_and_indexed_pictures(tmp_path, mode, suffix):
    grey = np.where(RAMP < 8, 0, 200).astype(np.uint8)
    picture = Picture.fromarray(grey).convert(mode)
    if mode == "LA":
        picture.putalpha(Picture.fromarray(grey > 0))
    else:
        picture.info["transparency"] = 0 if mode == "P" else (0, 0, 0)
    picture.save(tmp_path / f"a{suffix}")
    image = cc.read(tmp_path / f"a{suffix}")
    assert np.atleast_3d(image.data)[:2, 0, 0].tolist() == [255, 200]
    assert image.n_channels == (1 if mode == "LA" else 3)


def test_premultiplied_alpha_is_not_applied_twice(tmp_path, always_lazy):
    rgba = np.tile(np.uint8([200, 200, 200, 255]), (6, 8, 1))
    rgba[0] = 40, 40, 40, 51
    tifffile.imwrite(tmp_path / "a.tif", rgba, extrasamples=["assocalpha"], metadata=None)
    assert cc.read(tmp_path / "a.tif").data[:2, 0, 1].tolist() == [244, 200]


@pytest.mark.parametrize("options", [{"extrasamples": ["unspecified"], "metadata": None}, {}])
def test_a_fourth_sample_that_is_not_alpha_is_a_channel(tmp_path, options):
    pixels = np.dstack([STAINED, FLUORESCENT[..., 0]])
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", **options)
    image = cc.read(tmp_path / "a.tif")
    assert image.axes == "YXC"
    np.testing.assert_array_equal(image.data, pixels)
    pixels[..., 3] = 255
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", **options)
    np.testing.assert_array_equal(cc.read(tmp_path / "a.tif").data, STAINED)


def test_an_alpha_of_zeros_hides_no_picture(tmp_path):
    Picture.fromarray(np.pad(STAINED, ((0, 0), (0, 0), (0, 1)))).save(tmp_path / "a.png")
    np.testing.assert_array_equal(cc.read(tmp_path / "a.png").data, STAINED)


@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 16), ("u2", 12)])
def test_white_at_zero_is_inverted_but_not_in_imagej_or_in_a_mask(tmp_path, dtype, bits):
    path, values = tmp_path / "a.tif", RAMP.astype(dtype)
    tifffile.imwrite(path, values, photometric="miniswhite", bitspersample=bits)
    np.testing.assert_array_equal(cc.read(path).data, 2**bits - 1 - values)
    np.testing.assert_array_equal(cc.read_mask(path).data, values)
    tifffile.imwrite(
        path, values, photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None
    )
    np.testing.assert_array_equal(cc.read(path).data, values)


def test_a_colour_table_leaves_16_bit_grey_as_it_is(tmp_path):
    table, values = np.tile(np.arange(2**16, dtype="u2"), (3, 1)), (RAMP * 1000).astype("u2")
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="palette", colormap=table)
    np.testing.assert_array_equal(cc.read(tmp_path / "a.tif").data, values, strict=True)


def test_imagejs_signed_16_bits_lose_their_offset(tmp_path):
    values, metadata = (RAMP * 100 - 2000).astype("i2"), {"cf": 0, "c0": -32768.0, "c1": 1.0}
    stored = (values.astype(int) + 32768).astype("u2")
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=metadata)
    np.testing.assert_array_equal(cc.read(tmp_path / "a.tif").data, values, strict=True)

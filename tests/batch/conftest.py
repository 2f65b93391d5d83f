import pytest

import chromacell as cc
from tests import scenes


@pytest.fixture
def images(tmp_path):
    return scenes.write_pictures(tmp_path / "images", "a.png", "b.png", "c.png")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(out):
    """Segment with cells into `out`, unless told otherwise."""

    def run(inputs, model=None, out=out, **options):
        options = {"nucleus": scenes.NUCLEI} | options
        return cc.segment_files(inputs, model or scenes.model(), out, **options)

    return run

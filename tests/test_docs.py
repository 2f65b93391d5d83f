"""Every command and every block of Python in the docs runs, beside the files that it names."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

import pytest

from chromacell._cli.main import run_command
from tests.doc_files import copy_files, write_files

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|py|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_MORE = re.compile(r"dask_jobqueue|--scheduler|\.lif\b|\"tests/")  # a cluster, a vendor's file
# Installing and testing are what CI itself does.
NOT_OURS = re.compile(r"(\.venv/bin/)?(pip|python3?|dask|xvfb-run|bash)\b")
SMEAR = """
import numpy as np, chromacell as cc
image, model = cc.read("smear.tif"), cc.load_model("smear.chromacell")
cells = cc.find_cells(model.predict(image), image=image, model=model)
"""
# What a block takes for granted, by some words of it.
GIVEN = {
    "[outlines]": SMEAR + "outlines = cells.labels * (cells.labels < 7)",
    "nuclei=nuclei": "labels, nuclei, table, regions = cells.labels, cells.nuclei, cells.table, []",
    'spots="foci"': """
from dataclasses import replace
model = replace(model, classes=(*model.classes[:-1], replace(model.classes[-1], name="foci")))
""",
    "day2/film.tif": """
import pathlib, numpy, tifffile
pathlib.Path("images/day2").mkdir()
tifffile.imwrite("images/day2/film.tif", numpy.stack([cc.read("new.png").data] * 2), metadata=None)
""",
    'reopen("film")': """
import shutil
shutil.rmtree("results")
shutil.copy("film.tif", "films/smear01.tif")
cc.segment_files("films", cc.load_model("nuclei.chromacell"), "results", axes="T", track=True)
""",
}


def blocks(*languages):
    """Give the blocks of each page that has any."""
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")]):
        found = [text for kind, text in BLOCK.findall(page.read_text("utf-8")) if kind in languages]
        found = [text for text in found if "sh" in languages or not NEEDS_MORE.search(text)]
        if found:
            yield page.name, found


def commands():
    for page, texts in blocks("sh"):
        for index, line in enumerate("".join(texts).replace("\\\n", " ").splitlines()):
            if not (NOT_OURS.match(line) or NEEDS_MORE.search(line)):
                yield pytest.param(shlex.split(line, comments=True), id=f"{page}-{index}")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("docs")):
        write_files()
    return folder


@pytest.fixture(autouse=True)
def _beside_the_files(files, tmp_path, monkeypatch, brief_learning):
    monkeypatch.chdir(tmp_path)
    copy_files(files)


@pytest.mark.parametrize("words", list(commands()))
def test_a_command_runs(words, monkeypatch):
    for module in ("view", "demo"):
        monkeypatch.setattr(f"chromacell._cli.{module}.why_no_window", lambda: "")
    opened = []
    assert words[0] == "chromacell"
    assert run_command(words[1:], lambda paths, demo: opened.extend(paths)) == 0
    assert all(path.exists() for path in opened)
    if "--out" in words:
        assert Path(words[words.index("--out") + 1]).exists()


@pytest.mark.parametrize(
    "texts", [pytest.param(texts, id=page) for page, texts in blocks("py", "python")]
)
def test_the_python_of_a_page_runs_in_order(texts):
    names = {}
    for text in texts:
        exec("\n".join(code for words, code in GIVEN.items() if words in text), names)
        exec(text, names)
    assert set(names) - {"__builtins__", "cc"}

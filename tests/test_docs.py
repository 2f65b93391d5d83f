"""The Python examples of each page run, in order, beside the files that they name."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from chromacell.synthetic.examples import blood_smear

ROOT = Path(__file__).parents[1]
# An example that needs a cluster or a vendor's file is fenced as "py" instead.
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
TEXTS = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
PAGES = sorted(name for name, text in TEXTS.items() if EXAMPLE.search(text))


@pytest.fixture(scope="module")
def smear():
    example = blood_smear()
    return example.image.data, example.train()


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, smear, tmp_path, monkeypatch):
    pixels, model = smear
    monkeypatch.chdir(tmp_path)
    Path("smears").mkdir()
    for name in ("smear.tif", "smear.jpg", "smears/smear01.tif"):
        Image.fromarray(pixels).save(name)
    tifffile.imwrite("movie.tif", np.zeros((5, 8, 8), np.uint8), metadata=None)
    model.save("smear.chromacell")

    names = {}
    exec("\n".join(EXAMPLE.findall(TEXTS[page])), names)
    assert set(names) - {"__builtins__", "cc"}

import pytest

from chromacell._napari.widgets.classify.widget import ClassifyWidget
from tests.napari_plugin.user import settle
from tests.six_cells import folder_of


@pytest.fixture
def smears(tmp_path):
    return folder_of(tmp_path / "smears", {"a.png": 6, "b=é.png": 3, "none.png": 0})


@pytest.fixture
def start(viewer_model):
    """Open a widget on a viewer with no window, with some files."""

    def start(*paths, kind=ClassifyWidget, viewer=viewer_model):
        widget = kind(viewer)
        widget.open(paths)
        settle(widget)
        return widget

    return start

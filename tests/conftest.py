"""Fixtures for tests that need napari."""

from functools import cache
from unittest import mock

import pytest


@pytest.fixture(scope="session")
def _examples_made_once():
    """Painting the sample smear takes a second, and no widget changes it."""
    from chromacell.synthetic.examples import EXAMPLES

    with mock.patch.dict(EXAMPLES, {key: cache(make) for key, make in EXAMPLES.items()}):
        yield


@pytest.fixture
def viewer_model(qapp, _examples_made_once):
    """A viewer with no window, which is enough for most widgets and ten times as quick."""
    import npe2
    from napari.components import ViewerModel

    npe2.PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def window(make_napari_viewer, qtbot, _examples_made_once):
    """A real viewer on a laptop's screen, with the plugin registered."""
    import npe2

    from chromacell._napari.panel import PLUGIN

    viewer = make_napari_viewer(show=True)
    plugins = npe2.PluginManager.instance()
    if PLUGIN not in plugins:
        plugins.register(PLUGIN)
    viewer.window.resize(1366, 768)
    qtbot.wait(100)
    return viewer

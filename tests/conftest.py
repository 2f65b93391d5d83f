"""Fixtures for tests that need napari."""

import pytest


@pytest.fixture
def viewer_model(qapp):
    """A viewer with no window, which is enough for most widgets and ten times as quick."""
    import npe2
    from napari.components import ViewerModel

    npe2.PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def window(make_napari_viewer, qtbot):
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

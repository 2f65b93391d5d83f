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
def brief_learning(monkeypatch):
    """For tests of what is learned from, and not of how well."""
    monkeypatch.setattr("chromacell.cells.teach.learn._STEPS", 6)


@pytest.fixture
def _workspaces(qapp, _examples_made_once, tmp_path_factory, monkeypatch):
    """Keep drafts out of the user's own folder, and end all work with the test."""
    from chromacell._napari import workspace

    home = tmp_path_factory.mktemp("home")
    monkeypatch.setattr("chromacell._napari.state.files.user_data_path", lambda *_, **__: home)
    yield
    for each in list(workspace._workspaces.values()):
        each.close()


@pytest.fixture
def viewer_model(_workspaces):
    """A viewer with no window, which is enough for most widgets and ten times as quick."""
    import npe2
    from napari.components import ViewerModel

    npe2.PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def open_window(make_napari_viewer, qtbot, _workspaces):
    """Start the window on a laptop's screen as ``chromacell`` does, and give its viewer."""
    import npe2

    from chromacell._napari import launch
    from tests.napari_plugin.user import settle

    def start(*paths, demo=False):
        viewer = make_napari_viewer(show=True)
        if launch.PLUGIN not in (plugins := npe2.PluginManager.instance()):
            plugins.register(launch.PLUGIN)
        viewer.window.resize(1366, 740)
        qtbot.wait(50)
        settle(launch.set_up(viewer, paths, demo))
        return viewer

    return start


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keep a file's tests in one process, and all windows too: two would share one mouse."""
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        is_window = "napari_plugin" in item.path.parts
        group = "window" if is_window else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))

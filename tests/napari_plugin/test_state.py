"""The window's state, apart from any window."""

import threading

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import chromacell as cc
from chromacell._napari.layers.found.picture import draw_cells, sample_plane
from chromacell._napari.state.jobs import Jobs
from chromacell._napari.state.predictor import RememberingPredictor
from chromacell._napari.state.table import TableState
from chromacell._napari.widgets.parts.forms import SettingsForm
from chromacell.image import Box, as_image
from chromacell.model.predictor import Predictor
from tests.six_cells import model, picture


def test_only_a_lanes_newest_job_delivers_and_any_error_is_reported():
    results, running = [], threading.Event()
    jobs = Jobs(results.append)

    def endless():
        while True:
            running.set()
            yield 0.5

    def broken():
        yield 0.5
        raise RuntimeError("broken")

    jobs.start("lane", endless, results.append)
    running.wait()
    for work, key in ((lambda: "new", 1), (lambda: "the same again", 1), (broken, 2)):
        jobs.start("lane", work, results.append, key=key)
        jobs.finish("lane")
    for number in range(3):
        jobs.queue("lane", lambda number=number: number, results.append)
    jobs.finish("lane")
    assert list(map(str, results)) == ["new", "broken", "0", "1", "2"]


boxes = st.tuples(*[st.integers(0, 59), st.integers(0, 79), st.integers(1, 60), st.integers(1, 80)])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(boxes, min_size=2, max_size=5))
def test_remembered_boxes_give_the_same_maps(corners):
    predictor, whole = (
        RememberingPredictor(model(), as_image(picture())),
        model().predict(picture()),
    )
    for y, x, height, width in corners:
        box = Box(0, (0, y, x), (1, y + height, x + width))
        np.testing.assert_array_equal(
            predictor.compute(box, "classes")["classes"][0], whole[box.slices[1:]]
        )


def test_no_pixel_is_classified_twice(monkeypatch):
    classified, fill = [], Predictor.fill
    monkeypatch.setattr(
        Predictor, "fill", lambda s, box, maps: classified.append(box) or fill(s, box, maps)
    )
    predictor = RememberingPredictor(model(), as_image(picture()))
    for box in (
        Box(0, (0, 20, 20), (1, 90, 90)),
        predictor.image.volume(),
        Box(0, (0, 5, 5), (1, 9, 9)),
    ):
        predictor.compute(box, "classes", "confidence")
    assert sum(np.prod(box.shape) for box in classified) == 120 * 160


def test_the_table_sorts_filters_and_keeps_its_selection_through_an_edit():
    table = pd.DataFrame({"label": [1, 5, 9, 12], "area": [3, np.nan, 1, 2], "type": list("bcab")})
    state = TableState()
    state.load(table)
    assert state.order("area").tolist() == [2, 3, 0, 1]
    assert state.order("area", descending=True).tolist() == [0, 3, 2, 1]
    assert state.order("type").tolist() == [2, 0, 3, 1]
    state.show_only(state.labels != 5)
    state.pick([5, 12])
    state.load(table.assign(label=[5, 9, 12, 13]), same_cells=True)
    assert (state.selected_labels, state.labels[state.shown].tolist()) == ([12], [9, 12, 13])
    state.show_kind("b")
    state.load(table)
    assert (state.selected_labels, state.labels[state.shown].tolist()) == ([], [1, 12])


def test_each_cell_is_drawn_in_its_own_rows_colour_unless_it_is_filtered_out():
    state = TableState()
    table = pd.DataFrame({"label": [1, 5, 70_000], "type": list("aba")})
    state.load(table, {"a": "#ff0000", "b": "#0000ff"})
    state.show_only(state.labels != 1)
    drawn = draw_cells(state.look(), np.repeat([[70_000, 5, 1]], 5, axis=1).repeat(5, axis=0))
    assert drawn[2, 4:6].tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]
    assert (0 < drawn[2, 7, 3] < 255, drawn[2, 12, 3]) == (True, 0)


def test_sparse_points_are_read_from_a_coarse_level_and_points_off_the_image_are_zero():
    fine = np.arange(64 * 64).reshape(64, 64)
    image = cc.Image(fine, "YX", levels=(-fine[::4, ::4],))
    close, far = np.array([-1, 0, 1]), np.arange(0, 72, 8)
    assert sample_plane(image, 0, 0, close, close + 1)[..., 0].tolist() == [
        [0] * 3,
        [0, 1, 2],
        [64, 65, 66],
    ]
    np.testing.assert_array_equal(
        sample_plane(image, 0, 0, far, far)[..., 0], np.pad(-fine[::8, ::8], (0, 1))
    )


def test_a_form_tells_only_of_what_the_user_changes_and_explains_each_setting(qapp):
    entered, labels = [], dict.fromkeys(("method", "prototypes", "seed"), "")
    form = SettingsForm(cc.TrainSettings, labels, lambda **changes: entered.append(changes))
    form.load(cc.TrainSettings(method="lvq1", prototypes=4000, seed=123_456))
    assert [control.value for control in form.controls.values()] == ["lvq1", 4000, 123_456]
    assert all(control.tooltip for control in form.controls.values())
    for value in (12, 1):
        form.controls["prototypes"].value = value
    assert entered == [{"prototypes": 12}, {"prototypes": None}]

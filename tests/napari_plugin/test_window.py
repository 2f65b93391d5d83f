"""A real window on a laptop's screen, driven by the mouse. What must be seen is looked at."""

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QAbstractButton

import chromacell as cc
from tests.napari_plugin import user
from tests.napari_plugin.user import (
    canvas,
    choose,
    click,
    click_at,
    click_row,
    drag,
    drag_in,
    front,
    key,
    open_tab,
    pick_class,
    said,
    seen,
    settle,
    use_model,
)
from tests.six_cells import CENTRES, film, model, true_classes

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier
ORANGE, BLUE = (230, 159, 0), (86, 180, 233)


def has_color(colors, color, slack=12):
    return (np.abs(colors - color).max(axis=1) <= slack).any()


def across(point, reach=3):
    return [(point[0] + offset, point[1]) for offset in np.linspace(-reach, reach, 61)]


def test_shapes_of_every_tool_give_labels(open_window, smears, qtlog):
    widget = front(viewer := open_window(smears))
    pick_class(widget, "nucleus")
    drag(viewer, [(80, 74), (85, 80), (90, 86), (88, 74)])
    shapes = viewer.layers.selection.active
    shapes.mode = "add_polygon"  # An abandoned polygon must not pass its class on.
    click_at(viewer, (110, 20))
    click_at(viewer, (115, 30))
    key(viewer, Qt.Key.Key_Escape)
    shapes.mode = "add_rectangle"
    key(viewer, Qt.Key.Key_1)
    drag(viewer, [(52, 10), (56, 80), (60, 150)])
    shapes.mode = "add_ellipse"
    pick_class(widget, "cytoplasm")
    drag(viewer, [(14, 24), (16, 30), (20, 36)])
    assert [(s.class_name, s.kind) for s in widget.session.entry.shapes] == [
        ("nucleus", "path"),
        ("background", "rectangle"),
        ("cytoplasm", "ellipse"),
    ]
    labels = viewer.layers["classes"]
    assert np.mean(labels.data == true_classes()) > 0.97
    assert "class: nucleus" in labels.get_status((85, 80))["coordinates"]
    assert (labels.get_color(1)[3], viewer.layers.selection.active, shapes.mode) == (
        0,
        shapes,
        "add_ellipse",
    )

    click(widget, "Stroke")
    for point in [(30, 16), (30, 66)]:  # A dab must not be joined to the next one.
        click_at(viewer, point)
    assert [np.ptp(dab, axis=0).max() < 3 for dab in shapes.data[3:]] == [True, True]
    for point, ending in {(56, 40): "]: background", (5, 150): "150]"}.items():
        viewer.status = shapes.get_status(point)
        assert viewer.status["coordinates"].endswith(ending)

    click(widget, "Brush")
    drag(viewer, [(43, 76), (44, 80), (43, 84)])
    assert widget.session.project.model.samples[0].shapes[-1].kind == "pixels"
    key(viewer, Qt.Key.Key_Z, CONTROL)
    assert not viewer.layers["brush"].data.any()
    assert not [record for record in qtlog.records if "dataChanged" in record.message]

    viewer.layers.remove(shapes)  # On software OpenGL this crashes, unless the widget steps in.
    assert viewer.screenshot(flash=False).any()
    assert len(widget.session.entry.shapes) == 5


def test_strokes_show_on_a_calibrated_stack_whose_cells_turn_in_3d(open_window, tmp_path):
    z, y, x = np.indices((9, 80, 100))
    is_nucleus = np.hypot(np.hypot(4 * (z - 4), y - 40), np.minimum(abs(x - 25), abs(x - 70))) < 12
    pixels = (20 + 150 * is_nucleus + np.random.default_rng(0).integers(9, size=z.shape)).astype(
        np.uint8
    )
    sizes = {
        "resolution": (1.207, 1.207),
        "metadata": {"axes": "ZYX", "spacing": 3.3, "unit": "um"},
    }
    tifffile.imwrite(tmp_path / "stack.tif", pixels, imagej=True, **sizes)
    widget = front(viewer := open_window(tmp_path / "stack.tif"))
    pick_class(widget, "nucleus")
    drag(viewer, [(40, 18), (40, 22), (40, 26), (40, 32)])
    assert has_color(seen(viewer, across((40, 24))), ORANGE)
    for step, size in (("Z", 0), ("X", 0.5), ("Z", 2)):  # The units change, twice.
        widget.image_bar.sizes[step].setValue(size)
        settle(widget)
        assert has_color(seen(viewer, across((40, 24))), ORANGE)
    viewer.dims.set_current_step(0, 0)
    assert not has_color(seen(viewer, across((40, 24))), ORANGE)
    pick_class(widget, "background")
    drag(viewer, [(40, 10), (40, 30), (10, 50), (70, 70)])
    assert (viewer.layers["classes (preview)"].data.shape, widget.session.view.start[0]) == (
        (1, 80, 100),
        0,
    )
    click(widget, "Train and apply")
    np.testing.assert_array_equal(
        viewer.layers["classes"].data, widget.session.project.model.predict(widget.session.image)
    )

    click(widget, "3 Check")
    click(front(viewer), "Split")
    viewer.dims.ndisplay = 3
    settle(widget)
    assert has_color(seen(viewer, [(40, 25), (40, 70)]), (0, 0, 0), 40) is np.False_
    before, angles = viewer.screenshot(flash=False), viewer.scene.camera.angles
    drag_in(canvas(viewer), [QPoint(200 + 40 * step, 300) for step in range(5)])
    assert np.abs(np.subtract(viewer.scene.camera.angles, angles)).max() > 10
    assert (viewer.screenshot(flash=False) != before).mean() > 0.01


def test_strokes_show_on_a_ground_of_their_own_colour(open_window, tmp_path):
    iio.imwrite(
        tmp_path / "a.png",
        np.repeat([[(153, 153, 153)] * 160, [ORANGE] * 160], 60, axis=0).astype(np.uint8),
    )
    widget = front(viewer := open_window(tmp_path / "a.png"))
    for name, row in (("background", 30), ("nucleus", 90)):
        pick_class(widget, name)
        drag(viewer, [(row, column) for column in (40, 60, 80, 100)])
    for zoom in (1, 0.5):
        viewer.scene.camera.zoom *= zoom
        settle(widget)
        assert [has_color(seen(viewer, across((row, 70))), 0, 30) for row in (30, 90)] == [
            True,
            True,
        ]
    click(widget, "Lasso")  # What lies inside an outline must still show.
    angles = np.linspace(0, 6.2, 14)
    drag(viewer, np.c_[90 + 25 * np.sin(angles), 130 + 25 * np.cos(angles)])
    assert seen(viewer, across((90, 130), 15))[:, 0].min() > 200


def test_the_table_the_plot_and_the_picture_are_linked_and_cells_are_edited_by_mouse(
    open_window, smears
):
    use_model(front(viewer := open_window(smears)), model())
    click(front(viewer), "3 Check")
    widget = front(viewer)
    state, page = widget.workspace.cells.table, widget.check

    click_at(viewer, CENTRES[4])
    assert (state.selected_labels, page.table.currentIndex().row()) == ([5], 4)
    assert has_color(seen(viewer, across((85 - 18, 80))), 255)
    click(widget, "Split")
    drag(viewer, [(62, 80), (85, 80), (110, 80)])
    assert state.selected_labels == [5, 7]
    key(viewer, Qt.Key.Key_V)
    click_at(viewer, (85, 70))
    click_at(viewer, (85, 90), SHIFT)
    key(viewer, Qt.Key.Key_M)
    assert state.labels.tolist() == [1, 2, 3, 4, 5, 6]

    area, labels = state.table["area_px"][0], viewer.layers["cells"].data
    click(widget, "Paint")
    drag(viewer, [(30, 44), (30, 50), (30, 56)])
    assert (labels[30, 54], state.table["area_px"][0] > area) == (1, True)
    click(widget, "Erase")
    drag(viewer, [(24, 54), (30, 54), (36, 54)])
    assert labels[30, 54] == 0
    for _ in range(2):
        key(viewer, Qt.Key.Key_Z, CONTROL)
    assert state.table["area_px"][0] == area

    open_tab(widget, "Plot")
    choose(widget, page.plot.x_column, "nc_ratio")
    chart = page.plot.chart
    drag_in(chart, [QPoint(chart.width() // 2, 20), QPoint(chart.width() - 2, 60)])
    settle(widget)
    click(widget, "Only these")
    open_tab(widget, "Table")
    page.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    click_row(widget, page.table, 0)
    assert (page.table.model().rowCount(), state.selected_labels) == (3, [6])
    assert viewer.scene.camera.center[1:] == CENTRES[5]
    key(viewer, Qt.Key.Key_Delete)
    assert (len(state.table), len(viewer.layers)) == (5, 3)

    open_tab(widget, "Gallery")
    user.wait_until(lambda: len(page.gallery.crops.crops) == 2)
    click_row(widget, page.gallery, 0)
    assert state.table["doubt"][state.selected].item() == state.table["doubt"][state.shown].max()

    viewer.window.remove_dock_widget(widget)
    _, again = viewer.window.add_plugin_dock_widget("napari-chromacell", "Inspect cells")
    settle(again)
    assert again.check.table.model().rowCount() == 2


def test_a_cell_keeps_its_colour_and_its_track_is_plotted_cut_and_joined(open_window, tmp_path):
    tifffile.imwrite(tmp_path / "film.tif", film(), imagej=True, metadata={"axes": "TYX"})
    widget = front(viewer := open_window(tmp_path / "film.tif"))
    for name, points in (
        ("nucleus", [(16, 15), (18, 20), (20, 25), (14, 22)]),
        ("background", [(31, 5), (31, 40), (58, 60), (58, 5)]),
    ):
        pick_class(widget, name)
        drag(viewer, points)
    click(widget, "3 Check")
    open_tab(widget := front(viewer), "Tracks")
    click(widget, "Track cells")
    state, page = widget.workspace.cells.table, widget.check.tracks
    assert (type(viewer.layers["tracks"]).__name__, said(widget)[:28]) == (
        "Tracks",
        "3 cells a frame, in 3 tracks",
    )

    def go(time):
        viewer.dims.set_current_step(0, time)
        settle(widget)
        return 72, 20 + 4 * time

    color = state.coloring.rgb[2]
    for time in (0, 5):
        row, column = go(time)
        assert has_color(seen(viewer, across((row - 9, column))), color)
    assert has_color(seen(viewer, across((72, 27), 1)), color, 110)  # its tail

    click_at(viewer, go(3))
    fading = page.chart.axes.lines[0].get_ydata()
    np.testing.assert_allclose(np.diff(fading) / fading[0], -0.03, atol=0.012)
    key(viewer, Qt.Key.Key_C)
    assert len(viewer.layers["tracks"].data) == 18
    assert state.table.groupby("track").size().tolist() == [6, 6, 3, 3]
    click(widget, "Join")
    click_at(viewer, go(2))
    assert state.table["track"].nunique() == 3
    click(widget, "Undo")
    assert (state.table["track"].nunique(), len(widget.session.entry.edits.links)) == (4, 1)
    click(widget, "Select")
    click_at(viewer, (18, 28))
    for text in ("All frames", "Reject"):
        click(widget, text)
    assert (len(state.table), state.table["y_px"].min() > 40) == (12, True)


def test_a_threshold_is_dragged_on_the_histogram_and_the_h_score_follows(open_window, tmp_path):
    pixels, classes = np.full((120, 160, 3), 235.0), np.ones((120, 160), np.uint8)
    for density, centre in zip((0, 0, 0.3, 0.3, 0.5, 0.8), CENTRES, strict=True):
        disc = np.hypot(*np.indices(classes.shape) - np.reshape(centre, (2, 1, 1))) < 12
        absorbed = density * np.array([0.268, 0.57, 0.776]) + 0.3 * np.array([0.65, 0.704, 0.286])
        pixels[disc], classes[disc] = 235 * 10**-absorbed, 3 if density else 2
    pixels = (pixels + np.random.default_rng(0).normal(0, 2, pixels.shape)).astype(np.uint8)
    iio.imwrite(tmp_path / "ki67.png", pixels)
    taught = cc.train([pixels], [classes], ["background", "negative", "positive"], method="lvq1")
    use_model(front(viewer := open_window(tmp_path / "ki67.png")), taught)
    click(front(viewer), "3 Check")
    open_tab(widget := front(viewer), "Grades")
    page, cells = widget.check.grades, widget.workspace.cells.reviewed
    assert page.score.text().startswith("H-score 117 ")
    assert has_color(seen(viewer, across((30 - 12, 130))), (240, 228, 66))

    user.pause(0.1)  # The chart is laid out.
    start, end = (page.chart.axes.transData.transform((value, 0))[0] for value in (0.2, 0.36))
    drag_in(page.chart, [QPoint(round(x), 40) for x in np.linspace(start, end, 4)])
    settle(widget)
    assert widget.session.project.setup.settings.grades == pytest.approx((0.36, 0.4, 0.6), abs=0.01)
    assert (page.score.text()[:11], widget.workspace.cells.reviewed) == ("H-score 83 ", cells)
    assert has_color(seen(viewer, across((30 - 12, 130))), BLUE)


def test_every_step_fits_the_screen_holds_still_and_explains_itself(open_window):
    viewer, outlined = open_window(demo=True), []
    for step in (
        "1 Draw",
        "Segment by hue",
        "1 Draw",
        "Cluster colours",
        "2 Cells",
        "3 Check",
        "4 Run",
    ):
        click(front(viewer), step)
        widget = front(viewer)
        buttons = [
            each
            for each in widget.findChildren(QAbstractButton)
            if each.text() and each.isVisible()
        ]
        places = [each.mapTo(widget.window(), QPoint()) for each in buttons]
        widget.session.say("A sentence that runs over many lines. " * 9)
        settle(widget)
        assert [each.mapTo(widget.window(), QPoint()) for each in buttons] == places
        assert [each.text() for each in buttons if not each.toolTip()] == []
        assert [
            b.text() for b in buttons if b.fontMetrics().horizontalAdvance(b.text()) > b.width()
        ] == []
        bars = widget.body.horizontalScrollBar(), widget.body.verticalScrollBar()
        assert ([bar.maximum() for bar in bars], widget.width() <= 400, len(viewer.layers)) == (
            [0, 0],
            True,
            3,
        )
        if step in ("3 Check", "4 Run"):
            outlined.append(viewer.screenshot(flash=False))
        if step == "3 Check":
            table, legend = widget.check.table, widget.check.legend
            assert (table.model().columnCount(), table.horizontalScrollBar().maximum()) == (6, 0)
            assert legend.heightForWidth(legend.width()) <= legend.height()
            assert all(
                name.replace(" ", "&nbsp;") in legend.text() for name in ("white cell", "platelet")
            )
            for tab in ("Plot", "Gallery", "Counts", "Types", "Grades"):
                open_tab(widget, tab)
                user.pause(0.05)
                assert [bar.maximum() for bar in bars] == [0, 0], tab
        if step == "Segment by hue":
            hues = viewer.layers["hues"].data
            click_at(viewer, spot := tuple(np.argwhere(hues == 2)[0] + 1))
            assert widget.colors.values[widget.colors.currentIndex()] == hues[spot]
    np.testing.assert_array_equal(*outlined)
    assert has_color(outlined[0][..., :3].reshape(-1, 3).astype(int), (0, 158, 115), 2)

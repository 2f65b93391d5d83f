"""From open images to a proofread CSV, in a real window and with the mouse."""

import imageio.v3 as iio
import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QLineEdit, QPushButton

from chromacell._napari import launch
from chromacell._napari.panel import open_widget
from chromacell._napari.reader import open_images
from chromacell._napari.session import session_of
from chromacell.io.tables.read import read_table
from tests.napari_plugin.cell_scenes import CENTRES, model, picture
from tests.napari_plugin.user import (
    LEFT,
    canvas,
    choose,
    click,
    click_at,
    drag,
    on_screen,
    pick_class,
    settle,
    wait_until,
)


def type_in(box, text):
    box.selectAll()
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)


def click_row(view, row):
    QTest.mouseClick(
        view.viewport(), LEFT, pos=view.visualRect(view.model().index(row, 0)).center()
    )


def test_a_folder_of_smears_becomes_a_csv_within_fifteen_actions(window, tmp_path):
    (tmp_path / "smears").mkdir()
    for count in (4, 6):
        pixels = picture(count)
        pixels[52:64, 45:115] = (220, 130, 130)
        iio.imwrite(tmp_path / "smears" / f"{count}.png", pixels)
    classify = launch.set_up(window, sorted((tmp_path / "smears").iterdir()))
    actions = []

    def act(widget, action, *arguments):
        actions.append(action)
        action(*arguments)
        settle(widget)

    def draw(*points):
        drag(window, np.multiply(points, 0.5))
        settle(classify)

    act(classify, click, classify.picker.pixel_size)
    act(classify, type_in, classify.picker.pixel_size, "0.5")
    for name, points in {
        "background": [(8, 45), (10, 105), (45, 105)],
        "cytoplasm": [(17, 26), (18, 36), (26, 43), (34, 43)],
        "nucleus": [(80, 74), (85, 80), (90, 86)],
    }.items():
        act(classify, pick_class, classify, name)
        draw(*points)
    act(classify, click, classify.add_button)
    act(classify, type_in, classify.table.findChild(QLineEdit), "red cell")
    draw((56, 50), (58, 80), (60, 110))
    act(classify, click, classify.cells_button)
    inspect = window.window.dock_widgets["Inspect cells (napari-chromacell)"]
    settle(inspect)
    assert len(inspect.desk.sheet.table) == 6
    act(inspect, click, inspect.run_button)
    batch = window.window.dock_widgets["Batch (napari-chromacell)"]
    settle(batch)
    act(batch, click, batch.run_button)

    table = read_table(tmp_path / "smears results" / "cells.csv")
    assert table["file"].value_counts().to_dict() == {"6.png": 6, "4.png": 4}
    assert {"nucleus_area_um2", "cytoplasm_area_um2", "nc_ratio", "lobes", "on_border"} < set(table)
    np.testing.assert_allclose(table["area_um2"], np.pi * 9**2, rtol=0.1)
    assert len(actions) <= 15

    for widget in (inspect, batch):
        needed = widget.frame.widget().minimumSizeHint()
        assert needed.height() <= 560
        assert needed.width() <= widget.frame.minimumWidth()
        buttons = widget.frame.findChildren(QPushButton)
        assert {each.text() for each in buttons if not each.toolTip()} <= {
            "Advanced",
            "Classes and settings",
        }
    open_widget(window, "Classify from samples")
    settle(inspect)
    assert window.layers.selection.active is classify.session.source.companions["samples"]
    assert window.layers.selection.active.visible


def test_the_table_the_plot_and_the_picture_are_linked_and_cells_are_edited_by_mouse(
    window, tmp_path
):
    iio.imwrite(tmp_path / "smear.png", picture())
    open_images(window, [tmp_path / "smear.png"])
    session_of(window).set_model(model())
    widget = open_widget(window, "Inspect cells")
    settle(widget)
    sheet, proof = widget.desk.sheet, widget.desk.proof

    def use(tool, *points):
        click(widget.tools.buttons[tool])
        drag(window, points)
        settle(widget)

    def key(*keys):
        QTest.keyClick(canvas(window), *keys)
        settle(widget)

    click_at(window, CENTRES[4])
    assert (sheet.selected_labels, widget.table.currentIndex().row()) == ([5], 4)
    use("Split", (62, 80), (85, 80), (110, 80))
    assert sheet.selected_labels == [5, 7]
    key(Qt.Key.Key_V)
    click_at(window, (85, 70))
    QTest.mouseClick(
        canvas(window), LEFT, Qt.KeyboardModifier.ShiftModifier, on_screen(window, (85, 90))
    )
    key(Qt.Key.Key_M)
    assert sheet.labels.tolist() == [1, 2, 3, 4, 5, 6]
    area = sheet.table["area_px"][0]
    use("Paint", (30, 44), (30, 50), (30, 56))
    assert (proof.label_at((0, 0, 30, 54)), sheet.table["area_px"][0] > area) == (1, True)
    use("Erase", (24, 54), (30, 54), (36, 54))
    assert proof.label_at((0, 0, 30, 54)) == 0
    for _ in range(2):
        key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert sheet.table["area_px"][0] == area

    widget.tabs.setCurrentWidget(widget.plot)
    settle(widget)
    choose(widget.plot.x_column, "nc_ratio")
    settle(widget)
    chart = widget.plot.chart
    QTest.mousePress(chart, LEFT, pos=QPoint(chart.width() // 2, 20))
    QTest.mouseMove(chart, QPoint(chart.width() - 2, 60))
    QTest.mouseRelease(chart, LEFT, pos=QPoint(chart.width() - 2, 60))
    click(widget.bar.only_button)
    widget.tabs.setCurrentWidget(widget.table)
    widget.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    click_row(widget.table, 0)
    assert (widget.table.model().rowCount(), sheet.selected_labels) == (3, [6])
    assert window.scene.camera.center[1:] == CENTRES[5]
    key(Qt.Key.Key_Delete)
    assert (len(sheet.table), widget.cell_layers.outlines in window.layers) == (5, True)

    widget.tabs.setCurrentWidget(widget.gallery)
    wait_until(lambda: len(widget.gallery.crops.crops) == 2)
    click_row(widget.gallery, 0)
    assert sheet.table["doubt"][sheet.selected].item() == sheet.table["doubt"][sheet.shown].max()
    window.window.remove_dock_widget(widget.native)
    assert len(open_widget(window, "Inspect cells").desk.sheet.table) == 5

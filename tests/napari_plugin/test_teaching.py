"""What the step Cells shows of the finder, and teaching it."""

import numpy as np
import pytest
from qtpy.QtCore import Qt

import chromacell as cc
from chromacell._napari.widgets.inspect.widget import InspectWidget
from tests.napari_plugin.user import (
    answer,
    button,
    choose,
    click,
    click_at,
    drag,
    front,
    key,
    said,
    select,
    settle,
    type_in,
    use_model,
)
from tests.six_cells import CENTRES, NAMES, model, outline, picture, true_classes


def test_the_learned_sizes_are_shown_and_can_be_overruled(start, viewer_model):
    viewer_model.add_image(picture(), scale=(0.5, 0.5), units="µm")
    image = (widget := start(kind=InspectWidget)).session.image
    use_model(widget, cc.train([image], [true_classes()], NAMES))
    page, store = widget.setup, widget.workspace.cells
    width, lobes = page.widths[2], page.form.controls["lobes"]
    assert float((learned := width.text()).removeprefix("auto: ")) == pytest.approx(36, abs=4)
    assert (lobes.native.currentText(), page.learned_at.text()) in [
        (f"auto: {each}", "Learned at 0.5 µm a pixel.") for each in ("yes", "no")
    ]
    type_in(widget, width, "45")
    choose(widget, lobes, "yes")
    sizes = store.reviewed.cells.sizes
    assert (sizes.diameters["cytoplasm"], sizes.lobes) == (45, True)

    type_in(widget, width, "0")
    select(widget, 0)
    click(widget, "Reject")
    widget.session.show(None)  # Cells that come back from the project have no sizes of their own.
    settle(widget)
    click(widget, "▶")
    assert (store.reviewed.is_proofread, width.text()) == (True, learned)


def test_cells_that_cannot_be_right_are_said_to_be_so(start, viewer_model, monkeypatch):
    monkeypatch.setattr("chromacell.cells.find.problem_of", lambda _: "Half are missed.")
    viewer_model.add_image(picture())
    use_model(widget := start(kind=InspectWidget), model())
    assert widget.status.shown[:2] == ("Half are missed.", True)


def test_spots_are_counted_in_the_cell_around_them(start, viewer_model):
    pixels, classes = picture(), true_classes()
    for y, x in [(79, 30), (90, 26), (88, 36), (85, 80)]:
        disc = np.hypot(*np.indices(classes.shape) - np.reshape((y, x), (2, 1, 1))) < 2.5
        pixels[disc], classes[disc] = (20, 200, 40), 4
    viewer_model.add_image(pixels)
    taught = cc.train([pixels], [classes], [*NAMES, "foci"], method="lvq1", prototypes=12)
    use_model(widget := start(kind=InspectWidget), taught)
    state = widget.workspace.cells.table
    assert sorted(state.table["spot_count"]) == [0, 0, 0, 0, 1, 3]
    assert (widget.setup.table.item(2, 3).text(), "spot_count" in state.key_columns) == ("4", True)


@pytest.mark.usefixtures("brief_learning")
def test_examples_of_each_kind_teach_and_edited_cells_stay_also_after_going_back(
    open_window, smears, monkeypatch
):
    use_model(front(viewer := open_window(smears)), model())
    click(front(viewer), "2 Cells")
    widget = front(viewer)
    session, store, verdict = widget.session, widget.workspace.cells, widget.setup.teaching.verdict
    click(widget, "Learn")
    assert "no examples yet" in said(widget)

    suggested = set()
    for _ in range(3):
        key(viewer, Qt.Key.Key_G)
        suggested.update(store.table.selected_labels)
    assert len(suggested) == 3
    widget.workspace.canvas.frame.fit((0, 0, 0, 0))
    click(widget, "Outline")
    drag(viewer, outline(0).vertices[:, 2:])
    key(viewer, Qt.Key.Key_A)
    for centre in CENTRES[1:4]:
        click_at(viewer, centre)
    click(widget, "Split")
    drag(viewer, [(62, 80), (85, 80), (110, 80)])
    assert verdict.text().startswith("6 examples on this image")

    button(widget, "Learn").click()
    session.jobs.stop(session.jobs._lanes["teach"][0])
    settle(widget)
    assert session.project.model.adaptation is None

    def halves():
        labels = store.reviewed.cells.labels
        return [labels == labels[85, x] for x in (72, 88)]

    before, method = halves(), session.project.method
    click(widget, "Learn")
    adaptation = session.project.model.adaptation
    assert sum(each.outlines.max() for each in adaptation.patches) == 6
    assert (verdict.text(), store.is_outdated) == (
        f"6 examples on this image. {adaptation.verdict}",
        False,
    )
    np.testing.assert_array_equal(halves(), before)
    asked = answer(monkeypatch)
    click(widget, "Go back")
    assert (session.project.method, len(store.table.table), asked) == (method, 7, [])
    np.testing.assert_array_equal(halves(), before)

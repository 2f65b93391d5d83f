import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import chromacell as cc
from chromacell.cells.measure.given import restore_cells
from chromacell.cells.scene import Scene
from tests.cells import smear
from tests.cells.drawing import BACKGROUND, CYTOPLASM, NUCLEUS, ball, drawn, stained

PARTS = [(value, (20, x), r) for value, r in [(CYTOPLASM, 14), (NUCLEUS, 6)] for x in (20, 55, 90)]
CLASSES = drawn((45, 110), *PARTS)
IMAGE = stained(CLASSES)
EDITS = {
    "merge": lambda editor: editor.merge([3, 2]),
    "reject": lambda editor: editor.reject([1]),
    "split": lambda editor: editor.split([[0, 0, 0, 53], [0, 0, 44, 52]]),
    "repaint": lambda editor: editor.repaint([[0, 0, 20, x] for x in range(80, 200)], 2),
    "new cell": lambda editor: editor.repaint([[0, 0, 42, 3]], editor.new_label, nucleus=True),
}


def new_editor():
    return cc.CellEditor(cc.find_cells(CLASSES, NUCLEUS, CYTOPLASM, image=IMAGE))


def assert_same(first, second):
    for name in ("labels", "nuclei", "classes"):
        assert np.array_equal(getattr(first, name), getattr(second, name))
    assert_frame_equal(first.table, second.table, check_exact=True)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_the_table_follows_an_edit_and_undo_and_redo_are_exact(edit):
    editor, edited = new_editor(), new_editor()
    edit(editor), edit(edited)
    cells = editor.cells
    assert not np.array_equal(cells.labels, new_editor().cells.labels)
    assert_frame_equal(cells.table, cc.measure_cells(cells.labels, cells.nuclei, image=IMAGE))
    editor.undo()
    assert_same(cells, new_editor().cells)
    assert (editor.can_undo, editor.can_redo, editor.undo()) == (False, True, None)
    editor.redo()
    assert_same(cells, edited.cells)


def test_a_merge_keeps_the_lowest_number_and_a_rejected_cell_becomes_background():
    editor = new_editor()
    change = editor.merge([3, 2])
    assert (change.removed, change.added) == ((2, 3), (2,))
    editor.reject([1])
    assert editor.cells.table[["label", "lobes"]].to_numpy().tolist() == [[2, 2]]
    assert (editor.cells.classes[:, :38] == BACKGROUND).all()
    assert editor.box(2).slices[1:] == (slice(6, 35), slice(41, 105))


def test_a_split_loses_no_pixel_and_the_larger_part_keeps_the_number():
    editor = new_editor()
    EDITS["split"](editor)
    assert editor.cells.labels[20, [45, 60]].tolist() == [4, 2]
    assert np.array_equal(editor.cells.classes, CLASSES)


def test_a_split_goes_through_every_plane_of_one_time_point():
    movie = np.stack([ball((9, 30, 30), (4, 15, 15), (3, 10, 10))] * 2)
    editor = cc.CellEditor(cc.find_cells(cc.Image(movie, "TZYX"), 1))
    editor.split([[1, 4, 13.5, 0], [1, 4, 13.5, 29]])
    assert editor.cells.labels[1, 2:7, 12, 15].tolist() == [3] * 5
    assert editor.cells.table["time"].tolist() == [0, 1, 1]
    with pytest.raises(ValueError, match="different time points"):
        editor.merge([1, 2])
    editor.reject([1, 3])
    editor.undo()
    assert [editor.box(label).t for label in (1, 2, 3)] == [0, 1, 1]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda editor: editor.merge([1]), "two cells"),
        (lambda editor: editor.merge([1, 9]), "no cell 9"),
        (lambda editor: editor.split([[0, 0, 0, 20], [0, 0, 15, 20]]), "cuts no cell"),
        (lambda editor: editor.repaint([[0, 0, -5, 999]], 1), "Paint on the image"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, message):
    editor = new_editor()
    with pytest.raises(ValueError, match=message):
        edit(editor)
    assert_same(editor.cells, new_editor().cells)
    assert not editor.can_undo


def test_edits_reopen_from_plain_data_and_from_the_label_images():
    editor, again = new_editor(), new_editor()
    for edit in EDITS.values():
        edit(editor)
    again.replay(json.loads(json.dumps(editor.to_data())))
    cells = editor.cells
    assert_same(again.cells, cells)
    assert_same(restore_cells(cells.labels, Scene(cells.classes, cells.setup, image=IMAGE)), cells)


def test_edits_of_other_cells_and_damaged_edits_are_refused_whole():
    editor = new_editor()
    editor.merge([1, 2])
    data = editor.to_data()
    with pytest.raises(ValueError, match="other cells"):
        cc.CellEditor(cc.find_cells(CLASSES, NUCLEUS)).replay(data)
    again = new_editor()
    with pytest.raises(ValueError, match="damaged"):
        again.replay(data | {"edits": [*data["edits"], {"kind": "undo"}]})
    assert_same(again.cells, new_editor().cells)


def test_a_cells_class_can_be_changed_undone_and_replayed():
    def find():
        return cc.find_cells(smear.CLASSES, NUCLEUS, CYTOPLASM, anucleate=4, image=smear.IMAGE)

    editor, again = cc.CellEditor(find()), cc.CellEditor(find())
    editor.reclassify([1], 4)
    editor.reclassify([5, 6], NUCLEUS)
    cells = editor.cells
    assert cells.table["class"].tolist() == [4, 3, 3, 3, 3, 3, 4]
    assert np.unique(cells.nuclei).tolist() == [0, 2, 3, 4, 5, 6]
    assert np.array_equal(cells.labels, again.cells.labels)
    again.replay(json.loads(json.dumps(editor.to_data())))
    assert_same(again.cells, cells)
    editor.undo(), editor.undo()
    assert_same(cells, find())
    with pytest.raises(cc.InputError, match="No cell can be 2"):
        editor.reclassify([1], CYTOPLASM)


def test_a_class_is_changed_at_several_time_points_at_once():
    classes = drawn((40, 80), (2, (20, 20), 9), (3, (20, 60), 9))
    cells = cc.find_cells(cc.Image(np.stack([classes] * 2), "TYX"), [2, 3])
    cc.CellEditor(cells).reclassify(cells.table["label"][cells.table["class"] == 2], 3)
    assert cells.table[["time", "class"]].to_numpy().tolist() == [[0, 3], [0, 3], [1, 3], [1, 3]]

import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import chromacell as cc
from chromacell.io.lazy import LazyArray
from chromacell.tracking.tracks import track_cells
from tests.cells.drawing import BACKGROUND, CYTOPLASM, NUCLEUS, drawn


def frame(t):
    """One cell steps 3 pixels down and 4 across. The other rests."""
    centres = [(15 + 3 * t, 15 + 4 * t), (20, 90)]
    parts = [(v, at, r) for v, r in [(CYTOPLASM, 11), (NUCLEUS, 6)] for at in centres]
    return drawn((60, 110), *parts)


CLASSES = np.stack([frame(t) for t in range(6)])
LABELS = ((CLASSES > 1) * np.where(np.arange(110) < 70, 1, 2)).astype(np.uint16)
SPACING = {"Y": 0.5, "X": 0.5, "T": 10}


def new_tracks(labels=LABELS):
    return track_cells(cc.Image(labels, "TYX"))


def spans(tracks):
    return tracks.table[["track", "parent", "first", "last"]].to_numpy().tolist()


def test_figures_have_the_units_of_the_image():
    tracks = track_cells(cc.Image(LABELS, "TYX", SPACING))
    known = {"duration_s": 50, "distance_um": 12.5, "displacement_um": 12.5, "speed_um_per_s": 0.25}
    assert tracks.table.loc[0, list(known)].to_dict() == pytest.approx(known)
    cell = tracks.cells[tracks.cells["track"] == 1]
    assert cell["speed_um_per_s"].tolist() == pytest.approx([np.nan] + [0.25] * 5, nan_ok=True)
    assert cell["time_s"].tolist() == [0, 10, 20, 30, 40, 50]
    assert tracks.spacing == SPACING
    assert new_tracks().table.loc[0, ["duration_frames", "speed_px_per_frame"]].tolist() == [5, 5]
    assert track_cells(cc.Image(LABELS, "TYX"), interval=2).table["speed_px_per_s"][0] == 2.5


def test_found_cells_keep_their_rows_and_a_missed_one_is_measured_where_it_was():
    image = cc.Image(CLASSES * 100.0, "TYX")
    classes = CLASSES.copy()
    classes[2:4, :, :70] = BACKGROUND
    cells = cc.find_cells(classes, NUCLEUS, CYTOPLASM, image=image, refine=False)
    rows = track_cells(cells).cells
    assert_frame_equal(rows[cells.table.columns][:10], cells.table)
    filled = rows[10:][["time", "track", "mended", "nucleus_mean_intensity", "nucleus_area_px"]]
    area = (frame(0) == NUCLEUS).sum() / 2
    assert filled.to_numpy().tolist() == [[t, 1, "filled in", 300, area] for t in (2, 3)]


def test_labels_keep_their_order_of_axes_and_may_come_with_an_image():
    image = cc.Image(np.moveaxis(CLASSES, 0, -1), "YXT")
    tracks = track_cells(cc.Image(np.moveaxis(LABELS, 0, -1), "YXT"), image=image)
    assert np.array_equal(tracks.labels, np.moveaxis(LABELS, 0, -1))
    assert (tracks.cells["max_intensity"] == NUCLEUS).all()


def test_labels_in_a_file_are_only_ever_read_a_frame_at_a_time():
    sizes = []

    def read(region):
        sizes.append(LABELS[region].size)
        return LABELS[region]

    tracks = new_tracks(LazyArray(LABELS.shape, LABELS.dtype, read))
    assert_frame_equal(tracks.cells, new_tracks().cells)
    assert not isinstance(tracks.labels, np.ndarray)
    assert np.array_equal(np.asarray(tracks.labels), LABELS)
    assert max(sizes) == LABELS[0].size


def test_one_frame_and_no_cells_give_tables_and_no_time_axis_an_error():
    assert spans(new_tracks(LABELS[:1])) == [[1, 0, 0, 0], [2, 0, 0, 0]]
    empty = new_tracks(LABELS * 0)
    assert (len(empty.table), len(empty.cells), empty.labels.max()) == (0, 0, 0)
    assert list(empty.cells) == list(new_tracks().cells)
    assert (len(empty.napari_tracks()[0]), len(empty.challenge_format()[1])) == (0, 0)
    assert spans(new_tracks(np.r_[LABELS[:1] * 0, LABELS, LABELS[:1] * 0]))[0] == [1, 0, 1, 6]
    with pytest.raises(cc.InputError, match="no T"):
        track_cells(cc.Image(LABELS, "ZYX"))
    with pytest.raises(cc.InputError, match="axes="):
        track_cells(LABELS)
    with pytest.raises(cc.InputError, match="whole numbers"):
        new_tracks(LABELS / 4)


def test_links_are_cut_and_joined_with_undo_and_other_tracks_keep_their_numbers():
    tracks = new_tracks()
    labels = tracks.labels
    tracks.cut((3, 1))
    assert spans(tracks) == [[1, 0, 0, 2], [2, 0, 0, 5], [3, 0, 3, 5]]
    assert np.unique(labels[4]).tolist() == [0, 2, 3]
    tracks.join((3, 3), (2, 2))
    assert spans(tracks) == [[1, 0, 0, 2], [2, 0, 0, 2], [3, 2, 3, 5], [4, 2, 3, 5]]
    data, graph = tracks.napari_tracks()
    assert (data[0].tolist(), graph) == ([1, 0, 15, 15], {3: [2], 4: [2]})
    for refused, message in [
        (((2, 2), (2, 1)), "same time"),
        (((2, 2), (4, 3)), "two daughters"),
        (((0, 3), (2, 1)), "no cell"),
    ]:
        with pytest.raises(cc.InputError, match=message):
            tracks.join(*refused)
    tracks.undo(), tracks.undo()
    assert np.array_equal(labels, LABELS)
    assert_frame_equal(tracks.cells, new_tracks().cells)
    assert (tracks.can_undo, tracks.can_redo) == (False, True)
    tracks.redo()
    assert len(tracks.table) == 3


def test_edits_replay_on_cells_that_were_found_anew():
    tracks = new_tracks()
    tracks.cut((3, 1))
    tracks.cut((3, 2))
    tracks.join((2, 2), (3, 3))
    data = json.loads(json.dumps(tracks.to_data()))
    again = new_tracks(np.roll(LABELS * 7, 2, axis=1))
    assert again.replay(data) == []
    assert np.array_equal(np.roll(again.labels, -2, axis=1) == 2, tracks.labels == 2)
    assert new_tracks(LABELS * (LABELS == 1)).replay(data) == data[1:]
    with pytest.raises(cc.InputError, match="damaged"):
        again.replay([{"cell": "x"}])


def test_in_the_challenges_format_what_follows_a_gap_is_a_child():
    tracks = new_tracks(LABELS * (LABELS == 1))
    tracks.cut((2, 1))
    tracks.join((1, 1), (4, 2))
    masks, table = tracks.challenge_format()
    assert table.to_numpy().tolist() == [[1, 0, 1, 0], [2, 2, 3, 0], [3, 4, 5, 1]]
    assert np.asarray(masks).max(axis=(1, 2)).tolist() == [1, 1, 2, 2, 3, 3]

import imageio.v3 as iio
import numpy as np
import pytest

import chromacell as cc
from chromacell.synthetic.film import Film, draw_film
from chromacell.tracking.tracks import track_cells
from tests.cells.drawing import ball
from tests.shared_data import DATA, needs_data
from tests.tracking.films import corrupted, parents_of, renumbered, same_cells, scores

# The culture, and the least F1 of the links on true masks and on faulty ones.
FILMS = {
    "plain": ({}, 0.99, 0.96),
    "crowded": ({"cover": 0.6}, 0.99, 0.95),
    "fast": ({"speed": 0.8, "persistence": 0.7}, 0.96, 0.87),
    "shaken": ({"drift": 1, "shake": 1.5, "cover": 0.3}, 0.96, 0.9),
    "rods": ({"elongation": 4, "cover": 0.3, "division_rate": 0.04}, 0.99, 0.95),
    "stack": ({"shape": (16, 112, 112), "radius": 7}, 0.99, 0.94),
}


def track(labels):
    return track_cells(cc.Image(labels, "TYX" if labels.ndim == 3 else "TZYX"))


@pytest.mark.parametrize(("culture", "on_true", "on_faulty"), FILMS.values(), ids=FILMS)
def test_drawn_films_are_tracked_and_right_labels_are_left_alone(culture, on_true, on_faulty):
    film = draw_film(14, seed=11, **culture)
    tracks = track(renumbered(film.labels))
    links, divisions = scores(tracks.labels, parents_of(tracks), film)
    assert links > on_true
    assert divisions > 0.7
    assert same_cells(tracks.labels, film.labels)
    tracks = track(corrupted(film.labels, 0.03, 0.03, 0.03, 0.03))
    assert scores(tracks.labels, parents_of(tracks), film)[0] > on_faulty


def two_cells(frames=10):
    """Two discs that walk side by side, and touch."""
    discs = [
        [n * ball((60, 90), (11 + 13 * n, 20 + 3 * t), 6.6) for n in (1, 2)] for t in range(frames)
    ]
    return np.max(discs, axis=1).astype(np.int32)


def missed(labels):
    labels[3:6][labels[3:6] == 1] = 0


def split(labels):
    labels[4, :24][labels[4, :24] == 1] = 3


def split_at_first(labels):
    labels[0, :24][labels[0, :24] == 1] = 3


def shattered(labels):
    labels[4, :22][labels[4, :22] == 1] = 3
    labels[4, :, :32][labels[4, :, :32] == 1] = 4


def merged(labels):
    labels[3:6] = labels[3:6] > 0


def blank(labels):
    labels[4] = 0


@pytest.mark.parametrize("fault", [missed, split, split_at_first, shattered, merged, blank])
def test_neighbouring_frames_mend_a_fault(fault):
    labels = two_cells()
    fault(labels)
    given = labels.copy()
    tracks = track(labels)
    assert tracks.table[["parent", "first", "last"]].to_numpy().tolist() == [[0, 0, 9]] * 2
    assert same_cells(tracks.labels, two_cells())
    assert np.array_equal(labels, given)
    assert len(tracks.cells) == 20
    assert (tracks.cells["mended"] != "").sum() == tracks.table["mended_frames"].sum() > 0


def test_a_false_cell_breaks_no_track_and_is_kept_as_one_of_its_own():
    labels = two_cells()
    labels[4][ball((60, 90), (10, 34), 6)] = 3
    table = track(labels).table
    assert table[["parent", "first", "last"]].to_numpy().tolist() == [[0, 0, 9]] * 2 + [[0, 4, 4]]


@pytest.mark.parametrize("late", [0, 1], ids=["both seen", "one missed at first"])
def test_a_division_gives_two_tracks_with_their_parent(late):
    labels = np.zeros((12, 80, 120), np.int32)
    for t, frame in enumerate(labels):
        frame[ball(frame.shape, (40, 95 + t % 2), 9)] = 1
        for number, x, radius in [(2, 40, 10)] if t < 5 else [(2, 36 - t, 7), (3, 44 + t, 7)]:
            frame[ball(frame.shape, (40, x), radius)] = number * (number == 2 or t >= 5 + late)
    rows = track(labels).table[["track", "parent", "first", "last"]].to_numpy().tolist()
    assert rows == [[1, 0, 0, 11], [2, 0, 0, 4], [3, 2, 5, 11], [4, 2, 5, 11]]


@pytest.mark.parametrize("seed", range(12))
def test_any_labels_give_tracks_that_agree_with_their_tables(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.integers(1, 12), *[(1,), (3,)][seed % 2], *rng.integers(1, 9, 2))
    labels = rng.integers(-4, rng.integers(1, 20), shape).clip(0).repeat(3, -1).repeat(2, -2)
    assert_consistent(track(labels), labels)


def test_a_film_full_of_faults_loses_no_pixel():
    labels = corrupted(
        draw_film(16, (128, 128), cover=0.5).labels, 0.15, 0.2, 0.2, 0.2, lasting=0.5
    )
    assert_consistent(track(labels), labels)


def assert_consistent(tracks, labels):
    assert (tracks.labels[labels > 0] > 0).all()
    columns = ["time", "track", "x_px"]
    painted = cc.measure_cells(cc.Image(tracks.labels, tracks.axes)).rename(
        columns={"label": "track"}
    )
    rows = tracks.cells.sort_values(["track", "time"])
    assert np.array_equal(rows[columns].to_numpy(), painted[columns].to_numpy())
    table = tracks.table.set_index("track")
    born = table[table["parent"] > 0]
    assert (born["parent"].value_counts() == 2).all()
    assert (table["last"][born["parent"]].to_numpy() < born["first"].to_numpy()).all()


@needs_data
def test_the_true_masks_of_the_simulated_film_come_back_as_they_are():
    folder = DATA / "field" / "track_sim"
    parents = dict(np.loadtxt(folder / "tracks.txt", int)[:, [0, 3]])
    film = Film(iio.imread(folder / "instances.tif"), parents)
    tracks = track(renumbered(film.labels))
    assert min(scores(tracks.labels, parents_of(tracks), film)) > 0.995
    assert same_cells(tracks.labels, film.labels)

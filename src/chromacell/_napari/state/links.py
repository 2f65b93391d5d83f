"""Cutting and joining the links of the selected track."""

from operator import methodcaller

import pandas as pd

from chromacell._napari.state.cells import CellStore
from chromacell._napari.state.session import Session
from chromacell._napari.state.table import TableState
from chromacell.errors import InputError


def cut(session: Session, store: CellStore) -> None:
    """Cut the selected track before the frame that is shown."""
    rows, now = _selected_track(store.table), session.view.t if session.view else 0
    edit = methodcaller("cut", (now, int(rows["track"].iloc[0])))
    store.change(lambda cells: cells.edit_links(edit), "Cut.")


def join(store: CellStore, label: int) -> None:
    """Link a cell to the nearest one in time of the selected track."""
    rows, table = _selected_track(store.table), store.table.table
    time, track = table.loc[table["label"] == label, ["time", "track"]].iloc[0].tolist()
    others = rows["time"][rows["time"] != time]
    if not len(others) or track == rows["track"].iloc[0]:
        raise InputError("Go to another frame, and click the cell of another track there.")
    first = int(others.iloc[(others - time).abs().argmin()]), int(rows["track"].iloc[0])
    edit = methodcaller("join", first, (time, track))
    store.change(lambda cells: cells.edit_links(edit), "Joined.")


def _selected_track(state: TableState) -> pd.DataFrame:
    if "track" not in state.table or state.table["track"][state.selected].nunique() != 1:
        raise InputError("Select one cell of a track first, with the cells tracked.")
    return state.table[state.selected_tracks]

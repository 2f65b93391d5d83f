"""What can only be settled once the whole film has been linked."""

from functools import partial

import numpy as np

from chromacell.tracking.linking.divisions import review_divisions
from chromacell.tracking.linking.history import NONE, History, child_counts
from chromacell.tracking.linking.linker import MAX_GAP, Linker

_FEW_FAULTS, _FEW_FAULTS_PER_CELL = 2, 0.002


def review(linker: Linker) -> None:
    """Correct the linker's history, and leave `is_cell` on the rows that are to be painted."""
    history, last_time = linker.history, linker.time
    history.settle()
    _drop_unconfirmed(history, last_time)
    rows = np.flatnonzero(history.is_cell)
    sources = history.sources[rows]
    is_shared = np.bincount(sources + 1)[sources + 1] > 1
    mended = rows[(sources == NONE) | is_shared | (history.owners[rows] != rows)]
    faults = ~linker.view.at_edge(history.blobs[mended], history.times[mended], linker.motion.step)
    # Labels that later frames have hardly ever contradicted are taken to be right.
    review_divisions(
        linker, bool(faults.sum() > max(_FEW_FAULTS, _FEW_FAULTS_PER_CELL * len(rows)))
    )
    _bridge_gaps(linker)


def _drop_unconfirmed(history: History, last_time: int) -> None:
    """Keep the cells that were found by themselves, or were found so again later.

    Of cells that stay merged for good, the largest goes on. The film's end confirms a short merge.
    """
    is_seen = history.sources != NONE
    sources, owners = history.sources[is_seen], history.owners[is_seen]
    one_owner = np.empty(sources.max() + 1, np.int64)
    one_owner[sources] = owners
    is_shared = np.zeros(history.count, bool)
    is_shared[is_seen] = np.isin(sources, sources[one_owner[sources] != owners])
    is_cell = np.zeros(history.count, bool)
    is_cell[history.owners[is_seen & ~is_shared]] = True

    final = past = history.owners[is_shared & (history.times == last_time)]
    is_short = np.zeros(len(final), bool)
    for _ in range(MAX_GAP):
        past = np.where(history.previous[past] == NONE, past, history.previous[past])
        is_short |= is_cell[past]
    is_cell[final[is_short]] = True

    is_taken = np.zeros(len(one_owner), bool)
    for rows in reversed(history.frames(last_time + 1)):
        shared = rows[is_shared[rows]]
        is_taken[history.sources[shared[is_cell[history.owners[shared]]]]] = True
        shared = shared[~is_taken[history.sources[shared]]]
        shared = shared[np.argsort(-history.blobs.sizes[shared], kind="stable")]
        largest = shared[np.unique(history.sources[shared], return_index=True)[1]]
        is_cell[history.owners[largest]] = True
        previous = history.previous[rows[is_cell[rows]]]
        is_cell[previous[previous != NONE]] = True
    history.is_cell = is_cell[history.owners]
    history.previous[~is_cell] = NONE


def _bridge_gaps(linker: Linker) -> None:
    """Place missed cells on the way to where they are found again, unless they may have left."""
    history = linker.history
    centres, previous = history.blobs.centres, history.previous
    is_missed = np.r_[history.is_cell & (history.sources == NONE), False]
    after = np.flatnonzero(~is_missed[:-1] & is_missed[previous])
    # A missed mother is on the way to the middle of her daughters.
    rows, groups = np.unique(previous[after], return_inverse=True)
    goals = history.blobs[after].united(groups).centres
    chain, starts = [], rows
    while is_missed[starts].any():
        chain.append(np.where(is_missed[starts], starts, NONE))
        starts = np.where(is_missed[starts], previous[starts], starts)
    spans = history.times[rows] + 1 - history.times[starts]
    # A daughter that was missed at birth has jumped to her place, and did not walk there.
    ways = (centres[starts] - goals) * (child_counts(previous)[starts] == 1)[:, None]
    in_passing = partial(linker.view.in_passing, step=linker.motion.step)
    may_have_left = in_passing(history.blobs[starts], history.times[starts])
    for back, missed in enumerate(chain, 1):
        places, is_real = goals + ways * (back / spans)[:, None], missed != NONE
        missed = missed[is_real]
        centres[missed] = places[is_real]
        is_out = in_passing(history.blobs[missed], history.times[missed])
        history.is_cell[missed] = ~(is_out | may_have_left[is_real])

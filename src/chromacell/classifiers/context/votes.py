"""From the scores of context and colour to votes, and from those to classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.classifiers.filters import Floats, blurred
from chromacell.kernels import unchecked_kernel

_EDGE_PULL = np.float32(0.6)  # the lead in votes that a pixel's own colour can overturn
_EDGE_EVIDENCE = 30  # the lead in colour score that pulls in full
_COLOR_LIMIT = 5  # so that sure context outvotes colour


class Ranking(NamedTuple):
    """Per pixel: the numbers of the first two classes, and the first one's lead in votes.

    `close` lists the pixels whose lead their own colour could overturn.
    """

    winners: NDArray[np.uint8]
    rivals: NDArray[np.uint8]
    leads: Floats
    close: NDArray[np.uint32]


def cast_votes(context: Floats, colors: Floats, color_weight: float) -> Floats:
    """Join (class, ..., y, x) scores into smoothed shares. `colors` is used up."""
    colors -= colors.max(axis=0)
    colors *= color_weight
    odds = colors.clip(-_COLOR_LIMIT, 0, out=colors)
    odds += context
    odds -= odds.max(axis=0) - 16
    # (1 + x/16)^16 stands for exp, since it rounds alike everywhere and never goes subnormal.
    odds *= 1 / 16
    odds.clip(0.05, 1, out=odds)
    for _ in range(4):
        odds *= odds
    odds /= sum(odds[1:], odds[0])
    return blurred(odds)


def rank(votes: Floats) -> Ranking:
    """Find the two leading classes of (class, pixel) votes."""
    count = votes.shape[1]
    winners, rivals = np.empty((2, count), np.uint8)
    leads, seconds, close = *np.empty((2, count), np.float32), np.empty(count, np.uint32)
    found = _rank(votes, winners, rivals, leads, seconds, close)
    return Ranking(winners, rivals, leads, close[:found])


@unchecked_kernel
def pull_to_edges(ranking: Ranking, colors: Floats) -> None:
    """Let the close pixels' own (class, pixel) colour scores have a say, which finds edges."""
    winners, rivals, leads, close = ranking
    for j in range(len(close)):
        i = close[j]
        winner, rival, lead = winners[i], rivals[i], leads[i]
        evidence = (colors[winner, j] - colors[rival, j]) * np.float32(1 / _EDGE_EVIDENCE)
        pulled = lead + _EDGE_PULL * (evidence if evidence > -1 else np.float32(-1))
        winners[i] = rival if pulled < 0 else winner
        leads[i] = abs(pulled) if abs(pulled) < lead else lead


@unchecked_kernel
def _rank(
    votes: Floats, winners: Any, rivals: Any, leads: Floats, seconds: Floats, close: Any
) -> int:
    for i in range(len(leads)):
        a, b = votes[0, i], votes[1, i]
        winners[i], rivals[i] = b > a, b <= a
        leads[i], seconds[i] = b if b > a else a, a if b > a else b
    for k in range(2, len(votes)):
        for i in range(len(leads)):
            new, best, second, winner, rival = (
                votes[k, i],
                leads[i],
                seconds[i],
                winners[i],
                rivals[i],
            )
            rivals[i] = winner if new > best else np.uint8(k) if new > second else rival
            winners[i] = np.uint8(k) if new > best else winner
            lesser = best if new > best else new
            leads[i], seconds[i] = (
                new if new > best else best,
                lesser if lesser > second else second,
            )
    count = np.uint64(0)
    for i in range(len(leads)):
        leads[i] = lead = leads[i] - seconds[i]
        close[count] = i  # without a branch, which the processor would often guess wrong
        count += np.uint64(lead < _EDGE_PULL)
    return int(count)

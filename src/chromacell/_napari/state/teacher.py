"""Teaching the cell finder, and taking that back."""

from functools import partial
from typing import TYPE_CHECKING, Any

from chromacell._napari.state.cells import CellStore
from chromacell._napari.state.session import Session
from chromacell.errors import InputError

if TYPE_CHECKING:
    from chromacell.project.review import ReviewedCells
    from chromacell.project.teaching import Teaching


class Teacher:
    """Learns from the whole project's examples, and then shows the image's new cells."""

    def __init__(self, session: Session, store: CellStore) -> None:
        self._session, self._store = session, store
        self._earlier: list[Teaching] = []
        self._suggested: tuple[object, list[int]] = None, []
        session.began.connect(self._forget)

    @property
    def is_learning(self) -> bool:
        return "teach" in self._session.jobs.busy

    @property
    def has_earlier(self) -> bool:
        """Whether going back undoes one round. Otherwise it undoes all that was ever learned."""
        return bool(self._earlier)

    def learn(self) -> None:
        session = self._session
        session.jobs.finish("edit")
        session.say("")
        work = partial(_teaching, session.project)
        session.jobs.start("teach", work, self._take, "Learning from the examples…")

    def go_back(self) -> None:
        from chromacell.project.teaching import Teaching

        self._session.jobs.cancel("teach")
        self._apply(self._earlier.pop() if self._earlier else Teaching())
        self._session.say("The model is as it was. Your outlines and edits are kept.")

    def suggest(self) -> None:
        """Go to the cell whose correction would teach most, among those not yet looked at."""
        cells = self._store.require()
        if self._suggested[0] is not cells:
            self._suggested = cells, []
        self._store.read(partial(_next_cell, seen=self._suggested[1]), self._visit, "Looking…")

    def _visit(self, label: int) -> None:
        self._suggested[1].append(label)
        for row in (self._store.table.labels == label).nonzero()[0]:
            self._store.table.visit(int(row))
        self._session.say(
            "If this cell is wrong, correct or outline it. If it is right, accept it."
        )

    def _take(self, taught: "Teaching") -> None:
        self._earlier.append(taught.of(self._session.project))
        self._apply(taught)

    def _apply(self, taught: "Teaching") -> None:
        session = self._session
        session.change(taught.into(session.project))
        if session.entry.edits and session.ready:
            self._store.renew()

    def _forget(self) -> None:
        self._session.jobs.cancel("teach")
        self._earlier.clear()


def _teaching(*arguments: Any) -> Any:
    from chromacell.project.teaching import teaching

    return teaching(*arguments)


def _next_cell(cells: "ReviewedCells", seen: list[int]) -> int:
    from chromacell.cells.teach.corrections import cells_to_correct

    # The list is spread over the image, so those that were seen must stay in it.
    for label in cells_to_correct(cells.cells, len(seen) + 1, cells.examples):
        if label not in seen:
            return label
    raise InputError("There is no other cell to suggest here. Go on to another image.")

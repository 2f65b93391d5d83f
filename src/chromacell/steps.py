"""Work as generators, which yield their progress and are cancelled by being closed."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, TypeVar

Step = TypeVar("Step")
Told = TypeVar("Told")
Outcome = TypeVar("Outcome")


def relay(
    steps: Generator[Step, None, Outcome], tell: Callable[[Step], Told]
) -> Generator[Told, None, Outcome]:
    """Act as ``yield from steps``, but yield ``tell(step)`` for each step."""
    with closing(steps):
        while True:
            try:
                step = next(steps)
            except StopIteration as finished:
                return finished.value
            yield tell(step)


def finish(steps: Generator[Any, None, Outcome]) -> Outcome:
    """Take all the steps, and give what the generator returns."""
    while True:
        try:
            next(steps)
        except StopIteration as finished:
            return finished.value

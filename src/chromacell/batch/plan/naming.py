"""Names for images that tell them apart on any file system."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from chromacell.batch.plan.inputs import Input
from chromacell.batch.work.regions import stem_of

_MAX_NAME_BYTES = 200
_LONGEST_CLIMB = 4
_UNSAFE_IN_SCENE = r'[\\/:*?"<>|\x00-\x1f]'


def folded(name: str) -> str:
    """Give a name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def file_labels(inputs: Sequence[Input], taken: Iterable[str]) -> list[str]:
    """Name files for the tables: by their path within what was given, or more if that repeats."""
    return _shortest_distinct([_paths(each) for each in inputs], taken)


def output_names(images: Sequence[tuple[Path, str | None]], taken: Iterable[str]) -> list[str]:
    """Name (file, scene) pairs by their stem, and add the suffix or folders where that repeats."""
    places = {path: (path.parent, folded(stem_of(path))) for path, _ in images}
    sharing = Counter(places.values())
    ladders = [_names(path, scene, sharing[places[path]] > 1) for path, scene in images]
    return _shortest_distinct(ladders, taken)


def _shortest_distinct(ladders: Sequence[Iterator[str]], taken: Iterable[str]) -> list[str]:
    """Move everyone who wants the same name a step up their ladder, until all names differ."""
    used, names = set(map(folded, taken)), dict[int, str]()
    for step in count():
        wanted = {i: next(ladder) for i, ladder in enumerate(ladders) if i not in names}
        if not wanted:
            break
        claims = Counter(map(folded, wanted.values()))
        for index, name in wanted.items():
            # Files that differ only in letter case climb in step, so at last the first one wins.
            if folded(name) not in used and (claims[folded(name)] == 1 or step > _LONGEST_CLIMB):
                names[index] = name
                used.add(folded(name))
    return [names[index] for index in range(len(ladders))]


def _paths(given: Input) -> Iterator[str]:
    parts = given.path.parts[1:] or given.path.parts
    for depth in range(given.depth, given.depth + _LONGEST_CLIMB + 1):
        yield "/".join(parts[-depth:])
    yield "/".join(parts[-given.depth :])
    yield from (f"{'/'.join(parts[-given.depth :])} ({number})" for number in count(2))


def _names(path: Path, scene: str | None, needs_suffix: bool) -> Iterator[str]:
    stem = path.name.replace(".", "_") if needs_suffix else stem_of(path)
    stem = _shortened(stem if scene is None else f"{stem}_{re.sub(_UNSAFE_IN_SCENE, '_', scene)}")
    for depth in range(_LONGEST_CLIMB + 1):
        folders = path.parts[1:-1][-depth:] if depth else ()
        yield _shortened("_".join((*folders, stem)))
    yield stem
    yield from (f"{stem}_{number}" for number in count(2))


def _shortened(name: str) -> str:
    while len(os.fsencode(name)) > _MAX_NAME_BYTES:
        name = name[:-1]
    # A leading dot would hide the outputs, and Windows drops trailing dots and spaces.
    return name.strip(". ") or "image"

"""Names for images that tell them apart on any file system."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

from chromacell.io.images.source import ImageSource
from chromacell.io.pairing import folded

_MAX_NAME_BYTES = 200
_LONGEST_CLIMB = 4


def file_labels(inputs: Sequence[ImageSource], taken: Iterable[str]) -> list[str]:
    """Name files for the tables: by their path within what was given, or more if that repeats."""
    return _shortest_distinct([_paths(each) for each in inputs], taken)


def output_names(images: Sequence[ImageSource], taken: Iterable[str]) -> list[str]:
    """Name images by their stem and scene, and add the suffix or folders where that repeats."""
    places = {each.path: (each.path.parent, folded(each.stem)) for each in images}
    sharing = Counter(places.values())
    ladders = [_names(each, sharing[places[each.path]] > 1) for each in images]
    return _shortest_distinct(ladders, taken)


def still_suits(name: str, image: ImageSource) -> bool:
    """Tell whether a name says nothing that has become untrue of an image."""
    return any(name in islice(_names(image, each), _LONGEST_CLIMB + 1) for each in (False, True))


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


def _paths(given: ImageSource) -> Iterator[str]:
    parts = given.path.parts[1:] or given.path.parts
    for depth in range(given.depth, given.depth + _LONGEST_CLIMB + 1):
        yield "/".join(parts[-depth:])
    yield "/".join(parts[-given.depth :])
    yield from (f"{'/'.join(parts[-given.depth :])} ({number})" for number in count(2))


def _names(image: ImageSource, needs_suffix: bool) -> Iterator[str]:
    path = image.path
    stem = path.name.replace(".", "_") if needs_suffix else image.stem
    stem = _shortened(stem if image.scene is None else f"{stem}_{image.scene_in_names}")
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

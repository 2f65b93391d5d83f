"""Knowing the images of earlier runs again, wherever they are now."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from chromacell.batch.folder.output import OutputFolder
from chromacell.batch.folder.records import Receipt
from chromacell.batch.folder.stamps import fingerprint
from chromacell.batch.plan.inputs import Input
from chromacell.errors import InputError
from chromacell.io.images.scenes import list_scenes
from chromacell.io.pairing import folded

_FOLDERS_COMPARED = 3


class _Sighting(NamedTuple):
    """Where an image was or is, and its content if that is known."""

    path: Path
    scene: str | None
    content: str


def match(
    inputs: Sequence[Input], folder: OutputFolder, receipts: Mapping[str, Receipt]
) -> dict[str, Input]:
    """Give the inputs by the key of their entry, which is a new key for a new image.

    The surest signs go first, so that two images that swapped their names are told apart.
    """
    now = [_Sighting(each.source, each.image.scene, each.fingerprint.content) for each in inputs]
    before = _earlier_sightings(inputs, folder, receipts)
    keys: dict[int, str] = {}

    def pair(sign: Callable[[_Sighting], Hashable], among: Collection[str] = before) -> None:
        waiting, taken = defaultdict(list), set(keys.values())
        for key in among:
            if key not in taken:
                waiting[sign(before[key])].append(key)
        for at, seen in enumerate(now) if waiting else ():
            if at not in keys and (mark := sign(seen)) and waiting.get(mark):
                keys[at] = waiting[mark].pop()

    pair(lambda seen: seen)
    for depth in range(_FOLDERS_COMPARED, -1, -1):
        pair(partial(_as_moved_or_copied, depth))
    # Under another name it is the same image only if the old name no longer holds it.
    places = {seen.path for seen in now}
    gone = [key for key, old in before.items() if old.path in places or not old.path.exists()]
    pair(lambda seen: seen.content and (seen.scene, seen.content), gone)
    pair(lambda seen: (seen.path, seen.scene))
    # A file that was changed in a copy of its folder is known by its neighbours.
    sizes = Counter(old.path.parent for old in before.values())
    moves = Counter((before[key].path.parent, now[at].path.parent) for at, key in keys.items())
    copies = {
        old: new for (old, new), count in moves.items() if 2 * count >= sizes[old] and count > 1
    }
    pair(lambda seen: (copies.get(seen.path.parent, seen.path.parent), seen.path.name, seen.scene))
    return {keys.get(at) or secrets.token_hex(5): each for at, each in enumerate(inputs)}


def _as_moved_or_copied(depth: int, seen: _Sighting) -> Hashable:
    ending = folded("/".join(seen.path.parts[-1 - depth :]))
    return seen.content and (ending, seen.scene, seen.content)


def _earlier_sightings(
    inputs: Sequence[Input], folder: OutputFolder, receipts: Mapping[str, Receipt]
) -> dict[str, _Sighting]:
    """Describe the entries. Proofread ones come last, to be taken first where several fit."""
    owners = {
        (file, each.image.scene): each for each in inputs for file in (each.source, *each.files)
    }
    sightings = {}
    for key in sorted(folder.entries, key=lambda key: key in receipts and receipts[key].proofread):
        entry = folder.entries[key]
        seen = _Sighting(folder.image(entry).path, entry.scene, entry.content)
        is_format_1 = not entry.files and key in receipts
        sightings[key] = _upgraded(seen, receipts[key].stamp, owners) if is_format_1 else seen
    return sightings


def _upgraded(
    seen: _Sighting, stamp: str, owners: Mapping[tuple[Path, str | None], Input]
) -> _Sighting:
    """Describe an entry of format 1, which took each file of a set and each label for an image."""
    path, scene, content = seen.path, seen.scene, stamp
    with suppress(InputError, OSError):
        if scene is not None and (path, None) in owners and list_scenes(path) == [scene]:
            scene = None
        if owner := owners.get((path, scene)):
            path = owner.source
        elif (now := fingerprint(path)).stamp == stamp:
            content = now.content
    return _Sighting(path, scene, content)

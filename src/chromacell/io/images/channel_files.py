"""Joining the files whose names tell that each holds one channel of the same image."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from chromacell.errors import InputError
from chromacell.io.images.channel_words import ChannelWord, channel_words
from chromacell.io.images.read import holds_one_channel
from chromacell.io.images.source import ImageSource
from chromacell.threads import map_threads

APART = "If they are images of their own, give --no-join-channels, or join_channels=False."


class _Member(NamedTuple):
    word: ChannelWord
    source: ImageSource

    @property
    def channel(self) -> tuple[int, str]:
        return self.word.number, self.word.name.casefold()


def join_channel_files(sources: Sequence[ImageSource]) -> list[ImageSource]:
    """Put one image in the place of each set of files, such as A01_w1.tif and A01_w2.tif."""
    stems: set[object] = {(each.path.parent, each.stem) for each in sources}
    readings = {
        each: [_Member(word, each) for word in _without_wells(each, stems)]
        for each in sources
        if each.scene is None and each.files == (each.path,) and not each.is_labels
    }
    joined = _sets([member for members in readings.values() for member in members])
    usual = _usual_sets(joined)
    images = []
    for source in sources:
        # A file with no partner, among sets that are named like it, is an incomplete set.
        alone = [each for each in readings.get(source, ()) if not each.word.is_doubtful]
        members = joined.get(source) or [each for each in alone if _family(each) in usual][:1]
        if not members:
            images.append(source)
        elif members[0].source is source:
            images.append(_image_of(members, usual[_family(members[0])]))
    return images


def _sets(readings: list[_Member]) -> dict[ImageSource, list[_Member]]:
    """Give the set of each file that has one, by the first reading of its name that finds any."""
    alike = defaultdict(list)
    for member in sorted(readings, key=lambda member: member.channel):
        alike[_key(member)].append(member)
    doubled = list({member.source for member in readings if len(alike[_key(member)]) > 1})
    free = set(compress(doubled, map_threads(_may_be_a_channel, doubled)))
    joined: dict[ImageSource, list[_Member]] = {}
    for member in (member for member in readings if member.source in free):
        if _is_set(members := [each for each in alike[_key(member)] if each.source in free]):
            joined |= dict.fromkeys((each.source for each in members), members)
            free -= {each.source for each in members}
    return joined


def _without_wells(source: ImageSource, stems: set[object]) -> list[ChannelWord]:
    """Leave out a C1 that has an A1, a B1 or a D1 beside it."""

    def is_well(word: ChannelWord) -> bool:
        rows = (word.before + row + word.text[1:] + word.after for row in "ABDabd")
        return word.kind in ("c", "split") and any((source.path.parent, r) in stems for r in rows)

    return [word for word in channel_words(source.stem) if not is_well(word)]


def _key(member: _Member) -> tuple[object, ...]:
    """Give what the files of one image have in common."""
    word, source = member
    texts = word.before, word.after, source.path.suffix
    return source.path.parent, word.kind, *(text.casefold() for text in texts)


def _family(member: _Member) -> tuple[object, ...]:
    """Give what the files of one plate have in common: all but the numbers and rows of wells."""
    folder, kind, *texts = _key(member)
    return folder, kind, *(re.sub(r"((?<![a-z])[a-p])?\d+", "#", str(text)) for text in texts)


def _may_be_a_channel(source: ImageSource) -> bool:
    try:
        return holds_one_channel(source.path)
    except (InputError, OSError):
        return True  # the whole image then fails, and names this file


def _is_set(members: list[_Member]) -> bool:
    if len(members) < 2 or not members[0].word.is_doubtful:
        return len(members) > 1
    first, numbers = members[0].word, [member.word.number for member in members]
    counts_up = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return counts_up and bool(first.before + first.after)


def _usual_sets(joined: dict[ImageSource, list[_Member]]) -> dict[object, list[_Member]]:
    """Give, for each plate, an image that has the channels which most of its files belong to."""
    kinds = {
        source: (_family(ms[0]), tuple(m.channel for m in ms)) for source, ms in joined.items()
    }
    votes = Counter(kinds.values())
    rarest_first = sorted(joined, key=lambda source: votes[kinds[source]])
    return {kinds[source][0]: joined[source] for source in rarest_first}


def _image_of(members: list[_Member], usual: list[_Member]) -> ImageSource:
    word, first = members[0]
    files, channels = [each.source.path for each in members], [each.channel for each in members]
    problem = next(filter(None, (each.source.problem for each in members)), "")
    if lacking := [each.source.path.name for each in usual if each.channel not in channels]:
        problem = (
            f"Cannot read {first.path}: its image lacks a channel that its neighbours have, such "
            f"as {lacking[0]}. Add the missing file. {APART}"
        )
    elif len(set(channels)) < len(channels):
        listed = ", ".join(file.name for file in files)
        problem = f"Cannot read {first.path}: two of {listed} name the same channel. {APART}"
    stem = (word.before.rstrip(" _-.") + word.after).replace("()", "").strip(" _-.")
    stem = stem or first.path.parent.name
    return replace(first, files=tuple(files), is_file_per_channel=True, problem=problem, stem=stem)

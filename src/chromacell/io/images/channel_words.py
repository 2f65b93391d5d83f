"""The words by which the names of files and planes tell their channel."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from chromacell.io.formats.detect import IMAGE_SUFFIXES

# In the order of their wavelengths, which is the order that channels usually have.
_DYES = (
    r"dapi|hoechst(?:33\d{3})?|bfp|blue|405 ?nm",
    r"e?cfp|cyan",
    r"e?gfp|fitc|green|(?:af|alexa ?)488|488 ?nm",
    r"e?yfp|yellow",
    r"rfp|tritc|cy3|dsred|rhodamine|orange|(?:af|alexa ?)5[456]\d|5[456]\d ?nm",
    r"mcherry|(?:texas|tx) ?red|(?:af|alexa ?)594|594 ?nm|red",
    r"cy5|far[ -]?red|magenta|(?:af|alexa ?)6\d\d|6\d\d ?nm",
    r"cy7",
    r"bf|bright ?field|phase|dic|trans",
)
_DYE = "|".join(_DYES)
_GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_START, _END = r"(?<![a-z0-9])", r"(?![a-z0-9])"
_NAMED = rf"(?:[ _-]?(?P<name>{_DYE}){_END})?"

# A name goes by the first of these that it has. Only a dye may turn out to mean something else.
_PATTERNS = {
    "split": r"^c(?P<number>\d)-(?=.)",  # ImageJ's "Split Channels"
    "ch": rf"(?<![a-z])ch(?:annel)?[ _-]?(?P<number>\d{{1,3}})(?!\d){_NAMED}",  # Leica, Opera
    "dye": rf"{_START}(?P<name>{_DYE})(?:[ _-]+(?:{_DYE}))*{_END}",
    "w": rf"{_START}w(?P<number>\d\d??)"  # MetaMorph
    rf"(?:{_GUID}|(?P<name>[a-z][^_]*)|[ _-](?P<dye>{_DYE}))?{_END}",
    "d": r"(?<=f\d\d)d(?P<number>\d)$",  # Cellomics, EVOS
    # Zeiss, Nikon and Olympus. C01 on its own is a well, and r01c01 a row and a column.
    "c": rf"(?<![a-z])(?<!r\d\d)(?<!r\d)(?!{_START}(?-i:C)\d\d(?!\d))"
    rf"c(?P<number>\d{{1,3}})(?!\d){_NAMED}",
}
_WORDS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _PATTERNS.items()}
_WELL = re.compile(rf"{_START}[A-P]\d\d{_END}")
_PLANE_COUNTER = re.compile(r"[czt]:\d+(/\d+)?\b")  # Bio-Formats' "c:1/3 - name of the file"

THUMBNAIL = re.compile(rf"_thumb{_GUID}$|_thumb_w\d", re.IGNORECASE)
"""MetaMorph writes one beside each channel's file."""


class ChannelWord(NamedTuple):
    """A word for a channel, with the text `before` and `after` it."""

    kind: str
    before: str
    text: str
    after: str
    number: int
    name: str

    @property
    def is_doubtful(self) -> bool:
        """Whether it could as well be a well of row C, or a condition."""
        return self.kind == "c"


def channel_words(stem: str) -> list[ChannelWord]:
    """List the words that may tell the channel, the likeliest first."""
    words = []
    for kind, pattern in _WORDS.items():
        for match in reversed(list(pattern.finditer(stem))):
            parts = match.groupdict()
            name = parts.get("name") or parts.get("dye") or ""
            number = _dye_rank(name) if kind == "dye" else int(parts["number"])
            before, after = stem[: match.start()], stem[match.end() :]
            words.append(ChannelWord(kind, before, match[0], after, number, name))
        if words and words[-1].kind != "dye":
            break
    return words


def names_in(stems: Sequence[str]) -> tuple[str, ...]:
    """Give the channels' names that some file names hold, or none if they only number them."""
    for words in zip(*map(channel_words, stems), strict=False):
        if names := usable([word.name for word in words]):
            return names
    return ()


def channel_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Take what differs from image to image, such as the well, out of a file's channel labels."""
    labels = [unicodedata.normalize("NFC", label).strip("\0").strip() for label in labels]
    stems = [
        label.rpartition(".")[0] if label.lower().endswith(IMAGE_SUFFIXES) else label
        for label in labels
    ]
    if any(map(_PLANE_COUNTER.match, labels)):
        return ()
    start = "".join(_shared_start([re.split(r"(?<=[ _-])", stem) for stem in stems]))
    end = "".join(_shared_start([re.split(r"(?=[ _-])", stem)[::-1] for stem in stems])[::-1])
    own = [stem.removeprefix(start).removesuffix(end) for stem in stems]
    is_numbered = all(any(word.kind != "dye" for word in channel_words(each)) for each in own)
    if stems != labels or _WELL.search(start + end) or (is_numbered and re.search(r"\d", start)):
        return names_in(stems) or (() if is_numbered else usable(own))
    return tuple(labels) if all(labels) else ()


def usable(names: Sequence[str]) -> tuple[str, ...]:
    """Give the names if each channel has one of its own, and else none."""
    is_usable = all(names) and len({name.casefold() for name in names}) == len(names)
    return tuple(names) if is_usable else ()


def _shared_start(names: list[list[str]]) -> list[str]:
    columns = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return [words[0] for words in columns]


def _dye_rank(name: str) -> int:
    return next(at for at, dyes in enumerate(_DYES) if re.fullmatch(dyes, name, re.IGNORECASE))

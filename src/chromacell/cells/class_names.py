"""What the names of classes say: their roles in a cell, and which are positive."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from chromacell.model.classes import PixelClass

ROLES = ("nucleus", "cytoplasm", "anucleate", "spots")

_NUCLEUS_WORD = r"\w*n[uú]cl[eé](?!ol|at)\w*|\w*kerne?\b|noyaux?|\bnuc\b"
_NUCLEUS = re.compile(rf"{_NUCLEUS_WORD}|nucleated|chromatin|chromosom|dapi|hoechst|h2b|\bdna\b")
_NO_NUCLEUS = re.compile(r"\b(a|e|non.?|no |not |without )nucle")
_CYTOPLASM = re.compile(r"[czk][yi]to(pla|sol|\b)|cell body")
_BLOOD = re.compile(
    r"\bred (blood )?(cell|corpuscle)|\b(rbc|plt)s?\b|er[iy]th?ro[cz]|platelet|th?rombo[cz]"
    r"|plaque(tte|ta)|h[eé]mat[ií]e|globules? rouge"
)
_WHITE_CELL = re.compile(r"\bwhite (blood )?cell|\bwbcs?\b|leu[ck]o[cz]")
_SPOTS = re.compile(r"\b(spots?|foci|focus|punct(a|um|ae)|granules?|parasites?|dots?|nucleol\w+)\b")

# A hyphen is a minus only at the end of a word: "CD8- cell" is negative, and "Ki-67" is not.
_POSITIVE = re.compile(
    r"(?<![a-z])(immuno)?pos(iti[vf]\w*)?(?![a-z])|(?<! )\+|\+(?! *\w)|\+ve\b"
    r"|\b(stained|labell?ed)\b"
)
_NEGATIVE = re.compile(
    r"(?<![a-z])(immuno)?n[eé]g(ati[vf]\w*)?(?![a-z])|(?<! )[-−–](?![\w-])|[-−–]\)?$|[-−–]ve\b"
    r"|\bun(stained|labell?ed)\b"
)
_NEGATION = re.compile(
    r"(?<![a-z])(not(?![a-z])|non(?![a-z])|no(?![a-z])|non(?=pos|neg|stain)|nicht|pas\b)[-_ ]*"
)


def guess_roles(classes: Sequence[PixelClass]) -> dict[str, tuple[int, ...]]:
    """Give the class values of each of the `ROLES`. All are empty if the names do not tell."""
    left = {each.value: each.name.casefold() for each in classes if not each.background}

    def take(test: Any) -> tuple[int, ...]:
        values = tuple(value for value, name in left.items() if test(name.replace("_", " ")))
        for value in values:
            del left[value]
        return values

    cytoplasm, spots = take(_CYTOPLASM.search), take(_SPOTS.search)
    anucleate = take(_NO_NUCLEUS.search)
    nucleus = take(_NUCLEUS.search)
    anucleate += take(_BLOOD.search)
    nucleus += take(polarity)
    nucleus = nucleus or take(_WHITE_CELL.search)
    if not (nucleus or anucleate) and len(left) == 1:
        nucleus = tuple(left)
    if not (nucleus or anucleate or left or cytoplasm):  # the spots are all there is to count
        nucleus, spots = spots, ()
    roles = nucleus, cytoplasm if nucleus else (), anucleate, spots if nucleus or anucleate else ()
    return {role: tuple(sorted(values)) for role, values in zip(ROLES, roles, strict=True)}


def polarity(name: str) -> int:
    """Tell whether a name means positive (1), negative (-1) or neither (0).

    Of several markers, as in "CD3+ CD8-", all must be positive.
    """
    name = name.casefold().strip()
    meanings = set()
    for index, part in enumerate(_NEGATION.sub("\0", name).split("\0")):
        marks = [
            (m.start(), sign)
            for sign, regex in ((1, _POSITIVE), (-1, _NEGATIVE))
            for m in regex.finditer(part)
        ]
        for rank, (start, sign) in enumerate(sorted(marks)):
            # "not Ki-67 positive" is negative, but "non-tumour, positive" is not.
            is_negated = (
                index > 0
                and rank == 0
                and re.fullmatch(r"(\w*\d[\w-]*|[\w-]*\d\w*|dab)?[ _-]*", part[:start])
            )
            meanings.add(-sign if is_negated else sign)
    return min(meanings, default=0)


def positive_classes(names: Mapping[int, Any]) -> list[int]:
    """Choose among classes those that are named as positive, or the one beside a negative one."""
    signs = {value: polarity(str(name)) for value, name in names.items()}
    wanted = 0 if sorted(signs.values()) == [-1, 0] else 1
    return [value for value, sign in signs.items() if sign == wanted]


def whole_cell_name(nucleus: str, others: Sequence[str]) -> str:
    """Name the cells around a class of nuclei, beside classes of cells that have none."""
    name = re.sub(rf"(?i)(?:{_NUCLEUS_WORD})( of)?", "", nucleus.replace("_", " ")).strip(" -:,()")
    if name == nucleus.replace("_", " ").strip(" -:,()"):
        return nucleus
    if not name or name.casefold() == "cell":
        is_blood = any(_BLOOD.search(other.casefold().replace("_", " ")) for other in others)
        name = "white cell" if is_blood else "nucleated cell"
    return nucleus if name in others else name

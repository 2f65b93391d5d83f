"""Which classes make a cell, going by their names."""

import re
from collections.abc import Sequence

from chromacell.model.classes import PixelClass

ROLES = ("nucleus", "cytoplasm", "anucleate")

_NUCLEUS = re.compile(
    r"n[uú]cle|kern|noyau|chromatin|chromosom|dapi|hoechst|h2b|\b(nuc|dna|pos|neg)\b"
    r"|positive|negative|[+−-]$"
)
_CYTOPLASM = re.compile(r"[czk][yi]to(pla|sol|\b)|cell body")
_NEITHER = re.compile(r"\b(a|e|non.?|no |not |without )nucle")


def guess_roles(classes: Sequence[PixelClass]) -> dict[str, tuple[int, ...]]:
    """Give the class values of each role. All are empty if the names do not tell.

    Objects with no nucleus are left for the user to ask for: a smear's red cells would
    outnumber its white cells a hundred to one.
    """
    names = {each.value: each.name.casefold() for each in classes if not each.background}
    cytoplasm = tuple(value for value, name in names.items() if _CYTOPLASM.search(name))
    others = {value: name for value, name in names.items() if value not in cytoplasm}
    nucleus = tuple(
        value
        for value, name in others.items()
        if _NUCLEUS.search(name) and not _NEITHER.search(name)
    )
    if not nucleus and len(others) == 1:
        nucleus = tuple(others)
    return {"nucleus": nucleus, "cytoplasm": cytoplasm if nucleus else (), "anucleate": ()}

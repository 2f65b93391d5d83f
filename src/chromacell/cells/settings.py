"""How a class map becomes cells."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

from chromacell.errors import InputError
from chromacell.settings import Settings

USUAL_GRADES = (0.2, 0.4, 0.6)


@dataclass(frozen=True, kw_only=True)
class CellSettings(Settings):
    """How a class map becomes cells.

    Parameters
    ----------
    pixel_size
        The width of a pixel in µm. 0 takes it from the image.
    z_step
        The distance between planes in µm. 0 takes it from the image.
    diameter
        The width of a typical nucleus, in pixels. 0 takes it from the model, or else the image.
    diameters
        The same for any class, by name. That of a cytoplasm class is the whole cell's.
    lobes
        Whether one cell may have several pieces of nucleus, as a white blood cell does.
    min_size
        Objects smaller than this share of a typical one are dropped as specks. The surer
        the network is of one, the smaller it may be.
    split
        How readily touching cells come apart, from 0 (never) to 1 (at the faintest seam).
    refine
        Let the network redraw outlines from the image. Otherwise it only parts the class map.
    min_diameter
        Drop cells that are narrower than this, in µm.
    max_diameter
        Drop cells that are wider than this, in µm. 0 sets no limit.
    ring
        With no cytoplasm class: the width, in pixels, of a rim that serves as the cytoplasm.
    grades
        The three DAB densities at which the grades 1+, 2+ and 3+ begin. Left out, they are 0.2,
        0.4 and 0.6 if a class is named as positive, and otherwise cells get no grade.
    grade_by
        The part of a cell whose DAB density gives its grade, if it has a cytoplasm.
    """

    pixel_size: float = field(default=0.0, metadata={"min": 0, "max": 10_000, "step": 0.001})
    z_step: float = field(default=0.0, metadata={"min": 0, "max": 10_000, "step": 0.001})
    diameter: float = field(default=0.0, metadata={"min": 0, "max": 1000, "step": 1})
    diameters: dict[str, float] = field(default_factory=dict, hash=False)
    lobes: Literal["auto", "yes", "no"] = "auto"
    min_size: float = field(default=0.12, metadata={"min": 0, "max": 1, "step": 0.01})
    split: float = field(default=0.5, metadata={"min": 0, "max": 1, "step": 0.05})
    refine: bool = True
    min_diameter: float = field(default=0.0, metadata={"min": 0, "max": 10_000, "step": 0.5})
    max_diameter: float = field(default=0.0, metadata={"min": 0, "max": 10_000, "step": 0.5})
    ring: float = field(default=0.0, metadata={"min": 0, "max": 100, "step": 1})
    grades: tuple[float, ...] = ()
    grade_by: Literal["nucleus", "cytoplasm", "cell"] = "nucleus"

    def __post_init__(self) -> None:
        super().__post_init__()
        is_given = not isinstance(self.grades, tuple | list) or len(self.grades) > 0
        object.__setattr__(self, "grades", checked_grades(self.grades) if is_given else ())
        object.__setattr__(self, "diameters", {str(k): v for k, v in self.diameters.items()})
        for name, width in self.diameters.items():
            if not (isinstance(width, Real) and 0 <= float(width) <= 2000):
                raise InputError(f"The diameter of {name!r} is {width!r}. Use 0 to 2000 pixels.")
        if 0 < self.max_diameter < self.min_diameter:
            raise InputError(
                f"min_diameter is {self.min_diameter}, and max_diameter only {self.max_diameter}. "
                "Raise max_diameter, or give 0 for no limit."
            )


def checked_grades(thresholds: Any) -> tuple[float, ...]:
    try:
        low, middle, high = map(float, thresholds)
    except (TypeError, ValueError):
        low = middle = high = math.nan
    if not 0 <= low <= middle <= high < math.inf:
        raise InputError(
            f"grades is {thresholds!r}. Give the three DAB densities at which 1+, 2+ and 3+ "
            f"begin, in ascending order, such as {USUAL_GRADES}."
        )
    return low, middle, high

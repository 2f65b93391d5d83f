"""How a class map becomes cells."""

from dataclasses import dataclass, field

from chromacell.settings import Settings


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
        The width of a typical nucleus, in pixels. 0 estimates it from each image.
    min_size
        Objects smaller than this share of a typical one are dropped as specks.
    split
        How readily touching cells come apart, from 0 (never) to 1 (at the slightest waist).
    refine
        Place outlines again on the image's own colours and edges.
    """

    pixel_size: float = field(default=0.0, metadata={"min": 0, "max": 10_000, "step": 0.001})
    z_step: float = field(default=0.0, metadata={"min": 0, "max": 10_000, "step": 0.001})
    diameter: float = field(default=0.0, metadata={"min": 0, "max": 1000, "step": 1})
    min_size: float = field(default=0.12, metadata={"min": 0, "max": 1, "step": 0.01})
    split: float = field(default=0.5, metadata={"min": 0, "max": 1, "step": 0.05})
    refine: bool = True

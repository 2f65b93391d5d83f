"""What our own files carry, so that a copy under any name is not taken for a specimen."""

LABELS_SOFTWARE = "chromacell labels"
"""TIFF's Software tag in a label file."""

OVERLAY_COMMENT = b"chromacell overlay"
"""A comment near the start of a PNG or a JPEG."""

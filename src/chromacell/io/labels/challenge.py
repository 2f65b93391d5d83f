"""Tracks as the Cell Tracking Challenge takes them: a mask per frame, and a text file."""

from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from chromacell.image import Image
from chromacell.io.formats.marks import LABELS_SOFTWARE
from chromacell.threads import map_threads


def write_challenge(folder: Path, masks: Image, lineage: pd.DataFrame) -> None:
    """Fill a new folder from what `Tracks.challenge_format` gives."""
    digits = max(len(str(masks.n_times)), 3)
    dtype = np.uint16 if len(lineage) < 2**16 else np.uint32

    def write(t: int) -> None:
        volume = masks.block(masks.volume(t))[..., 0].astype(dtype)
        tifffile.imwrite(
            folder / f"mask{t:0{digits}}.tif",
            volume if len(volume) > 1 else volume[0],
            photometric="minisblack",
            compression="zlib",
            software=LABELS_SOFTWARE,
        )

    folder.mkdir()
    deque(map_threads(write, range(masks.n_times)), maxlen=0)
    np.savetxt(folder / "res_track.txt", lineage[["track", "first", "last", "parent"]], "%d")

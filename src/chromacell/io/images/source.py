"""Where an image is: in one file, in several, or in part of one."""

import re
from dataclasses import dataclass
from pathlib import Path

_INNER_SUFFIX = re.compile(r"\.(ome|companion|geojson|json)$", re.IGNORECASE)


@dataclass(frozen=True)
class ImageSource:
    """An image that `find_images` found. `read` opens it.

    Parameters
    ----------
    path
        The file that it is known by: its only one, or the first.
    scene
        Which of that file's images it is, if the file holds several.
    files
        All the files and folders that hold it.
    is_file_per_channel
        Whether `files` are its channels, in order, which only their names tie together.
    depth
        How many parts of `path` name it within what was given.
    problem
        Why it cannot be read, if that is plain already.
    is_labels
        Whether it is a segmentation, and no specimen.
    stem
        A name for it, without a suffix or the word for a channel.
    """

    path: Path
    scene: str | None = None
    files: tuple[Path, ...] = ()
    is_file_per_channel: bool = False
    depth: int = 1
    problem: str = ""
    is_labels: bool = False
    stem: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", self.files or (self.path,))
        object.__setattr__(self, "stem", self.stem or stem_of(self.path))

    @property
    def title(self) -> str:
        name = self.stem if self.is_file_per_channel else self.path.name
        return name if self.scene is None else f"{name}: {self.scene}"

    @property
    def scene_in_names(self) -> str:
        """The scene's name, as it can stand in the name of a file."""
        return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", self.scene or "")


def stem_of(path: Path) -> str:
    """Give a file's name without its suffix, counting ``.ome.tif`` or ``.geojson.gz`` as one."""
    return _INNER_SUFFIX.sub("", path.stem)

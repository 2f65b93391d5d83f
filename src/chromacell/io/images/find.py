"""From files and folders to images, each of which comes once."""

import logging
import os
import unicodedata
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path

from chromacell.errors import InputError
from chromacell.io.errors import PathLike, RefusedError, naming
from chromacell.io.formats.detect import INDEX_SUFFIXES, is_image
from chromacell.io.images.channel_files import join_channel_files
from chromacell.io.images.scenes import Dataset
from chromacell.io.images.source import ImageSource
from chromacell.io.images.walk import FoundFile, has_label_name, walk
from chromacell.steps import finish


def find_images(
    inputs: PathLike | Iterable[PathLike],
    *,
    scene: int | str | None = None,
    join_channels: bool = True,
) -> list[ImageSource]:
    """List the images among files and folders, as the window, ``train`` and ``segment`` see them.

    An image may be several files, or part of one. A file that cannot be read is listed too, with
    its `problem`. Open the others with `read`.

    Parameters
    ----------
    inputs
        Files, and folders to search to any depth. Results, thumbnails and bins are passed over.
    scene
        List only this scene of each file, by its name or its index from 0.
    join_channels
        Whether files named like ``A01_w1.tif`` and ``A01_w2.tif`` are the channels of one image.
    """
    return finish(grouping(find_files(inputs), scene, join_channels))


def find_files(inputs: PathLike | Iterable[PathLike]) -> list[FoundFile]:
    """List the files that may hold images, each once, without opening them as such."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    files: dict[object, FoundFile] = {}
    for path in (Path(os.path.abspath(each)) for each in given):  # noqa: PTH100 (keeps links)
        empty = FoundFile(path, problem=f"{path} holds no images. Choose a folder that does.")
        is_folder = path.is_dir() and not is_image(path)
        for file in (
            (list(walk(path)) or [empty]) if is_folder else [FoundFile(path, is_given=True)]
        ):
            files.setdefault(_identity(file.path), file)
    return list(files.values())


def grouping(
    files: Sequence[FoundFile], scene: int | str | None, join_channels: bool
) -> Generator[int, None, list[ImageSource]]:
    """Turn files into images, yielding the number of files looked at so far."""
    datasets, found = _Datasets(scene), {}
    # An index comes first, since the files that it lists may not point back at it.
    for file in sorted(files, key=lambda each: not each.path.name.lower().endswith(INDEX_SUFFIXES)):
        found[file] = [
            each for each in datasets.images_of(file) if file.is_given or not each.is_labels
        ]
        yield len(found)
    images = [image for file in files for image in found[file]]
    return join_channel_files(images) if join_channels else images


def describe_groups(images: Sequence[ImageSource]) -> list[str]:
    """Say which files were taken for one image, in a line for each way of telling."""
    lines = []
    for by_name, verdict in (
        (True, "channels, by their names"),
        (False, "parts, by their metadata"),
    ):
        groups = [
            each.files
            for each in images
            if len(each.files) > 1 and each.is_file_per_channel == by_name and not each.problem
        ]
        if groups:
            names = [file.name for file in groups[0]]
            shown = names if len(names) <= 6 else [*names[:4], f"{len(names) - 4:,} more"]
            others = f" So are the files of {len(groups) - 1:,} more." if len(groups) > 1 else ""
            lines.append(
                f"{', '.join(shown[:-1])} and {shown[-1]} are one image's {verdict}.{others}"
            )
    return lines


class _Datasets:
    """Opens each set of files once, and gives each of its scenes once."""

    def __init__(self, scene: int | str | None) -> None:
        self._wanted = scene
        self._datasets: dict[Path, tuple[Path, Dataset]] = {}
        self._given: set[tuple[Path, str]] = set()

    def images_of(self, file: FoundFile) -> list[ImageSource]:
        problem = file.problem
        if not problem:
            try:
                with naming(file.path):
                    return list(self._new_images(file))
            except (InputError, OSError) as error:
                problem = " ".join(str(error).splitlines())
            except Exception as error:  # a fault of ours hides no other file either
                logging.getLogger("chromacell").exception("Failed on %s", file.path)
                problem = f"Failed on {file.path}: {error!r}"
        return [ImageSource(file.path, depth=file.depth, problem=problem)]

    def _new_images(self, file: FoundFile) -> Iterator[ImageSource]:
        path = file.path
        first, dataset = self._datasets.get(path) or (path, self._open(path))
        wanted = self._wanted
        for name in dataset.held_in(path) if wanted is None else [dataset.choose(path, wanted)]:
            if (first, name) not in self._given:
                self._given.add((first, name))
                stored = dataset.scene(path, name)
                own = path if path.is_dir() else stored.files[0]
                yield ImageSource(
                    own,
                    depth=file.depth,
                    scene=None if dataset.held_in(own) == [name] else name,
                    files=stored.files,
                    is_labels=stored.kind == "labels" or has_label_name(own),
                )

    def _open(self, path: Path) -> Dataset:
        dataset = Dataset(path)
        members = {file for scene in dataset.scenes.values() for file in scene.files} - {path}
        if shared := sorted(members & self._datasets.keys()):
            raise RefusedError(
                f"it and {self._datasets[shared[0]][0].name} both take {shared[0].name} for part "
                "of their image, so one is a copy. Move the copy away."
            )
        if members and not path.is_dir():
            self._datasets |= dict.fromkeys((path, *members), (path, dataset))
        return dataset


def _identity(path: Path) -> object:
    """Give what is equal for all the ways to spell a file's path."""
    real = Path(os.path.realpath(path))
    try:
        folder, file = real.parent.stat(), real.stat()
    except OSError:
        return real
    name = unicodedata.normalize("NFC", real.name).casefold()
    return (folder.st_dev, folder.st_ino, file.st_ino, name) if folder.st_ino else real

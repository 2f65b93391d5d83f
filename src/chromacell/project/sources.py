"""Changing which files a project's images are."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.io.errors import PathLike
from chromacell.io.images.channel_files import join_channel_files
from chromacell.io.images.read import read
from chromacell.io.images.source import ImageSource
from chromacell.io.lazy import stacked
from chromacell.project.image import ProjectImage
from chromacell.project.project import Project


def common_folder(project: Project) -> Path | None:
    """Give the folder that was opened, or else the one that holds all the images."""
    parents = {each.source.path.parent for each in project.images.values() if each.source}
    return project.folder or (parents.pop() if len(parents) == 1 else None)


def locate_images(project: Project, folder: PathLike) -> Project:
    """Look for a project's missing images in a folder, to any depth.

    Of several files with the right name, the one whose folders are named most alike is taken.
    """
    lost = {n: each.source for n, each in project.images.items() if each.source and each.is_missing}
    wanted, found = {source.path.name for source in lost.values()}, defaultdict(list)
    for parent, folders, files in os.walk(Path(folder).absolute()):
        for name in wanted.intersection(folders + files):
            found[name].append(Path(parent, name))
    images, home = dict(project.images), project.folder
    for name, source in lost.items():
        likeness = {path: _shared_ending(path, source.path) for path in found[source.path.name]}
        best = [path for path, count in likeness.items() if count == max(likeness.values())]
        if len(best) == 1:
            images[name] = replace(images[name], source=_moved(source, best[0]))
            if project.folder and source.path.is_relative_to(project.folder):
                depth = len(source.path.relative_to(project.folder).parts)
                home = best[0].parents[min(depth, len(best[0].parents)) - 1]
    if lost and all(images[name].is_missing for name in lost):
        raise InputError(
            f"{folder} does not hold {next(iter(lost))}, or holds several of that name. "
            "Choose the folder that the images were moved to."
        )
    return replace(project, images=images, folder=home)


def channel_partners(project: Project, name: str) -> list[str]:
    """Name the images that, going by their files' names, are channels of one with this one."""
    own = project[name].source
    near = {
        each.source.path: (other, each.source)
        for other, each in project.images.items()
        if own and each.source and each.source.path.parent == own.path.parent
        if each.source.files == (each.source.path,) and not each.is_missing
    }
    for source in join_channel_files([source for _, source in near.values()]):
        if own and own.path in source.files and len(source.files) > 1 and not source.problem:
            return [near[file][0] for file in source.files]
    return []


def join_channels(project: Project, names: Sequence[str]) -> Project:
    """Make one image of several that have a channel each. What is drawn on them is kept."""
    entries = [project[name] for name in names]
    if any(each.edits for each in entries):
        raise InputError("One of these images is proofread. Forget its edits before joining it.")
    sources = [each.source for each in entries if each.source and each.source.scene is None]
    if len(sources) == len(entries):
        files = tuple(file for each in sources for file in each.files)
        by_name = [each for each in join_channel_files(sources) if set(each.files) == set(files)]
        source = ImageSource(files[0], files=files, is_file_per_channel=True)
        joined = ProjectImage(source=(source := by_name[0] if by_name else source))
        read(source)  # It refuses files that do not fit together.
        title = source.title
    else:
        joined, title = ProjectImage(pixels=_stacked(list(map(project.read, names)))), names[0]
    said = project.read(names[0]).label_axes if entries[0].axes else None
    joined = replace(
        joined,
        axes=said and said.replace("Y", "CY"),
        spacing=entries[0].spacing,
        shapes=tuple(shape for each in entries for shape in each.shapes),
        outlines=tuple(shape for each in entries for shape in each.outlines),
        regions=tuple(shape for each in entries for shape in each.regions),
    )
    return _with_instead(project, names, {title: joined})


def part_channels(project: Project, name: str) -> Project:
    """Make an image of each file of one that has a file per channel. The first keeps the work."""
    entry = project[name]
    if not (entry.source and entry.source.is_file_per_channel) or entry.edits:
        raise InputError(f"{name} is proofread, or is not a file per channel. It stays as it is.")
    blank = ProjectImage(axes=entry.axes and entry.axes.replace("C", ""), spacing=entry.spacing)
    first = replace(blank, shapes=entry.shapes, outlines=entry.outlines, regions=entry.regions)
    parts = {
        file.name: replace(blank if index else first, source=ImageSource(file))
        for index, file in enumerate(entry.source.files)
    }
    return _with_instead(project, [name], parts)


def _with_instead(project: Project, old: Sequence[str], new: dict[str, ProjectImage]) -> Project:
    others = project.images.keys() - set(old)
    new = {f"{name} (channels)" if name in others else name: each for name, each in new.items()}
    images: dict[str, ProjectImage] = {}
    for name, each in project.images.items():
        images |= new if name in old else {name: each}
    first = next(iter(new))
    lenders = {key: first if own in old else own for key, own in project.assumed_from.items()}
    return replace(project, images=images, current=first, assumed_from=lenders)


def _stacked(images: Sequence[Image]) -> Image:
    first = images[0]
    if any(each.n_channels > 1 or each.data.shape != first.data.shape for each in images):
        raise InputError("Only grey images of one shape can be channels. Choose others.")
    at = first.axes.index("Y")
    pyramids = zip(*((each.data, *each.levels) for each in images), strict=False)
    data, *levels = (stacked(level, at) for level in pyramids)
    return replace(first, data=data, axes=first.axes.replace("Y", "CY"), levels=tuple(levels))


def _shared_ending(first: Path, second: Path) -> int:
    pairs = zip(first.parts[::-1], second.parts[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _moved(source: ImageSource, path: Path) -> ImageSource:
    beside = (os.path.relpath(file, source.path.parent) for file in source.files)
    files = tuple(Path(os.path.normpath(path.parent / each)) for each in beside)
    return replace(source, path=path, files=files)

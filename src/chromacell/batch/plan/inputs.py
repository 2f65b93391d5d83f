"""The images of a run as they are now, with their fingerprints, settings and regions."""

import os
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from chromacell.batch.folder.stamps import Fingerprint, combined, fingerprint
from chromacell.batch.job import Job
from chromacell.batch.settings import ImageSettings
from chromacell.batch.work.regions import areas
from chromacell.batch.work.task import problem_with
from chromacell.errors import InputError
from chromacell.io.errors import PathLike, about, naming
from chromacell.io.images.source import ImageSource
from chromacell.io.pairing import folded, pair_by_name, sidecars_in
from chromacell.io.shapes.containers import is_drawing
from chromacell.shapes import Shape
from chromacell.threads import map_threads

_UNKNOWN = Fingerprint("", "")
_AS_THE_RUN = ImageSettings()


@dataclass(frozen=True)
class Input:
    """An image to segment with its own `job`, or one with the `problem` that rules that out."""

    image: ImageSource
    job: Job
    fingerprint: Fingerprint = _UNKNOWN
    regions: tuple[Shape, ...] = ()
    problem: str = ""

    @cached_property
    def source(self) -> Path:
        """Its path, the same by whichever link its folder is reached."""
        return _in_real_folder(self.image.path)

    @cached_property
    def files(self) -> list[Path]:
        return list(map(_in_real_folder, self.image.files))


def common_regions(job: Job) -> tuple[Shape, ...]:
    """Give the regions that hold for every image, refusing those that would fail them all."""
    if not isinstance(job.regions, str | os.PathLike):
        return areas(job.regions)
    return () if Path(job.regions).is_dir() else _read_regions(Path(job.regions))


def inspecting(images: Sequence[ImageSource], job: Job) -> Generator[int, None, list[Input]]:
    """Look at each image's files, yielding the number of those looked at so far."""
    common, place = common_regions(job), job.regions
    by_image = isinstance(place, str | os.PathLike) and Path(place).is_dir()
    pairs = pair_by_name(images, sidecars_in(Path(str(place)), is_drawing) if by_image else ())
    fingerprint_once, read_once = cache(fingerprint), cache(_read_regions)
    settings = _own_settings(images, job.per_image)

    def regions_of(image: ImageSource, own: ImageSettings) -> tuple[Shape, ...]:
        if isinstance(own.regions, str | os.PathLike):
            return read_once(Path(own.regions))
        if own.regions is not None or not by_image:
            return common if own.regions is None else areas(own.regions)
        if image in pairs.files:
            return read_once(pairs.files[image])
        folders = image.path.parent.parts[len(image.path.parts) - image.depth :]
        wanted = Path(*folders, f"{image.stem}.geojson")
        missing = f"{place} has no regions for it. Save them as {wanted} there."
        raise InputError(pairs.problems.get(image, missing))

    def inspect(image: ImageSource) -> Input:
        found, own = Input(image, job, problem=image.problem), settings.get(image, _AS_THE_RUN)
        try:
            if not image.problem:
                with naming(image.path):
                    found = Input(image, job, combined([*map(fingerprint_once, image.files)]))
                found = replace(found, job=job.with_own(own), regions=regions_of(image, own))
        except (InputError, OSError) as error:
            found = replace(found, problem=problem_with(image, error))
        return found

    inputs = []
    with closing(map_threads(inspect, images)) as inspected:
        for each in inspected:
            inputs.append(each)
            yield len(inputs)
    return inputs


def _own_settings(
    images: Sequence[ImageSource], given: Mapping[ImageSource | PathLike, ImageSettings]
) -> dict[ImageSource, ImageSettings]:
    """Give images the settings of the key that says the most: a scene, or else the longest path."""
    by_ending = defaultdict(list)
    for image in images if given else ():
        for file in {image.path, *image.files}:
            for parts in {_parts(file), _parts(_in_real_folder(file))}:
                for start in range(len(parts)):
                    by_ending[parts[start:]].append(image)
    claims = []
    for key, own in given.items():
        path, scene = (key.path, key.scene) if isinstance(key, ImageSource) else (Path(key), None)
        named = by_ending.get(_parts(_in_real_folder(path))) or by_ending.get(_parts(path), [])
        # Names that differ only in letter case are different files on some systems.
        named = [each for each in named if path.name in (f.name for f in each.files)] or named
        if not (named or isinstance(key, ImageSource) or path.exists()):
            raise InputError(f"per_image names {path}, which is not an input. Check the name.")
        rank = scene is not None, len(path.parts)
        claims += [(rank, each, own) for each in named if scene in (None, each.scene)]
    return {image: own for _, image, own in sorted(claims, key=lambda claim: claim[0])}


def _parts(path: Path) -> tuple[str, ...]:
    return tuple(map(folded, path.parts))


def _read_regions(path: Path) -> tuple[Shape, ...]:
    from chromacell.io.shapes.drawings import read_shapes

    shapes = read_shapes(path).shapes
    with about(path):
        if not shapes:
            raise InputError("it holds no shapes. Draw regions, and save it again.")
        return areas(shapes)


def _in_real_folder(path: Path) -> Path:
    # The file itself may be a link whose name tells its channel.
    return Path(os.path.realpath(path.parent), path.name)

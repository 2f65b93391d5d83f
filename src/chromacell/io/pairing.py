"""Telling by their names which masks, shapes or regions belong to which images."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product, takewhile
from pathlib import Path
from typing import NamedTuple

from chromacell.errors import InputError
from chromacell.io.errors import require_content
from chromacell.io.formats.detect import is_image
from chromacell.io.images.source import ImageSource, stem_of
from chromacell.io.shapes.containers import is_drawing

_ADDED_WORDS = 3  # at most, around the image's name: a_cp_masks.png, mask of a.png
_CELLPOSE_EXTRA = re.compile(r".+_(flows|dP|cp_output|cp_outlines|outlines_cp)")
_WORD_FOR_IMAGE = re.compile(r"[ _-](img|image|raw)$", re.IGNORECASE)


class Sidecar(NamedTuple):
    """A file that may belong to an image, and the `folders` above it in the one that was given."""

    path: Path
    folders: tuple[str, ...] = ()


class Pairs(NamedTuple):
    """The file of each image that has one, and why the others that had a claim get none."""

    files: dict[ImageSource, Path]
    problems: dict[ImageSource, str]


def sidecars_in(
    folder: Path, wanted: Callable[[Path], bool], above: tuple[str, ...] = ()
) -> Iterator[Sidecar]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if wanted(path):
            yield Sidecar(path, above)
        elif path.is_dir() and not (path.is_symlink() or is_image(path)):
            yield from sidecars_in(path, wanted, (*above, path.name))


def pair_by_name(
    images: Sequence[ImageSource], sidecars: Iterable[Sidecar], loosely: bool = False
) -> Pairs:
    """Give each image the file that is named after it, in the folders that mirror its own.

    With `loosely`, the file's name may add words, as ``a_masks.png`` does to ``a.png``. Only the
    scenes of one file ever share a file.
    """
    by_name = defaultdict(list)
    for sidecar in sidecars:
        for added, name in _names_within(stem_of(sidecar.path), _ADDED_WORDS * loosely):
            by_name[name].append((added, sidecar))
    pairs, claims = Pairs({}, {}), defaultdict(list)
    for image in images:
        fits = sorted(
            {
                (_fit(image, sidecar, added, rank), sidecar.path)
                for rank, name in _names_of(image)
                for added, sidecar in by_name.get(folded(name), ())
                if _shared_folders(image, sidecar.folders) == len(sidecar.folders)
                and not any(map(sidecar.path.samefile, filter(Path.exists, image.files)))
            }
        )
        if len(fits) > 1 and fits[0][0] == fits[1][0]:
            pairs.problems[image] = f"Both {fits[0][1]} and {fits[1][1]} fit it. Keep only one."
        elif fits:
            claims[fits[0][1]].append((fits[0][0], image))
    for path, rivals in claims.items():
        best = min(fit for fit, _ in rivals)
        winners = [image for fit, image in rivals if fit == best]
        if other := next((each for each in winners if each.path != winners[0].path), None):
            problem = (
                f"{path} fits both {winners[0].path} and {other.path}. Give each a file of its "
                "own, in subfolders like those of the images, or named with the image's suffix."
            )
            pairs.problems.update(dict.fromkeys(winners, problem))
        else:
            pairs.files.update(dict.fromkeys(winners, path))
    return pairs


def pair_annotations(
    images: Sequence[ImageSource], annotations: Sequence[Path], named: Sequence[Path]
) -> dict[ImageSource, Path]:
    """Pair images with masks or shapes: files, folders of them, or else shapes beside the images.

    Parameters
    ----------
    named
        The images that were given one by one. Others are left out if they have no annotation.
    """
    for path in annotations:
        require_content(path)
    listed = [path for path in annotations if not path.is_dir() or is_image(path)]
    masks = {path.absolute() for path in listed}
    images = [each for each in images if each.path not in masks]
    sidecars = [Sidecar(path) for path in listed]
    for folder in (path for path in annotations if path not in listed):
        sidecars += sidecars_in(folder, _may_annotate)
    # Beside the images, only shapes are looked for: another picture is no mask.
    for folder in () if annotations else {image.path.parent for image in images}:
        sidecars += [Sidecar(path, folder.parts) for path in folder.iterdir() if is_drawing(path)]
    files, problems = pair_by_name(images, sidecars, loosely=bool(annotations))
    by_hand = {path.absolute() for path in named}
    if annotations and len(files) < len(images) == len(sidecars):
        in_order = len(listed) == len(images) and (
            len(images) == 1 or all(each.path in by_hand for each in images)
        )
        if rest := _pair_otherwise(images, [each.path for each in sidecars], files, in_order):
            return rest
    for image in images:
        if image in problems:
            raise InputError(f"Cannot tell the annotation of {image.path}. {problems[image]}")
        if image not in files and (not files or (image.path in by_hand and image.scene is None)):
            raise InputError(
                f"{image.path} has no annotation of its name. Give --annotations files such as "
                f"{image.stem}_masks.png or {image.stem}.geojson, or a folder of them."
            )
    used = Counter(files.values())
    for path in (*listed, *used):
        if used[path] != 1:
            remedy = "Choose a scene with --scene" if used[path] else "Name it after its image"
            raise InputError(f"{path} fits {used[path]} images by name. {remedy}.")
    return {image: files[image] for image in images if image in files}


def folded(name: str) -> str:
    """Give a name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _may_annotate(path: Path) -> bool:
    return (is_drawing(path) or is_image(path)) and not _CELLPOSE_EXTRA.fullmatch(path.stem)


def _pair_otherwise(
    images: Sequence[ImageSource], paths: list[Path], known: dict[ImageSource, Path], in_order: bool
) -> dict[ImageSource, Path]:
    """Pair by the numbers in the names, or else in order, unless any name speaks against that."""
    numbered = {_numbers(stem_of(path)): path for path in paths}
    hints = {
        each: numbered[key] for each in images if (key := _numbers(each.stem)) and key in numbered
    }
    if len(set(hints.values())) == len(images):
        return hints if known.items() <= hints.items() else {}
    ordered = dict(zip(images, paths, strict=True))
    hints = hints if len(numbered) == len(paths) else {}
    return ordered if in_order and (hints | known).items() <= ordered.items() else {}


def _numbers(name: str) -> tuple[object, ...]:
    """Give the numbers in a name, each with its row if it is a well."""
    return tuple(
        (row, int(number)) for row, number in re.findall(r"((?<![A-Za-z])[A-P])?(\d+)", name)
    )


def _names_of(image: ImageSource) -> Iterator[tuple[int, str]]:
    """Yield the names that an image goes by, each with a rank. The lowest says the most."""
    if image.scene is not None:
        yield 0, f"{image.stem}_{image.scene_in_names}"
    for file in image.files if image.is_file_per_channel else [image.path]:
        yield from ((1, file.name), (3, stem_of(file)))
    yield 2, image.stem
    yield 4, _WORD_FOR_IMAGE.sub("", image.stem)  # a_img.png goes with a_masks.png


def _names_within(stem: str, most: int) -> Iterator[tuple[int, str]]:
    """Yield a name, and what is left of it without some words at either end, with their number."""
    parts = re.split(r"([ _.-]+)", folded(stem))
    words = parts[::2]
    spare = [len(list(takewhile(str.isalpha, side))) for side in (words, words[::-1])]
    for before, after in product(range(spare[0] + 1), range(spare[1] + 1)):
        if before + after <= min(most, len(words) - 1):
            yield before + after, "".join(parts[2 * before : len(parts) - 2 * after])


def _fit(image: ImageSource, sidecar: Sidecar, added: int, rank: int) -> tuple[int, ...]:
    """Rate how well a file suits an image. Lower is better."""
    shared = _shared_folders(image, sidecar.path.absolute().parent.parts)
    is_unsaid = bool(added) and "mask" not in sidecar.path.name.casefold()
    return added, -shared, len(sidecar.folders) != image.depth - 1, rank, is_unsaid


def _shared_folders(image: ImageSource, folders: Sequence[str]) -> int:
    pairs = zip(reversed(image.path.parent.parts), reversed(folders), strict=False)
    return len(list(takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), pairs)))

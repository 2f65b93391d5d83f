"""Adapting the network to a few outlined cells."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import cv2
import numpy as np

from chromacell.cells.masks import Labels, among
from chromacell.cells.segment.network.descent import backpropagate, descend, random_crop
from chromacell.cells.segment.network.layers import Floats, Weights
from chromacell.cells.segment.network.targets import inner_distance, inscribed_radii
from chromacell.cells.segment.network.unet import shipped_weights
from chromacell.cells.segment.population import Population, Window
from chromacell.cells.segment.search import Search
from chromacell.cells.segment.sizing.census import take_census
from chromacell.cells.segment.sizing.learned import drawn_windows, learned_populations, patch_window
from chromacell.cells.segment.sizing.size import typical_radius
from chromacell.cells.segment.window import segment
from chromacell.cells.setup import CellSetup, ClassChoice
from chromacell.cells.teach.lessons import Example, lesson_of
from chromacell.cells.teach.outlines import Outlines, outlined_patches
from chromacell.cells.teach.score import CellScore, match_cells
from chromacell.errors import InputError
from chromacell.image import Image, ImageLike
from chromacell.model.channels import matched_image
from chromacell.model.lazy import read_in_place
from chromacell.model.model import Model
from chromacell.model.patches import NO_CELL, Adaptation, Patch, Taught
from chromacell.steps import finish, relay
from chromacell.threads import map_threads, serial_blas

_STEPS, _RATE = 360, 0.003
_TRIAL_SHARE = 0.5  # of the steps, which are taken without the outlines that are kept out
_KEPT_OUT, _FEWEST_TO_KEEP_OUT, _MOST_KEPT_OUT = 0.25, 4, 100
_CROPS, _SIDE = 3, 64  # for each of two threads
_STROKES_SHARE = 0.25
_DOUBTED, _LEAST_SHARE = 2, 0.7
_BYTES_IN_ALL = 96 * 2**20


def learn_cells(
    model: Model,
    images: Sequence[ImageLike],
    outlines: Sequence[Outlines],
    nucleus: ClassChoice = None,
    cytoplasm: ClassChoice = None,
    *,
    anucleate: ClassChoice = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
    progress: Callable[[float], Any] | None = None,
) -> Model:
    """Teach a model where its cells end, from a few that are outlined whole.

    Parameters
    ----------
    model
        Its strokes still count, and so do the outlines that it already holds.
    images
        A list of images with the model's channels.
    outlines
        For each image, an array with a number for each outlined cell, 0 where nothing is said, and
        -1 on what is no cell. Or a list of closed shapes. In a stack, single planes will do.
    nucleus, cytoplasm, anucleate
        As in `find_cells`. The new model keeps them.
    names
        A name for each image. Its outlines replace those that the model holds under that name.
    seed
        The same seed gives the same model.
    progress
        Is called with the share that is done. To cancel, raise an exception in it.

    Returns
    -------
    model
        A new model. Its ``adaptation.verdict`` says whether learning helped.
    """
    roles: Any = {"nucleus": nucleus, "cytoplasm": cytoplasm, "anucleate": anucleate}
    steps = learning_cells(model, images, outlines, **roles, names=names, seed=seed)
    return finish(relay(steps, progress) if progress else steps)


def learning_cells(
    model: Model,
    images: Sequence[ImageLike],
    outlines: Sequence[Outlines],
    nucleus: ClassChoice = None,
    cytoplasm: ClassChoice = None,
    *,
    anucleate: ClassChoice = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
) -> Generator[float, None, Model]:
    """Do as `learn_cells` does, yielding the share that is done. Closing the generator cancels."""
    setup = CellSetup.choose(nucleus, cytoplasm, anucleate, model=model)
    patches = _all_patches(model, images, outlines, names)
    yield 0.0
    examples = _examples(replace(model, adaptation=None), setup, patches)
    rng = np.random.default_rng(seed)
    hidden = _kept_out(examples, rng)
    ramp = np.arange(1, _STEPS + 1)
    rates = _RATE * np.minimum(ramp / 5, 1.02 - ramp / _STEPS)
    trial = int(_TRIAL_SHARE * _STEPS)
    weights = dict(shipped_weights())
    yield from _fitting(weights, examples, hidden, rates[:trial], rng, 0)
    before = _score(examples, hidden, shipped_weights(), setup)
    after = _score(examples, hidden, _tempered(weights, examples), setup)
    has_helped = after.f1 >= before.f1 or after.overlap >= before.overlap
    if has_helped:
        nothing = [np.zeros_like(each) for each in hidden]
        yield from _fitting(weights, examples, nothing, rates[trial:], rng, trial)
    learned = _tempered(weights, examples) if has_helped else {}
    taught = {each.search.population for each in examples if has_helped}
    adaptation = Adaptation(
        patches=tuple(patches),
        weights={name: each.astype(np.float16) for name, each in learned.items()},
        taught=tuple(sorted(Taught(p.kinds, p.cytoplasm, p.radius) for p in taught)),
        f1_before=before.f1,
        f1_after=after.f1,
        n_kept_out=before.true,
    )
    return replace(setup.into_model(model), adaptation=adaptation)


def _tempered(weights: Weights, examples: list[Example]) -> Weights:
    """Go only part of the way from the shipped weights, since a few outlines may be sloppy."""
    count = sum(len(np.unique(each.outlines[each.outlines > 0])) for each in examples)
    share = max(count / (count + _DOUBTED), _LEAST_SHARE)
    return {name: old + share * (weights[name] - old) for name, old in shipped_weights().items()}


def _all_patches(
    model: Model, images: Sequence[ImageLike], outlines: Sequence[Any], names: Sequence[str] | None
) -> list[Patch]:
    """Give the new examples, and then those of the model's that they do not replace."""
    if any(isinstance(each, Image) or hasattr(each, "shape") for each in (images, outlines)):
        raise InputError(
            "images and outlines are lists. Write learn_cells(model, [image], [outlines])."
        )
    held = model.adaptation.patches if model.adaptation else ()
    if names is None:
        first = len({patch.name for patch in held}) + 1
        names = [f"image {first + index}" for index in range(len(images))]
    if not len(images) == len(outlines) == len(names):
        raise InputError(
            f"There are {len(images)} images, {len(outlines)} sets of outlines and {len(names)} "
            "names. Give one of each for every image."
        )
    new = [
        patch
        for image, own, name in zip(images, outlines, names, strict=True)
        for patch in outlined_patches(read_in_place(matched_image(model, image)), own, name)
    ]
    patches = [*new, *(patch for patch in held if patch.name not in names)]
    if (images and not new) or not patches:
        raise InputError(
            "No cell is outlined. Give each of a few whole cells a number of its own, on the image."
        )
    sizes = np.cumsum([patch.pixels.nbytes + 4 * patch.pixels[..., 0].size for patch in patches])
    return patches[: max(int(sizes.searchsorted(_BYTES_IN_ALL)), 1)]


def _examples(model: Model, setup: CellSetup, patches: list[Patch]) -> list[Example]:
    """Give each outline to the population that it shows, and add the strokes for those."""
    groups = [list(each) for _, each in groupby(patches, lambda patch: patch.name)]
    images = [[patch_window(model, patch, setup) for patch in group] for group in groups]
    populations = learned_populations(model, setup) or take_census(setup, images)
    populations = list({each.kinds: each for each in populations}.values())
    shares = [
        [_shared_out(patch, window, populations) for patch, window in zip(*pair, strict=True)]
        for pair in zip(groups, images, strict=True)
    ]
    examples, drawn = [], drawn_windows(model, setup)
    for index, known in enumerate(populations):
        own = [[each[index] for each in image] for image in shares]
        planes = [labels for image in own for labels in image]
        if not any(labels.any() for labels in planes):
            continue
        radii = np.concatenate([_radii(labels.clip(0)) for labels in planes])
        population = replace(known, radius=typical_radius(radii) if len(radii) else known.radius)
        blank = [[np.zeros(each.classes.shape[1:], np.int32) for each in image] for image in drawn]
        for windows, outlines in zip(images + drawn, own + blank, strict=True):
            search = Search.fit(population, windows)
            examples += [
                Example(search, window, labels)
                for window, labels in zip(windows, outlines, strict=True)
                if labels.any() or len(window.marks.places)
            ]
    return examples


def _radii(labels: Labels) -> Floats:
    radii = inscribed_radii(labels, inner_distance(labels))
    return radii[radii > 0]


def _shared_out(patch: Patch, window: Window, populations: Sequence[Population]) -> list[Labels]:
    """Give each population the outlines that hold more of its classes than of any other's."""
    assert patch.outlines is not None
    size = window.classes.shape[:0:-1]
    labels = (
        cv2.resize(patch.outlines, size, interpolation=cv2.INTER_NEAREST).astype(np.int32) - NO_CELL
    )
    votes = [
        np.bincount(labels[among(window.classes[0], each.values)], minlength=labels.max() + 1)
        for each in populations
    ]
    owners = np.argmax(votes, axis=0)[labels]
    return [(labels + NO_CELL) * (owners == index) for index in range(len(populations))]


def _kept_out(examples: list[Example], rng: np.random.Generator) -> list[Any]:
    """Mark a random share of the outlined cells in each example."""
    cells = [(i, n) for i, each in enumerate(examples) for n in np.unique(each.outlines) if n > 0]
    count = min(round(_KEPT_OUT * len(cells)), _MOST_KEPT_OUT) * (len(cells) >= _FEWEST_TO_KEEP_OUT)
    chosen = [cells[index] for index in rng.permutation(len(cells))[:count]]
    return [
        np.isin(each.outlines, [n for i, n in chosen if i == index])
        for index, each in enumerate(examples)
    ]


def _fitting(
    weights: dict[str, Floats],
    examples: list[Example],
    hidden: list[Any],
    rates: Any,
    rng: np.random.Generator,
    done: int,
) -> Generator[float, None, None]:
    """Take steps on crops around the outlines, and a share of them around the strokes."""
    lessons = list(map_threads(lambda pair: lesson_of(*pair), zip(examples, hidden, strict=True)))
    spots = [np.argwhere(lesson[::2, ::2, -1] >= 1) * 2 for lesson in lessons]
    is_outlined = np.array([each.outlines.any() for each in examples])
    odds = np.array([len(each) for each in spots], float)
    for chosen, share in (is_outlined, 1 - _STROKES_SHARE), (~is_outlined, _STROKES_SHARE):
        odds[chosen] *= share / max(odds[chosen].sum(), 1)

    def half(job: tuple[Weights, np.random.Generator]) -> Any:
        current, own = job
        crops = []
        for index in own.choice(len(lessons), _CROPS, p=odds / odds.sum()):
            center = own.choice(spots[index]) + own.uniform(-_SIDE / 5, _SIDE / 5, 2)
            center = center.clip(0, np.subtract(lessons[index].shape[:2], 1))
            crops.append(random_crop(lessons[index], center, _SIDE, own))
        return backpropagate(current, np.stack(crops))

    def gradients_at(current: Weights) -> Any:
        (first, error), (second, _) = map_threads(half, [(current, own) for own in rng.spawn(2)])
        return {name: first[name] + second[name] for name in first}, error

    with serial_blas():
        for step, _ in enumerate(descend(weights, gradients_at, rates), done + 1):
            yield step / _STEPS


def _score(
    examples: list[Example], hidden: list[Any], weights: Weights, setup: CellSetup
) -> CellScore:
    score = CellScore()
    for example, mask in zip(examples, hidden, strict=True):
        if mask.any():
            search = replace(
                example.search, population=replace(example.search.population, weights=weights)
            )
            labels, _ = segment(example.window, [search], np.ones(3), setup.settings)
            score += match_cells(labels[0], example.outlines * mask, partial=True)
    return score

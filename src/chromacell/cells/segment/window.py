"""From the classes in one window to numbered cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import Holes, Labels, Mask, among, around, commonest, kept
from chromacell.cells.measure.sums import bounding_boxes
from chromacell.cells.scene import Scene, View, make_box
from chromacell.cells.segment.bodies import join_cells
from chromacell.cells.segment.levels import place_edges
from chromacell.cells.segment.objects import split_objects
from chromacell.cells.segment.outliner import can_outline, outline_nuclei
from chromacell.cells.segment.polish import polish_cells
from chromacell.cells.segment.survey import Survey
from chromacell.cells.segment.typical import Typical
from chromacell.image import Box

_MIN_RADIUS_TO_POLISH = 5


class Segmented(NamedTuple):
    """The cells in `box`, counted from 1 without gaps, and the class of each of their pixels."""

    box: Box
    labels: Labels
    parts: NDArray[np.uint8]
    total: int


def segment(view: View, scene: Scene, survey: Survey) -> Segmented:
    """Find the nucleated cells of a window, and then the others in the room that is left."""
    setup = scene.setup
    view = _occupied(view, scene, survey)
    classes = view.maps["classes"]
    if setup.cytoplasm:
        labels, nuclei = _whole_cells(view, scene, survey)
    else:
        labels = _objects(view, scene, survey, setup.nucleus, survey.nucleus)
        nuclei = labels > 0
    count = int(labels.max())
    parts = _painted(labels, classes, setup.nucleus, count)
    if setup.cytoplasm:
        np.copyto(parts, setup.cytoplasm[0], where=~nuclei)
        np.copyto(parts, classes, where=~nuclei & among(classes, setup.cytoplasm[1:]))
    if setup.anucleate:
        others = _objects(view, scene, survey, setup.anucleate, survey.anucleate, labels > 0)
        inside = others > 0
        np.copyto(parts, _painted(others, classes, setup.anucleate, others.max()), where=inside)
        np.add(others, count, out=labels, where=inside)
        count += int(others.max())
    present = bounding_boxes(labels, count)[:, 3] > 0
    labels = labels if present.all() else kept(labels, present)
    return Segmented(view.box, labels, parts, int(present.sum()))


def _occupied(view: View, scene: Scene, survey: Survey) -> View:
    """Leave out the empty rim of a window, which is most of it where cells are few."""
    margin = (
        int(3 * max(survey.nucleus.radius, survey.anucleate.radius) + scene.setup.settings.ring) + 2
    )
    crop = around(among(view.maps["classes"], scene.setup.values), margin)
    start, stop, _ = np.transpose([s.indices(n) for s, n in zip(crop, view.box.shape, strict=True)])
    return view.part(make_box(view.box.t, start + view.box.start, stop + view.box.start))


def _objects(
    view: View,
    scene: Scene,
    survey: Survey,
    values: tuple[int, ...],
    typical: Typical,
    taken: Mask | None = None,
) -> Labels:
    mask, relief = among(view.maps["classes"], values), None
    if not mask.any():
        return np.zeros(mask.shape, np.int32)
    contrasts = survey.contrasts_of(values)
    hollow = values == scene.setup.anucleate
    if contrasts and view.pixels is not None:
        if can_outline(survey) and not (hollow or scene.is_3d):
            return outline_nuclei(mask, view.pixels, view.box.start, scene, survey)
        mask, relief = place_edges(
            mask, view.pixels, survey.tone, contrasts, typical.radius, hollow
        )
    if taken is not None:
        mask &= ~taken
    objects = split_objects(mask, typical, scene.steps, scene.setup.settings, relief)
    return np.ascontiguousarray(objects.labels if taken is None else objects.labels * ~taken)


def _whole_cells(view: View, scene: Scene, survey: Survey) -> tuple[Labels, Mask]:
    classes, setup, typical = view.maps["classes"], scene.setup, survey.nucleus
    nuclei, cytoplasm = among(classes, setup.nucleus), among(classes, setup.cytoplasm)
    contrasts = survey.contrasts_of(setup.nucleus)
    pixels = view.pixels if survey.contrasts.keys() & {*setup.nucleus, *setup.cytoplasm} else None
    # Only a stain gives a cell's rim an edge to follow, and only if the cell lies free.
    is_smear = survey.tone.is_stain and not (scene.is_3d or survey.is_crowded)
    if pixels is not None and is_smear and typical.radius >= _MIN_RADIUS_TO_POLISH:
        labels = join_cells(
            nuclei, cytoplasm, typical, scene.steps, setup.settings, survey.red_cell
        )
        nuclei &= labels > 0
        polish_cells(labels[0], nuclei[0], pixels[0], survey.tone)
        return labels, nuclei
    if pixels is not None and contrasts:
        cytoplasm |= nuclei
        nuclei, _ = place_edges(nuclei, pixels, survey.tone, contrasts, typical.radius)
        nuclei &= cytoplasm
    labels = join_cells(nuclei, cytoplasm, typical, scene.steps, setup.settings, survey.red_cell)
    # A gap in a nucleus belongs to it, unless the classifier saw cytoplasm there.
    nuclei |= Holes(nuclei, typical.area).filled & ~cytoplasm
    return labels, nuclei & (labels > 0)


def _painted(
    labels: Labels, classes: NDArray[np.uint8], values: tuple[int, ...], count: int
) -> NDArray[np.uint8]:
    """Give all the pixels of each object the class that most of them have."""
    if len(values) < 2:
        return np.full(labels.shape, values[0] if values else 0, np.uint8)
    return commonest(labels, classes, values, count).take(labels)

"""Sampling the colours of classes, and judging whether they can improve an outline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.masks import among
from chromacell.cells.segment.colors import (
    Contrast,
    Tone,
    edge_pixels,
    nearby_pixels,
    some_pixels,
    stain_mixes,
)
from chromacell.cells.segment.typical import Typical
from chromacell.cells.setup import CellSetup

_CRISP = 0.95
_FEW_SPECKS = 0.07
_REGULAR_BY_NOISE = (0.09, 0.2, 0.3), (0.965, 0.962, 0.935)


class ColorSamples:
    """Gathers pixels of each class, and from both sides of its edges. Class 0 is all the rest."""

    def __init__(self, setup: CellSetup) -> None:
        self._setup = setup
        self._pixels: dict[int, list[NDArray[Any]]] = {value: [] for value in (0, *setup.values)}
        self._edges: dict[int, list[NDArray[Any]]] = {value: [] for value in setup.values}
        self._nearby: list[NDArray[Any]] = []

    def add(self, classes: NDArray[np.uint8], pixels: NDArray[Any]) -> None:
        setup = self._setup
        rest = ~among(classes, setup.values)
        self._pixels[0].append(some_pixels(pixels, rest))
        if len(classes) == 1 and not (setup.cytoplasm or setup.anucleate):
            self._nearby.append(nearby_pixels(pixels, ~rest))
        for value in setup.values:
            mask = classes == value
            beside = among(classes, setup.cytoplasm) if self._is_enclosed(value) else rest
            self._pixels[value].append(some_pixels(pixels, mask))
            self._edges[value].append(edge_pixels(pixels, mask, beside))

    def fit(
        self, nucleus: Typical, anucleate: Typical
    ) -> tuple[Tone, dict[int, Contrast], NDArray[np.float32] | None]:
        """Give the `tone`, `contrasts` and `stains` of a `Survey`."""
        setup = self._setup
        if not self._pixels[0]:
            return Tone(), {}, None
        tone, raw = self._gathered()
        tones = {value: tone(samples) for value, samples in raw.items()}
        contrasts: dict[int, Contrast] = {}
        roles = (setup.nucleus + setup.cytoplasm, nucleus), (setup.anucleate, anucleate)
        for role, typical in roles:
            fitted = {value: fit for value in role if (fit := self._contrast(value, tones))}
            # Regular outlines in a noisy stain know more than its colours do. A classifier's
            # nuclei can be regular too, but it leaves specks among them.
            is_tissue = tone.is_stain and not set(role) & set(setup.cytoplasm)
            is_littered = typical is nucleus and typical.specks > _FEW_SPECKS
            regularity = typical.regularity if is_tissue and not is_littered else 0
            if not all(
                regularity > np.interp(contrast.noise, *_REGULAR_BY_NOISE, left=np.inf)
                or self._is_crisp(value, raw, typical)
                for value, contrast in fitted.items()
            ):
                contrasts |= fitted
        if not tone.is_stain or setup.cytoplasm or not contrasts.keys() & set(setup.nucleus):
            return tone, contrasts, None
        nuclei = np.concatenate([tones[value] for value in setup.nucleus])
        return tone, contrasts, stain_mixes(nuclei, tones[0])

    def _gathered(self) -> tuple[Tone, dict[int, NDArray[np.float32]]]:
        raw = {value: np.concatenate(samples) for value, samples in self._pixels.items()}
        cells = np.concatenate([raw[value] for value in self._setup.kinds])
        # Bare nuclei part best where they are darkest, but cytoplasm is pale.
        flare = 0.7 if self._setup.cytoplasm else 0.06
        tone = Tone.fit(cells, _lit(raw[0]), flare)
        if not tone.is_stain:
            return Tone.fit(cells, raw[0], flare), raw
        # Nuclei must be told from the tissue around them, however much of a slide is glass.
        nearby = _lit(np.concatenate([raw[0][:0], *self._nearby]))
        return tone, raw | {0: nearby if len(nearby) else _lit(raw[0])}

    def _is_enclosed(self, value: int) -> bool:
        return bool(self._setup.cytoplasm) and value in self._setup.nucleus

    def _contrast(self, value: int, samples: Mapping[int, NDArray[Any]]) -> Contrast | None:
        beside = self._setup.cytoplasm if self._is_enclosed(value) else [0]
        outside = np.concatenate([samples[other] for other in beside])
        return Contrast.fit(samples[value], outside if len(outside) else samples[0])

    def _is_crisp(self, value: int, raw: Mapping[int, NDArray[Any]], typical: Typical) -> bool:
        """Tell whether nearly all of a class's outline already lies halfway up a step."""
        edges, contrast = np.concatenate(self._edges[value]), self._contrast(value, raw)
        if contrast is None or not len(edges):
            return False
        inner, outer = contrast(edges).T
        middle, step = (inner + outer).mean() / 2, (inner - outer).mean()
        across = np.mean((inner > middle - step / 4) & (outer < middle + step / 4))
        # The ragged outline of a plain colour threshold also lies on a step, but on a low one.
        is_clean = step > 0.8 or (step > 0.1 and typical.regularity > 0.95)
        return bool(is_clean and across > _CRISP and 0.4 < middle < 0.7)


def _lit(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Leave out pure black, which around a stain is what the scanner skipped."""
    return pixels[pixels.any(axis=1)]

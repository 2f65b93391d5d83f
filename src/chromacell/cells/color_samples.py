"""Sampling the colours of classes, and judging whether they can improve an outline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chromacell.cells.colors import Contrast, Tone, edge_pixels, some_pixels, stain_mixes
from chromacell.cells.masks import among
from chromacell.cells.setup import CellSetup
from chromacell.cells.typical import Typical

_CRISP = 0.95
_FEW_SPECKS = 0.07
_REGULAR_BY_NOISE = (0.09, 0.2, 0.3), (0.965, 0.962, 0.935)


class ColorSamples:
    """Gathers pixels of each class, and from both sides of its edges. Class 0 is all the rest."""

    def __init__(self, setup: CellSetup) -> None:
        self._setup = setup
        self._pixels: dict[int, list[NDArray[Any]]] = {value: [] for value in (0, *setup.values)}
        self._edges: dict[int, list[NDArray[Any]]] = {value: [] for value in setup.values}

    def add(self, classes: NDArray[np.uint8], pixels: NDArray[Any]) -> None:
        setup = self._setup
        rest = ~among(classes, setup.values)
        self._pixels[0].append(some_pixels(pixels, rest))
        for value in setup.values:
            mask = classes == value
            beside = among(classes, setup.cytoplasm) if self._is_enclosed(value) else rest
            self._pixels[value].append(some_pixels(pixels, mask))
            self._edges[value].append(edge_pixels(pixels, mask, beside))

    def fit(self, nucleus: Typical, anucleate: Typical) -> tuple[Tone, dict[int, Contrast]]:
        setup = self._setup
        if not self._pixels[0]:
            return Tone(), {}
        raw = self._gathered()
        # Bare nuclei part best where they are darkest, but cytoplasm is pale.
        flare = 0.7 if setup.cytoplasm else 0.06
        tone = Tone.fit(np.concatenate([raw[value] for value in setup.kinds]), raw[0], flare)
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
        return tone, contrasts

    def stains(self, tone: Tone) -> NDArray[np.float32] | None:
        if not tone.is_stain or not self._setup.nucleus or self._setup.cytoplasm:
            return None
        raw = self._gathered()
        nuclei = np.concatenate([raw[value] for value in self._setup.nucleus])
        return stain_mixes(tone(nuclei), tone(raw[0])) if len(nuclei) else None

    def _gathered(self) -> dict[int, NDArray[np.float32]]:
        raw = {value: np.concatenate(samples) for value, samples in self._pixels.items()}
        cells = np.concatenate([raw[value] for value in self._setup.kinds])
        lit = raw[0][raw[0].any(axis=1)]
        # Around stained cells, pure black is what the scanner left out.
        return raw | {0: lit} if Tone.fit(cells, lit, flare=0).is_stain else raw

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

"""A model's classes for the part of the image that is in view."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from numpy.typing import NDArray

from chromacell._napari.state.extent import Extent
from chromacell._napari.state.predictor import RememberingPredictor
from chromacell._napari.state.session import CLASS_STEPS, Session, Step
from chromacell.classifiers.protocol import Output
from chromacell.errors import InputError
from chromacell.image import Image
from chromacell.model.model import Model

# Past these, a class map would strain a laptop's memory, and a run streams it to a file instead.
_MAX_PLANE_PIXELS, _MAX_PIXELS = 2**27, 2**31
_FOR_CELLS: tuple[Output, ...] = ("classes", "confidence", "unfamiliar")


@dataclass(frozen=True, eq=False)
class Shown:
    """The maps that a model of this `fingerprint` gave for an extent of the image."""

    fingerprint: str
    extent: Extent
    maps: Mapping[Output, NDArray[Any]]


def is_slide(image: Image) -> bool:
    plane = math.prod(image.volume_shape[1:])
    return plane > _MAX_PLANE_PIXELS or math.prod(image.label_shape) > _MAX_PIXELS


class Preview:
    """Follows the view, the model and the step.

    Attributes
    ----------
    extras
        The maps that are shown besides the classes.
    outlines
        Whether the classes are drawn as outlines.
    misfit
        Why the model does not suit the image on show.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.shown: Shown | None = None
        self.extras: frozenset[Output] = frozenset()
        self.outlines = False
        self.misfit = ""
        self._trials: dict[Step, Model] = {}
        self._whole: tuple[str, Image] | None = None
        self._bound: tuple[Model, Image, dict[int, RememberingPredictor]] | None = None
        session.changed.connect(self._follow)

    @property
    def model(self) -> Model | None:
        """The project's model or, in the steps that need no samples, the one that is tried."""
        step = self._session.step
        return (
            self._trials.get(step)
            if step in ("hue", "cluster")
            else self._session.project.classifier
        )

    @property
    def wanted_extras(self) -> list[Output]:
        offered = {"draw": _FOR_CELLS, "hue": ("prototypes",)}.get(self._session.step, ())
        return sorted(self.extras.intersection(offered))

    def try_out(self, learn: Callable[[], Model], key: object) -> None:
        """Make a model for this step alone, unless the last one was made from the same `key`."""
        done = partial(self._take_trial, self._session.step)
        self._session.jobs.start("trial", learn, done, "Learning…", key=(self._session.step, key))

    def show(self, output: Output, shown: bool) -> None:
        self.extras = self.extras | {output} if shown else self.extras - {output}
        self._session.touch()

    def show_outlines(self, outlines: bool) -> None:
        self.outlines = outlines
        self._session.touch()

    def label_all(self) -> None:
        """Classify all of the image, for as long as the model stays the same."""
        _, image = self._session.require_image()
        if self.model is None:
            raise InputError(self._session.problem or "There is no model yet. Draw samples first.")
        if is_slide(image):
            raise InputError("The image is too large to label in memory. Run it, under Run.")
        self._whole = _fingerprint(self.model), image
        self._session.jobs.forget()
        self._session.touch()

    def predictor(self, extent: Extent | None = None) -> RememberingPredictor:
        """Bind the model to the image on show, or to the level of it that an extent lies on."""
        (_, image), model = self._session.require_image(), self.model
        if model is None:
            raise InputError(self._session.problem or "There is no model yet. Draw samples first.")
        if self._bound is None or self._bound[:2] != (model, image):
            self._bound = model, image, {}
        levels, level = self._bound[2], extent.level if extent else 0
        if level not in levels:
            on_level = extent.level_image if extent else image
            levels[level] = RememberingPredictor(model, on_level, rescale=not level)
        return levels[level]

    def _take_trial(self, step: Step, model: Model) -> None:
        self._trials[step] = model
        self._session.touch()

    def _follow(self) -> None:
        session, model = self._session, self.model
        image, view = session.ready, session.view
        if self.shown and (model is None or self.shown.extent.image is not image):
            self.shown = None
        self.misfit = ""
        try:
            predictor = self.predictor() if model and image else None
        except InputError as error:
            self.misfit, self.shown, predictor = str(error), None, None
        if not (predictor and model and image and view and session.step in CLASS_STEPS):
            session.jobs.cancel("preview")
            return
        fingerprint = _fingerprint(model)
        is_whole = self._whole == (fingerprint, image)
        extent = Extent.whole(image) if is_whole else Extent.preview(image, view)
        wanted = {"classes", *self.wanted_extras}
        shown = self.shown
        is_alike = shown and shown.fingerprint == fingerprint and wanted <= shown.maps.keys()
        if shown and is_alike and shown.extent.covers(extent):
            session.jobs.cancel("preview")
            return
        # One pass gives the maps that finding cells will ask for, at little more cost.
        ahead = session.step == "draw" and not extent.level and extent.n_times == 1
        outputs = sorted(wanted | set(_FOR_CELLS if ahead and extent.box.shape[0] == 1 else ()))
        work = partial(_classifying, fingerprint, extent, self.predictor(extent), outputs)
        key = fingerprint, extent, outputs
        session.jobs.start("preview", work, self._take, "Classifying…", key=key)

    def _take(self, shown: Shown) -> None:
        self.shown = shown
        self._session.touch()


@lru_cache(maxsize=2)
def _fingerprint(model: Model) -> str:
    return model.fingerprint


def _classifying(
    fingerprint: str, extent: Extent, predictor: RememberingPredictor, outputs: Any
) -> Generator[float, None, Shown]:
    return Shown(fingerprint, extent, (yield from extent.compute(predictor, outputs)))

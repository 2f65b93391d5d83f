"""Learning again whenever the drawing changes."""

from collections.abc import Callable, Generator

import numpy as np
from napari import layers
from psygnal import Signal

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.classify.lesson import Lesson
from chromacell._napari.classify.training import Training
from chromacell._napari.panel import Panel
from chromacell.image import Image

_warmed: set[tuple[object, int]] = set()


class LiveLoop:
    """Runs the session's training in the background. A newer change drops the work before it."""

    learned = Signal(Lesson)

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._training: Training = panel.session.part(Training)
        self._runner, self._warmer = Runner(), Runner()
        self._open = True
        self._image = panel.session.image
        self._then: Callable[[], object] | None = None
        self._soon = after_pause(0, self._learn, panel.native)
        panel.status.follow(self._runner)
        panel.status.cancelled.connect(self._forget_request)
        panel.frame.opened.connect(self._on_opened)
        panel.session.changed.connect(self._on_session_changed)
        self._training.outdated.connect(self._outdate)
        self._runner.failed.connect(self._forget_request)
        self._outdate()
        self._shown = after_pause(50, self._warm, panel.native)
        self._shown.start()

    def _warm(self) -> None:
        image = self._image
        dtype, channels = (image.data.dtype, image.n_channels) if image else (np.dtype(np.uint8), 3)
        if (dtype, channels) not in _warmed and not self._panel.session.model:
            _warmed.add((dtype, channels))
            self._warmer.start(lambda: _warm_up(dtype, channels), lambda _: None)

    @property
    def busy(self) -> bool:
        return self._runner.busy or self._soon.isActive()

    def when_learned(self, then: Callable[[], object]) -> None:
        """Call once the model knows all that is drawn, or explain why there is no model."""
        self._then = then
        if not self.busy:
            self._soon.start()

    def _outdate(self) -> None:
        self._runner.cancel()
        if self._open:
            self._soon.start()

    def _learn(self) -> None:
        with self._panel.explaining():
            self._runner.start(self._training.lesson().run, self._accept, "Learning…")

    def _accept(self, lesson: Lesson) -> None:
        self._training.accept(lesson)
        self.learned.emit(lesson)
        if self._then and not self.busy:
            then, self._then = self._then, None
            if self._panel.session.model is None:
                self._panel.session.require_source()
                raise self._training.problem or ValueError("There is no model. Draw samples first.")
            then()

    def _forget_request(self) -> None:
        self._then = None

    def _on_session_changed(self) -> None:
        before, self._image = self._image, self._panel.session.image
        if before is not self._image:
            self._outdate()

    def _on_opened(self, opened: bool) -> None:
        was_open, self._open = self._open, opened
        if opened and not was_open:
            self._outdate()


def _warm_up(dtype: np.dtype[np.generic], channels: int) -> Generator[None, None, None]:
    """Load the learner and its kernels while the user draws the first shapes."""
    # napari compiles its own kernels for the first Shapes layer, which would stall the window.
    layers.Shapes([[(0, 0), (0, 9), (9, 9)]] * 2, shape_type=["path", "polygon"])
    from chromacell.learning.train import train

    halves = np.repeat([1, 2], 32 * 64).reshape(64, 64)
    pixels = halves[..., None] * 50 + np.random.default_rng(0).integers(20, size=(64, 64, channels))
    image = Image(pixels.astype(dtype), "YXC")
    yield
    model = train([image], [halves * (np.arange(64) % 8 == 0)])
    yield
    model.predict(image)

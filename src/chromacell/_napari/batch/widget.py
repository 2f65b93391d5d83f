"""The widget "Batch": the run that ``chromacell segment`` makes, from the window."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.components import ViewerModel

from chromacell._napari.background import Runner, after_pause
from chromacell._napari.batch.answers import Answers
from chromacell._napari.batch.inputs import Inputs
from chromacell._napari.batch.kept_regions import keep_regions
from chromacell._napari.batch.outcome import Outcome
from chromacell._napari.classify.training import Training
from chromacell._napari.forms import SettingsForm
from chromacell._napari.inspect.desk import Desk
from chromacell._napari.panel import MODEL_FILES, Panel, folded, heading, plain_text, row
from chromacell.batch.settings import RunSettings
from chromacell.shapes import Shape

if TYPE_CHECKING:
    from chromacell.batch.folder.result import Result
    from chromacell.batch.job import Job
    from chromacell.batch.results import Results

_STOPPED = "Stopped. Nothing that was finished is lost: Resume goes on from here."


class BatchWidget(Panel):
    """Runs the session's model on a folder or a slide. Its state is in the results' folder."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self._desk: Desk = self.session.part(Desk)
        self._run, self._doing = Runner(), ""
        self.status.follow(self._run)
        self.inputs, self.outcome = Inputs(self), Outcome(self, self._reopen)
        self.about = plain_text("")
        self.model_button = self.button("Open model…", "Run a saved model.", self._open_model)
        self.run_button = self.button(
            "Run",
            "Start, stop or resume. Images that are done and unchanged are not redone.",
            self._press,
        )
        self.run_button.native.setStyleSheet("font-weight: bold")
        self.form = SettingsForm(
            RunSettings(), only=("positive", "join_channels", "format", "scheduler")
        )
        self.add(
            row(self.about, self.model_button, stretch=0),
            self.inputs,
            folded("Advanced", self.form),
        )
        self.add(self.run_button, heading("Results: click a row to proofread it"))
        self.add(self.outcome.tabs, stretch=1)
        self.add(self.outcome.buttons)
        self._soon = after_pause(50, self.guarded(self._refresh), self.native)
        for signal in (self.session.changed, self.frame.opened, self.inputs.out.textChanged):
            signal.connect(self._on_change)
        self.frame.opened.connect(partial(self._desk.attend, "batch"))
        self._run.progressed.connect(self._show_doing)
        self._run.finished.connect(self._on_finished)
        self.outcome.loaded.connect(self._on_loaded)
        self._on_change()

    @property
    def busy(self) -> bool:
        parts = (self.runner, self._run, self._desk, self.inputs, self.outcome.runner)
        return any(part.busy for part in parts) or self._soon.isActive()

    def _press(self) -> None:
        if self._run.busy:
            self._run.cancel()
            self.status.say(_STOPPED)
        else:
            self._desk.when_kept(self.guarded(self._start))

    def _start(self, discard_edits: bool = False) -> None:
        setup, model, source = self._desk.setups.current(), self.session.model, self.inputs.single
        if model is None:
            raise ValueError("There is no model. Open one, or draw in “Classify from samples”.")
        scene = None if source is None or source.scene is None else str(source.scene)
        settings = replace(self.form.read(), scene=scene, discard_edits=discard_edits)
        paths, regions, answers = self.inputs.paths(), self.inputs.regions(), self.inputs.answers()

        def make_job(given: Answers) -> "Job":
            from chromacell.batch.job import Job

            named = replace(settings, axes=given.axes)
            return Job(model, setup, named, given.corrected, regions, given.assumed)

        self._doing = "Starting…"
        self._run.start(
            partial(self._steps, *paths, regions, lambda: make_job(answers())), self._report
        )
        self.run_button.text = "Stop"
        self.inputs.setEnabled(False)

    def _steps(
        self, given: Sequence[Path], out: Path, regions: list[Shape], job: Callable[[], "Job"]
    ) -> Generator[float, None, Any]:
        """Give the results, or the files whose edits the run would replace."""
        from chromacell.batch.results import EditsAtRiskError
        from chromacell.batch.run import segmenting

        yield 0
        with closing(segmenting(given, out, job())) as steps:
            try:
                progress = next(steps)
                keep_regions(given[0], out, regions)
                while True:
                    self._doing = progress.text
                    yield progress.share
                    progress = next(steps)
            except StopIteration as finished:
                return finished.value
            except EditsAtRiskError as risk:
                return risk.files

    def _report(self, results: "Results | list[str]") -> None:
        if isinstance(results, list):
            self.status.say("The proofread results are kept. Choose another folder for new ones.")
            if self.confirm(
                f"You have proofread {len(results)} of the results, such as {results[0]}, and the "
                "model, settings or images have changed since. Run them again, and lose the edits?"
            ):
                self._start(discard_edits=True)
            return
        self._desk.keep_edits()  # The run has held the folder until now.
        done = [each for each in results.images if each.receipt]
        counts = [each.cells for each in done if each.cells is not None]
        text = f"Done: {len(done):,} image{'s' * (len(done) != 1)}"
        text += f", {sum(counts):,} cells in cells.csv." if counts else "."
        if failures := results.failures:
            self.status.fail(ValueError(f"{text} {len(failures)} failed. {failures[0].problem}"))
        else:
            self.status.say(" ".join([text, *results.notes[:1]]))

    def _show_doing(self) -> None:
        self.status.say(self._doing)

    def _on_finished(self) -> None:
        self.run_button.text = "Run"
        self.inputs.setEnabled(True)
        self._on_change()

    def _on_change(self) -> None:
        self._soon.start()

    def _refresh(self) -> None:
        setup, model = self._desk.setups.current(), self.session.model
        if model is None:
            self.about.setText("There is no model yet.")
        elif setup is None:
            self.about.setText("Classes only. For cells, choose the nucleus in “Inspect cells”.")
        else:
            names = ", ".join(model.class_names[value] for value in setup.values)
            self.about.setText(f"Finds cells ({names}){', with types' * bool(setup.types)}.")
        if not self._run.busy and self.is_open:
            self.outcome.load(self.inputs.out.path)

    def _on_loaded(self, results: "Results | None") -> None:
        images = results.images if results else []
        self.inputs.of_the_run = {each.source for each in images}
        if not self._run.busy:
            unfinished = any(each.status == "pending" for each in images)
            self.run_button.text = "Resume" if unfinished else "Run"

    @cached_property
    def _proofreading(self) -> Any:
        from chromacell._napari.batch.proofreading import Proofreading

        return Proofreading(self)

    def _reopen(self, results: "Results", result: "Result", label: int | None) -> None:
        self._proofreading.open(results, result, label)

    def _open_model(self) -> None:
        if path := self.ask_path("Open a model", MODEL_FILES):
            self.open_model(path, self.session.part(Training).open_model)

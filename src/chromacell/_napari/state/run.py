"""Running the project, and the results that its folder holds."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from chromacell._napari.state.preview import is_slide
from chromacell._napari.state.session import Session
from chromacell.errors import InputError
from chromacell.io.images.source import stem_of
from chromacell.project.classes import take_model
from chromacell.project.project import Project
from chromacell.project.sources import common_folder

if TYPE_CHECKING:
    from chromacell.batch.folder.result import Result
    from chromacell.batch.results import Results

Scope: TypeAlias = Literal["folder", "project", "image"]


class RunState:
    """Starts and stops runs, and carries each later edit into their results.

    Attributes
    ----------
    results
        What the folder `out` holds, if it holds any.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.results: Results | None = None
        self._scope: Scope | None = None
        self._edited: set[str] = set()
        self._runs = 0
        session.changed.connect(self._follow)

    @property
    def is_running(self) -> bool:
        return "run" in self._session.jobs.busy

    @property
    def scope(self) -> Scope:
        """What a run takes: as chosen, or else the images' folder, unless they are slides."""
        project, image = self._session.project, self._session.image
        if self._scope or project.folder:
            return self._scope or "folder"
        is_large = image is not None and (is_slide(image) or bool(image.levels))
        has_regions = any(each.regions for each in project.images.values())
        return "project" if is_large or has_regions or not common_folder(project) else "folder"

    @property
    def out(self) -> Path | None:
        """The folder for the results: as chosen, or else one beside the images."""
        project = self._session.project
        if project.results:
            return project.results
        first = next((each.source for each in project.images.values() if each.source), None)
        folder = common_folder(project)
        if first and (folder is None or (self.scope != "folder" and len(project.images) == 1)):
            return first.path.with_name(f"{stem_of(first.path)} results")
        return folder.with_name(f"{folder.name} results") if folder and folder.name else None

    def choose(self, scope: Scope) -> None:
        self._scope = scope
        self._session.touch()

    def start(self) -> None:
        session, project, out = self._session, self._session.project, self.out
        if not (
            project.classifier or project.kept or any(e.shapes for e in project.images.values())
        ):
            raise InputError("There is no model. Draw samples under Draw, or open a model.")
        if session.image:
            session.require_image()
        folder = common_folder(project) if self.scope == "folder" else None
        names = [session.require_image()[0]] if self.scope == "image" else list(project.images)
        if out is None or (self.scope == "folder" and folder is None):
            raise InputError("Choose the folder that holds the images, and one for the results.")
        session.jobs.finish("edit")
        session.jobs.finish("keep")
        session.change(replace(session.project, results=out))
        session.say("")
        work = partial(_running, session.project, folder, names, out, self.scope == "image")
        session.jobs.start("run", work, self._report, "Starting…")
        self._edited.clear()
        self._runs += 1

    def stop(self) -> None:
        self._session.jobs.cancel("run")
        self._session.say("Stopped. Nothing that was finished is lost: Resume goes on from here.")

    def keep_edits(self, name: str) -> None:
        """Have an image's edits put into the results."""
        self._edited.add(name)

    def open(self, result: "Result") -> None:
        """Show the image of a result. With no model in the project, the run's is taken."""
        session = self._session
        if result.problem:
            raise InputError(result.problem)
        project = session.project.with_images([result.image])
        assert project.current is not None
        if (receipt := result.receipt) and project.current not in session.project.images:
            from chromacell.project.results import with_run_settings

            project = with_run_settings(project, project.current, receipt)
        session.change(project)
        if project.classifier is None and self.results and result.receipt:
            reopen = partial(self.results.reopen, result.name)
            session.jobs.queue("open", reopen, self._take_model, "Opening the run's model…")

    def _take_model(self, opened: Any) -> None:
        model = opened.setup.into_model(opened.model) if opened.setup else opened.model
        self._session.change(take_model(self._session.project, model))

    def _follow(self) -> None:
        jobs, out = self._session.jobs, self.out
        if self.results and self.results.folder != out:
            self.results = None
        if self.is_running:
            return
        if out and out.is_dir():
            jobs.start("results", partial(_load, out), self._take, key=(out, self._runs))
        else:
            jobs.cancel("results")
        if self._edited and self.results and not {"keep", "results"} & set(jobs.busy):
            names, self._edited = self._edited, set()
            session, results = self._session, self.results
            jobs.start(
                "keep", lambda: _keep(results, session.project, names), self._kept, pause=0.5
            )

    def _take(self, results: "Results | None") -> None:
        self.results = results
        self._session.touch()

    def _kept(self, changed: bool) -> None:
        if changed and not self._session.notice.is_problem:
            self._session.say("The run's tables have the edits.")
        self._session.touch()

    def _report(self, results: "Results") -> None:
        from chromacell.batch.report.page import cell_total

        self.results = results
        done = [each for each in results.images if each.receipt]
        text = f"Done: {len(done):,} image{'s' * (len(done) != 1)}"
        text += f", with {total}." if (total := cell_total(done)) else "."
        if kept := sum(each.status == "proofread" for each in done):
            text += f" {kept:,} kept as proofread."
        if failures := results.failures:
            raise InputError(f"{text} {len(failures):,} failed. {failures[0].problem}")
        self._session.say(" ".join([text, *results.notes[:1]]))


def _running(
    project: Project, folder: Path | None, names: list[str], out: Path, one_scene: bool
) -> Generator[Any, None, "Results"]:
    from chromacell.project.run import files_of, running

    inputs = [folder] if folder else files_of(project, names)
    source = project[names[0]].source if one_scene else None
    return running(project, inputs, out, source.scene if source else None)


def _load(folder: Path) -> "Results | None":
    from chromacell.batch.folder.output import OutputFolder
    from chromacell.batch.results import Results

    return Results(folder) if OutputFolder(folder).is_used else None


def _keep(results: "Results", project: Project, names: set[str]) -> bool:
    from chromacell.project.finding import proofread_cells
    from chromacell.project.results import keep_in_results, result_of

    changed = False
    for name in names & project.images.keys():
        if project[name].edits and result_of(results, project[name]):
            reviewed = proofread_cells(project, name, project.read(name))
            changed |= keep_in_results(results, project, reviewed)
    return changed

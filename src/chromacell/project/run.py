"""Running a project's model on its images."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from chromacell.batch.results import Results
from chromacell.batch.run import Progress, make_job, segmenting
from chromacell.batch.settings import ImageSettings
from chromacell.errors import InputError
from chromacell.io.errors import PathLike
from chromacell.io.images.channel_files import join_channel_files
from chromacell.io.images.source import ImageSource
from chromacell.project.finding import proofread_cells
from chromacell.project.image import ProjectImage
from chromacell.project.project import Project
from chromacell.project.results import keep_in_results, result_of
from chromacell.project.training import train_project
from chromacell.steps import finish


def run_project(project: Project, out: PathLike | None = None) -> Results:
    """Segment a project's folder, or else its images, as `segment_files` does.

    Each image has its own axes, pixel size and regions, and keeps its proofread cells.

    Parameters
    ----------
    out
        The folder for the results. Left out, it is the project's own.
    """
    if (out := out or project.results) is None:
        raise InputError("The project has no folder for results yet. Give one as out.")
    inputs = [project.folder] if project.folder else files_of(project, list(project.images))
    return finish(running(project, inputs, Path(out)))


def files_of(project: Project, names: Sequence[str]) -> list[Path]:
    """List the files of those of the images that have any."""
    sources = filter(None, (project[name].source for name in names))
    if not (files := list(dict.fromkeys(file for each in sources for file in each.files))):
        raise InputError("A run takes files, and this image is in none. Save it, and open that.")
    return files


def running(
    project: Project, inputs: Sequence[Path], out: Path, scene: str | None = None
) -> Generator[Progress, None, Results]:
    """Do what is left to do. Closing the generator cancels, and keeps what is done."""
    yield Progress(0.0, "Starting")
    project = train_project(project)
    assert project.model is not None
    if project.run.track or project.run.qupath:
        project.require_setup()
    if joined := _joined_by_hand(project, inputs):
        raise InputError(
            f"A run would not know that the files of {joined} are one image. "
            "Name them alike, such as A01_w1.tif and A01_w2.tif."
        )
    own = {each.source: _settings(each) for each in project.images.values() if each.source}
    settings = vars(replace(project.run, axes=project.assumed_axes, scene=scene))
    job = make_job(project.model, per_image=own, **settings)  # type: ignore[arg-type]
    job = replace(job, assumed_spacing=project.assumed_spacing)
    results = yield from segmenting(inputs, out, job)
    for name, entry in project.images.items():
        if entry.edits and result_of(results, entry):
            yield Progress(1.0, f"Putting in the edits of {name}")
            keep_in_results(results, project, proofread_cells(project, name, project.read(name)))
    return results


def _joined_by_hand(project: Project, inputs: Sequence[Path]) -> str | None:
    """Name an image among the inputs whose channel files are not named as one image's."""
    for name, entry in project.images.items():
        source = entry.source
        if (
            source
            and source.is_file_per_channel
            and {source.path, *source.path.parents} & {*inputs}
            and len(join_channel_files(list(map(ImageSource, source.files)))) > 1
        ):
            return name
    return None


def _settings(entry: ProjectImage) -> ImageSettings:
    own = entry.pixels
    sizes = {**(own.spacing if own else {}), **entry.spacing}
    return ImageSettings(
        pixel_size=sizes.get("X", 0),
        z_step=sizes.get("Z", 0),
        interval=sizes.get("T", 0),
        axes=entry.axes,
        regions=entry.regions,
    )

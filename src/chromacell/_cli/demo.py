"""``chromacell demo``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import arg

from chromacell._cli.command import Command, OpenWindow
from chromacell._cli.segment import run_job
from chromacell._cli.view import why_no_window

_FOLDER = Path("chromacell-demo")


@dataclass(frozen=True, kw_only=True)
class Demo(Command):
    """Segment the bundled blood smear, in the window or into files.

    Parameters
    ----------
    out
        Write files to this folder, and open no window. Where no window can open, it is
        chromacell-demo.
    """

    out: Annotated[Path | None, arg(metavar="DIR")] = None

    def run(self, open_window: OpenWindow) -> int:
        if self.out is None:
            if not (obstacle := why_no_window()):
                open_window((), True)
                return 0
            print(f"{obstacle} The demo writes files instead.")
        from chromacell._cli.first_run import compiling_ahead

        with compiling_ahead():
            return _write_demo(self.out or _FOLDER)


def _write_demo(out: Path) -> int:
    from chromacell.atomic import atomic_path
    from chromacell.batch.job import Job
    from chromacell.cells.setup import CellSetup
    from chromacell.io.errors import writing_to
    from chromacell.io.labels.overlay import encode_picture
    from chromacell.io.shapes.drawings import write_shapes
    from chromacell.synthetic.examples import blood_smear

    print("Learning from simulated strokes on a synthetic smear. A first run also compiles code.")
    example = blood_smear()
    model = example.train()
    setup = CellSetup.choose(example.nucleus, example.cytoplasm, model=model)
    model = setup.into_model(model)
    picture = out / "input" / "smear.png"
    shapes, saved = picture.with_suffix(".geojson"), picture.with_suffix(".chromacell")
    # What is there already is left alone: a user may have gone on from an earlier demo.
    with writing_to(out):
        picture.parent.mkdir(parents=True, exist_ok=True)
        if not picture.exists():
            with atomic_path(picture) as scratch:
                scratch.write_bytes(encode_picture(example.image.data, ".png"))
        if not shapes.exists():
            write_shapes(shapes, example.shapes, example.classes)
        if not saved.exists():
            model.save(saved)
    return run_job([picture], out, Job(model, setup, spacing=example.image.spacing))

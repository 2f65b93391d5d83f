"""``chromacell cluster``."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from chromacell._cli.command import Command, OpenWindow
from chromacell._cli.options import ModelOut, Reading, check_model_out, save_model
from chromacell.errors import InputError
from chromacell.learning.settings import ClusterSettings


@dataclass(frozen=True, kw_only=True)
class Cluster(Command):
    """Make a model from the colour clusters of an image. It needs no samples.

    Parameters
    ----------
    image
        The image whose colours are clustered: its file, or a file for each channel.
    out
        The model file to write, for segment to apply.
    """

    image: Annotated[Positional[tuple[Path, ...]], arg(metavar="IMAGE")]
    out: ModelOut
    clustering: ClusterSettings = field(default_factory=ClusterSettings)
    reading: Reading = field(default_factory=Reading)

    def run(self, open_window: OpenWindow) -> int:
        from chromacell.io.errors import about
        from chromacell.learning.clustering import cluster

        check_model_out(self.out)
        if len(found := self.reading.find(self.image)) != 1:
            raise InputError(
                f"Clusters come from one image, but {len(found)} are given. Give one file, or "
                "one for each channel, and choose a scene with --scene."
            )
        image = self.reading.open(found[0])
        with about(found[0].path):
            model = cluster(image, **asdict(self.clustering))
        save_model(model, self.out)
        print(f"The mean quantisation error is {model.settings['quantisation_error']:.4g}.")
        return 0

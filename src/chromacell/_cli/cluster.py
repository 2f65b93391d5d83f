"""``chromacell cluster``."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from tyro.conf import Positional

from chromacell._cli.command import Command, OpenWindow
from chromacell._cli.options import ModelOut, Reading, check_model_out, save_model
from chromacell.learning.settings import ClusterSettings


@dataclass(frozen=True, kw_only=True)
class Cluster(Command):
    """Make a model from the colour clusters of an image. It needs no samples.

    Parameters
    ----------
    image
        The image whose colours are clustered.
    out
        The model file to write, for segment to apply.
    """

    image: Positional[Path]
    out: ModelOut
    clustering: ClusterSettings = field(default_factory=ClusterSettings)
    reading: Reading = field(default_factory=Reading)

    def run(self, open_window: OpenWindow) -> int:
        from chromacell.io.errors import about
        from chromacell.learning.clustering import cluster

        check_model_out(self.out)
        image = self.reading.open(self.image)
        with about(self.image):
            model = cluster(image, **asdict(self.clustering))
        save_model(model, self.out)
        print(f"The mean quantisation error is {model.settings['quantisation_error']:.4g}.")
        return 0

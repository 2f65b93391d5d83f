"""``chromacell som``."""

from dataclasses import asdict, dataclass, field

from chromacell._cli.command import Command, OpenWindow
from chromacell._cli.options import ModelOut, check_model_out, save_model
from chromacell.learning.settings import HueSettings


@dataclass(frozen=True, kw_only=True)
class Som(Command):
    """Make a model that divides colours by hue. It needs no image and no samples.

    Parameters
    ----------
    out
        The model file to write, for segment to apply.
    """

    out: ModelOut
    hue: HueSettings = field(default_factory=HueSettings)

    def run(self, open_window: OpenWindow) -> int:
        from chromacell.learning.som import hue_som

        check_model_out(self.out)
        save_model(hue_som(**asdict(self.hue)), self.out)
        return 0

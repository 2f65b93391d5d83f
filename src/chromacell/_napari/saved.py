"""Which of the samples and of the examples of cell types are in a file."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chromacell.model.model import Model
    from chromacell.model.samples import Samples


class Saved:
    """Knows samples by their pixels, which stay the same when a drawing is read again."""

    def __init__(self) -> None:
        self.examples: Any = None
        self._keys: set[int] = set()

    def __contains__(self, samples: "Samples") -> bool:
        return pixels_key(samples) in self._keys

    def add(self, samples: Iterable["Samples"]) -> None:
        self._keys.update(map(pixels_key, samples))

    def note(self, model: "Model") -> None:
        """Remember a model that was written or read."""
        self.add(model.samples)
        self.examples = model.cells.get("examples")


def pixels_key(samples: "Samples") -> int:
    return hash(samples.values.tobytes())

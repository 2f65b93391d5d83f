"""The network that knows where one object ends: a small residual U-Net."""

from functools import cache
from importlib.resources import files

import numpy as np

from chromacell.cells.segment.network.layers import Chain, Conv, Floats, Shuffle, Weights
from chromacell.errors import InputError

WEIGHTS_FILE = files("chromacell.cells.segment.network") / "weights.npz"

N_INPUTS, N_OUTPUTS = 5, 4
INSIDE, DEPTH, NUCLEUS, SEAM = range(N_OUTPUTS)
"""Its outputs, all logits: of lying in an object, of how deep, and in a whole cell's nucleus.

That of lying between two objects is never used, but learning it teaches where one ends.
"""

STRIDE = 16
"""The sides of its input are multiples of this."""

_WIDTHS = 32, 48, 64, 96


def _level(depth: int) -> Chain:
    width = _WIDTHS[depth]

    def block(name: str, count: int) -> Chain:
        return Chain(tuple(Conv(f"{name}{depth}.{i}", width, width) for i in range(count)), True)

    if depth == len(_WIDTHS) - 1:
        return Chain((block("down", 2), block("up", 1)))
    inner = _WIDTHS[depth + 1]
    down = Shuffle(up=False), Conv(f"shrink{depth}", 4 * width, inner, size=1)
    up = Conv(f"grow{depth}", inner, 4 * width, size=1), Shuffle(up=True)
    # The finest level costs the most, and the stem has already looked around there.
    before = (block("down", 1),) if depth else ()
    return Chain((*before, Chain((*down, _level(depth + 1), *up), True), block("up", 1)))


UNET = Chain(
    (
        Shuffle(up=False),
        Conv("stem", 4 * N_INPUTS, _WIDTHS[0], first=True),
        _level(0),
        Conv("head", _WIDTHS[0], 4 * N_OUTPUTS, size=1),
        Shuffle(up=True),
    )
)


def random_weights(rng: np.random.Generator) -> dict[str, Floats]:
    weights = {}
    for layer in UNET.convolutions():
        rows, _ = layer.shape
        weights[layer.name] = rng.normal(0, 0.8 / np.sqrt(rows), layer.shape).astype(np.float32)
    return weights


@cache
def shipped_weights() -> Weights:
    with WEIGHTS_FILE.open("rb") as file, np.load(file) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


def checked_weights(weights: Weights) -> Weights:
    """Give weights that came from a model file, unless they are not this network's."""
    shapes = {layer.name: layer.shape for layer in UNET.convolutions()}
    if {name: array.shape for name, array in weights.items()} != shapes:
        raise InputError(
            "The model's adapted weights do not fit the network. Learn from its outlines again, "
            "with learn_cells(model, [], [])."
        )
    return {name: array.astype(np.float32) for name, array in weights.items()}

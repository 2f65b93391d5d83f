"""The network's gradients by PyTorch, which is twice as fast in 16 bits, for first training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from chromacell.cells.segment.network.descent import Gradients, loss_gradient
from chromacell.cells.segment.network.layers import Chain, Conv, Floats, Shuffle, Weights
from chromacell.cells.segment.network.unet import N_INPUTS, UNET


def backpropagate(weights: Weights, batch: Floats) -> tuple[Gradients, float]:
    """Do as `descent.backpropagate` does."""
    tensors = {name: torch.from_numpy(each).requires_grad_() for name, each in weights.items()}
    logits = _apply(UNET, tensors, torch.from_numpy(batch[..., :N_INPUTS]).bfloat16()).float()
    gradient, error = loss_gradient(logits.detach().numpy(), batch)
    logits.backward(torch.from_numpy(gradient))
    return {name: np.asarray(each.grad) for name, each in tensors.items()}, error


def _apply(layer: Chain | Conv | Shuffle, tensors: Mapping[str, Any], maps: Any) -> Any:
    if isinstance(layer, Shuffle):
        return layer.moved(maps)
    if isinstance(layer, Chain):
        result = maps
        for inner in layer.layers:
            result = _apply(inner, tensors, result)
        return result + maps if layer.residual else result
    values = tensors[layer.name].bfloat16()
    kernel = values[:-1].reshape(layer.size, layer.size, layer.before, -1).permute(3, 2, 0, 1)
    active = (maps if layer.first else maps.relu()).permute(0, 3, 1, 2)
    return torch.conv2d(active, kernel, values[-1], padding=layer.size // 2).permute(0, 2, 3, 1)

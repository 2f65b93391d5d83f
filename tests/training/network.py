"""The outliner's network, and how it learns."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from chromacell.atomic import atomic_path
from tests.training.examples import crop

WIDTHS = 24, 40, 64, 80
BATCH, SIDE = 8, 96


def _layer(before, after, size=3, stride=1):
    convolution = nn.Conv2d(before, after, size, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Gives the targets of `examples`, at half the resolution of its input."""

    def __init__(self):
        super().__init__()
        entries = [_layer(4, WIDTHS[0], 4, 2), *map(_layer, WIDTHS, WIDTHS[1:], [3] * 3, [2] * 3)]
        self.down = nn.ModuleList(map(nn.Sequential, entries, map(_layer, WIDTHS, WIDTHS)))
        self.narrow = nn.ModuleList(map(nn.Conv2d, WIDTHS[1:], WIDTHS, [1] * 3))
        self.up = nn.ModuleList(map(_layer, WIDTHS[:-1], WIDTHS))
        self.head = nn.Conv2d(WIDTHS[0], 5, 3, padding=1)

    def forward(self, maps):
        levels = [maps := layer(maps) for layer in self.down]
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[level](maps), scale_factor=2.0)
            maps = self.up[level](levels[level] + coarse)
        return self.head(maps)


def losses(found, true):
    """The way to the centre is never used, but learning it teaches where one nucleus ends."""
    inside, depth, seam, way = found.split([1, 1, 1, 2], dim=1)
    true_inside, true_depth, true_seam, true_way = true.split([1, 1, 1, 2], dim=1)
    return torch.stack(
        [
            functional.binary_cross_entropy_with_logits(inside, true_inside),
            5 * functional.mse_loss(depth, true_depth),
            1.5 * functional.binary_cross_entropy_with_logits(seam, true_seam),
            4 * ((0.15 + true_inside) * (way - true_way).square()).mean(),
        ]
    )


@torch.no_grad()
def _muon_step(kernel, momentum, rate):
    """Step along the orthogonalised gradient (Jordan et al., 2024), in float32 for a CPU's sake."""
    momentum.lerp_(kernel.grad, 0.07)
    step = kernel.grad.lerp(momentum, 0.93).flatten(1)
    step = step / (step.norm() + 1e-9)
    for _ in range(5):
        gram = step @ step.T
        step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
    kernel.mul_(1 - 0.02 * rate).sub_(step.reshape(kernel.shape), alpha=rate)
    kernel.grad = None


def learn(network, examples, steps, seed=0):
    """Train in place, and yield the losses of each step."""
    rng = np.random.default_rng(seed)
    network.to(memory_format=torch.channels_last).train()
    kernels = [p for p in network.parameters() if p.ndim == 4 and p is not network.head.weight]
    momenta = list(map(torch.zeros_like, kernels))
    # Adam moves whatever the kernels' own steps have left a gradient on.
    adam = torch.optim.AdamW(network.parameters(), fused=True)
    for step in range(steps):
        pace = min((step + 1) / 100, 1 - step / steps)
        crops = [crop(examples[i], SIDE, rng) for i in rng.integers(len(examples), size=BATCH)]
        inputs, targets = (torch.from_numpy(np.stack(maps)) for maps in zip(*crops, strict=True))
        loss = losses(network(inputs.contiguous(memory_format=torch.channels_last)), targets)
        adam.zero_grad()
        loss.sum().backward()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            _muon_step(kernel, momentum, 0.012 * pace)
        adam.param_groups[0]["lr"] = 0.003 * pace
        adam.step()
        yield loss.detach().numpy()
    network.eval()


def export(network, path):
    """Write the network as ONNX, for inputs of any size."""
    with atomic_path(path) as scratch:
        torch.onnx.export(
            network,
            torch.zeros(1, 4, SIDE, SIDE),
            scratch,
            input_names=["maps"],
            dynamic_axes={"maps": {2: "height", 3: "width"}},
            opset_version=13,
            dynamo=False,
        )

"""A detector with the published shape of YOLOv8n, which torchvision lacks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark.case import Exported
from errors import InputError

BINS = 16  # A box's distance to each of its four sides is a mean over so many.


def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class SplitBlock(nn.Module):
    """C2f: half of the channels pass through `depth` pairs of layers, and all results are kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, residual: bool = True) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = unit(inputs, outputs), unit((2 + depth) * half, outputs)
        pairs = (nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(depth))
        self.pairs = nn.ModuleList(pairs)
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).chunk(2, 1))
        for pair in self.pairs:
            parts.append(parts[-1] + pair(parts[-1]) if self.residual else pair(parts[-1]))
        mixed: Tensor = self.leave(torch.cat(parts, 1))
        return mixed


class Pyramid(nn.Module):
    """SPPF: a map beside three ever wider pools of it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter, self.leave = unit(channels, channels // 2), unit(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        pools = [self.enter(x)]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        mixed: Tensor = self.leave(torch.cat(pools, 1))
        return mixed


class Head(nn.Module):
    """For each cell of a map, its box's bins and its classes' logits."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.box, self.scores = (
            nn.Sequential(unit(inputs, width, 3), unit(width, width, 3), nn.Conv2d(width, width, 1))
            for width in (4 * BINS, classes)
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.box(x), self.scores(x)], 1).flatten(2)


class Decoder(nn.Module):
    """From the heads' rows to [batch, box and classes, anchors], with the boxes in pixels."""

    anchors: Tensor
    strides: Tensor

    def __init__(self, side: int, strides: tuple[int, ...]) -> None:
        super().__init__()
        axes = (torch.arange(side // stride) + 0.5 for stride in strides)
        grids = [torch.cartesian_prod(axis, axis).flip(1).T for axis in axes]
        counts = torch.tensor([grid.shape[1] for grid in grids])
        self.register_buffer("anchors", torch.cat(grids, 1))
        self.register_buffer("strides", torch.tensor(strides).float().repeat_interleave(counts))
        self.mean = nn.Conv2d(BINS, 1, 1, bias=False)
        self.mean.weight.data[:] = torch.arange(BINS).view(1, BINS, 1, 1)

    def forward(self, rows: list[Tensor]) -> Tensor:
        joined, bins = torch.cat(rows, 2), self.mean.in_channels
        boxes, scores = joined[:, : 4 * bins], joined[:, 4 * bins :]
        shares = boxes.view(joined.shape[0], 4, bins, -1).transpose(2, 1).softmax(1)
        before, after = self.mean(shares).view(joined.shape[0], 4, -1).chunk(2, 1)
        low, high = self.anchors - before, self.anchors + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * self.strides
        return torch.cat([boxes, scores.sigmoid()], 1)


def stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(unit(inputs, outputs, 3, 2), SplitBlock(outputs, outputs, depth))


def doubled(x: Tensor) -> Tensor:
    larger: Tensor = functional.interpolate(x, scale_factor=2.0)
    return larger


class Detector(nn.Module):
    def __init__(self, side: int, classes: int = 80) -> None:
        super().__init__()
        self.fine = nn.Sequential(unit(3, 16, 3, 2), stage(16, 32, 1), stage(32, 64, 2))
        self.middle = stage(64, 128, 2)
        self.coarse = stage(128, 256, 1).append(Pyramid(256))
        self.up = nn.ModuleList(SplitBlock(3 * n, n, residual=False) for n in (128, 64))
        self.halve = nn.ModuleList(unit(n, n, 3, 2) for n in (64, 128))
        self.down = nn.ModuleList(SplitBlock(3 * n, 2 * n, residual=False) for n in (64, 128))
        self.heads = nn.ModuleList(Head(n, classes) for n in (64, 128, 256))
        self.decoder = Decoder(side, (8, 16, 32))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.up[0](torch.cat([doubled(coarse), middle], 1))
        fine = self.up[1](torch.cat([doubled(middle), fine], 1))
        middle = self.down[0](torch.cat([self.halve[0](fine), middle], 1))
        coarse = self.down[1](torch.cat([self.halve[1](middle), coarse], 1))
        found: Tensor = self.decoder(
            [self.heads[0](fine), self.heads[1](middle), self.heads[2](coarse)]
        )
        return found


def square_detector(network: Exported) -> Detector:
    height, width = network.size or (0, 0)
    if height != width or height % 32:
        raise InputError(f"{network.name}: its size must be a square, with a multiple of 32 a side")
    return Detector(height)

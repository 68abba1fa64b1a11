"""Small networks of the families that people bring, in PyTorch, after their published designs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import segmentation


def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([unit(3, 16, 3), unit(16, 32, 3), unit(32, 32, 3)])
        self.up = nn.ModuleList([unit(64, 16, 3), unit(32, 16, 3)])
        self.norms = nn.Sequential(nn.GroupNorm(4, 16), nn.InstanceNorm2d(16, affine=True))
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: Tensor) -> Any:
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for block in self.up:
            x = functional.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)
            x = block(torch.cat([skips.pop(), x], 1))
        return self.head(self.norms(x))


def espcn() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(3, 64, 5, padding=2), nn.Tanh(), nn.Conv2d(64, 32, 3, padding=1), nn.Tanh()),
        *(nn.Conv2d(32, 27, 3, padding=1), nn.PixelShuffle(3)),
    )


class DeepLab(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)

    def forward(self, x: Tensor) -> Any:
        return self.network(x)["out"]


class SplitBlock(nn.Module):
    """YOLOv8's C2f."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = unit(inputs, outputs), unit(3 * half, outputs)
        self.inner = nn.Sequential(unit(half, half, 3), unit(half, half, 3))

    def forward(self, x: Tensor) -> Any:
        first, second = self.enter(x).chunk(2, 1)
        return self.leave(torch.cat([first, second, second + self.inner(second)], 1))


class MapAttention(nn.Module):
    """YOLO11's: two heads, with keys half as deep as values, all channels first."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv, self.out = nn.Conv2d(channels, 2 * channels, 1), unit(channels, channels)
        self.position = unit(channels, channels, 3, groups=channels)

    def forward(self, x: Tensor) -> Any:
        batch, channels, height, width = x.shape
        depth = channels // 4
        parts = self.qkv(x).view(batch, 2, 4 * depth, height * width)
        q, k, v = parts.split([depth, depth, 2 * depth], 2)
        weights = (q.transpose(-2, -1) @ k * depth**-0.5).softmax(-1)
        mixed = (v @ weights.transpose(-2, -1)).view(x.shape)
        return x + self.out(mixed + self.position(v.reshape(x.shape)))


class Detector(nn.Module):
    """Shaped as YOLOv8, or with `attention` as YOLO11: [batch, box and 5 classes, anchors]."""

    def __init__(self, attention: bool) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            unit(3, 16, 3, 2), unit(16, 32, 3, 2), unit(32, 32, 3, 2), SplitBlock(32, 32)
        )
        self.coarse = nn.Sequential(unit(32, 64, 3, 2), SplitBlock(64, 64))
        self.pyramid = nn.Sequential(unit(192, 64), *([MapAttention(64)] if attention else []))
        self.merge = SplitBlock(96, 32)
        self.heads = nn.ModuleList([nn.Conv2d(32, 69, 1), nn.Conv2d(64, 69, 1)])
        self.expectation = nn.Conv2d(16, 1, 1, bias=False)
        self.expectation.weight.data[:] = torch.arange(16.0).view(1, 16, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        pools = [self.coarse(fine)]
        pools += [functional.max_pool2d(pools[0], size, 1, size // 2) for size in (5, 9)]
        coarse = self.pyramid(torch.cat(pools, 1))
        fine = self.merge(torch.cat([functional.interpolate(coarse, scale_factor=2.0), fine], 1))

        rows, anchors, strides = [], [], []
        for head, maps, stride in zip(self.heads, (fine, coarse), (8.0, 16.0), strict=True):
            rows.append(head(maps).flatten(2))
            ys, xs = (torch.arange(size, dtype=x.dtype) + 0.5 for size in maps.shape[2:])
            anchors.append(torch.stack(torch.meshgrid(ys, xs, indexing="ij")[::-1]).flatten(1))
            strides.append(torch.full((anchors[-1].shape[1],), stride))
        boxes, classes = torch.cat(rows, 2).split([64, 5], 1)
        bins = boxes.view(x.shape[0], 4, 16, -1).transpose(2, 1).softmax(1)
        before, after = self.expectation(bins).view(x.shape[0], 4, -1).chunk(2, 1)
        low, high = torch.cat(anchors, 1) - before, torch.cat(anchors, 1) + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * torch.cat(strides)
        return torch.cat([boxes, classes.sigmoid()], 1)

"""Small networks of the families that people bring, in PyTorch, after their published designs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import segmentation

from benchmark.zoo.detector import Detector, unit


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


def detector(attention: bool) -> nn.Module:
    """Shaped as YOLOv8, or with `attention` as YOLO11."""
    network = Detector(side=224, classes=5)
    if attention:
        network.coarse.append(MapAttention(256))
    return network

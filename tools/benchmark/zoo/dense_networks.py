"""Networks that give a value for every pixel, and so move much data in both directions."""

import torch
from torch import Tensor, nn

from benchmark.case import Exported


def double_convolution(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """From 64 to 1,024 channels and back, for two classes."""

    def __init__(self, _network: Exported) -> None:
        super().__init__()
        widths = (64, 128, 256, 512)
        self.down = nn.ModuleList(map(double_convolution, (3, *widths), widths))
        self.bottom = double_convolution(512, 1024)
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in reversed(widths))
        self.up = nn.ModuleList(double_convolution(2 * n, n) for n in reversed(widths))
        self.classes = nn.Conv2d(64, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skipped = []
        for block in self.down:
            skipped.append(block(x))
            x = nn.functional.max_pool2d(skipped[-1], 2)
        x = self.bottom(x)
        for widen, block in zip(self.widen, self.up, strict=True):
            x = block(torch.cat([skipped.pop(), widen(x)], 1))
        return self.classes(x)


class Upscaler(nn.Module):
    """Shaped as Real-ESRGAN's compact network: 16 inner layers of 64 channels, at 2x."""

    def __init__(self, _network: Exported) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for channels in (3, *[64] * 16):
            layers += [nn.Conv2d(channels, 64, 3, padding=1), nn.PReLU(64)]
        self.detail = nn.Sequential(*layers, nn.Conv2d(64, 12, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, x: Tensor) -> Tensor:
        return self.detail(x) + nn.functional.interpolate(x, scale_factor=2.0, mode="nearest")


def colour_matrix(_network: Exported) -> nn.Module:
    """One 1x1 layer, whose time is nearly all copying."""
    return nn.Sequential(nn.Conv2d(3, 3, 1))

"""Seeded images, so that the benchmark needs no data set."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vgg16 import Floats

# On the 0..1 scale, and near ImageNet's.
MEAN = 0.45
DEVIATION = 0.225

# Pooling averages plain noise away, and every image would then have the same logits.
SMALL_PATCH_SIDES = (32, 8, 2, 1)


def patchwork(count: int, extent: Sequence[int], seed: int, channels: int = 3) -> NDArray[np.uint8]:
    """Sums of random patches of several sizes, as [image][channel][y][x]."""
    random = np.random.default_rng(seed)
    height, width = extent

    def patches(size: int) -> NDArray[np.float64]:
        colours = random.standard_normal((count, channels, -(-height // size), -(-width // size)))
        return colours.repeat(size, axis=2).repeat(size, axis=3)[..., :height, :width]

    sizes = (height, max(1, height // 2), *SMALL_PATCH_SIDES)
    values = np.sum([patches(size) for size in sizes], axis=0) / np.sqrt(len(sizes))
    return np.asarray(255 * np.clip(MEAN + DEVIATION * values, 0, 1), np.uint8)


def normalise(pixels: NDArray[np.uint8], mean: float = MEAN, std: float = DEVIATION) -> Floats:
    return np.asarray((pixels / 255 - mean) / std, np.float32)

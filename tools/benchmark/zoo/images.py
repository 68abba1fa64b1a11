"""Seeded images, so that the benchmark needs no data set."""

import numpy as np
from numpy.typing import NDArray

from vgg16 import Floats

CHANNELS = 3
SIDE = 224
# On the 0..1 scale, and near ImageNet's.
MEAN = 0.45
DEVIATION = 0.225

# Pooling averages plain noise away, and every image would then have the same logits.
PATCH_SIDES = (224, 112, 32, 8, 2, 1)


def patchwork(count: int, seed: int) -> NDArray[np.uint8]:
    """Sums of random patches of several sizes, as [image][channel][y][x]."""
    random = np.random.default_rng(seed)

    def patches(side: int) -> NDArray[np.float64]:
        colours = random.standard_normal((count, CHANNELS, SIDE // side, SIDE // side))
        return colours.repeat(side, axis=2).repeat(side, axis=3)

    values = np.sum([patches(side) for side in PATCH_SIDES], axis=0) / np.sqrt(len(PATCH_SIDES))
    return np.asarray(255 * np.clip(MEAN + DEVIATION * values, 0, 1), np.uint8)


def normalise(pixels: NDArray[np.uint8]) -> Floats:
    return np.asarray((pixels / 255 - MEAN) / DEVIATION, np.float32)

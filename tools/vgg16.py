"""The network of network.bin, and that file's layout: each layer's weights, then its biases."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from errors import InputError

Floats = NDArray[np.float32]

PIXEL_MEAN = 120.707
PIXEL_DEVIATION = 64.15


@dataclass(frozen=True)
class Layer:
    """A padded 3x3 convolution or a fully-connected layer. ReLU follows each, the last one too."""

    inputs: int
    outputs: int
    dense: bool = False
    pooled: bool = False  # A 2x2 max pool follows the ReLU.

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return (self.outputs, self.inputs) if self.dense else (self.outputs, self.inputs, 3, 3)


LAYERS = (
    Layer(3, 64),
    Layer(64, 64, pooled=True),
    Layer(64, 128),
    Layer(128, 128, pooled=True),
    Layer(128, 256),
    Layer(256, 256),
    Layer(256, 256, pooled=True),
    Layer(256, 512),
    Layer(512, 512),
    Layer(512, 512, pooled=True),
    Layer(512, 512),
    Layer(512, 512),
    Layer(512, 512, pooled=True),
    Layer(512, 512, dense=True),
    Layer(512, 512, dense=True),
    Layer(512, 10, dense=True),
)

FILE_BYTES = 4 * sum(prod(layer.weight_shape) + layer.outputs for layer in LAYERS)


def normalise(pixels: NDArray[np.uint8]) -> Floats:
    return (pixels.astype(np.float32) - np.float32(PIXEL_MEAN)) / np.float32(PIXEL_DEVIATION)


def read_network(path: Path) -> list[tuple[Layer, Floats, Floats]]:
    """Each layer with its weights and biases."""
    if (size := path.stat().st_size) != FILE_BYTES:
        raise InputError(f"{path}: a network.bin has {FILE_BYTES:,} bytes, but this has {size:,}")
    with path.open("rb") as file:

        def read(*shape: int) -> Floats:
            return np.fromfile(file, "<f4", prod(shape)).reshape(shape)

        return [(layer, read(*layer.weight_shape), read(layer.outputs)) for layer in LAYERS]


def write_network(path: Path, parameters: Iterable[tuple[Floats, Floats]]) -> None:
    with path.open("xb") as file:
        for weights, biases in parameters:
            weights.astype("<f4").tofile(file)
            biases.astype("<f4").tofile(file)

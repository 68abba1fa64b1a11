"""VGG-16 as direct calls of cuDNN through PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import vgg16
from benchmark import cuda
from benchmark.case import Exported

VERSION = f"{torch.backends.cudnn.version()} (PyTorch {torch.__version__})"
PRECISIONS = cuda.PRECISIONS

Layers = list[tuple[vgg16.Layer, Tensor, Tensor]]
ConvolutionRelu = Callable[[Tensor, Tensor, Tensor], Tensor]


def conv2d_relu(maps: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    return functional.conv2d(maps, weights, biases, padding=1).relu_()


def fused_convolution_relu(maps: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    stride = padding = dilation = (1, 1)
    return torch.cudnn_convolution_relu(maps, weights, biases, stride, padding, dilation, 1)


def forward(layers: Layers, values: Tensor, convolve: ConvolutionRelu) -> Tensor:
    for layer, weights, biases in layers:
        if layer.dense:
            values = functional.linear(values.flatten(1), weights, biases).relu_()
        else:
            values = convolve(values, weights, biases)
        if layer.pooled:
            values = functional.max_pool2d(values, 2)
    return values


def runners(network: Exported, precision: str, batch: int) -> Iterator[cuda.GraphRunner]:
    cuda.configure(precision)
    # Channels last is faster on tensor cores, and slower without them.
    layout = torch.contiguous_format if precision == "fp32" else torch.channels_last
    upload = partial(cuda.upload, precision=precision, layout=layout)

    stored = vgg16.read_network(network.weights)
    layers = [(layer, upload(weights), upload(biases)) for layer, weights, biases in stored]
    resident = upload(network.first_images(batch))
    ways = {"conv2d": conv2d_relu, "cudnn_convolution_relu": fused_convolution_relu}
    for settings, convolve in ways.items():
        yield cuda.GraphRunner(settings, partial(forward, layers, convolve=convolve), resident)

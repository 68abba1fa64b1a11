"""cuDNN through PyTorch, replayed as a CUDA graph so that Python costs it nothing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import vgg16
from benchmark.runner import Runner, Timing, median_seconds
from benchmark.workload import Workload
from vgg16 import Floats

VERSION = f"{torch.backends.cudnn.version()} (PyTorch {torch.__version__})"
DTYPES = {"fp32": torch.float, "tf32": torch.float, "fp16": torch.half, "bf16": torch.bfloat16}
PRECISIONS = tuple(DTYPES) if torch.cuda.is_available() else ()

WARM_UP_RUNS = 3
SAMPLES = 15

Network = list[tuple[vgg16.Layer, Tensor, Tensor]]
ConvolutionRelu = Callable[[Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class GraphRunner(Runner):
    graph: torch.cuda.CUDAGraph

    def time(self, images: Floats, seconds: float) -> Timing:
        def replay(times: int) -> None:
            for _ in range(times):
                self.graph.replay()
            torch.cuda.synchronize()

        self.classify(images)  # Leaves them on the device.
        latency = median_seconds(lambda: replay(1), SAMPLES, seconds / 2)
        replays = math.ceil(seconds / 2 / SAMPLES / latency)
        back_to_back = median_seconds(lambda: replay(replays), SAMPLES, 0) / replays
        return Timing(back_to_back, latency)


def conv2d_relu(maps: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    return functional.conv2d(maps, weights, biases, padding=1).relu_()


def fused_convolution_relu(maps: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    stride = padding = dilation = (1, 1)
    return torch.cudnn_convolution_relu(maps, weights, biases, stride, padding, dilation, 1)


def forward(network: Network, values: Tensor, convolve: ConvolutionRelu) -> Tensor:
    for layer, weights, biases in network:
        if layer.dense:
            values = functional.linear(values.flatten(1), weights, biases).relu_()
        else:
            values = convolve(values, weights, biases)
        if layer.pooled:
            values = functional.max_pool2d(values, 2)
    return values


def capture(settings: str, run: Callable[[Tensor], Tensor], resident: Tensor) -> GraphRunner:
    """The graph holds bare addresses, so the weights that `run` reads must outlive the runner."""
    # cuDNN searches for its algorithms on the first run, which it cannot do during a capture.
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_RUNS):
            run(resident)
    torch.cuda.synchronize()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        logits = run(resident)

    def classify(images: Floats) -> Floats:
        resident.copy_(torch.from_numpy(images))
        graph.replay()
        return np.asarray(logits.float().cpu().numpy())

    return GraphRunner(settings, classify, graph)


def runners(workload: Workload, precision: str, batch: int) -> Iterator[Runner]:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    # Channels last is faster on tensor cores, and slower without them.
    layout = torch.contiguous_format if precision == "fp32" else torch.channels_last

    def upload(values: Floats) -> Tensor:
        tensor = torch.from_numpy(values).to("cuda", DTYPES[precision])
        return tensor.contiguous(memory_format=layout) if tensor.ndim == 4 else tensor

    layers = vgg16.read_network(workload.weights)
    network = [(layer, upload(weights), upload(biases)) for layer, weights, biases in layers]
    resident = upload(workload.first_images(batch))
    ways = {"conv2d": conv2d_relu, "cudnn_convolution_relu": fused_convolution_relu}
    for settings, convolve in ways.items():
        yield capture(settings, partial(forward, network, convolve=convolve), resident)

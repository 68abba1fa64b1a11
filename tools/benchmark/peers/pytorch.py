"""PyTorch on the CPU, whose convolutions are oneDNN's."""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch._inductor.config
from torch import Tensor, nn

import vgg16
from benchmark.runner import Classify, Runner
from benchmark.workload import CORES, Workload

VERSION = torch.__version__
DTYPES = {"fp32": torch.float, "bf16": torch.bfloat16}
# Without oneDNN's support, bf16 would time a slow emulation.
PRECISIONS = ("fp32", "bf16") if torch.ops.mkldnn._is_mkldnn_bf16_supported() else ("fp32",)


def load(weights_file: Path) -> nn.Sequential:
    modules = []
    for layer, weights, biases in vgg16.read_network(weights_file):
        if layer.dense:
            modules += [nn.Flatten(), nn.Linear(layer.inputs, layer.outputs)]
        else:
            modules.append(nn.Conv2d(layer.inputs, layer.outputs, 3, padding=1))
        modules[-1].load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        modules.append(nn.ReLU(inplace=True))
        if layer.pooled:
            modules.append(nn.MaxPool2d(2))
    return nn.Sequential(*modules).eval()


def on_arrays(network: Callable[[Tensor], Tensor], dtype: torch.dtype) -> Classify:
    def place(images: vgg16.Floats) -> Tensor:
        return torch.from_numpy(images).to(dtype).contiguous(memory_format=torch.channels_last)

    return lambda images: network(place(images)).float().numpy()


def runners(workload: Workload, precision: str, batch: int) -> Iterator[Runner]:
    torch.set_num_threads(CORES)
    torch.set_grad_enabled(False)
    dtype = DTYPES[precision]
    network = load(workload.weights).to(dtype, memory_format=torch.channels_last)
    yield Runner("channels last", on_arrays(network, dtype))

    # Freezing packs the weights once and fuses each ReLU. Without a reset, PyTorch would stop
    # compiling after a few batch sizes.
    torch.compiler.reset()
    with torch._inductor.config.patch(freezing=True):
        compiled = torch.compile(network, dynamic=False, fullgraph=True)
        yield Runner("channels last, compiled and frozen", on_arrays(compiled, dtype))

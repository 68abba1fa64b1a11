"""PyTorch on the CPU, whose convolutions are oneDNN's."""

from collections.abc import Iterator

import torch
from torch import Tensor

import vgg16
from benchmark import CORES
from benchmark.case import Exported
from benchmark.contender import Classify, Runner
from benchmark.torch_compiler import Step, compile_frozen, split

VERSION = torch.__version__
DTYPES = {"fp32": torch.float, "bf16": torch.bfloat16}
# Without oneDNN's support, bf16 would time a slow emulation.
PRECISIONS = ("fp32", "bf16") if torch.ops.mkldnn._is_mkldnn_bf16_supported() else ("fp32",)


def place(images: vgg16.Floats, dtype: torch.dtype) -> Tensor:
    return torch.from_numpy(images).to(dtype).contiguous(memory_format=torch.channels_last)


def on_arrays(module: Step, finish: Step | None, dtype: torch.dtype) -> Classify:
    last = finish or torch.nn.Identity()
    return lambda images: last(module(place(images, dtype)).float()).numpy()


def runners(network: Exported, precision: str, batch: int) -> Iterator[Runner]:
    torch.set_num_threads(CORES)
    torch.set_grad_enabled(False)
    dtype = DTYPES[precision]
    module, finish = split(network.torch_module())
    module.to(dtype, memory_format=torch.channels_last)
    yield Runner("channels last", on_arrays(module, finish, dtype))

    torch.compiler.reset()  # Or PyTorch would stop compiling after a few batch sizes.
    compiled = compile_frozen(module, place(network.first_images(batch), dtype))
    yield Runner("channels last, compiled and frozen", on_arrays(compiled, finish, dtype))

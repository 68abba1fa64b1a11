"""torch.compile on the GPU: cuDNN's convolutions, with Triton's kernels between them."""

from collections.abc import Iterator

import torch

from benchmark import cuda
from benchmark.case import Exported
from benchmark.lock import deferred_lock
from benchmark.torch_compiler import compile_frozen

VERSION = cuda.VERSION
PRECISIONS = cuda.PRECISIONS


def runners(network: Exported, precision: str, batch: int) -> Iterator[cuda.GraphRunner]:
    cuda.configure(precision)
    torch.compiler.reset()  # Or PyTorch would stop compiling after a few batch sizes.
    for layout, module, finish, resident in cuda.placements(network, precision, batch):
        with deferred_lock(cuda.search_lock_file(network)) as wait_for_gpu:
            run = compile_frozen(module, resident, before_first_run=wait_for_gpu)
            cuda.release_memory()
        yield cuda.GraphRunner(layout, run, resident, finish)

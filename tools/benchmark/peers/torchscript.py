"""cuDNN through frozen TorchScript, which folds batch norms and fuses sums and ReLUs."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from benchmark import cuda
from benchmark.case import Exported
from benchmark.lock import lock

VERSION = cuda.VERSION
PRECISIONS = cuda.PRECISIONS if hasattr(torch.jit, "freeze") else ()  # Gone by PyTorch 2.16.


def freeze(module: nn.Module) -> Callable[[Tensor], Tensor]:
    frozen = torch.jit.optimize_for_inference(torch.jit.freeze(torch.jit.script(module)))

    def run(images: Tensor) -> Tensor:
        output = frozen(images)  # As scripts, the Inception networks add their auxiliary heads.
        return output[0] if isinstance(output, tuple) else output

    return run


def runners(network: Exported, precision: str, batch: int) -> Iterator[cuda.GraphRunner]:
    cuda.configure(precision)
    for layout, module, finish, resident in cuda.placements(network, precision, batch):
        run = freeze(module)
        with lock(cuda.search_lock_file(network)):
            run(resident)
            cuda.release_memory()
        run(resident)  # The second run compiles the fused element-wise kernels, on the host.
        cuda.release_memory()
        yield cuda.GraphRunner(layout, run, resident, finish)

"""What the GPU's peers share: each is replayed as a CUDA graph, so Python costs it nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from benchmark.case import Case, Exported
from benchmark.contender import (
    FROM_HOST,
    Classify,
    Contender,
    calling,
    error_of,
    resident_contenders,
    seconds_of,
)
from benchmark.torch_compiler import Step, split
from vgg16 import Floats

DEVICE = "cuda"
VERSION = f"{torch.__version__} (cuDNN {torch.backends.cudnn.version()})"
DTYPES = {"fp32": torch.float, "tf32": torch.float, "fp16": torch.half, "bf16": torch.bfloat16}
PRECISIONS = tuple(DTYPES) if torch.cuda.is_available() else ()

WARM_UP_RUNS = 3
# Of the GPU's memory, while other processes get ready too. cuDNN's search takes all that it may.
MEMORY_SHARE = 0.25


def configure(precision: str) -> None:
    torch.set_grad_enabled(False)
    torch.cuda.set_per_process_memory_fraction(MEMORY_SHARE)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"


def upload(values: Floats, precision: str, layout: torch.memory_format) -> Tensor:
    tensor = torch.from_numpy(values).to(DEVICE, DTYPES[precision])
    return tensor.contiguous(memory_format=layout) if tensor.ndim == 4 else tensor


def placements(
    network: Exported, precision: str, batch: int
) -> Iterator[tuple[str, nn.Module, Step | None, Tensor]]:
    """The module and a batch on the device, in each layout that is worth trying."""
    layouts = {"channels last": torch.channels_last}
    if precision == "fp32":  # Without tensor cores either may win.
        layouts["channels first"] = torch.contiguous_format
    for name, layout in layouts.items():
        module, finish = split(network.torch_module())
        module.to(DEVICE, DTYPES[precision], memory_format=layout)
        yield name, module, finish, upload(network.first_images(batch), precision, layout)


def search_lock_file(network: Exported) -> Path:
    """A first run times cuDNN's and Triton's candidates, and would choose badly on a shared GPU."""
    return network.folder.parent / "gpu.lock"


def release_memory() -> None:
    """Other processes need it while this one waits for its turn."""
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


@dataclass(frozen=True)
class GraphRunner:
    """Its graphs are captured at their first use, when the case has the GPU to itself."""

    settings: str
    run: Step
    resident: Tensor  # One batch, on the device.
    finish: Step | None = None  # What follows `run`, if its shapes depend on the data.

    def capture(self, work: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        torch.cuda.set_per_process_memory_fraction(1.0)
        # The libraries search and allocate on their first runs, which a capture does not allow.
        stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_RUNS):
                work()
        torch.cuda.synchronize()

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            logits = work()
        return graph, logits

    def contenders(self, case: Case) -> Iterator[Contender]:
        captured = cache(lambda: self.capture(lambda: self.run(self.resident)))

        def replay(times: int) -> None:
            graph, _ = captured()
            for _ in range(times):
                graph.replay()
            torch.cuda.synchronize()

        def classify(part: Floats) -> Floats:
            _, output = captured()
            self.resident.copy_(torch.from_numpy(part))
            replay(1)
            return np.array((self.finish(output) if self.finish else output).float().cpu().numpy())

        def time_batches(batches: int, samples: int) -> list[float]:
            return [seconds_of(partial(replay, batches)) / batches for _ in range(samples)]

        error = partial(error_of, case, classify)
        yield from resident_contenders(case, self.settings, error, time_batches)
        for staging in dict.fromkeys((None, torch.float, self.resident.dtype)):
            settings = f"{self.settings}, through {staging or 'pageable memory'}"
            yield calling(case, FROM_HOST, settings, self.from_host(staging))

    def from_host(self, staging: torch.dtype | None) -> Classify:
        made = cache(lambda: self.capture_from_host(staging))
        return lambda images: made()(images)

    def capture_from_host(self, staging: torch.dtype | None) -> Classify:
        """With pageable copies, or through pinned memory of that type, which is made only once."""
        arrived = torch.zeros(self.resident.shape, dtype=staging or torch.float, device=DEVICE)
        graph, output = self.capture(
            lambda: self.run(self.resident.copy_(arrived)).to(
                torch.float, memory_format=torch.contiguous_format
            )
        )
        going = torch.empty_like(arrived, device="cpu", pin_memory=True)
        coming = torch.empty_like(output, device="cpu", pin_memory=True)

        def call(images: Floats) -> Floats:
            if staging is None:
                arrived.copy_(torch.from_numpy(images))
            else:
                arrived.copy_(going.copy_(torch.from_numpy(images)), non_blocking=True)
            graph.replay()
            if self.finish:
                return np.asarray(self.finish(output).cpu().numpy())
            if staging is None:
                return np.asarray(output.cpu().numpy())
            coming.copy_(output, non_blocking=True)
            torch.cuda.synchronize()
            return np.asarray(coming.numpy())

        return call

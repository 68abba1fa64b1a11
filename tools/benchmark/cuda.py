"""What the GPU's peers share: each is replayed as a CUDA graph, so Python costs it nothing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from benchmark.network import Network
from benchmark.runner import Timing, in_batches, median_seconds
from vgg16 import Floats

DEVICE = "cuda"
VERSION = f"{torch.__version__} (cuDNN {torch.backends.cudnn.version()})"
DTYPES = {"fp32": torch.float, "tf32": torch.float, "fp16": torch.half, "bf16": torch.bfloat16}
PRECISIONS = tuple(DTYPES) if torch.cuda.is_available() else ()

WARM_UP_RUNS = 3
SAMPLES = 15


def configure(precision: str) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"


def upload(values: Floats, precision: str, layout: torch.memory_format) -> Tensor:
    tensor = torch.from_numpy(values).to(DEVICE, DTYPES[precision])
    return tensor.contiguous(memory_format=layout) if tensor.ndim == 4 else tensor


def placements(
    network: Network, precision: str, batch: int
) -> Iterator[tuple[str, nn.Module, Tensor]]:
    """The module and a batch on the device, in each layout that is worth trying."""
    layouts = {"channels last": torch.channels_last}
    if precision == "fp32":  # Without tensor cores either may win.
        layouts["channels first"] = torch.contiguous_format
    for name, layout in layouts.items():
        module = network.torch_module().to(DEVICE, DTYPES[precision], memory_format=layout)
        yield name, module, upload(network.first_images(batch), precision, layout)


def search_lock_file(network: Network) -> Path:
    """A first run times cuDNN's and Triton's candidates, and would choose badly on a shared GPU."""
    return network.scratch / "gpu.lock"


def release_memory() -> None:
    """Other processes need it while this one waits for its turn."""
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


@dataclass(frozen=True)
class GraphRunner:
    settings: str
    run: Callable[[Tensor], Tensor]
    resident: Tensor  # One batch, on the device.

    def measure(self, images: Floats, batch: int, seconds: float) -> tuple[Floats, Timing]:
        try:
            return self.measure_graph(images, batch, seconds)
        finally:
            release_memory()

    def capture(self, work: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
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

    def measure_graph(self, images: Floats, batch: int, seconds: float) -> tuple[Floats, Timing]:
        graph, output = self.capture(lambda: self.run(self.resident))

        def replay(times: int) -> None:
            for _ in range(times):
                graph.replay()
            torch.cuda.synchronize()

        def classify(part: Floats) -> Floats:
            self.resident.copy_(torch.from_numpy(part))
            replay(1)
            return np.array(output.float().cpu().numpy())

        logits = in_batches(classify, images, batch)
        latency = median_seconds(lambda: replay(1), SAMPLES, seconds / 2)
        replays = max(2, math.ceil(seconds / 2 / SAMPLES / latency))
        back_to_back = median_seconds(lambda: replay(replays), SAMPLES, 0) / replays
        from_host = min(
            self.time_from_host(images[:batch], staging, seconds / 2)
            for staging in (None, *{torch.float, self.resident.dtype})
        )
        return logits, Timing(back_to_back, latency, from_host)

    def time_from_host(self, images: Floats, staging: torch.dtype | None, seconds: float) -> float:
        """With pageable copies, or through pinned memory of that type, which is made only once."""
        arrived = torch.zeros(images.shape, dtype=staging or torch.float, device=DEVICE)
        graph, output = self.capture(
            lambda: self.run(self.resident.copy_(arrived)).to(
                torch.float, memory_format=torch.contiguous_format
            )
        )
        going = torch.empty_like(arrived, device="cpu", pin_memory=True)
        coming = torch.empty_like(output, device="cpu", pin_memory=True)

        def pageable() -> object:
            arrived.copy_(torch.from_numpy(images))
            graph.replay()
            return output.cpu().numpy()

        def pinned() -> object:
            arrived.copy_(going.copy_(torch.from_numpy(images)), non_blocking=True)
            graph.replay()
            coming.copy_(output, non_blocking=True)
            torch.cuda.synchronize()
            return coming.numpy()

        return median_seconds(pageable if staging is None else pinned, SAMPLES, seconds)

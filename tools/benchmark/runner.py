"""The shape that every peer is brought into.

A module in `peers` has `VERSION`, `PRECISIONS` and `runners(network, precision, batch)`, which
yields a Measurable for each setting that is worth trying. It does all slow preparation first, and
what it yields stays usable afterwards.
"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from benchmark.workload import CORES
from vgg16 import Floats

Classify = Callable[[Floats], Floats]

WARM_UP_CALLS = 2
LEAST_SAMPLES = 3


@dataclass(frozen=True)
class Timing:
    """Seconds for one batch."""

    back_to_back: float
    latency: float
    from_host: float


class Measurable(Protocol):
    @property
    def settings(self) -> str: ...

    def measure(self, images: Floats, batch: int, seconds: float) -> tuple[Floats, Timing]:
        """The logits of `images`, which are whole batches, and the time that one batch takes."""


@dataclass(frozen=True)
class Runner:
    settings: str
    classify: Classify  # From one batch of normalised images to its logits.

    def measure(self, images: Floats, batch: int, seconds: float) -> tuple[Floats, Timing]:
        return in_batches(self.classify, images, batch), self.time(images[:batch], seconds)

    def time(self, images: Floats, seconds: float) -> Timing:
        """On a CPU a call returns when the work is done, so all the times are the same."""
        for _ in range(WARM_UP_CALLS):
            self.classify(images)
        latency = median_seconds(lambda: self.classify(images), LEAST_SAMPLES, seconds)
        return Timing(back_to_back=latency, latency=latency, from_host=latency)


def median_seconds(work: Callable[[], object], least_samples: int, least_seconds: float) -> float:
    samples: list[float] = []
    deadline = time.perf_counter() + least_seconds
    while len(samples) < least_samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def in_batches(classify: Classify, images: Floats, batch: int) -> Floats:
    starts = range(0, len(images), batch)
    return np.concatenate([classify(images[start : start + batch]) for start in starts])


def across_cores(classify: Classify) -> Classify:
    """Gives each core a part of the batch, which saves an engine its barrier after every layer."""
    workers = ThreadPoolExecutor(CORES)  # Its threads end when it is collected.

    def classify_parts(images: Floats) -> Floats:
        parts = np.array_split(images, min(CORES, len(images)))
        return np.concatenate(list(workers.map(classify, parts)))

    return classify_parts

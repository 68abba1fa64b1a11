"""The shape that every engine is brought into, and the ways of timing that they all share."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmark import CORES
from benchmark.case import Case, repeated
from vgg16 import Floats

Classify = Callable[[Any], Floats]  # From one batch to the network's first output.

FROM_HOST = ("host", "provider", "bytes")  # A peer has one way in for these three of ours.
LEAST_SAMPLES = 3
LATENCY_SAMPLES = 15
CHANGED_BOXES = 0.15  # The share by which their number may differ.


@dataclass(frozen=True)
class Contender:
    """One engine at one setting."""

    workloads: tuple[str, ...]
    settings: str
    images: int  # In the work that `time` measures.
    error: Callable[[], float]  # Asked before the rounds, and again after them.
    time: Callable[[float], float]  # Takes a turn of about so many seconds; gives the work's.
    remarks: Callable[[], dict[str, Any]] = dict  # Asked last.
    tolerance: float | None = None  # By default, the precision's.
    engine: str = ""  # If it stands for another than the one whose process it is in.


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], least_seconds: float) -> float:
    work()  # The last turn was another engine's, which had the caches.
    samples: list[float] = []
    deadline = time.perf_counter() + least_seconds
    while len(samples) < LEAST_SAMPLES or time.perf_counter() < deadline:
        samples.append(seconds_of(work))
    return statistics.median(samples)


def relative_error(found: Floats, reference: Floats) -> float:
    """Of the root mean square, which compares more steadily than the largest. NaN if a value is."""
    difference = found.reshape(reference.shape).astype(np.float64) - reference
    return float(np.linalg.norm(difference) / np.linalg.norm(reference.astype(np.float64)))


def box_error(found: Floats, reference: Floats) -> float:
    """Of each reference row with its nearest, since a box at the threshold may come or go."""
    if abs(len(found) / len(reference) - 1) > CHANGED_BOXES or np.isnan(found).any():
        return math.inf
    nearest = np.linalg.norm(reference[:, np.newaxis] - found, axis=2).argmin(1)
    errors = [relative_error(found[at], row) for at, row in zip(nearest, reference, strict=True)]
    return float(np.quantile(errors, 0.8))


def error_of(case: Case, classify: Classify, as_bytes: bool = False) -> float:
    """Over all the checked images, and every place in the batch."""
    network, batch = case.network, case.batch
    reference = network.array("reference")
    count = batch * math.ceil(len(network.array("images")) / batch)
    images = network.first_pixels(count) if as_bytes else network.first_images(count)
    # An engine may write each batch's results into the same memory.
    found = [np.array(classify(images[at : at + batch])) for at in range(0, count, batch)]
    if network.name == "yolov8n_nms":
        return box_error(found[0], reference)
    rows = reference.reshape(len(network.array("images")), -1)
    return relative_error(np.concatenate(found), repeated(rows, count))


def calling(case: Case, workloads: tuple[str, ...], settings: str, call: Classify) -> Contender:
    """For a call that takes floats, and returns when the work is done."""
    timed = partial(median_seconds, partial(call, case.network.first_images(case.batch)))
    return Contender(workloads, settings, case.batch, partial(error_of, case, call), timed)


def resident_contenders(
    case: Case,
    settings: str,
    error: Callable[[], float],
    time_batches: Callable[[int, int], list[float]],
) -> Iterator[Contender]:
    """`time_batches` is as Session.time_resident."""

    def back_to_back(seconds: float) -> float:
        batches = math.ceil(seconds / LEAST_SAMPLES / time_batches(1, 2)[-1])
        return statistics.median(time_batches(batches, LEAST_SAMPLES))

    def waited_for(_seconds: float) -> float:
        return statistics.median(time_batches(1, LATENCY_SAMPLES))

    yield Contender(("resident",), settings, case.batch, error, back_to_back)
    yield Contender(("latency",), settings, case.batch, error, waited_for)


@dataclass(frozen=True)
class Runner:
    """A peer on the CPU, where every input is resident and every call is waited for."""

    settings: str
    classify: Classify

    def contenders(self, case: Case) -> Iterator[Contender]:
        yield calling(case, ("resident", "latency", *FROM_HOST), self.settings, self.classify)


def across_cores(classify: Classify) -> Classify:
    """Gives each core a part of the batch, which saves an engine its barrier after every layer."""
    workers = ThreadPoolExecutor(CORES)  # Its threads end when it is collected.

    def classify_parts(images: Floats) -> Floats:
        parts = np.array_split(images, min(CORES, len(images)))
        return np.concatenate(list(workers.map(classify, parts)))

    return classify_parts

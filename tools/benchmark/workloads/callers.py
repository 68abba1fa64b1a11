"""Single images through one session, from callers who come together."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from benchmark import ours
from benchmark.case import Case, repeated
from benchmark.contender import Contender, median_seconds, relative_error

THREADS = 8
IN_FLIGHT = 64
# The session builds kernels for the larger batches in the background. This is ample for it.
SETTLING_SECONDS = 8


class Callers:
    def __init__(self, case: Case, count: int) -> None:
        self.session = ours.open_session(case)
        # Each has an image of its own, so that the host's caches hold no more than they would.
        self.singles = [image[np.newaxis].copy() for image in case.network.first_images(count)]
        self.reference = repeated(case.network.array("reference"), count)
        self.latest: list[Any] = [None] * count
        self.first_rates: list[int] = []
        self.session.run(self.singles[0])

    def call_until(self, deadline: float, caller: int) -> int:
        calls = 0
        while not calls or time.perf_counter() < deadline:
            self.latest[caller] = self.session.run(self.singles[caller])
            calls += 1
        return calls

    def call_from_threads(self, deadline: float) -> int:
        with ThreadPoolExecutor(THREADS) as threads:
            return sum(threads.map(partial(self.call_until, deadline), range(THREADS)))

    def submit_until(self, deadline: float) -> int:
        flying = deque(map(self.session.submit, self.singles))
        calls = IN_FLIGHT
        while time.perf_counter() < deadline:
            flying.popleft().result()
            flying.append(self.session.submit(self.singles[calls % IN_FLIGHT]))
            calls += 1
        for caller, future in enumerate(flying, calls):
            self.latest[caller % IN_FLIGHT] = future.result()
        return calls

    def contender(self, workload: str, calling: Callable[[float], int]) -> Contender:
        def seconds_a_call(duration: float) -> float:
            start = time.perf_counter()
            calls = calling(start + duration)
            return (time.perf_counter() - start) / calls

        def error() -> float:
            while len(self.first_rates) < SETTLING_SECONDS:
                self.first_rates.append(round(1 / seconds_a_call(1)))
            found = map(ours.first_output, self.latest)
            return float(np.max(list(map(relative_error, found, self.reference))))

        def remarks() -> dict[str, Any]:
            alone = median_seconds(partial(self.session.run, self.singles[0]), 0.5)
            return {
                "images in each second at first": self.first_rates,
                "images a second from one thread just afterwards": round(1 / alone),
            }

        return Contender((workload,), self.session.path, 1, error, seconds_a_call, remarks)


def from_threads(case: Case) -> Iterator[Contender]:
    callers = Callers(case, THREADS)
    yield callers.contender("threads", callers.call_from_threads)


def submitted(case: Case) -> Iterator[Contender]:
    callers = Callers(case, IN_FLIGHT)
    yield callers.contender("submit", callers.submit_until)

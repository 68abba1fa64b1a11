"""Single images through one session: from one thread, from several, and through submit."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import cnn_cifar
from benchmark.zoo.agreement import TOLERANCES, relative_error
from benchmark.zoo.files import ZooNetwork
from errors import InputError

THREADS = 8
IN_FLIGHT = 64
# The session builds kernels for the larger batches in the background. This is ample for it.
SETTLING_SECONDS = 8


def measure(network: ZooNetwork, device: str, precision: Any, seconds: float) -> dict[str, Any]:
    model = cnn_cifar.Model(network.onnx_file())
    session = cnn_cifar.Session(model, device=device, precision=precision)
    reference = network.reference_logits()
    # Each caller has an image of its own, so that the host's caches hold no more than they would.
    singles = [image[np.newaxis].copy() for image in network.first_images(IN_FLIGHT)]

    def check(caller: int, outputs: dict[str, Any]) -> None:
        error = relative_error(outputs["logits"][0], reference[caller % len(reference)])
        if not error <= TOLERANCES[precision]:
            raise InputError(f"{network.name}: caller {caller}'s logits are off by {error:.3g}")

    def call_until(deadline: float, caller: int = 0) -> int:
        calls = 1
        outputs = session.run(singles[caller])
        while time.perf_counter() < deadline:
            outputs = session.run(singles[caller])
            calls += 1
        check(caller, outputs)
        return calls

    def call_from_threads(deadline: float) -> int:
        with ThreadPoolExecutor(THREADS) as threads:
            return sum(threads.map(call_until, [deadline] * THREADS, range(THREADS)))

    def submit_until(deadline: float) -> int:
        flying = deque(map(session.submit, singles))
        calls = IN_FLIGHT
        while time.perf_counter() < deadline:
            flying.popleft().result()
            flying.append(session.submit(singles[calls % IN_FLIGHT]))
            calls += 1
        for caller, future in enumerate(flying, calls):
            check(caller % IN_FLIGHT, future.result())
        return calls

    def rate(calling: Callable[[float], int], duration: float) -> float:
        start = time.perf_counter()
        return calling(start + duration) / (time.perf_counter() - start)

    session.run(singles[0])
    found: dict[str, Any] = {"device": session.devices[0].name, "alone": rate(call_until, seconds)}
    for name, calling in (("threads", call_from_threads), ("submit", submit_until)):
        settling = [rate(calling, 1) for _ in range(SETTLING_SECONDS)]
        found[name] = {"each_second_at_first": settling, "settled": rate(calling, seconds)}
    found["alone_just_afterwards"] = rate(call_until, 0.5)
    return found

"""One batch: resident on the device, or from the host in each of our ways."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmark import ours, table
from benchmark.case import Case
from benchmark.contender import Contender, calling, error_of, median_seconds, resident_contenders
from vgg16 import Floats


def theirs(case: Case, peer: str) -> Iterator[Contender]:
    for runner in table.load(f"peers.{peer}:runners")(case.network, case.precision, case.batch):
        yield from runner.contenders(case)


def repeating(case: Case, contender: Contender, call: Callable[[], Floats]) -> Contender:
    """Adds the remark of how many repeats differ from the first call in any bit."""

    def repeat() -> dict[str, Any]:
        first = np.ascontiguousarray(call()).view(np.uint8).copy()
        repeats = (np.ascontiguousarray(call()).view(np.uint8) for _ in range(case.options.repeats))
        differing = sum(not np.array_equal(first, bits) for bits in repeats)
        return {"repeats": case.options.repeats, "differing": differing}

    return replace(contender, remarks=repeat) if case.options.repeats else contender


def resident(case: Case) -> Iterator[Contender]:
    """A classifier's steps begin with bytes and end with its head, as in the command's job."""
    network = case.network
    session = ours.open_session(case, batch=case.batch)
    classifies = network.row.classifier

    def call(images: Any) -> Any:
        return (
            session.classify(images).logits
            if classifies
            else ours.first_output(session.run(images))
        )

    images = network.first_pixels(case.batch) if classifies else network.first_images(case.batch)
    call(images)
    inputs = images if classifies else {session.model.inputs[0].name: images}
    error = partial(error_of, case, call, as_bytes=classifies)
    timed = partial(session.time_resident, inputs)
    back_to_back, waited_for = resident_contenders(case, session.path, error, timed)
    yield repeating(case, back_to_back, partial(call, images))
    yield waited_for


def from_host(case: Case) -> Iterator[Contender]:
    """With no option but the device and the precision."""
    session, images = ours.open_session(case), case.network.first_images(case.batch)

    def call(floats: Floats) -> Any:
        return ours.first_output(session.run(floats))

    call(images)
    contender = calling(case, ("host",), session.path, call)
    repeated_already = "resident" in case.workloads
    yield contender if repeated_already else repeating(case, contender, partial(call, images))


def provided(case: Case) -> Iterator[Contender]:
    from cnn_cifar.onnxruntime import session as provided_session

    path, device = case.network.onnx_file, case.options.device
    session = provided_session(path, device=device, precision=case.precision)
    name = session.get_inputs()[0].name

    def call(floats: Floats) -> Any:
        return session.run(None, {name: floats})[0]

    call(case.network.first_images(case.batch))
    yield calling(case, ("provider",), "", call)


def from_bytes(case: Case) -> Iterator[Contender]:
    session, pixels = ours.open_session(case), case.network.first_pixels(case.batch)
    pinned = session.empty(pixels.shape, np.uint8)

    def call(given: Any) -> Any:
        pinned[:] = given
        return ours.first_output(session.run(pinned))

    call(pixels)
    error = partial(error_of, case, call, as_bytes=True)
    timed = partial(median_seconds, partial(session.run, pinned))
    yield Contender(("bytes",), session.path, case.batch, error, timed)

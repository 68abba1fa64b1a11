"""What a network's changing sizes cost: at their first call, and over the same sizes fixed."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmark import images, table
from benchmark.case import Case
from benchmark.contender import Contender, error_of, median_seconds, relative_error, seconds_of
from benchmark.lock import lock
from benchmark.ours import first_output, open_session

# Of the network's usual height and width.
TAKING_TURNS = ((0.75, 1.25), (1.5, 1.0), (0.625, 0.875), (1.375, 1.75))
STRIDE = 32


def ours(case: Case) -> Iterator[Contender]:
    import cnn_cifar

    network, path = case.network, case.network.onnx_file
    if network.row.builder:
        path = network.folder / "open.onnx"
        with lock(network.folder / "open.lock"):
            if not path.exists():
                axes = {0: "batch", 2: "height", 3: "width"}
                table.load("zoo.seeded:save_onnx")(network, path, axes)
    _, channels, *usual = network.array("images").shape

    def picture(size: Sequence[int]) -> Any:
        return images.normalise(images.patchwork(case.batch, size, 3, channels))

    def size_at(shares: Sequence[float]) -> tuple[int, ...]:
        sides = np.maximum(np.rint(np.multiply(usual, shares) / STRIDE), 1)
        return tuple(STRIDE * int(side) for side in sides)

    session = open_session(case, cnn_cifar.Model(path))
    first_call = seconds_of(partial(session.run, network.first_images(case.batch)))
    error = partial(error_of, case, lambda floats: first_output(session.run(floats)))

    compared = [size_at(shares) for shares in TAKING_TURNS]
    others = set(map(size_at, itertools.product(np.arange(0.5, 1.75, 1 / 16), repeat=2)))
    unseen = np.random.default_rng(0).permutation(sorted(others - {*compared, tuple(usual)}))
    pictures = map(picture, unseen)
    yield Contender(
        ("new_size",),
        session.path,
        case.batch,
        error,
        lambda _: seconds_of(partial(session.run, next(pictures))),
        lambda: {"seconds of the very first call": round(first_call, 2)},
    )
    if "sizes" not in case.workloads:
        return

    given = list(map(picture, compared))
    models = [cnn_cifar.Model(path, input_size=(height, width)) for height, width in compared]
    fixed = [open_session(case, model, case.batch) for model in models]

    def in_turn(sessions: Sequence[Any]) -> list[Any]:
        return [first_output(each.run(one)) for each, one in zip(sessions, given, strict=True)]

    def difference() -> float:
        errors = map(relative_error, in_turn([session] * len(given)), in_turn(fixed))
        return float(np.max([error(), *errors]))

    in_turn(fixed)
    for engine, sessions in ((table.US, [session] * len(given)), ("fixed sizes", fixed)):
        timed = partial(median_seconds, partial(in_turn, sessions))
        count = case.batch * len(given)
        yield Contender(("sizes",), session.path, count, difference, timed, engine=engine)

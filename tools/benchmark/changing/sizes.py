"""What a network's changing sizes cost, over the same sizes fixed in the model."""

import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cnn_cifar
from benchmark.zoo import images
from benchmark.zoo.agreement import TOLERANCES, relative_error
from benchmark.zoo.files import ZooNetwork
from errors import InputError

# Of the network's usual height and width. The first few are also run as fixed sizes.
SHARES = (
    *((0.75, 1.25), (1.5, 1.0), (0.625, 0.875), (1.375, 1.75)),
    *((1.125, 0.75), (0.5, 0.5), (0.875, 1.125), (1.25, 1.5)),
)
COMPARED = 4
STRIDE = 32


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def export_open(network: ZooNetwork) -> Path:
    import torch

    path = network.file("open.onnx")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.torch_module(),
            (torch.from_numpy(network.first_images(1)),),
            path,
            input_names=["images"],
            output_names=["logits"],
            dynamic_axes={"images": {0: "batch", 2: "height", 3: "width"}},
            dynamo=False,
        )
    return path


def median_milliseconds(calls: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """Takes the calls in turn, so that no size comes twice in a row."""
    samples: list[list[float]] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 3 or time.perf_counter() < deadline:
        samples.append([seconds_of(call) for call in calls])
    return [1e3 * statistics.median(each) for each in zip(*samples, strict=True)]


def measure(network: ZooNetwork, device: str, precision: Any, seconds: float) -> dict[str, Any]:
    path = export_open(network)
    height, width = network.size
    sizes = [
        (STRIDE * round(height * down / STRIDE), STRIDE * round(width * across / STRIDE))
        for down, across in SHARES
    ]
    pictures = [images.normalise(images.patchwork(1, size, seed=3)) for size in sizes]
    session = cnn_cifar.Session(cnn_cifar.Model(path), device=device, precision=precision)
    first_call = seconds_of(partial(session.run, network.first_images(1)))
    new_sizes = [1e3 * seconds_of(partial(session.run, picture)) for picture in pictures]

    pictures = pictures[:COMPARED]
    calls = [partial(session.run, picture) for picture in pictures]
    for picture in pictures:
        model = cnn_cifar.Model(path, input_size=picture.shape[2:])
        fixed = cnn_cifar.Session(model, device=device, precision=precision, batch=1)
        error = relative_error(session.run(picture)["logits"], fixed.run(picture)["logits"])
        if not error <= TOLERANCES[precision]:
            raise InputError(f"{network.name} at {picture.shape}: the two differ by {error:.3g}")
        calls.append(partial(fixed.run, picture))
    later = median_milliseconds(calls, seconds)
    return {
        "device": session.devices[0].name,
        "first_call_seconds": first_call,
        "sizes": sizes,
        "new_size_milliseconds": new_sizes,
        "changing_milliseconds": later[:COMPARED],
        "fixed_milliseconds": later[COMPARED:],
        "share_of_fixed_speed": float(np.sum(later[COMPARED:]) / np.sum(later[:COMPARED])),
    }

#!/usr/bin/env python3
"""Times whole detectors on a GPU, from the host and in fp16, beside torch.compile."""

import argparse
import json
import statistics
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import cnn_cifar
from benchmark import cuda
from benchmark.runner import median_seconds
from benchmark.torch_compiler import compile_frozen
from benchmark.zoo import images
from benchmark.zoo.agreement import TOLERANCES, relative_error
from benchmark.zoo.export import calibrate
from benchmark.zoo.whole_detectors import WHOLE_DETECTORS, Whole
from errors import InputError, require_new, run_tool
from vgg16 import Floats

ROUNDS = 5
SECONDS = 0.3


def exported(name: str, path: Path) -> tuple[Whole, Floats, Floats]:
    """The module, a picture, and what PyTorch makes of it in fp32."""
    torch.manual_seed(0)
    module = WHOLE_DETECTORS[name]()
    image = images.normalise(images.patchwork(1, module.size, seed=1))
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        calibrate(module.dense, torch.from_numpy(image))
        module.eval().fit_to(torch.from_numpy(image))
        torch.onnx.export(
            module, (torch.from_numpy(image),), path, output_names=["found"], dynamo=False
        )
        return module, image, module(torch.from_numpy(image)).numpy()


def peer_calls(module: Whole, image: Floats) -> dict[str, Callable[[], Floats]]:
    """Its dense part is replayed as a CUDA graph, after each kind of upload."""
    cuda.configure("fp16")
    module.to(cuda.DEVICE, torch.half, memory_format=torch.channels_last)
    resident = cuda.upload(image, "fp16", torch.channels_last)
    compiled = compile_frozen(module.dense, resident)
    runner = cuda.GraphRunner("", compiled, resident)

    def call_with(staging: torch.dtype | None) -> Callable[[], Floats]:
        arrived = torch.zeros(image.shape, dtype=staging or torch.float, device=cuda.DEVICE)
        going = torch.empty_like(arrived, device="cpu", pin_memory=True)
        graph, dense = runner.capture(lambda: compiled(resident.copy_(arrived)).float())

        def call() -> Floats:
            given = torch.from_numpy(image)
            arrived.copy_(given if staging is None else going.copy_(given), non_blocking=True)
            graph.replay()
            return np.asarray(module.finish(dense).cpu().numpy())

        return call

    return {
        f"through {staging or 'pageable memory'}": call_with(staging)
        for staging in (None, torch.float, torch.half)
    }


def disagreement(found: Floats, reference: Floats) -> float:
    """Of each reference row with its nearest, since a box at the threshold may come or go."""
    nearest = np.linalg.norm(reference[:, np.newaxis] - found, axis=2).argmin(1)
    errors = [relative_error(found[at], row) for at, row in zip(nearest, reference, strict=True)]
    return max(float(np.quantile(errors, 0.8)), abs(len(found) / len(reference) - 1) / 5)


def measure(name: str, device: str, folder: Path) -> dict[str, Any]:
    module, image, reference = exported(name, folder / f"{name}.onnx")
    session = cnn_cifar.Session(
        cnn_cifar.Model(folder / f"{name}.onnx"), device=device, precision="fp16"
    )
    calls = {"cnn_cifar": lambda: session.run(image)["found"], **peer_calls(module, image)}
    errors = {way: disagreement(call(), reference) for way, call in calls.items()}
    if not errors["cnn_cifar"] <= TOLERANCES["fp16"]:
        raise InputError(f"{name}: the results differ from PyTorch's in fp32: {errors}")
    rounds = [
        {way: 1e3 * median_seconds(call, cuda.SAMPLES, SECONDS) for way, call in calls.items()}
        for _ in range(ROUNDS)
    ]
    ratios = [min(theirs) / own for own, *theirs in map(dict.values, rounds)]
    return {
        "device": session.devices[0].name,
        "errors": errors,
        "milliseconds": rounds,
        "ratio": statistics.median(ratios),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, help="the JSON file to make")
    parser.add_argument(
        "--networks", nargs="+", choices=WHOLE_DETECTORS, default=list(WHOLE_DETECTORS)
    )
    parser.add_argument("--device", default="gpu", help="as for cnn_cifar; default: %(default)s")
    parser.add_argument("--folder", type=Path, help="keeps the exported networks")
    arguments = parser.parse_args()
    require_new(arguments.output)
    if not cuda.PRECISIONS:
        raise InputError("PyTorch finds no GPU")
    results: dict[str, Any] = {"peer": f"torch.compile {cuda.VERSION}"}
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.networks:
            results[name] = measure(name, arguments.device, arguments.folder or Path(scratch))
            print(name, json.dumps(results[name]))
            arguments.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    run_tool(main)

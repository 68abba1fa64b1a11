#!/usr/bin/env python3
"""Times a model through the ONNX Runtime provider, beside Session.run. It needs the wheel."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import cnn_cifar
from cnn_cifar.onnxruntime import session
from errors import InputError, positive, run_tool


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="of one input, with only its batch open")
    parser.add_argument("--device", default="")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--batch", type=positive, default=16)
    parser.add_argument("--rounds", type=positive, default=9)
    options = parser.parse_args()

    chosen = {"device": options.device, "precision": options.precision}
    try:
        model = cnn_cifar.Model(options.model)
        direct = cnn_cifar.Session(model, batch=options.batch, **chosen)
    except cnn_cifar.InputError as error:
        raise InputError(str(error)) from error
    provided = session(options.model, **chosen)
    shape = [options.batch, *(size or 224 for size in model.inputs[0].shape[1:])]
    inputs = {model.inputs[0].name: np.random.default_rng(0).standard_normal(shape, np.float32)}
    expected = direct.run(inputs)[model.outputs[0].name]
    difference = np.abs(provided.run(None, inputs)[0] - expected).max() / np.abs(expected).max()

    calls = (lambda: direct.run(inputs), lambda: provided.run(None, inputs))
    rounds = [[seconds_of(call) for call in calls] for _ in range(options.rounds)]
    alone, through = (options.batch / statistics.median(each) for each in zip(*rounds, strict=True))
    print(f"Session.run: {alone:.1f} images/s")
    print(f"Provider:    {through:.1f} images/s, {through / alone:.0%}")
    print(f"Largest difference: {difference:.1e} of the largest output")
    return 0 if difference < 0.02 else 1


if __name__ == "__main__":
    run_tool(main)

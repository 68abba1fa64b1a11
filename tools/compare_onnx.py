#!/usr/bin/env python3
"""Times an ONNX model on cnn_cifar and on ONNX Runtime, on the CPU, and checks that they agree.

Export the model as NCHW floats, with the batch left open and without a last softmax.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from benchmark import agreement
from benchmark.ours import POCL_THREADS
from benchmark.peers.onnxruntime import open_session
from benchmark.runner import Runner, across_cores
from benchmark.workload import CORES
from errors import InputError, positive, run_tool
from vgg16 import Floats


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).parents[1] / "build/cnn_cifar"
    )
    parser.add_argument("--batches", type=positive, nargs="+", default=[1, 32, 96, 256])
    parser.add_argument("--rounds", type=positive, default=3, help="turns for each engine")
    parser.add_argument("--seconds", type=float, default=1, help="for each of the peer's timings")
    return parser.parse_args()


def image_shape(model: Path) -> list[int]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    batch, *shape = onnxruntime.InferenceSession(model, options).get_inputs()[0].shape
    if isinstance(batch, int) or not all(isinstance(size, int) for size in shape):
        raise InputError(f"{model}: the batch, and nothing else, must be left open")
    return list(shape)


def run_ours(arguments: argparse.Namespace, *options: str | int | Path) -> Any:
    command = [arguments.program, *options, "--model", arguments.model, "--device", "cpu", "--json"]
    finished = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | POCL_THREADS
    )
    if finished.returncode != 0:
        raise InputError(finished.stderr.strip())
    return json.loads(finished.stdout)


def our_logits(arguments: argparse.Namespace, images: Floats) -> Floats:
    with tempfile.TemporaryDirectory() as scratch:
        inputs, outputs = Path(scratch, "images.npy"), Path(scratch, "logits.npy")
        np.save(inputs, images)
        run_ours(arguments, "--images", inputs, "--batch", len(images), "--logits", outputs)
        logits: Floats = np.load(outputs)
        return logits


def main() -> int:
    arguments = parse_arguments()
    run_ours(arguments, "bench", "--batch", 1, "--repeats", 1)  # It names a bad file best.
    shape = image_shape(arguments.model)
    agreed = True
    print("| Batch | cnn_cifar, images/s | ONNX Runtime | Ratio | Largest logit difference |")
    print("|---|---|---|---|---|")
    peers = [
        Runner("threads share each layer", open_session(arguments.model, CORES)),
        Runner("threads share the batch", across_cores(open_session(arguments.model, 1))),
    ]
    for batch in arguments.batches:
        images = np.random.default_rng(0).standard_normal((batch, *shape), np.float32)
        error = agreement.logit_error(our_logits(arguments, images), peers[0].classify(images))
        agreed &= error <= agreement.TOLERANCES["fp32"]
        our_rates, their_rates = [], []
        for _ in range(arguments.rounds):
            row = run_ours(arguments, "bench", "--batch", batch)["results"][0]
            our_rates.append(row["images_per_second"])
            seconds = min(peer.time(images, arguments.seconds).latency for peer in peers)
            their_rates.append(batch / seconds)
        ours, theirs = statistics.median(our_rates), statistics.median(their_rates)
        print(f"| {batch} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} | {error:.2g} |")
    return 0 if agreed else 1


if __name__ == "__main__":
    run_tool(main)

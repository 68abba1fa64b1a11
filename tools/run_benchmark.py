#!/usr/bin/env python3
"""Times cnn_cifar and its peers in alternation, checks that they agree, and saves JSON."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cifar10
import vgg16
from benchmark import agreement, theirs
from benchmark.ours import DEFAULT_PROGRAM, Ours
from benchmark.results import Findings, Results
from benchmark.tables import show
from benchmark.workload import CORES, Workload
from errors import InputError, positive, require_new, run_tool

DEFAULT_BATCHES = {"cpu": [1, 30, 200], "gpu": [1, 30, 500, 2112]}
CHECKED_IMAGES = 100


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kind", choices=theirs.PEERS, help="the kind of device to compare on")
    add("--weights", type=Path, required=True, help="a network.bin")
    add("--images", type=Path, required=True, help="a CIFAR-10 batch")
    add("--output", type=Path, required=True, help="the JSON file to make")
    add("--calibration", type=Path, help="another CIFAR-10 batch, for int8")
    add("--precisions", nargs="+", choices=agreement.TOLERANCES, default=["fp32"])
    add("--batches", nargs="+", type=positive, help="default: 1 30 200, or 1 30 500 2112 on a GPU")
    add("--peers", nargs="*", metavar="PEER", help=f"default: all of the kind, {theirs.PEERS}")
    add("--rounds", type=positive, default=3, help="default: %(default)s")
    add("--seconds", type=float, default=1.0, help="to time a peer's setting; default: %(default)s")
    add("--job-images", type=int, help="images in the whole job, or 0 for none; default: all")
    add("--device", help="as for cnn_cifar; default: the kind")
    add("--program", type=Path, default=DEFAULT_PROGRAM, help="default: build/cnn_cifar")
    arguments = parser.parse_args()

    known = theirs.PEERS[arguments.kind]
    if arguments.peers is None:
        arguments.peers = known
    if not set(arguments.peers) <= set(known):
        parser.error(f"--peers: on a {arguments.kind}, choose from {', '.join(known)}")
    if "int8" in arguments.precisions and not arguments.calibration:
        parser.error("int8 needs --calibration")
    if not arguments.seconds > 0:
        parser.error("--seconds must be above 0")
    return arguments


def make_workload(arguments: argparse.Namespace, scratch: Path) -> Workload:
    """Reads every file once, so that a bad one is named before any timing."""
    vgg16.read_network(arguments.weights)
    images = len(cifar10.read_batch(arguments.images))
    if arguments.calibration:
        cifar10.read_batch(arguments.calibration)
    job_images = images if arguments.job_images is None else arguments.job_images
    if not 0 <= job_images <= images:
        raise InputError(f"{arguments.images}: has {images} images; --job-images is {job_images}")
    return Workload(
        weights=arguments.weights,
        images=arguments.images,
        calibration=arguments.calibration,
        precisions=tuple(arguments.precisions),
        batches=tuple(arguments.batches or DEFAULT_BATCHES[arguments.kind]),
        checked_images=min(CHECKED_IMAGES, images),
        job_images=job_images,
        seconds=arguments.seconds,
        scratch=scratch,
    )


def turns(ours: Ours, peers: list[str], rounds: int, reference: vgg16.Floats) -> Iterator[Findings]:
    """Every engine has a turn in every round, so that a machine's drift touches all alike."""
    for number in range(1, rounds + 1):
        print(f"Round {number} of {rounds}", file=sys.stderr)
        yield ours.measure(reference)
        for peer in peers:
            yield theirs.measure(peer, ours.workload, reference)


def main() -> int:
    arguments = parse_arguments()
    require_new(arguments.output)
    with tempfile.TemporaryDirectory() as scratch:
        workload = make_workload(arguments, Path(scratch))
        ours = Ours(arguments.program.absolute(), arguments.device or arguments.kind, workload)
        reference, device = ours.logits("fp32")
        results = Results(shlex.join(sys.argv), device, CORES, Findings())
        for findings in turns(ours, arguments.peers, arguments.rounds, reference):
            show(findings)
            results.findings.add(findings)
            results.save(arguments.output)  # An interrupted run keeps what it has measured.
    return 1 if results.findings.failures else 0


if __name__ == "__main__":
    run_tool(main)

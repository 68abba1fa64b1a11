#!/usr/bin/env python3
"""Times cnn_cifar and its peers on well-known networks, checks them, and saves JSON."""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from benchmark.ours import DEFAULT_PROGRAM
from benchmark.results import Findings
from benchmark.tables import show
from benchmark.workload import CORES
from benchmark.zoo.agreement import TOLERANCES
from benchmark.zoo.files import OTHER_SIZES, ZooNetwork
from benchmark.zoo.results import ZooResults
from benchmark.zoo.schedule import Schedule
from benchmark.zoo.tables import markdown
from benchmark.zoo.theirs import PEERS
from errors import positive, require_new, run_tool

DEFAULT_NETWORKS = (
    *("resnet50", "vgg16", "mobilenet_v2", "mobilenet_v3_large", "efficientnet_b0"),
    *("densenet121", "resnext50_32x4d"),
)
DEFAULT_BATCHES = {"cpu": [1, 16], "gpu": [1, 256]}
DEFAULT_PRECISIONS = {"cpu": ["fp32"], "gpu": ["fp16"]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("kind", choices=PEERS, help="the kind of device to compare on")
    add("--output", type=Path, required=True, help="the JSON file to make")
    add(
        "--networks",
        nargs="+",
        default=DEFAULT_NETWORKS,
        help=f"torchvision's classifiers, or {', '.join(OTHER_SIZES)}; default: %(default)s",
    )
    add("--precisions", nargs="+", choices=TOLERANCES, help="default: fp32, or fp16 on a GPU")
    add("--batches", nargs="+", type=positive, help="default: 1 16, or 1 256 on a GPU")
    add("--peers", nargs="*", metavar="PEER", help=f"default: all of the kind, {PEERS}")
    add("--seconds", type=float, default=0.5, help="to time a peer's setting; default: %(default)s")
    add("--rounds", type=positive, default=1, help="of which the median counts; default: 1")
    add("--folder", type=Path, help="keeps the exported networks, for later runs to reuse")
    add("--device", help="as for cnn_cifar; default: the kind")
    add("--program", type=Path, default=DEFAULT_PROGRAM, help="default: build/cnn_cifar")
    arguments = parser.parse_args()

    known = PEERS[arguments.kind]
    if arguments.peers is None:
        arguments.peers = known
    if not set(arguments.peers) <= set(known):
        parser.error(f"--peers: on a {arguments.kind}, choose from {', '.join(known)}")
    if not arguments.seconds > 0:
        parser.error("--seconds must be above 0")
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not built")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    require_new(arguments.output)
    schedule = Schedule(
        program=arguments.program.absolute(),
        device=arguments.device or arguments.kind,
        peers=arguments.peers,
        precisions=arguments.precisions or DEFAULT_PRECISIONS[arguments.kind],
        batches=arguments.batches or DEFAULT_BATCHES[arguments.kind],
        seconds=arguments.seconds,
        rounds=arguments.rounds,
    )
    networks = {name: Findings() for name in arguments.networks}
    results = ZooResults(shlex.join(sys.argv), schedule.device, CORES, networks)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, findings in schedule.run([ZooNetwork(name, folder) for name in networks]):
            show(findings)
            networks[name].add(findings)
            results.device = schedule.device_name or results.device
            results.save(arguments.output)  # An interrupted run keeps what it has measured.
    print(f"\n{markdown(results)}")
    return 1 if any(findings.failures for findings in networks.values()) else 0


if __name__ == "__main__":
    run_tool(main)

#!/usr/bin/env python3
"""Times cnn_cifar and its peers in turn, checks their outputs, and saves and reports the times."""

import argparse
import importlib
import shlex
import signal
import sys
import tempfile
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import cifar10
import vgg16
from benchmark import CORES, report, table
from benchmark.case import Case, Options, parse_cases
from benchmark.results import Results
from benchmark.schedule import USUAL_WORKERS, Schedule
from errors import InputError, positive, require_new, run_tool

NETWORKS_HELP = f"""each is a classifier of torchvision or timm, an .onnx file, or one of
{", ".join(table.NETWORKS)}. After a colon it may have precisions, batches, workloads and a size of
its own, as in resnet50:int8,256,1024,resident or unet.onnx:480x640. Default: %(default)s"""


def seconds(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise ValueError(text)
    return float(text)


def add_options(parser: argparse.ArgumentParser, name: str, kind: table.Kind) -> None:
    peers = [each for each, peer in table.PEERS.items() if name in peer.kinds]
    usual = [each for each in peers if table.PEERS[each].usual]
    default = "default: %(default)s"
    add = parser.add_argument
    add("--output", type=Path, required=True, help="the JSON file to make")
    add("--networks", nargs="+", metavar="NETWORK", default=kind.networks, help=NETWORKS_HELP)
    add("--precisions", nargs="+", choices=table.TOLERANCES, help=f"default: {kind.precision}")
    add("--batches", nargs="+", type=positive, help=f"default, for classifiers: {kind.batches}")
    add("--workloads", nargs="+", choices=table.WORKLOADS, help="default: resident host")
    add("--peers", nargs="*", choices=peers, default=usual, help=f"or none; {default}")
    add("--rounds", type=positive, default=7, help=default)
    add("--seconds", type=seconds, default=kind.seconds, help=f"of each turn; {default}")
    add("--repeats", type=int, default=100, help=f"that must give identical bits; {default}")
    add("--profile", action="store_true", help="also print and save the time of each of our steps")
    add("--folder", type=Path, help="keeps the exported networks, for later runs to reuse")
    add("--device", default=name, help=f"as for cnn_cifar; {default}")
    add(
        "--workers", type=positive, default=USUAL_WORKERS, help=f"engines set up at once; {default}"
    )
    add("--ready-limit", type=seconds, default=900, help=f"seconds for those; {default}")
    add("--turn-limit", type=seconds, default=300, help=f"seconds for a turn or check; {default}")
    add = parser.add_argument_group("the network main, which is otherwise seeded").add_argument
    add("--weights", type=Path, help="a network.bin; main is then the default network")
    add("--images", type=Path, help="a CIFAR-10 batch")
    add("--calibration", type=Path, help="another CIFAR-10 batch, for int8")
    add("--job-images", type=int, help="adds the workload job, with so many")
    add = parser.add_argument_group("the workloads on JPEGs").add_argument
    add("--pictures", type=Path, help="a folder; default: 500x375 views of scikit-image's photos")
    add("--count", type=positive, default=1000 * CORES, help="in a job; default: 1000 a core")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="kind", required=True)
    for name, kind in table.KINDS.items():
        add_options(commands.add_parser(name, help=f"measure on a {name.upper()}"), name, kind)
    add = commands.add_parser("report", help="print saved results as Markdown").add_argument
    add("results", nargs="+", type=Path)
    add("--chart", type=Path, help="an SVG file to draw the resident ratios in")
    return parser.parse_args()


def read_cases(arguments: argparse.Namespace) -> list[Case]:
    """Reads every file once, so that a bad one is named before any timing."""
    if min(arguments.repeats, arguments.job_images or 0) < 0:
        raise InputError("--repeats and --job-images cannot be negative")
    if arguments.weights:
        vgg16.read_network(arguments.weights)
        if arguments.networks is table.KINDS[arguments.kind].networks:
            arguments.networks = [table.MAIN]
    for batch in filter(None, (arguments.images, arguments.calibration)):
        cifar10.read_batch(batch)
    options = Options(**{each.name: getattr(arguments, each.name) for each in fields(Options)})
    cases = [case for text in arguments.networks for case in parse_cases(text, options)]
    needs_calibration = (
        (case.network.name, case.precision) == (table.MAIN, "int8") for case in cases
    )
    if arguments.images and not arguments.calibration and any(needs_calibration):
        raise InputError("int8 on those --images needs --calibration")
    return cases


def measure(arguments: argparse.Namespace, scratch: Path) -> int:
    require_new(arguments.output)
    try:
        importlib.import_module("cnn_cifar")
    except ImportError as error:
        raise InputError(f"it needs our Python package, from `pip install .`: {error}") from error
    arguments.folder = arguments.folder or scratch
    cases = read_cases(arguments)
    arguments.pause, arguments.scratch = table.KINDS[arguments.kind].pause, scratch
    schedule = Schedule(**{each.name: getattr(arguments, each.name) for each in fields(Schedule)})
    results = Results(shlex.join(sys.argv), CORES)
    with closing(schedule.run(cases)) as outcomes:
        for outcome in outcomes:
            results.cases.append(outcome)
            results.save(arguments.output)  # An interrupted run keeps what it has measured.
            print(report.details(outcome), end="\n\n", flush=True)
    print(report.markdown(results))
    return 1 if any(case.failures for case in results.cases) else 0


def main() -> int:
    arguments = parse_arguments()
    if arguments.kind == "report":
        runs = [Results.load(path) for path in arguments.results]
        if arguments.chart:
            table.load("chart:save_chart")(runs, arguments.chart)
        print("\n\n".join(map(report.markdown, runs)))
        return 0
    # As an exception, a kill too ends the workers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory() as scratch:
        return measure(arguments, Path(scratch))


if __name__ == "__main__":
    run_tool(main)

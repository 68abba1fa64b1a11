#!/usr/bin/env python3
"""Times the Python package where sizes change or callers come together, and saves JSON."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmark.workload import CORES
from benchmark.zoo.agreement import TOLERANCES
from benchmark.zoo.files import ZooNetwork
from errors import positive, require_new, run_tool


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("device", help="as for cnn_cifar, such as cpu or gpu")
    add("--output", type=Path, required=True, help="the JSON file to make")
    add("--sizes", nargs="+", default=[], metavar="NETWORK", help="to run at changing sizes")
    add("--callers", nargs="+", default=[], metavar="NETWORK", help="to call with single images")
    add("--ocr", action="store_true", help="RapidOCR, which must be installed, beside ONNX Runtime")
    add("--precision", choices=TOLERANCES.keys() - {"int8"}, default="fp32", help="of the networks")
    add("--seconds", type=float, default=2, help="to time each case; default: %(default)s")
    add("--rounds", type=positive, default=3, help="of --ocr, whose median counts; default: 3")
    add("--folder", type=Path, help="keeps the exported networks, for later runs to reuse")
    arguments = parser.parse_args()
    if not (arguments.sizes or arguments.callers or arguments.ocr):
        parser.error("give --sizes, --callers or --ocr")
    return arguments


def exported(name: str, folder: Path) -> ZooNetwork:
    network = ZooNetwork(name, folder)
    if not network.file("logits.npy").exists():
        from benchmark.zoo.export import export  # Not at the top: --ocr needs no PyTorch.

        export(network, CORES)
    return network


def main() -> None:
    arguments = parse_arguments()
    require_new(arguments.output)
    from benchmark.changing import callers, sizes  # Not at the top: --help needs no package.

    results: dict[str, Any] = {"cores": CORES, "precision": arguments.precision}

    def keep(case: str, found: dict[str, Any]) -> None:
        results[case] = found
        print(case, json.dumps(found))
        arguments.output.write_text(json.dumps(results, indent=1) + "\n")

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        how = (arguments.device, arguments.precision, arguments.seconds)
        for name in arguments.sizes:
            keep(f"{name} at changing sizes", sizes.measure(exported(name, folder), *how))
        for name in arguments.callers:
            keep(f"{name} on single images", callers.measure(exported(name, folder), *how))
    if arguments.ocr:
        from benchmark.changing import ocr

        keep("RapidOCR", ocr.measure(arguments.device, arguments.rounds))


if __name__ == "__main__":
    run_tool(main)

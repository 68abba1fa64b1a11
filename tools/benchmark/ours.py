"""How the workloads open cnn_cifar, which is the installed Python package.

It is imported late, since a peer's process loads the workloads too.
"""

import subprocess
import sys
from typing import Any

from benchmark import table
from benchmark.case import Case
from errors import InputError

device_names: set[str] = set()  # Of the sessions that this process has opened.


def open_model(case: Case, **options: Any) -> Any:
    import cnn_cifar

    network = case.network
    if network.name != table.MAIN:
        options |= network.normalisation
    if network.row == table.ONNX_FILE:
        options.setdefault("input_size", network.size)
    return cnn_cifar.Model(network.our_file, **options)


def open_session(case: Case, model: Any = None, batch: int = 0) -> Any:
    import cnn_cifar

    is_int8 = case.precision == "int8"
    session = cnn_cifar.Session(
        model or open_model(case),
        device=case.options.device,
        precision=case.precision,
        batch=batch,
        calibration=case.network.array("calibration") if is_int8 else None,
        all_int8=is_int8,  # The weights are random, and the peers quantise every layer too.
    )
    device_names.add(session.devices[0].name)
    return session


def first_output(outputs: dict[str, Any]) -> Any:
    return next(iter(outputs.values()))


def run_command(case: Case, *arguments: object) -> str:
    network = case.network
    command = [sys.executable, "-m", "cnn_cifar", *arguments]
    command += ["--weights" if network.name == table.MAIN else "--model", network.our_file]
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if finished.returncode != 0:
        raise InputError(finished.stderr.strip())
    return finished.stdout


def profile(case: Case) -> str:
    """Each step's time in one batch."""
    network = case.network
    options = ["--device", case.options.device, "--precision", case.precision, "--repeats", 1]
    options += ["--batch", case.batch, "--count", case.batch]
    options += ["--images", network.folder / "images.npy"]
    for name, value in network.normalisation.items():
        options += [f"--{name}", value]
    if case.precision == "int8":
        options += ["--calibration", network.folder / "calibration.npy", "--all-int8"]
    return run_command(case, "bench", "--profile", *options)

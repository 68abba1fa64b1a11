"""Our side: cnn_cifar, driven through its command line."""

import json
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmark import agreement
from benchmark.results import US, Findings, Job, Measurement
from benchmark.workload import CORES, Workload
from errors import InputError
from vgg16 import Floats

DEFAULT_PROGRAM = Path(__file__).resolve().parents[2] / "build" / "cnn_cifar"

# PoCL would start a thread for every core of the machine, whatever `taskset` allows.
POCL_THREADS = {"POCL_MAX_PTHREAD_COUNT": str(CORES), "POCL_CPU_MAX_CU_COUNT": str(CORES)}
# NVIDIA's driver would otherwise drop one network's kernels to make room for another's.
LARGE_KERNEL_CACHE = {"CUDA_CACHE_MAXSIZE": str(2**31 - 1)}


def launch(command: Iterable[object]) -> subprocess.CompletedProcess[str]:
    environment = os.environ | POCL_THREADS | LARGE_KERNEL_CACHE
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)


@dataclass(frozen=True)
class Ours:
    program: Path
    device: str
    workload: Workload

    def run(self, precision: str, *arguments: str | int | Path) -> Any:
        command = [self.program, *arguments, "--json", "--device", self.device]
        command += ["--precision", precision]
        command += ["--weights", self.workload.weights, "--images", self.workload.images]
        if precision == "int8" and self.workload.calibration:
            command += ["--calibration", self.workload.calibration, "--all-int8"]
        finished = launch(command)
        if finished.returncode != 0:
            raise InputError(
                f"{US}, {precision}: exit status {finished.returncode}: {finished.stderr.strip()}"
            )
        return json.loads(finished.stdout)

    def logits(self, precision: str, *arguments: str | int) -> tuple[Floats, str]:
        """The logits of the checked images, and the name of the device that made them."""
        path = self.workload.scratch / "logits.npy"
        path.unlink(missing_ok=True)
        count = self.workload.checked_images
        summary = self.run(precision, "--count", count, "--logits", path, *arguments)
        return np.load(path), summary["device"]

    def measure(self, reference: Floats) -> Findings:
        findings = Findings()
        for precision in self.workload.precisions:
            findings.add(self.measure_precision(precision, reference))
        return findings

    def measure_precision(self, precision: str, reference: Floats) -> Findings:
        findings = Findings()
        for batch in self.workload.batches:
            try:
                agreement.record(findings, self.measure_batch(precision, batch, reference))
            except InputError as error:
                findings.failures.append(str(error))
        if self.workload.job_images and not findings.failures:
            summary = self.run(precision, "--count", self.workload.job_images)
            findings.jobs.append(Job(US, precision, summary["images"], summary["elapsed_seconds"]))
        return findings

    def measure_batch(self, precision: str, batch: int, reference: Floats) -> Measurement:
        """Each batch size has a plan of its own, so each is checked."""
        # The count keeps short bench's whole job, which is not used.
        (row,) = self.run(precision, "bench", "--batch", batch, "--count", 1)["results"]
        logits, _ = self.logits(precision, "--batch", batch)
        return Measurement(
            engine=US,
            precision=precision,
            batch=batch,
            settings="default",
            images_per_second=row["images_per_second"],
            latency_ms=row["latency_ms"],
            host_ms=row["host_ms"],
            logit_error=agreement.logit_error(logits, reference),
        )

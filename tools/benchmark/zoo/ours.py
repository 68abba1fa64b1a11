"""Our side, for one network in one precision."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np

from benchmark.agreement import record
from benchmark.ours import launch
from benchmark.results import US, Findings, Measurement
from benchmark.zoo import images
from benchmark.zoo.agreement import TOLERANCES, relative_error
from benchmark.zoo.files import ZooNetwork

REPEATS = 3


@dataclass(frozen=True)
class Check:
    """What one batch size made of the checked images."""

    batch: int
    logit_error: float = float("nan")
    device: str = ""
    failure: str = ""


@dataclass(frozen=True)
class Ours:
    program: Path
    device: str
    network: ZooNetwork
    precision: str

    def run(self, *arguments: str | int | Path) -> CompletedProcess[str]:
        command = [self.program, *arguments, "--json", "--device", self.device]
        command += ["--precision", self.precision, "--model", self.network.onnx_file()]
        command += ["--mean", str(images.MEAN), "--std", str(images.DEVIATION)]
        command += ["--images", self.network.file("images.npy")]
        if self.precision == "int8":
            # The weights are random, and the peers quantise every layer too.
            command += ["--calibration", self.network.file("calibration.npy"), "--all-int8"]
        return launch(command)

    def failure_of(self, finished: CompletedProcess[str]) -> str:
        status = f"exit status {finished.returncode}"
        return f"{US}, {self.precision}: {status}: {finished.stderr.strip()}"

    def check(self, batch: int) -> Check:
        """Also leaves this plan's kernels in the driver's cache."""
        folder = self.network.file(f"{self.precision}.{batch}")
        folder.mkdir(exist_ok=True)
        path = folder / "logits.npy"
        job = ("run", "--output", folder) if not self.network.is_classifier else ("--logits", path)
        finished = self.run(*job, "--batch", batch, "--force")
        if finished.returncode != 0:
            return Check(batch, failure=self.failure_of(finished))
        error = relative_error(np.load(path), self.network.reference_logits())
        return Check(batch, error, json.loads(finished.stdout)["device"])

    def measure(self, checks: Sequence[Check]) -> Findings:
        findings = Findings(failures=[check.failure for check in checks if check.failure])
        errors = {check.batch: check.logit_error for check in checks if not check.failure}
        if not errors:
            return findings

        # The count keeps short the whole job, which is not used.
        batches = ",".join(map(str, errors))
        finished = self.run("bench", "--batch", batches, "--count", 1, "--repeats", REPEATS)
        if finished.returncode != 0:
            findings.failures.append(self.failure_of(finished))
        for row in json.loads(finished.stdout)["results"] if finished.stdout else []:
            measurement = Measurement(
                engine=US,
                precision=self.precision,
                batch=row["batch"],
                settings=row["path"],
                images_per_second=row["images_per_second"],
                latency_ms=row["latency_ms"],
                host_ms=row["host_ms"],
                logit_error=errors[row["batch"]],
            )
            record(findings, measurement, TOLERANCES)
        return findings

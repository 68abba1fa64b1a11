"""The peers' side: a process for each case, which gets ready and then waits for its turn."""

import importlib
import math
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from benchmark.agreement import record
from benchmark.results import Findings, Measurement
from benchmark.runner import Measurable
from benchmark.zoo.agreement import TOLERANCES, relative_error
from benchmark.zoo.files import ZooNetwork
from benchmark.zoo.from_python import PythonCase

PEERS = {
    "cpu": ("onnxruntime", "openvino", "pytorch"),
    "gpu": ("torchscript", "torch_compile"),
}

# Each of many processes would otherwise start a compiler on every core.
COMPILE_THREADS = 4

ready_runners: list[Measurable] = []  # Of the one case that a worker process serves.


@dataclass(frozen=True)
class Case:
    peer: str
    network: ZooNetwork
    precision: str
    batch: int

    def __str__(self) -> str:
        return f"{self.peer}, {self.precision}, batch {self.batch}"

    def prepare_here(self) -> Findings:
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(COMPILE_THREADS))
        try:
            module = importlib.import_module(f"benchmark.peers.{self.peer}")
        except ModuleNotFoundError as error:
            return Findings(skipped=[f"{self.peer}: {error.name} is not installed"])
        if self.precision not in module.PRECISIONS:
            return Findings(skipped=[f"{self.peer}, {self.precision}: not offered here"])
        ready_runners.extend(module.runners(self.network, self.precision, self.batch))
        return Findings(versions={self.peer: module.VERSION})

    def measure_here(self, seconds: float) -> Findings:
        findings = Findings()
        reference = self.network.reference_logits()
        images = self.network.first_images(math.ceil(len(reference) / self.batch) * self.batch)
        for runner in ready_runners:
            logits, timing = runner.measure(images, self.batch, seconds)
            measurement = Measurement(
                engine=self.peer,
                precision=self.precision,
                batch=self.batch,
                settings=runner.settings,
                images_per_second=self.batch / timing.back_to_back,
                latency_ms=timing.latency * 1e3,
                host_ms=timing.from_host * 1e3,
                logit_error=relative_error(logits, reference),
            )
            record(findings, measurement, TOLERANCES)
        return findings


class Worker:
    """Starts to get ready at once."""

    def __init__(self, case: Case | PythonCase) -> None:
        self.case = case
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.prepared = self.process.submit(case.prepare_here)

    def measure(self, seconds: float) -> Findings:
        findings = Findings()
        try:
            findings.add(self.prepared.result())
            if not findings.skipped:
                findings.add(self.process.submit(self.case.measure_here, seconds).result())
        except Exception as error:  # Even a crash must not cost the other engines their results.
            findings.failures.append(f"{self.case}: {error!r}")
        return findings

    def close(self) -> None:
        self.process.shutdown()

"""The peers' side: each is checked and timed at all of its settings."""

import importlib
import math
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from types import ModuleType

import cifar10
import vgg16
from benchmark import agreement
from benchmark.results import Findings, Job, Measurement
from benchmark.runner import Runner
from benchmark.workload import Workload

PEERS = {
    "cpu": ("onnxruntime", "openvino", "ncnn", "pytorch"),
    "gpu": ("cudnn", "torch_compile"),
}
WHOLE_JOB_PEER = "onnxruntime"


def measure(name: str, workload: Workload, reference: vgg16.Floats) -> Findings:
    """Uses a new process, so that no peer meets another's threads, memory or OpenMP runtime."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(measure_here, name, workload, reference).result()
        except Exception as error:  # Even a crash must not cost the other engines their results.
            return Findings(failures=[f"{name}: {error!r}"])


def measure_here(name: str, workload: Workload, reference: vgg16.Floats) -> Findings:
    try:
        module = importlib.import_module(f"benchmark.peers.{name}")
    except ModuleNotFoundError as error:
        return Findings(skipped=[f"{name}: {error.name} is not installed"])

    findings = Findings(versions={name: module.VERSION})
    peer = Peer(name, module, workload)
    for precision in workload.precisions:
        if precision in module.PRECISIONS:
            findings.add(peer.measure_precision(precision, reference))
        else:
            findings.skipped.append(f"{name}, {precision}: not offered here")
    return findings


@dataclass(frozen=True)
class Peer:
    name: str
    module: ModuleType
    workload: Workload

    def measure_precision(self, precision: str, reference: vgg16.Floats) -> Findings:
        findings = Findings()
        for batch in self.workload.batches:
            try:
                for measurement in self.measure_batch(precision, batch, reference):
                    agreement.record(findings, measurement)
            except RuntimeError as error:
                findings.failures.append(f"{self.name}, {precision}, batch {batch}: {error}")
        if self.name == WHOLE_JOB_PEER and self.workload.job_images and findings.measurements:
            best = max(findings.measurements, key=lambda row: row.images_per_second)
            for runner in self.module.runners(self.workload, precision, best.batch):
                if runner.settings == best.settings:
                    seconds = self.time_job(runner, best.batch)
                    job = Job(self.name, precision, self.workload.job_images, seconds)
                    findings.jobs.append(job)
        return findings

    def measure_batch(
        self, precision: str, batch: int, reference: vgg16.Floats
    ) -> Iterator[Measurement]:
        images = self.workload.first_images(math.ceil(len(reference) / batch) * batch)
        for runner in self.module.runners(self.workload, precision, batch):
            logits, timing = runner.measure(images, batch, self.workload.seconds)
            yield Measurement(
                engine=self.name,
                precision=precision,
                batch=batch,
                settings=runner.settings,
                images_per_second=batch / timing.back_to_back,
                latency_ms=timing.latency * 1e3,
                host_ms=timing.from_host * 1e3,
                logit_error=agreement.logit_error(logits[: len(reference)], reference),
            )

    def time_job(self, runner: Runner, batch: int) -> float:
        runner.classify(self.workload.first_images(batch))
        start = time.perf_counter()
        pixels = cifar10.read_batch(self.workload.images)["pixels"][: self.workload.job_images]
        for first in range(0, len(pixels), batch):
            runner.classify(vgg16.normalise(pixels[first : first + batch])).argmax(axis=1)
        return time.perf_counter() - start

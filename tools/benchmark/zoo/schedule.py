"""The order of work: all that is slow runs in parallel, and then each timing has the machine."""

import multiprocessing
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass
from pathlib import Path

from benchmark.results import Findings
from benchmark.workload import CORES
from benchmark.zoo.agreement import excess_rounding
from benchmark.zoo.files import DENSE, ZooNetwork
from benchmark.zoo.from_python import PythonCase
from benchmark.zoo.ours import Check, Ours
from benchmark.zoo.theirs import Case, Worker
from errors import InputError

# A waiting worker keeps a gigabyte or two, so a small machine takes the networks a few at a time.
WORKERS_PER_CORE = 2

START = time.monotonic()


def log(text: str) -> None:
    print(f"{time.monotonic() - START:4.0f} s  {text}", file=sys.stderr, flush=True)


def export_if_new(network: ZooNetwork, threads: int) -> None:
    if network.file("logits.npy").exists():  # It is written last.
        return
    try:
        from benchmark.zoo.export import export  # PyTorch stays out of the main process.
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed; see requirements-torch.txt") from error
    try:
        export(network, threads)
    except RuntimeError as error:
        # PyTorch's own kinds may not unpickle, which would end the other networks' exports too.
        raise RuntimeError(str(error)) from None


def exports(networks: Sequence[ZooNetwork]) -> Iterator[tuple[ZooNetwork, BaseException | None]]:
    """Each network as it becomes ready, or with the reason why it never will."""
    processes = min(len(networks), CORES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        work = {pool.submit(export_if_new, one, CORES // processes): one for one in networks}
        for done in as_completed(work):
            if isinstance(done.exception(), InputError):
                done.result()
            yield work[done], done.exception()


@dataclass(frozen=True)
class Contest:
    """Every engine on one network in one precision."""

    ours: Ours
    checks: list[Future[Check]]
    workers: list[Worker]

    def wait_until_ready(self) -> None:
        wait(self.checks)
        wait([worker.prepared for worker in self.workers])

    def turns(self, seconds: float) -> Iterator[Findings]:
        findings = self.ours.measure([check.result() for check in self.checks])
        measurements = list(findings.measurements)
        yield findings
        for worker in self.workers:
            findings = worker.measure(seconds)
            measurements += findings.measurements
            yield findings
        yield Findings(failures=list(excess_rounding(measurements)))


@dataclass
class Schedule:
    program: Path
    device: str
    peers: Sequence[str]
    precisions: Sequence[str]
    batches: Sequence[int]
    seconds: float
    rounds: int
    device_name: str = ""  # Known once cnn_cifar has run.

    def run(self, networks: Sequence[ZooNetwork]) -> Iterator[tuple[str, Findings]]:
        """Findings as they come, each with its network's name."""
        workers_each = (len(self.peers) + 1) * len(self.precisions) * len(self.batches)
        together = max(1, WORKERS_PER_CORE * CORES // workers_each)
        for first in range(0, len(networks), together):
            yield from self.run_together(networks[first : first + together])

    def run_together(self, networks: Sequence[ZooNetwork]) -> Iterator[tuple[str, Findings]]:
        contests: list[Contest] = []
        with ThreadPoolExecutor(CORES) as threads:
            try:
                for network, error in exports(networks):
                    if error:
                        yield network.name, Findings(failures=[f"export: {error!r}"])
                        continue
                    log(f"{network.name} is exported")
                    contests += [self.start(network, each, threads) for each in self.precisions]
                for contest in contests:
                    contest.wait_until_ready()
                    for check in contest.checks:
                        self.device_name = self.device_name or check.result().device
                for contest in contests * self.rounds:
                    log(f"timing {contest.ours.network.name} in {contest.ours.precision}")
                    for findings in contest.turns(self.seconds):
                        yield contest.ours.network.name, findings
            finally:
                threads.map(Worker.close, [one for each in contests for one in each.workers])

    def start(self, network: ZooNetwork, precision: str, threads: ThreadPoolExecutor) -> Contest:
        ours = Ours(self.program, self.device, network, precision)
        # A dense network's large batches would fill any device.
        batches = self.batches if network.name not in DENSE else [1]
        checks = [threads.submit(ours.check, batch) for batch in batches]
        cases: list[Case | PythonCase] = [
            *(PythonCase(self.device, network, precision, batch) for batch in batches),
            *(Case(peer, network, precision, batch) for peer in self.peers for batch in batches),
        ]
        return Contest(ours, checks, [start_worker(case) for case in cases])


def start_worker(case: Case | PythonCase) -> Worker:
    worker = Worker(case)
    worker.prepared.add_done_callback(lambda _: log(f"{case.network.name}, {case}: waiting"))
    return worker

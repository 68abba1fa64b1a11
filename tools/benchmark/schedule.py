"""The order of work: all that is slow runs side by side, and then each case has the machine."""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark import CORES, engine, export, ours, table
from benchmark.case import Case, Exported
from benchmark.results import Outcome, Series
from benchmark.worker import Worker, WorkerError

WORKER_BYTES = 2.5e9  # What one may keep of the host's memory while it waits.
MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
USUAL_WORKERS = min(3 * CORES, int(MEMORY_BYTES / WORKER_BYTES))

# Many processes share the cores: none may spin while it exports, or start a compiler on each core.
EXPORTING = {"OMP_NUM_THREADS": str(max(1, CORES // 2)), "OMP_WAIT_POLICY": "passive"}
COMPILING = {"TORCHINDUCTOR_COMPILE_THREADS": "4"}

START = time.monotonic()


def log(text: str) -> None:
    print(f"{time.monotonic() - START:4.0f} s  {text}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Entrant:
    """One engine in one case."""

    name: str
    worker: Worker
    prepared: Future[Outcome]


@dataclass(frozen=True)
class Schedule:
    peers: Sequence[str]
    rounds: int
    seconds: float
    pause: float
    profile: bool
    workers: int
    ready_limit: float
    turn_limit: float
    scratch: Path

    def engines(self, case: Case) -> list[str]:
        return [table.US, *case.peers(self.peers)]

    def run(self, cases: Sequence[Case]) -> Generator[Outcome, None, None]:
        together: list[Case] = []
        for case in cases:
            if together and sum(map(len, map(self.engines, [*together, case]))) > self.workers:
                yield from self.run_together(together)
                together = []
            together.append(case)
        yield from self.run_together(together)

    def run_together(self, cases: Sequence[Case]) -> Iterator[Outcome]:
        deadline = time.monotonic() + self.ready_limit
        workers: list[Worker] = []
        # Each only waits for a process, and none may wait for a thread.
        threads = ThreadPoolExecutor(sum(2 + len(self.engines(case)) for case in cases))

        def start(environment: dict[str, str]) -> Worker:
            workers.append(Worker(self.scratch, **environment))
            return workers[-1]

        def after(
            earlier: Future[Any] | None, step: str, worker: Worker, *call: Any
        ) -> Future[Any]:
            def work() -> Any:
                if earlier:
                    earlier.result()
                result = worker.call(deadline, *call)
                log(step)
                return result

            return threads.submit(work)

        def start_export(case: Case) -> tuple[Future[Any], Future[Any]]:
            worker, network, name = start(EXPORTING), case.network, case.label
            first = export.make_weights, network, case.options
            weights = after(None, f"{name} has its weights", worker, *first)
            onnx = after(weights, f"{name} is exported", worker, export.make_onnx, network)
            onnx.add_done_callback(lambda _: worker.close())
            return weights, onnx

        def enter(name: str, case: Case, weights: Future[Any], onnx: Future[Any]) -> Entrant:
            needed = onnx if name == table.US or table.PEERS[name].form == "onnx" else weights
            worker, step = start(COMPILING), f"{case}: {name} is ready"
            return Entrant(name, worker, after(needed, step, worker, engine.prepare, name, case))

        try:
            exports: dict[Exported, tuple[Future[Any], Future[Any]]] = {}
            fields = []
            for case in cases:
                stages = exports[case.network] = exports.get(case.network) or start_export(case)
                fields.append([enter(name, case, *stages) for name in self.engines(case)])
            wait([entrant.prepared for field in fields for entrant in field])
            for case, field in zip(cases, fields, strict=True):
                log(f"timing {case}")
                failure = exports[case.network][1].exception()
                outcome = Outcome(case.label, case.precision, case.batch)
                if failure:
                    outcome.failures.append(f"export: {failure}")
                else:
                    self.measure(case, field, outcome)
                for entrant in field:
                    entrant.worker.close()
                yield outcome
        finally:
            for worker in workers:
                worker.close()
            threads.shutdown()

    def measure(self, case: Case, field: Sequence[Entrant], outcome: Outcome) -> None:
        """Checks every contender, times them in rounds, and checks them again."""
        running: list[tuple[Series, Worker, int]] = []
        for entrant in field:
            if failure := entrant.prepared.exception():
                outcome.failures.append(f"{entrant.name}: {failure}")
                continue
            found = entrant.prepared.result()
            outcome.add_notes(found)
            running += [(series, entrant.worker, at) for at, series in enumerate(found.series)]
        running.sort(key=lambda each: case.workloads.index(each[0].workloads[0]))

        def ask(
            function: Callable[..., Any], *arguments: object, order: int = 1, pause: float = 0
        ) -> Iterator[tuple[Series, Any]]:
            """A contender that fails has no further turn, and its times are dropped."""
            for each in running[::order]:
                series, worker, index = each
                time.sleep(pause)
                try:
                    deadline = time.monotonic() + self.turn_limit
                    yield series, worker.call(deadline, function, index, *arguments)
                except WorkerError as error:
                    running.remove(each)
                    outcome.failures.append(f"{series}: {error}")

        for series, error in ask(engine.check, case.precision):
            series.error = error
        for number in range(self.rounds):
            # Every other round goes backwards, so that a drift favours nobody.
            turns = ask(engine.take_turn, self.seconds, order=(-1) ** number, pause=self.pause)
            for series, milliseconds in turns:
                series.milliseconds.append(milliseconds)
        for series, error in ask(engine.check, case.precision):
            series.error = max(series.error or 0, error)
        for series, remarks in ask(engine.remarks):
            series.remarks = remarks
        outcome.series = [series for series, *_ in running]
        outcome.failures += outcome.broken_promises()
        if self.profile and case.network.name != "rapidocr":
            try:
                deadline = time.monotonic() + self.turn_limit
                outcome.profile = field[0].worker.call(deadline, ours.profile, case)
            except WorkerError as error:
                outcome.failures.append(f"profile: {error}")

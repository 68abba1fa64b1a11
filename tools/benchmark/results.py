"""What a benchmark found, how ratios follow from it, and its JSON form."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from benchmark import earlier_results, table
from benchmark.lock import written
from errors import InputError


@dataclass
class Series:
    """One engine at one setting, with a time for each round."""

    engine: str
    settings: str
    workloads: list[str]
    images: int  # In the work that each time is of.
    error: float | None = None  # Some earlier results did not keep it.
    milliseconds: list[float] = field(default_factory=list)
    remarks: dict[str, Any] = field(default_factory=dict)

    @property
    def median(self) -> float:
        return median(self.milliseconds)

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.engine, self.workloads[0], self.settings)))


@dataclass(frozen=True)
class Standing:
    """In one workload. The peer is the engine and setting whose median is least."""

    ours: Series | None
    peer: Series | None

    @property
    def ratios(self) -> list[float]:
        """Our speed over the peer's in each round."""
        if not (self.ours and self.peer):
            return []
        rounds = zip(self.ours.milliseconds, self.peer.milliseconds, strict=False)
        return [theirs / own for own, theirs in rounds]


@dataclass
class Outcome:
    """Of one case."""

    network: str
    precision: str
    batch: int
    device: str = ""
    series: list[Series] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    profile: str = ""

    def __str__(self) -> str:
        return f"{self.network}, {self.precision}, batch {self.batch}"

    def add_notes(self, other: "Outcome") -> None:
        self.device = self.device or other.device
        self.versions |= other.versions
        self.skipped += other.skipped
        self.failures += other.failures

    def standing(self, workload: str) -> Standing:
        entered = (series for series in self.series if workload in series.workloads)
        ranking = sorted(entered, key=lambda series: series.median)
        return Standing(
            next((series for series in ranking if series.engine == table.US), None),
            next((series for series in ranking if series.engine != table.US), None),
        )

    @property
    def pytorchs_error(self) -> float | None:
        """The least among PyTorch's engines."""
        engines = {name for name, peer in table.PEERS.items() if peer.is_pytorch}
        errors = (each.error for each in self.series if each.engine in engines)
        return min((error for error in errors if error is not None), default=None)

    def broken_promises(self) -> Iterator[str]:
        """Failures of ours that leave the times standing."""
        theirs, most = self.pytorchs_error, table.MOST_TIMES_PYTORCHS_ERROR
        for series in self.series:
            if series.remarks.get("differing"):
                yield f"{series}: {series.remarks['differing']} repeats gave other bits"
            compared = series.engine == table.US and series.workloads[0] in ("resident", "host")
            rounded = compared and self.precision in ("fp16", "bf16")
            if rounded and theirs and series.error and series.error > most * theirs:
                times = f"over {most} times PyTorch's {theirs:.3g}"
                yield f"{series}: an error of {series.error:.3g} is {times}"


@dataclass
class Results:
    command: str
    host_cores: int
    cases: list[Outcome] = field(default_factory=list)

    @property
    def device(self) -> str:
        return next((case.device for case in self.cases if case.device), "No device")

    def save(self, path: Path) -> None:
        """With a line for each case."""
        cases = ",\n".join(json.dumps(asdict(case)) for case in self.cases)
        head = f'"command": {json.dumps(self.command)},\n"host_cores": {self.host_cores}'
        with written(path) as draft:
            draft.write_text(f'{{{head},\n"cases": [\n{cases}\n]}}\n')

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text())
            cases = [
                Outcome(**case | {"series": [Series(**series) for series in case["series"]]})
                for case in (saved["cases"] if "cases" in saved else earlier_results.cases(saved))
            ]
            return Results(saved["command"], saved["host_cores"], cases)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: not saved by run_benchmark.py: {error!r}") from error

"""What a benchmark found, and its JSON form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from errors import InputError

US = "cnn_cifar"


@dataclass(frozen=True)
class Measurement:
    """One engine at one setting in one round."""

    engine: str
    precision: str
    batch: int
    settings: str
    images_per_second: float  # With batches run back to back, their input resident.
    latency_ms: float  # From starting one batch to seeing it finish.
    logit_error: float  # From the fp32 logits, as the benchmark's `agreement` measures it.
    host_ms: float | None = None  # From float32 arrays in ordinary memory to such results.


@dataclass(frozen=True)
class HostCall:
    """One batch through one of our Python interfaces, from its arrays to its results."""

    way: str
    precision: str
    batch: int
    milliseconds: float


@dataclass(frozen=True)
class Job:
    """Wall time from reading the file to the last prediction, set-up left out."""

    engine: str
    precision: str
    images: int
    seconds: float


@dataclass
class Findings:
    measurements: list[Measurement] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    calls: list[HostCall] = field(default_factory=list)

    @staticmethod
    def parse(saved: dict[str, Any]) -> "Findings":
        findings = Findings(**saved)
        findings.measurements = [Measurement(**row) for row in saved["measurements"]]
        findings.jobs = [Job(**row) for row in saved["jobs"]]
        findings.calls = [HostCall(**row) for row in saved.get("calls", [])]
        return findings

    def add(self, other: "Findings") -> None:
        self.measurements += other.measurements
        self.jobs += other.jobs
        self.calls += other.calls
        self.versions |= other.versions
        self.skipped += [note for note in other.skipped if note not in self.skipped]
        self.failures += [note for note in other.failures if note not in self.failures]


@dataclass(frozen=True)
class Results:
    command: str
    device: str
    host_cores: int
    findings: Findings

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text())
            return Results(**saved | {"findings": Findings.parse(saved["findings"])})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: not saved by run_benchmark.py: {error!r}") from error

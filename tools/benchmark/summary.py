"""From many measurements to each engine's best."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from benchmark.results import US, Measurement

ENGINE_NAMES = {
    US: US,
    "cudnn": "cuDNN",
    "ncnn": "ncnn",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "pytorch": "PyTorch",
    "torch_compile": "torch.compile",
    "torchscript": "cuDNN, frozen TorchScript",
}


@dataclass(frozen=True)
class Score:
    """One engine at one setting: the medians over the rounds."""

    engine: str
    precision: str
    batch: int
    settings: str
    images_per_second: float
    spread: float  # From the slowest round to the fastest, as a share of the median.
    latency_ms: float
    host_ms: float | None


def scores(measurements: Iterable[Measurement]) -> list[Score]:
    rounds = defaultdict(list)
    for row in measurements:
        rounds[row.engine, row.precision, row.batch, row.settings].append(row)

    def score(key: tuple[str, str, int, str], rows: list[Measurement]) -> Score:
        rates = [row.images_per_second for row in rows]
        spread = (max(rates) - min(rates)) / median(rates)
        latency = median(row.latency_ms for row in rows)
        from_host = [row.host_ms for row in rows if row.host_ms is not None]
        return Score(*key, median(rates), spread, latency, median(from_host) if from_host else None)

    return [score(key, rows) for key, rows in rounds.items()]


def rankings(measurements: Iterable[Measurement]) -> dict[str, list[Score]]:
    """For each precision, every engine at its best batch and settings, the fastest first."""
    all_scores = scores(measurements)
    best: dict[str, dict[str, Score]] = {score.precision: {} for score in all_scores}
    for score in sorted(all_scores, key=lambda score: -score.images_per_second):
        best[score.precision].setdefault(score.engine, score)
    return {precision: list(engines.values()) for precision, engines in best.items()}

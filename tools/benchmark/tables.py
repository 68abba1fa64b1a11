"""Results as text."""

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from benchmark.results import US, Findings, Results
from benchmark.summary import ENGINE_NAMES, Score, rankings, scores

SMALL_BATCH = 32
MISSING = "-"


def show(findings: Findings) -> None:
    for row in findings.measurements:
        print(
            f"{row.engine:13} {row.precision} batch {row.batch:<5}"
            f"{row.images_per_second:10,.0f} images/s {row.latency_ms:9.3f} ms"
            f"{row.host_ms or math.nan:9.3f} ms from the host"
            f"  off by {row.logit_error:.0e}  {row.settings}"
        )
    for call in findings.calls:
        print(f"{call.way}, {call.precision}, batch {call.batch}: {call.milliseconds:.3f} ms")
    for job in findings.jobs:
        print(f"{job.engine:13} {job.precision} {job.images:,} images in {job.seconds:.4f} s")
    for note in findings.skipped:
        print(f"skipped: {note}")
    for note in findings.failures:
        print(f"FAILED: {note}")
    sys.stdout.flush()


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([title, "", *lines]) if rows else ""


def throughput_table(findings: Findings) -> str:
    rows = []
    for precision, ranking in rankings(findings.measurements).items():
        rates = {score.engine: score.images_per_second for score in ranking}
        rows += [
            [
                precision,
                ENGINE_NAMES[score.engine],
                f"{score.images_per_second:,.0f}",
                f"{score.spread:.0%}",
                f"{rates[US] / score.images_per_second:.2f}x" if US in rates else MISSING,
                str(score.batch),
                score.settings,
            ]
            for score in ranking
        ]
    return table(
        "Throughput with the input resident, each engine at its best:",
        ["Precision", "Engine", "Images/s", "Spread", "Ours / this", "Batch", "Settings"],
        rows,
    )


def small_batch_table(findings: Findings) -> str:
    small = [score for score in scores(findings.measurements) if score.batch <= SMALL_BATCH]
    batches = sorted({score.batch for score in small})

    def cell(candidates: list[Score], batch: int) -> str:
        candidates = [score for score in candidates if score.batch == batch]
        if not candidates:
            return MISSING
        latency = min(score.latency_ms for score in candidates)
        back_to_back = 1e3 * batch / max(score.images_per_second for score in candidates)
        return f"{latency:.3f} ({back_to_back:.3f})"

    lines = defaultdict(list)
    for score in sorted(small, key=lambda score: score.precision):
        lines[score.precision, ENGINE_NAMES[score.engine]].append(score)
    return table(
        "Milliseconds for one batch, waited for (and run back to back):",
        ["Precision", "Engine", *(f"Batch {batch}" for batch in batches)],
        [[*names, *(cell(line, batch) for batch in batches)] for names, line in lines.items()],
    )


def host_table(findings: Findings) -> str:
    best: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for score in scores(findings.measurements):
        if score.host_ms is not None:
            times = best[score.precision, score.batch]
            times[score.engine] = min(score.host_ms, times.get(score.engine, math.inf))
    rows = [
        [
            precision,
            str(batch),
            ENGINE_NAMES[engine],
            f"{time:.3f}",
            f"{time / times[US]:.2f}x" if US in times else MISSING,
        ]
        for (precision, batch), times in sorted(best.items())
        for engine, time in times.items()
    ]
    return table(
        "One batch from float32 arrays on the host to results there:",
        ["Precision", "Batch", "Engine", "Milliseconds", "Ours / this"],
        rows,
    )


def job_table(findings: Findings) -> str:
    rounds = defaultdict(list)
    for job in sorted(findings.jobs, key=lambda job: job.precision):
        rounds[job.precision, ENGINE_NAMES[job.engine], f"{job.images:,}"].append(job.seconds)
    return table(
        "The whole job, from the file to the last prediction:",
        ["Precision", "Engine", "Images", "Seconds"],
        [[*names, f"{median(seconds):.4g}"] for names, seconds in rounds.items()],
    )


def notes(host_cores: int, findings: Findings) -> str:
    lines = [f"- Host cores: {host_cores}"]
    lines += [f"- {ENGINE_NAMES[name]} {version}" for name, version in findings.versions.items()]
    lines += [f"- Skipped: {note}" for note in findings.skipped]
    lines += [f"- Failed: {note}" for note in findings.failures]
    return "\n".join(lines)


def markdown(results: Results) -> str:
    findings = results.findings
    parts = [
        f"### {results.device}",
        host_table(findings),
        throughput_table(findings),
        small_batch_table(findings),
        job_table(findings),
        notes(results.host_cores, findings),
    ]
    return "\n\n".join(filter(None, parts))

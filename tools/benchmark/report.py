"""Results as Markdown."""

from collections.abc import Iterator
from statistics import median

from benchmark import table
from benchmark.results import Outcome, Results, Series

HEADER = (
    *("Network", "Precision", "Batch", "Our ms", "Images/s", "Best peer", "Its ms"),
    *("Our speed / its", "Spread", "Our error", "PyTorch's", "Same bits"),
)
MISSING = "-"


def title_of(engine: str) -> str:
    return table.PEERS[engine].title if engine in table.PEERS else engine


def milliseconds(series: Series | None) -> str:
    return f"{series.median:,.3f}" if series else MISSING


def error_text(error: float | None) -> str:
    return MISSING if error is None else f"{error:.1e}"


def cells(case: Outcome, workload: str) -> list[str]:
    standing = case.standing(workload)
    ours, peer, ratios = standing.ours, standing.peer, standing.ratios
    if not (ours or peer):
        return []
    repeats = ours.remarks.get("repeats") if ours else None
    return [
        case.network.replace("|", "\\|"),
        case.precision,
        str(case.batch),
        milliseconds(ours),
        f"{1e3 * ours.images / ours.median:,.1f}" if ours else MISSING,
        title_of(peer.engine) if peer else MISSING,
        milliseconds(peer),
        f"{median(ratios):.2f}x" if ratios else MISSING,
        f"{min(ratios):.2f} to {max(ratios):.2f}" if ratios else MISSING,
        error_text(ours.error if ours else None),
        error_text(case.pytorchs_error),
        f"{repeats - ours.remarks['differing']} of {repeats}" if ours and repeats else MISSING,
    ]


def notes(case: Outcome) -> Iterator[str]:
    for series in case.series:
        for name, value in series.remarks.items():
            if name not in ("repeats", "differing"):
                yield f"- {case}, {series.workloads[0]}: {name}: {value}"
    yield from (f"- Skipped: {note}" for note in case.skipped)
    yield from (f"- FAILED: {case}: {note}" for note in case.failures)


def details(case: Outcome) -> str:
    """Every engine at every setting, and our steps."""
    lines = [
        f"{milliseconds(series):>11} ms, {min(series.milliseconds):.3f} to "
        f"{max(series.milliseconds):.3f}, off by {error_text(series.error)}: {series}"
        for series in case.series
    ]
    return "\n".join(filter(None, [str(case), *lines, *notes(case), case.profile]))


def markdown(results: Results) -> str:
    lines = [f"### {results.device}", ""]
    for name, workload in table.WORKLOADS.items():
        if rows := [row for case in results.cases if (row := cells(case, name))]:
            lines += [f"{workload.title}:", ""]
            lines += [f"| {' | '.join(row)} |" for row in (HEADER, ["---"] * len(HEADER), *rows)]
            lines.append("")
    versions = [each for case in results.cases for each in case.versions.items()]
    remarks = [f"- {title_of(engine)} {version}" for engine, version in versions]
    remarks += [note for case in results.cases for note in notes(case)]
    return "\n".join([*lines, f"- Host cores: {results.host_cores}", *dict.fromkeys(remarks)])

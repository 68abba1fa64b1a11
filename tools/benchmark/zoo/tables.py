"""Results on several networks as Markdown."""

from benchmark.results import Findings
from benchmark.summary import ENGINE_NAMES, Score
from benchmark.tables import MISSING, notes, table
from benchmark.zoo.from_python import BYTES, PROVIDER, RUN
from benchmark.zoo.results import ZooResults
from benchmark.zoo.summary import Standing, standings

HEADER = (
    *("Network", "Precision", "Batch", "Our images/s", "Our ms", "Best peer", "Its ms"),
    *("Our speed / its", "Our error", "PyTorch's error"),
)
HOST_HEADER = (
    *("Network", "Precision", "Batch", "Our ms", "Best peer", "Its ms", "Our speed / its"),
    *("Provider / Session.run", "Bytes in Session.empty / resident"),
)


def figure(value: float | None, form: str) -> str:
    return MISSING if value is None else form.format(value)


def host_cells(standing: Standing) -> list[str]:
    peer, calls = standing.best_peer_from_host, standing.calls
    resident = 1e3 * standing.batch / standing.ours.images_per_second if standing.ours else None
    return [
        standing.network,
        standing.precision,
        str(standing.batch),
        figure(standing.our_host_ms, "{:.3f}"),
        ENGINE_NAMES[peer.engine] if peer else MISSING,
        figure(peer.host_ms if peer else None, "{:.3f}"),
        figure(standing.host_ratio, "{:.2f}x"),
        figure(calls[RUN] / calls[PROVIDER] if {RUN, PROVIDER} <= calls.keys() else None, "{:.0%}"),
        figure(resident / calls[BYTES] if resident and BYTES in calls else None, "{:.0%}"),
    ]


def milliseconds(score: Score | None) -> str:
    return f"{1e3 * score.batch / score.images_per_second:.3f}" if score else MISSING


def cells(standing: Standing) -> list[str]:
    ours, peer = standing.ours, standing.best_peer
    return [
        standing.network,
        standing.precision,
        str(standing.batch),
        f"{ours.images_per_second:,.0f}" if ours else MISSING,
        milliseconds(ours),
        ENGINE_NAMES[peer.engine] if peer else MISSING,
        milliseconds(peer),
        figure(standing.ratio, "{:.2f}x"),
        figure(standing.our_error, "{:.1e}"),
        figure(standing.pytorchs_error, "{:.1e}"),
    ]


def markdown(results: ZooResults) -> str:
    remarks = Findings()
    for network, findings in results.networks.items():
        failures = [f"{network}: {failure}" for failure in findings.failures]
        remarks.add(Findings([], [], findings.versions, findings.skipped, failures))
    rows = [cells(standing) for standing in standings(results)]
    host_rows = [host_cells(standing) for standing in standings(results) if standing.our_host_ms]
    parts = [
        f"### {results.device}",
        table(
            "One batch from float32 arrays on the host to results there:", HOST_HEADER, host_rows
        ),
        table("Batches back to back, with the input resident:", HEADER, rows),
        notes(results.host_cores, remarks),
    ]
    return "\n\n".join(filter(None, parts))

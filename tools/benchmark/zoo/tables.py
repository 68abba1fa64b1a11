"""Results on several networks as Markdown."""

from benchmark.results import Findings
from benchmark.summary import ENGINE_NAMES, Score
from benchmark.tables import MISSING, notes, table
from benchmark.zoo.results import ZooResults
from benchmark.zoo.summary import Standing, standings

HEADER = (
    *("Network", "Precision", "Batch", "Our images/s", "Our ms", "Best peer", "Its ms"),
    *("Our speed / its", "Our error", "PyTorch's error"),
)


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
        MISSING if standing.ratio is None else f"{standing.ratio:.2f}x",
        MISSING if standing.our_error is None else f"{standing.our_error:.1e}",
        MISSING if standing.pytorchs_error is None else f"{standing.pytorchs_error:.1e}",
    ]


def markdown(results: ZooResults) -> str:
    remarks = Findings()
    for network, findings in results.networks.items():
        failures = [f"{network}: {failure}" for failure in findings.failures]
        remarks.add(Findings([], [], findings.versions, findings.skipped, failures))
    rows = [cells(standing) for standing in standings(results)]
    parts = [
        f"### {results.device}",
        table("Batches back to back, with the input resident:", HEADER, rows),
        notes(results.host_cores, remarks),
    ]
    return "\n\n".join(filter(None, parts))

"""From measurements to our standing against the best peer."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from benchmark.results import US
from benchmark.summary import Score, scores
from benchmark.zoo.agreement import pytorchs_error
from benchmark.zoo.from_python import RUN
from benchmark.zoo.results import ZooResults


@dataclass(frozen=True)
class Standing:
    network: str
    precision: str
    batch: int
    ours: Score | None
    best_peer: Score | None
    our_error: float | None
    pytorchs_error: float | None
    best_peer_from_host: Score | None
    calls: dict[str, float]  # Milliseconds, for each of our ways in from Python.

    @property
    def our_host_ms(self) -> float | None:
        """Through Python, as the peers are called, if the module was there."""
        return self.calls.get(RUN, self.ours.host_ms if self.ours else None)

    @property
    def host_ratio(self) -> float | None:
        theirs = self.best_peer_from_host.host_ms if self.best_peer_from_host else None
        return theirs / self.our_host_ms if theirs and self.our_host_ms else None

    @property
    def ratio(self) -> float | None:
        """With the input resident. Above 1 where we are faster."""
        if self.ours is None or self.best_peer is None:
            return None
        return self.ours.images_per_second / self.best_peer.images_per_second


def standings(results: ZooResults) -> Iterator[Standing]:
    for network, findings in results.networks.items():
        measured = findings.measurements
        for precision, batch in sorted({(row.precision, row.batch) for row in measured}):
            rows = [row for row in measured if (row.precision, row.batch) == (precision, batch)]
            ranking = sorted(scores(rows), key=lambda score: -score.images_per_second)
            peers = [score for score in ranking if score.engine != US and score.host_ms]
            calls = [c for c in findings.calls if (c.precision, c.batch) == (precision, batch)]
            yield Standing(
                network,
                precision,
                batch,
                ours=next((score for score in ranking if score.engine == US), None),
                best_peer=next((score for score in ranking if score.engine != US), None),
                our_error=max((row.logit_error for row in rows if row.engine == US), default=None),
                pytorchs_error=pytorchs_error(rows, precision, batch),
                best_peer_from_host=min(peers, key=lambda score: score.host_ms or 0, default=None),
                calls={
                    way: median(call.milliseconds for call in calls if call.way == way)
                    for way in {call.way for call in calls}
                },
            )

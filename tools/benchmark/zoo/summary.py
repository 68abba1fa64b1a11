"""From measurements to our standing against the best peer."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmark.results import US
from benchmark.summary import Score, scores
from benchmark.zoo.agreement import pytorchs_error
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

    @property
    def ratio(self) -> float | None:
        """Above 1 where we are faster."""
        if self.ours is None or self.best_peer is None:
            return None
        return self.ours.images_per_second / self.best_peer.images_per_second


def standings(results: ZooResults) -> Iterator[Standing]:
    for network, findings in results.networks.items():
        measured = findings.measurements
        for precision, batch in sorted({(row.precision, row.batch) for row in measured}):
            rows = [row for row in measured if (row.precision, row.batch) == (precision, batch)]
            ranking = sorted(scores(rows), key=lambda score: -score.images_per_second)
            yield Standing(
                network,
                precision,
                batch,
                ours=next((score for score in ranking if score.engine == US), None),
                best_peer=next((score for score in ranking if score.engine != US), None),
                our_error=max((row.logit_error for row in rows if row.engine == US), default=None),
                pytorchs_error=pytorchs_error(rows, precision, batch),
            )

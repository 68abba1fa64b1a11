"""From measurements to our standing against the best peer."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmark.results import US, Measurement
from benchmark.zoo.agreement import pytorchs_error
from benchmark.zoo.results import ZooResults


@dataclass(frozen=True)
class Standing:
    network: str
    precision: str
    batch: int
    ours: Measurement | None
    best_peer: Measurement | None
    pytorchs_error: float | None

    @property
    def ratio(self) -> float | None:
        """Above 1 where we are faster."""
        if self.ours is None or self.best_peer is None:
            return None
        return self.ours.images_per_second / self.best_peer.images_per_second


def standings(results: ZooResults) -> Iterator[Standing]:
    for network, findings in results.networks.items():
        rows = sorted(findings.measurements, key=lambda row: -row.images_per_second)
        for precision, batch in sorted({(row.precision, row.batch) for row in rows}):
            ranking = [row for row in rows if (row.precision, row.batch) == (precision, batch)]
            ours = next((row for row in ranking if row.engine == US), None)
            peer = next((row for row in ranking if row.engine != US), None)
            error = pytorchs_error(ranking, precision, batch)
            yield Standing(network, precision, batch, ours, peer, error)

"""What a benchmark of several networks found, and its JSON form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmark.results import Findings
from errors import InputError


@dataclass
class ZooResults:
    command: str
    device: str
    host_cores: int
    networks: dict[str, Findings] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "ZooResults":
        try:
            saved = json.loads(path.read_text())
            networks = {name: Findings.parse(found) for name, found in saved["networks"].items()}
            return ZooResults(**saved | {"networks": networks})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: not saved by benchmark_networks.py: {error!r}") from error

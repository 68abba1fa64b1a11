"""Networks with seeded weights for benchmark_pictures.py, which need nothing but NumPy to make."""

import json
from pathlib import Path
from typing import Any

import numpy as np

SIDE = 224


class Network:
    """A description and its raw weights. A layer reads the one before it unless told otherwise."""

    def __init__(self) -> None:
        self.layers: list[dict[str, Any]] = []
        self.parameters: list[Any] = []
        self.last = "input"
        self.channels = {self.last: 3}
        self.random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, gain: float = 1, **keys: Any) -> str:
        inputs = inputs or (self.last,)
        channels = self.channels[inputs[0]]
        if "outputs" in keys:
            terms = channels * keys.get("kernel", 1) ** 2
            weights = self.random.normal(0, gain / np.sqrt(terms), keys["outputs"] * terms)
            self.parameters += [weights, np.zeros(keys["outputs"])]
        self.last = f"{op}_{len(self.layers)}"
        self.channels[self.last] = keys.get("outputs", channels)
        self.layers.append({"op": op, "name": self.last, "inputs": inputs} | keys)
        return self.last


def tiny(network: Network) -> None:
    """A convolution, since a pool would have the input's channels padded first."""
    network.add("conv", outputs=2, kernel=1, stride=SIDE)


def resnet50(network: Network) -> None:
    """As torchvision's, with its batch norms folded."""
    add = network.add
    add("conv", outputs=64, kernel=7, stride=2, padding=3, activation="relu")
    add("max_pool", kernel=3, stride=2, padding=1)
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            skip = network.last
            stride = 2 if block == 0 and width > 64 else 1
            add("conv", outputs=width, kernel=1, activation="relu")
            add("conv", outputs=width, kernel=3, stride=stride, padding=1, activation="relu")
            branch = add("conv", outputs=4 * width, kernel=1, gain=0.5)
            if block == 0:
                skip = add("conv", skip, outputs=4 * width, kernel=1, stride=stride)
            add("add", branch, skip, activation="relu")
    add("average_pool", kernel=7)
    add("dense", outputs=1000)


NETWORKS = {"tiny": tiny, "resnet50": resnet50}


def write_network(name: str, folder: Path) -> list[object]:
    """Returns the options that name its files."""
    network = Network()
    NETWORKS[name](network)
    description, weights = folder / f"{name}.json", folder / f"{name}.bin"
    picture = {"shape": [3, SIDE, SIDE], "mean": 114, "std": 58}
    description.write_text(json.dumps({"version": 1, "input": picture, "layers": network.layers}))
    np.concatenate(network.parameters, dtype=np.float32).tofile(weights)
    return ["--model", description, "--weights", weights]

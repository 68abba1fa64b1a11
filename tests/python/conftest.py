"""These tests are of the installed package, which .ci/run builds as a wheel."""

import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def colour_files(tmp_path_factory: pytest.TempPathFactory) -> tuple[Path, Path]:
    """Weights and description of a model whose logits are the mean (byte - 128) / 64 of R, G, B."""
    folder = tmp_path_factory.mktemp("colours")
    np.append(np.eye(3), np.zeros(3)).astype(np.float32).tofile(folder / "colours.bin")
    description = {
        "version": 1,
        "input": {"shape": [3, 32, 32], "mean": 128, "std": 64},
        "classes": ["red", "green", "blue"],
        "layers": [{"op": "average_pool", "kernel": 32}, {"op": "dense", "outputs": 3}],
    }
    (folder / "colours.json").write_text(json.dumps(description))
    return folder / "colours.bin", folder / "colours.json"

import subprocess
import sys
from pathlib import Path

import pytest

import cnn_cifar

pytest.importorskip("distributed")

EXAMPLE = Path(__file__).parents[2] / "examples" / "evaluate_with_dask.py"


def test_a_local_cluster_gives_the_accuracy_of_one_run() -> None:
    alone = cnn_cifar.Session().classify(cnn_cifar.SAMPLE)
    command = [sys.executable, EXAMPLE, cnn_cifar.SAMPLE, "--share", "7"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed.startswith(f"Accuracy: {alone.accuracy:.4f} ")

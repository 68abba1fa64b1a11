"""The ways to run an ONNX model: our float64 reference, our device, and ONNX Runtime."""

import json
import os
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BUILD = Path(os.environ.get("CNN_CIFAR_BUILD_DIR", Path(__file__).parents[2] / "build"))
# Kernels take about a second each to build, so most models reach the device only on request.
SWEEP = bool(os.environ.get("CNN_CIFAR_ONNX_SWEEP"))


class RefusalError(Exception):
    """The program ended with status 2."""


def meets_device() -> bool:
    """Each model costs a build, so outside a sweep a fixed sample of the tests runs there."""
    return SWEEP or zlib.crc32(os.environ["PYTEST_CURRENT_TEST"].encode()) % 16 == 0


def execute(program: str, *arguments: str | int | Path) -> subprocess.CompletedProcess[str]:
    if not (BUILD / program).exists():
        pytest.skip(f"{BUILD / program} is not built; run tools/test")
    command = [str(part) for part in (BUILD / program, *arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if finished.returncode == 2:
        raise RefusalError(finished.stderr)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished


def cnn_cifar(*arguments: str | int | Path) -> subprocess.CompletedProcess[str]:
    return execute("cnn_cifar", *arguments)


def noise(*shape: int) -> Floats:
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def onnx_runtime(model: Path, images: Floats, batch: int = 1) -> Floats:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    batches = np.split(images, len(images) // batch)
    outputs = [session.run(None, {name: part})[0].reshape(batch, -1) for part in batches]
    return np.concatenate(outputs)


def assert_close(actual: Floats, expected: Floats, tolerance: float = 1e-4) -> None:
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


@dataclass
class Engines:
    """Our two take images as [image][channel][y][x], and give [image][logit]."""

    folder: Path

    def save(self, model: onnx.ModelProto) -> Path:
        path = self.folder / "model.onnx"
        onnx.save(model, path)
        return path

    def write_images(self, images: Floats) -> Path:
        path = self.folder / "images.bin"
        images.astype(np.float32).tofile(path)
        return path

    def fused_layers(self, model: Path) -> list[str]:
        nothing = self.write_images(noise(0))
        output = self.folder / "logits.bin"
        return execute("tests/onnx_reference", model, nothing, output).stdout.splitlines()

    def reference(self, model: Path, images: Floats) -> Floats:
        output = self.folder / "logits.bin"
        execute("tests/onnx_reference", model, self.write_images(images), output)
        return np.fromfile(output, np.float32).reshape(len(images), -1)

    def device(self, model: Path, images: Floats, *options: str | Path) -> Floats:
        """The model's first output, with a row for each image."""
        inputs: list[str | Path] = [
            "--images",
            self.write_images(images),
            "--image-format",
            "floats",
        ]
        outputs: list[str | Path] = ["--output", self.folder / "device", "--json"]
        done = cnn_cifar(
            "run", "--model", model, "--floats", "prepared", *inputs, *outputs, *options
        )
        values: Floats = np.load(json.loads(done.stdout)["outputs"][0]["file"])
        return values.reshape(len(images), -1).astype(np.float32)

    def results(self, model: Path, images: Floats) -> list[Floats]:
        """The reference's, and for the models that meet the device its results too."""
        ways = [self.reference, self.device] if meets_device() else [self.reference]
        return [run(model, images) for run in ways]

"""A program written against release 0.1. Never edit it to follow a change in the module."""

import dataclasses
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")

FILES = Path(__file__).parents[1] / "released" / "files"
IMAGES = np.load(FILES / "images.npy")
LOGITS = np.load(FILES / "logits.npy")


def assert_close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)


@pytest.fixture(scope="module")
def session():
    model = cnn_cifar.Model(path=FILES / "every_op.bin", description=FILES / "every_op.json")
    return cnn_cifar.Session(model, device="cpu", precision="fp32", batch=4, algorithm="")


def test_a_session_describes_itself(session):
    assert (session.batch, session.precision, session.path) == (4, "fp32", "portable OpenCL C")
    assert session.model.input_shape == (3, 8, 8)
    assert session.model.class_names == ["cat", "dog", "émeu"]
    (device,) = session.devices
    assert device == cnn_cifar.devices()[device.index]
    index, name, kind, platform, driver, units, memory, precisions = dataclasses.astuple(device)
    assert (
        cnn_cifar.Device(index, name, "cpu", platform, driver, units, memory, precisions) == device
    )
    assert (kind, precisions[0]) == ("cpu", "fp32")


def test_arrays_give_the_stored_results(session):
    results = session.classify(IMAGES)
    assert isinstance(results, cnn_cifar.Results)
    assert_close(results.logits, LOGITS)
    assert_close(results.confidences, np.loadtxt(FILES / "answer.txt", usecols=-1))
    assert results.classes.tolist() == [0] * 12
    assert (results.classes.dtype, results.logits.dtype) == (np.int32, np.float32)
    assert (results.files, results.labels, results.accuracy) == ([], None, None)
    assert results.seconds > 0

    normalised = (IMAGES - np.array([125.3, 123.0, 113.9])) / 64
    assert_close(session.classify(images=normalised.transpose(0, 3, 1, 2)).logits, LOGITS)


def test_files_bring_labels(session, tmp_path):
    (tmp_path / "labels.txt").write_text("cat\n" * 9 + "dog\n" * 3)
    results = session.classify([str(FILES / "images.npy")], labels=tmp_path / "labels.txt")
    assert results.labels.tolist() == [0] * 9 + [1] * 3
    assert pickle.loads(pickle.dumps(results)).accuracy == 0.75
    assert len(session.classify(next(cnn_cifar.SAMPLE.glob("cat/*.png"))).files) == 1


def test_a_model_takes_its_options_and_can_be_pickled(colour_files, tmp_path):
    (tmp_path / "names.txt").write_text("r\ng\nb\n")
    model = cnn_cifar.Model(*colour_files, mean=[0.5], std=[0.25], classes=tmp_path / "names.txt")
    model = pickle.loads(pickle.dumps(model))
    assert model.class_names == ["r", "g", "b"]
    white = np.full((1, 32, 32, 3), 255, np.uint8)
    session = cnn_cifar.Session(model, device=0, precision="int8", calibration=white)
    assert_close(session.classify(white).logits, [[2, 2, 2]], 0.03)
    assert cnn_cifar.Model().class_names[3] == "cat"


def test_errors_keep_their_classes(session):
    with pytest.raises(cnn_cifar.InputError, match=r"absent\.bin"):
        cnn_cifar.Model("absent.bin")
    with pytest.raises(cnn_cifar.Error, match="int8"):
        cnn_cifar.Session(session.model, precision="int8")
    assert issubclass(cnn_cifar.DeviceError, cnn_cifar.Error)


def test_the_module_runs_the_command():
    command = [sys.executable, "-m", "cnn_cifar", "compare", FILES / "bench.json", "--json"]
    (result,) = json.loads(subprocess.check_output(command))["results"]
    assert result["latency_ms"] == 0.366878

import json
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")

IMAGES = np.random.default_rng(1).integers(0, 256, (37, 3, 32, 32), np.uint8)
NORMALISED = (IMAGES - 128.0) / 64
LOGITS = NORMALISED.mean(axis=(2, 3))


@pytest.fixture(scope="module")
def session(colour_files: tuple[Path, Path]) -> Any:
    return cnn_cifar.Session(cnn_cifar.Model(*colour_files), batch=16)


@pytest.mark.parametrize(
    ("images", "logits"),
    [
        (IMAGES, LOGITS),
        (IMAGES[0], LOGITS[:1]),
        (list(IMAGES), LOGITS),
        (IMAGES[::-2, ::-1], LOGITS[::-2, ::-1]),
        (np.ascontiguousarray(IMAGES.transpose(0, 2, 3, 1)), LOGITS),
        (np.broadcast_to(IMAGES[3], IMAGES.shape), LOGITS[[3] * 37]),
        (NORMALISED.astype(np.float32), LOGITS),
        (np.asfortranarray(NORMALISED), LOGITS),
    ],
)
def test_arrays_of_any_layout_give_the_same_results(session: Any, images: Any, logits: Any) -> None:
    results = session.classify(images)
    np.testing.assert_allclose(results.logits, logits, atol=1e-5)
    np.testing.assert_array_equal(results.classes, logits.argmax(axis=1))
    softmax = np.exp(logits).max(axis=1) / np.exp(logits).sum(axis=1)
    np.testing.assert_allclose(results.confidences, softmax, atol=1e-5)
    assert not results.logits.flags.owndata


def test_files_bring_labels_and_results_can_be_pickled(session: Any, tmp_path: Path) -> None:
    np.save(tmp_path / "images.npy", IMAGES)
    np.savetxt(tmp_path / "labels.txt", LOGITS.argmax(axis=1))
    results = session.classify(tmp_path / "images.npy", labels=tmp_path / "labels.txt")
    assert pickle.loads(pickle.dumps(results)).accuracy == 1


def test_faults_are_exceptions(session: Any) -> None:
    with pytest.raises(cnn_cifar.InputError, match=r"found int64 \[37, 3, 32, 32\]"):
        session.classify(IMAGES.astype(np.int64))
    with pytest.raises(cnn_cifar.InputError, match="image 0"):
        session.classify(NORMALISED * np.nan)
    with pytest.raises(cnn_cifar.InputError, match=r"absent\.bin: cannot open"):
        cnn_cifar.Model("absent.bin")
    with pytest.raises(cnn_cifar.Error, match="no device matches"):
        cnn_cifar.Session(session.model, device="abacus")
    with pytest.raises(cnn_cifar.InputError, match=r"span 0 to 255.*floats="):
        session.classify(IMAGES.astype(np.float32))
    assert session.devices[0] in cnn_cifar.devices()


def test_int8_takes_calibration_images(session: Any) -> None:
    small = cnn_cifar.Session(session.model, precision="int8", batch=16, calibration=IMAGES)
    np.testing.assert_allclose(small.classify(IMAGES).logits, LOGITS, atol=0.02)


def test_onnx_asks_when_it_has_no_normalisation(tmp_path: Path) -> None:
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 17]>
        means (float[n, 3, 32, 32] x) => (float[n, 3, 1, 1] y) { y = GlobalAveragePool(x) }"""
    path = tmp_path / "means.onnx"
    onnx.save(onnx.parser.parse_model(text), path)
    with pytest.raises(cnn_cifar.InputError, match=r"nothing says.*preprocess="):
        cnn_cifar.Session(cnn_cifar.Model(path), batch=16).classify(IMAGES)
    model = cnn_cifar.Model(path, mean=[128 / 255], std=[64 / 255])
    results = cnn_cifar.Session(model, batch=16).classify(IMAGES)
    np.testing.assert_allclose(results.logits, LOGITS, atol=1e-5)

    oblong = pytest.importorskip("PIL.Image").new("RGB", (4, 2), "red")
    with pytest.raises(cnn_cifar.InputError, match=r"4 wide and 2 high.*stretch=True"):
        cnn_cifar.Session(model, batch=16).classify(oblong)
    model = pickle.loads(pickle.dumps(cnn_cifar.Model(path, preprocess="unit", stretch=True)))
    np.testing.assert_allclose(
        cnn_cifar.Session(model, batch=16).classify(oblong).logits, [[1, 0, 0]], atol=1e-5
    )

    config = {"input_size": [3, 32, 32], "mean": [0.5] * 3, "std": [0.25] * 3}
    (tmp_path / "config.json").write_text(json.dumps({"pretrained_cfg": config}))
    model = cnn_cifar.Model(path)
    assert model.normalisation == (config["mean"], config["std"])
    assert model.sources["fit"] == str(tmp_path / "config.json")


def test_threads_may_share_a_session(session: Any) -> None:
    with ThreadPoolExecutor(4) as pool:
        logits = [results.logits[0] for results in pool.map(session.classify, IMAGES)]
    np.testing.assert_allclose(logits, LOGITS, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "parent", "outcome"),
    [("fork", "idle", "[0, 1, 2]"), ("spawn", "busy", "[0, 1, 2]"), ("fork", "busy", "spawn")],
)
def test_workers_of_a_pool_make_sessions_or_are_told_why_not(
    colour_files: tuple[Path, Path], method: str, parent: str, outcome: str
) -> None:
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system has no {method}")
    script = Path(__file__).with_name("pool_script.py")
    command = [sys.executable, script, method, parent, *colour_files]
    assert outcome in subprocess.check_output(command, text=True, timeout=120)


def test_the_command_runs_the_bundled_model(tmp_path: Path) -> None:
    command = Path(sys.executable).with_name("cnn_cifar")
    summary = json.loads(subprocess.check_output([command, "--json"], cwd=tmp_path))
    assert summary["images"] == 20
    assert summary["accuracy"] >= 0.9

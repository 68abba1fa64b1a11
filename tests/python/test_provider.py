"""The ONNX Runtime provider, against ONNX Runtime's own results."""

import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.loader import load_model_tests

import cnn_cifar
from cnn_cifar.onnxruntime import PROVIDER, library_path, session
from engines import SWEEP, noise
from net import Net

try:
    library_path()
except cnn_cifar.Error as absence:
    pytest.skip(str(absence), allow_module_level=True)


def assert_as_alone(ours: Any, model: bytes, images: Any) -> None:
    expected = onnxruntime.InferenceSession(model).run(None, {"x": images})[0]
    np.testing.assert_allclose(
        ours.run(None, {"x": images})[0], expected, atol=1e-4, equal_nan=False, strict=True
    )


def left_to_the_cpu(net: Net, images: Any, folder: Path) -> set[str]:
    """Checks the result, and returns the operators that the profile shows on the CPU provider."""
    model = net.model().SerializeToString()
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(folder / "profile")
    ours = session(model, options=options)
    assert_as_alone(ours, model, images)
    events = json.loads(Path(ours.end_profiling()).read_text())
    nodes = [event["args"] for event in events if "provider" in event.get("args", {})]
    assert any(node["provider"] == PROVIDER for node in nodes)
    return {node["op_name"] for node in nodes if node["provider"] != PROVIDER}


def stem(*shape: int | str) -> Net:
    net = Net(*shape)
    net.convolve(8, 3, pads=[1] * 4)
    net.then("Relu")
    return net


def test_convolutions_around_an_lstm_are_ours(tmp_path: Path) -> None:
    net = stem("n", 3, 4, 10)
    net.then("ReduceMean", axes=[2], keepdims=0)
    net.then("Transpose", perm=[2, 0, 1])
    net.then("LSTM", net.weights(1, 24, 8), net.weights(1, 24, 6), hidden_size=6)
    net.then("Transpose", perm=[2, 3, 1, 0])
    net.convolve(5, 6, size=1)
    left = left_to_the_cpu(net, noise(3, 3, 4, 10), tmp_path)
    assert "LSTM" in left
    assert not any("Conv" in operator for operator in left)


@pytest.mark.parametrize("batch", ["n", 3])
def test_what_mixes_images_is_not_claimed(batch: int | str, tmp_path: Path) -> None:
    net = stem(batch, 3, 4, 10)
    net.then("Softmax", axis=0)
    assert left_to_the_cpu(net, noise(3, 3, 4, 10), tmp_path) == {"Softmax"}


def test_sizes_change_and_calls_overlap() -> None:
    model = stem("n", 3, "height", "width").model().SerializeToString()
    ours = session(model)
    inputs = [noise(images, 3, 4, width) for images in (1, 3, 0) for width in (10, 7)] * 3
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda images: assert_as_alone(ours, model, images), inputs))


def test_values_that_are_not_finite_pass_through() -> None:
    model = stem("n", 3, 4, 10).model().SerializeToString()
    images = noise(3, 3, 4, 10)
    images[1, 0, 0, 0] = np.inf
    expected = onnxruntime.InferenceSession(model).run(None, {"x": images})[0]
    assert np.isinf(expected).any()
    np.testing.assert_allclose(session(model).run(None, {"x": images})[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"device": "abacus"}, "no device matches 'abacus'"), ({"precision": "fp4"}, "fp4")],
)
def test_our_errors_become_onnx_runtimes(options: dict[str, Any], message: str) -> None:
    with pytest.raises(Exception, match=f"(?s)ONNXRuntimeError.*{message}"):
        session(stem("n", 3, 4, 10).model().SerializeToString(), **options)


with warnings.catch_warnings(action="ignore"):
    NODE_CASES = sorted(load_model_tests(kind="node"), key=lambda case: case.name)


@pytest.mark.parametrize("case", NODE_CASES[:: 1 if SWEEP else 100], ids=lambda case: case.name)
def test_no_node_gives_a_wrong_result(case: Any) -> None:
    model = case.model.SerializeToString()
    inputs = {
        info.name: (
            onnx.numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else given
        )
        for info, given in zip(case.model.graph.input, case.data_sets[0][0], strict=False)
    }
    inputs = {
        name: np.asarray(given) if np.isscalar(given) else given for name, given in inputs.items()
    }
    try:
        expected = onnxruntime.InferenceSession(model).run(None, inputs)
    except Exception as error:
        pytest.skip(f"ONNX Runtime alone does not run it: {type(error).__name__}")
    if "averagepool_1d_dilations_same" in case.name:  # ONNX Runtime's is a value short.
        expected = case.data_sets[0][1]
    for ours, theirs in zip(session(model).run(None, inputs), expected, strict=True):
        if "bernoulli" in case.name or "training_dropout" in case.name:  # They draw numbers.
            assert np.shape(ours) == np.shape(theirs)
        elif isinstance(theirs, np.ndarray) and theirs.dtype.kind == "f":
            tolerance = 1e-5 if theirs.itemsize > 2 else 1e-2
            np.testing.assert_allclose(
                ours, theirs, rtol=max(case.rtol, tolerance), atol=tolerance, strict=True
            )
        else:
            np.testing.assert_equal(ours, theirs)

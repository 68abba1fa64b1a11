"""The ONNX Runtime provider, against ONNX Runtime's own results."""

import gc
import json
import os
import subprocess
import sys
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
from engines import BUILD, SWEEP, noise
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


def test_a_constant_that_takes_its_type_from_the_images_is_no_output(tmp_path: Path) -> None:
    net = stem("n", 3, 4, 4)
    maps = net.then("Neg")
    one = net.node("CastLike", np.int64(1), maps)
    net.node("Add", net.node("Cosh", one), maps)
    assert "Conv" not in left_to_the_cpu(net, noise(2, 3, 4, 4), tmp_path)


@pytest.mark.parametrize("width", [8, 10])
def test_padding_that_is_made_from_sizes_may_be_empty(width: int, tmp_path: Path) -> None:
    net = Net("n", 3, 4, "width")
    sizes = net.node("Shape", "x")
    lacking = net.node(
        "Sub", np.int64([0, 0, 0, 10]), net.node("Mul", sizes, np.int64([-1] * 3 + [1]))
    )
    # The engine has no Det, so ONNX Runtime makes the padding.
    one = net.node(
        "Cast",
        net.node(
            "Det",
            net.node(
                "EyeLike", net.node("ConstantOfShape", net.node("Gather", sizes, np.int64([0, 0])))
            ),
        ),
        to=onnx.TensorProto.INT64,
    )
    zeros = net.node("ConstantOfShape", net.node("Mul", lacking, one))
    net.node("Concat", "x", net.node("CastLike", zeros, "x"), axis=3)
    net.convolve(8, 3, pads=[1] * 4)
    assert "Conv" not in left_to_the_cpu(net, noise(2, 3, 4, width), tmp_path)


def test_convolutions_around_an_lstm_of_any_length_are_ours(tmp_path: Path) -> None:
    net = stem("n", 3, 4, "length")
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


def only_ours(model: bytes, **settings: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return session(model, options=options, **settings)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("fp16", 0.02)])
def test_values_that_are_not_finite_pass_through(precision: str, tolerance: float) -> None:
    net = Net("n", 3, 4, 10)
    net.convolve(8, 3, size=1)
    model = net.model().SerializeToString()
    images = noise(3, 3, 4, 10)
    images[1, 0, 0, :2] = np.inf, np.nan
    expected = onnxruntime.InferenceSession(model).run(None, {"x": images})[0]
    assert np.isinf(expected).any()
    found = only_ours(model, precision=precision).run(None, {"x": images})[0]
    np.testing.assert_allclose(found, expected, atol=tolerance)


def test_a_call_that_we_refuse_fails_and_runs_nowhere_else() -> None:
    ours = only_ours(stem("n", 3, 4, 10).model().SerializeToString(), precision="fp16")
    with pytest.raises(Exception, match="passed 65,504"):
        ours.run(None, {"x": noise(1, 3, 4, 10) * 1e6})


def parsed(graph: str) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')


def test_stale_notes_on_inner_tensors_are_not_trusted() -> None:
    model = parsed("""net (float[n, 3, h, w] x) => (float[n, 3, h, w] y) <float[1, 3, 4, 4] inner> {
        inner = Hardmax(x)  y = Sigmoid(inner) }""").SerializeToString()
    ours = session(model)
    for shape in [(1, 3, 4, 4), (2, 3, 5, 7), (1, 3, 2, 8)]:
        assert_as_alone(ours, model, noise(*shape))


def test_a_second_input_of_one_image_serves_a_whole_batch() -> None:
    model = parsed("net (float[n, 3] x, float[m, 3] b) => (float[k, 3] y) { y = Add(x, b) }")
    ours = only_ours(model.SerializeToString())
    for rows in [(2, 2), (4, 1), (1, 4)]:
        x, b = noise(rows[0], 3), noise(rows[1], 3) + 1
        np.testing.assert_allclose(ours.run(None, {"x": x, "b": b})[0], x + b, strict=True)


def test_integers_and_booleans_cross_the_edges() -> None:
    model = parsed("""net (float[1, 6] x, bool[1, 6] mask, int64[1, 1] shift)
        => (int64[2, k] y, bool[1, 6] kept) <float zero = {0}> {
        above = Greater(x, zero)  kept = And(above, mask)  found = NonZero(kept)
        y = Add(found, shift) }""").SerializeToString()
    ours = only_ours(model, precision="fp16")
    for mask in (np.arange(6)[None] > 1, np.zeros((1, 6), bool)):
        inputs = {"x": noise(1, 6) + 1, "mask": mask, "shift": np.array([[2**24 + 1]])}
        expected = onnxruntime.InferenceSession(model).run(None, inputs)
        for found, wanted in zip(ours.run(None, inputs), expected, strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)


def test_a_list_of_indices_may_be_empty() -> None:
    model = parsed("""net (float[n, 6] x) => (int64[k, 2] y) {
        kept = Relu(x)  found = NonZero(kept)  y = Transpose(found) }""").SerializeToString()
    assert_as_alone(session(model), model, -np.ones((2, 6), np.float32))


def test_one_set_of_options_serves_two_sessions() -> None:
    model = stem("n", 3, 4, 10).model().SerializeToString()
    options = onnxruntime.SessionOptions()
    images = noise(2, 3, 4, 10)
    narrow = session(model, options=options, precision="fp16")
    assert_as_alone(session(model, options=options), model, images)
    with pytest.raises(Exception, match="passed 65,504"):
        narrow.run(None, {"x": images * 1e6})


def test_a_session_outlives_the_librarys_registration(tmp_path: Path) -> None:
    onnx.save(stem("n", 3, 4, 10).model(), tmp_path / "model.onnx")
    script = f"""
import numpy, onnxruntime
name = "{PROVIDER}"
onnxruntime.register_execution_provider_library(name, {str(library_path())!r})
options = onnxruntime.SessionOptions()
offers = [each for each in onnxruntime.get_ep_devices() if each.ep_name == name]
options.add_provider_for_devices(offers, {{}})
ours = onnxruntime.InferenceSession("model.onnx", options, enable_fallback=False)
images = {{"x": numpy.ones((1, 3, 4, 10), "f")}}
before = ours.run(None, images)[0]
onnxruntime.unregister_execution_provider_library(name)
assert (ours.run(None, images)[0] == before).all() and ours.get_providers()[0] == name
del ours
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("as_gpu", ["", "pthread"])
def test_a_policy_gets_us_only_for_the_kind_of_device_that_we_use(
    as_gpu: str, tmp_path: Path
) -> None:
    onnx.save(stem("n", 3, 4, 10).model(), tmp_path / "model.onnx")
    script = f"""
import cnn_cifar, onnxruntime
onnxruntime.register_execution_provider_library("{PROVIDER}", {str(library_path())!r})
print(*sorted({{device.kind for device in cnn_cifar.devices()}}))
chosen = []
for kind in ("cpu", "gpu"):
    options = onnxruntime.SessionOptions()
    policy = getattr(onnxruntime.OrtExecutionProviderDevicePolicy, "PREFER_" + kind.upper())
    options.set_provider_selection_policy(policy)
    used = onnxruntime.InferenceSession("model.onnx", options).get_providers()
    chosen += [kind] * ("{PROVIDER}" in used)
print(*chosen)
"""
    layer = {"OPENCL_LAYERS": str(BUILD / "tests/libfaulty_opencl.so"), "FAULTY_GPU": as_gpu}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | layer, text=True
    )
    kinds, chosen = printed.splitlines()
    # Without a GPU, ONNX Runtime's preference for one falls back to the CPU.
    assert chosen == ("cpu gpu" if kinds == "cpu" else kinds)


def test_context_models_are_refused_by_name(tmp_path: Path, capfd: Any) -> None:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("ep.context_enable", "1")
    options.add_session_config_entry("ep.context_file_path", str(tmp_path / "context.onnx"))
    with pytest.raises(Exception, match="EPContext models are neither written nor read"):
        session(stem("n", 3, 4, 10).model().SerializeToString(), options=options)
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
        net (float[1, 3] x) => (float[1, 3] y) {{
        y = com.microsoft.EPContext<source = "{PROVIDER}", ep_cache_context = "x">(x) }}""")
    with pytest.raises(Exception, match="EPContext"):
        session(model.SerializeToString())
    logged = capfd.readouterr().err.replace("\0", "")  # It is UTF-16 on Windows.
    assert "neither written nor read" in logged


def test_outputs_outlive_their_session() -> None:
    net = stem("n", 3, 96, 96)
    model, images = net.model().SerializeToString(), noise(2, 3, 96, 96)
    ours = session(model)
    outputs = [ours.run(None, {"x": images})[0] for _ in range(3)]
    del ours
    gc.collect()
    expected = onnxruntime.InferenceSession(model).run(None, {"x": images})[0]
    np.testing.assert_allclose(outputs, [expected] * 3, atol=1e-4, equal_nan=False)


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
    if "qk_matmul_bias" in case.name and case.name.endswith("causal"):  # Its scores are not ONNX's.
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

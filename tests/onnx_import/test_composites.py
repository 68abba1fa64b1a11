"""Operators that the importer makes of simpler ones: ONNX's node tests, and models of each."""

import warnings
from typing import Any

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx.backend.test.case.test_case import TestCase as Case
from onnx.backend.test.loader import load_model_tests

from engines import SWEEP, Engines, Floats, RefusalError, assert_close, noise
from net import Net
from test_run import run, with_ports

COMPOSITES = {"Attention", "RotaryEmbedding", "Trilu", "RMSNormalization", "LpNormalization"}
COMPOSITES |= {"DynamicQuantizeLinear", "MatMulInteger", "ConvInteger", "RNN", "GRU", "LSTM"}
# The inputs that come from the image, beside the first.
OPERANDS = {"K", "V", "past_key", "past_value", "initial_h", "initial_c"}


def is_wanted(case: Case) -> bool:
    assert case.model
    assert case.data_sets
    graph = case.model.graph
    inputs = case.data_sets[0][0]
    if len(graph.node) != 1 or graph.node[0].op_type not in COMPOSITES:
        return False
    return np.size(inputs[0]) > 0 and np.asarray(inputs[0]).dtype.itemsize != 2


with warnings.catch_warnings(action="ignore"):
    CASES = {case.name[5:]: case for case in load_model_tests(kind="node") if is_wanted(case)}


def flattened(net: Net, tensors: list[str]) -> None:
    """Ends the net with all of these in one row of floats."""
    rows = [net.node("Reshape", net.node("Cast", each, to=1), [1, -1]) for each in tensors]
    net.node("Concat", *rows, axis=1)


@pytest.mark.parametrize("name", CASES)
def test_node(engines: Engines, name: str) -> None:
    case = CASES[name]
    assert case.model
    assert case.data_sets
    graph = case.model.graph
    inputs, outputs = ([np.asarray(each) for each in side] for side in case.data_sets[0])
    net = Net(1, 0, opset=max(case.model.opset_import[0].version, 13))
    image = np.zeros((1, 0), np.float32)
    names = {"": ""}
    for info, values in zip(graph.input, inputs, strict=True):
        if image.size > 0 and info.name not in OPERANDS:
            names[info.name] = net.constant(values)
            continue
        net.node("Slice", "x", [image.size], [image.size + values.size], [1])
        net.then("Reshape", np.array(values.shape, np.int64))
        names[info.name] = net.then("Cast", to=info.type.tensor_type.elem_type)
        image = np.hstack([image, values.reshape(1, -1).astype(np.float32)])
    net.shape = image.shape
    node = graph.node[0]
    results = [each and f"result_{each}" for each in node.output]
    net.nodes.append(helper.make_node(node.op_type, [names[n] for n in node.input], results))
    net.nodes[-1].attribute.extend(node.attribute)
    flattened(net, [each for each in results if each])

    expected = np.hstack([each.reshape(1, -1).astype(np.float32) for each in outputs])
    for result in engines.results(engines.save(net.model()), image):
        if name == "dynamicquantizelinear":  # Its fourth value is a tie in float32 alone.
            assert result[0, 3] in (25, 26)
            result[0, 3] = expected[0, 3]
        np.testing.assert_allclose(result, expected, rtol=case.rtol, atol=2e-6, equal_nan=False)


def test_every_operator_has_a_case() -> None:
    assert {case.model.graph.node[0].op_type for case in CASES.values() if case.model} == COMPOSITES


def check_reference(engines: Engines, net: Net, images: Floats) -> None:
    """The output must have the batch first. A fixed one is followed as an open one is."""
    model = net.model()
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": images})
    for result in engines.results(engines.save(model), images):
        assert_close(result, expected.reshape(len(images), -1))


def tokens(net: Net, width: int) -> str:
    return net.node("MatMul", "x", net.weights(width, 8).T)


def test_attention_is_one_step_for_a_batch(engines: Engines) -> None:
    net = Net(3, 7, 8, opset=23)
    angles = noise(20, 2)
    positions = net.node("Range", 0, net.node("Gather", net.node("Shape", "x"), 1), 1)
    positions = net.node("Expand", positions, net.node("Shape", "x", end=2))
    queries, keys = (
        net.node(
            "RotaryEmbedding",
            tokens(net, 4 * heads),
            np.cos(angles),
            np.sin(angles),
            positions,
            num_heads=heads,
        )
        for heads in (4, 2)
    )
    net.node("Attention", queries, keys, tokens(net, 8), q_num_heads=4, kv_num_heads=2, is_causal=1)
    check_reference(engines, net, noise(3, 7, 8))
    steps = engines.fused_layers(engines.save(net.model()))
    assert sum("Attention" in step for step in steps) <= 4, steps


@pytest.mark.parametrize("spelling", ["added", "chosen", "of the data"])
def test_a_mask_of_minus_infinity_may_hide_the_first_keys(engines: Engines, spelling: str) -> None:
    net = Net("n", 70, 8)
    keys = net.node("Transpose", tokens(net, 16), perm=[0, 2, 1])
    scores = net.node("MatMul", tokens(net, 16), keys)
    hidden = np.tril(np.ones((70, 70), bool), -1)
    if spelling == "added":
        net.then("Add", np.where(hidden, -np.inf, 0).astype(np.float32))
    elif spelling == "chosen":
        net.node("Where", hidden, -np.inf, scores)
    else:
        net.node("Less", net.node("Slice", "x", [0], [1], [2]), 0.5)
        net.then("Where", -np.inf, 0.0)
        net.node("Add", scores, net.then("Transpose", perm=[0, 2, 1]))
    net.node("MatMul", net.then("Softmax"), tokens(net, 16))
    model, feed = net.model(), {"x": noise(2, 70, 8)}
    check_reference(engines, net, feed["x"])
    if spelling == "added" or SWEEP:
        (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
        (found,) = run(engines, model, feed, "--precision", "fp16").values()
        assert_close(found, expected, 0.05)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"] if SWEEP else ["fp16"])
def test_products_of_bytes_are_exact_past_2_to_the_24(engines: Engines, precision: str) -> None:
    net = Net("n", 96, 9, 9)
    data = net.then("Cast", to=TensorProto.UINT8)
    high = net.random.integers(200, 256, (16, 96, 3, 3), np.uint8)
    deep = net.then("ConvInteger", high, np.uint8(1), np.uint8(2), pads=[1, 1, 1, 1])
    small = net.node("ConvInteger", data, high // 16, pads=[1, 1, 1, 1])
    rows = net.node("Reshape", data, [0, 9, 864])
    product = net.node("MatMulInteger", rows, high.reshape(16, -1).T.copy(), np.uint8(3))
    model = with_ports(net, [deep, small, product])
    for output in model.graph.output:
        output.type.tensor_type.elem_type = TensorProto.INT32
    feed = {"x": net.random.integers(180, 256, (2, 96, 9, 9)).astype(np.float32)}
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    assert expected[0].max() > 2**25
    found = run(engines, model, feed, "--precision", precision)
    for ours, theirs in zip(found.values(), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_steps_that_follow_the_data_are_each_images_own(engines: Engines) -> None:
    net = Net("n", 12)
    net.nodes.append(helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "step", "zero"], "dq"))
    net.node("DequantizeLinear", "q", "step", "zero")
    with pytest.raises(RefusalError, match=r"one image at a time.*dq"):
        run(engines, net.model(), {"x": noise(2, 12)})
    for image in (noise(1, 12), np.zeros((1, 12), np.float32)):
        check_reference(engines, net, image)


@pytest.mark.parametrize(
    ("operator", "gates", "attributes"),
    [
        ("LSTM", 4, {"direction": "bidirectional", "clip": 0.8}),
        ("LSTM", 4, {"direction": "reverse", "activations": ["Sigmoid", "Relu", "Softsign"]}),
        ("GRU", 3, {"direction": "bidirectional", "linear_before_reset": 1}),
        ("GRU", 3, {}),
        ("RNN", 1, {"direction": "bidirectional"}),
    ],
)
def test_recurrent_layers(
    engines: Engines, operator: str, gates: int, attributes: dict[str, Any]
) -> None:
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    net = Net(3, 5, 3)
    sequence = net.then("Transpose", perm=[1, 0, 2])
    batch = net.node("Shape", "x", end=1)
    first = net.node("Expand", noise(ways, 1, 4), net.node("Concat", [1], batch, [1], axis=0))
    weights = [net.weights(ways, 4 * gates, size) for size in (3, 4)]
    bias = net.weights(ways, 8 * gates)
    net.node(operator, sequence, *weights, bias, "", first, hidden_size=4, **attributes)
    net.then("Transpose", perm=[2, 0, 1, 3])
    check_reference(engines, net, noise(3, 5, 3))


WINDOWS: list[dict[str, Any]] = [
    {},
    {"pads": [1, 0, 1, 0, 2, 1], "strides": [2, 2, 1]},
    {"pads": [1, 1, 1, 1, 1, 1], "strides": [1, 3, 2], "dilations": [2, 2, 1]},
    {"auto_pad": "SAME_UPPER", "strides": [2, 2, 2]},
    {"auto_pad": "SAME_LOWER", "strides": [1, 2, 2]},
]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_windows_in_three_dimensions(
    engines: Engines, operator: str, window: dict[str, Any]
) -> None:
    net = Net("n", 4, 5, 8, 7, opset=19)
    if operator == "Conv":
        net.then(operator, net.weights(6, 2, 2, 3, 3), net.weights(6), group=2, **window)
    elif operator == "ConvTranspose":
        extra = {"output_padding": [1, 1, 0]} if window is WINDOWS[1] else {}
        net.then(operator, net.weights(4, 3, 2, 3, 3), net.weights(6), group=2, **window, **extra)
    else:
        net.then(operator, kernel_shape=[2, 3, 3], ceil_mode=int("pads" in window), **window)
    check_reference(engines, net, noise(2, 4, 5, 8, 7))

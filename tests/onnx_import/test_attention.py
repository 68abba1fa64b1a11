"""Attention is one layer with a bias that the model computes, and its projections are one."""

from collections.abc import Callable

import numpy as np
import pytest

from engines import Engines, assert_close, cnn_cifar, noise, onnx_runtime
from net import Net

HEADS, ROWS, COLUMNS, DEPTH = 2, 3, 4, 16
TOKENS, WIDTH = ROWS * COLUMNS, HEADS * DEPTH
LOWEST = np.finfo(np.float32).min

Bias = Callable[[Net, str, str], str]


def heads_of(net: Net) -> str:
    net.node("MatMul", "x", net.weights(WIDTH, WIDTH).T)
    net.then("Add", net.weights(WIDTH))
    net.then("Reshape", [0, TOKENS, HEADS, DEPTH])
    return net.then("Transpose", perm=[0, 2, 1, 3])


def attention(bias: Bias) -> Net:
    net = Net("n", TOKENS, WIDTH)
    queries, keys, values = heads_of(net), heads_of(net), heads_of(net)
    scores = net.node("MatMul", queries, net.node("Transpose", keys, perm=[0, 1, 3, 2]))
    net.node("Softmax", bias(net, net.node("Mul", scores, 0.25), queries), axis=-1)
    net.then("MatMul", values)
    return net


def masked_by(value: float) -> Bias:
    def bias(net: Net, scores: str, _queries: str) -> str:
        net.node("ReduceMax", "x", axes=[2], keepdims=0)
        net.then("Greater", 2.2)
        net.then("Where", np.float32(value), 0.0)
        return net.node("Add", net.then("Reshape", [0, 1, 1, TOKENS]), scores)

    return bias


def by_row_and_column(net: Net, scores: str, queries: str) -> str:
    """As SAM's, before a factor."""
    by_row = net.node("MatMul", queries, net.weights(ROWS, DEPTH).T)
    by_column = net.node("MatMul", queries, net.weights(COLUMNS, DEPTH).T)
    net.node("Add", net.node("Unsqueeze", by_row, [4]), net.node("Unsqueeze", by_column, [3]))
    net.node("Add", scores, net.then("Reshape", [0, HEADS, TOKENS, TOKENS]))
    return net.then("Mul", 1.5)


def transposed_and_constant(net: Net, scores: str, _queries: str) -> str:
    net.node("MatMul", "x", net.weights(TOKENS, WIDTH).T)
    net.then("Transpose", perm=[0, 2, 1])
    net.node("Add", scores, net.then("Unsqueeze", [1]))
    return net.then("Add", noise(HEADS, TOKENS, TOKENS))


def padded_mask(net: Net, scores: str, _queries: str) -> str:
    net.node("MatMul", "x", net.weights(TOKENS - 2, WIDTH).T)
    net.then("Pad", [0, 0, 0, 0, 0, 2], -np.inf)
    return net.node("Add", scores, net.then("Unsqueeze", [1]))


def three_addends(net: Net, scores: str, queries: str) -> str:
    for bias in (masked_by(-3.0), transposed_and_constant, padded_mask):
        scores = bias(net, scores, queries)
    return scores


TAKEN = {
    "minus_infinity": masked_by(-np.inf),
    "lowest": masked_by(LOWEST),
    "by_row_and_column": by_row_and_column,
    "transposed_and_constant": transposed_and_constant,
    "padded_mask": padded_mask,
}


@pytest.mark.parametrize("name", [*TAKEN, "three_addends"])
def test_a_computed_bias_is_right_and_is_stored(engines: Engines, name: str) -> None:
    model = engines.save(attention(TAKEN.get(name, three_addends)).model())
    images = noise(3, TOKENS, WIDTH)
    expected = onnx_runtime(model, images)
    converted = engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", model, "--output", converted)
    for result in (*engines.results(model, images), engines.reference(converted, images)):
        assert_close(result, expected)
    has_softmax = any(layer.startswith("Softmax") for layer in engines.fused_layers(model))
    assert has_softmax == (name not in TAKEN)


def test_a_mask_of_the_lowest_float_holds_in_fp16(engines: Engines) -> None:
    model = engines.save(attention(masked_by(LOWEST)).model())
    images = noise(3, TOKENS, WIDTH)
    result = engines.device(model, images, "--precision", "fp16")
    assert_close(result, onnx_runtime(model, images), 0.02)


def test_projections_of_one_input_are_one_layer(engines: Engines) -> None:
    def joined(bias: Bias) -> list[int]:
        layers = engines.fused_layers(engines.save(attention(bias).model()))
        return [layer.count("&") + 1 for layer in layers if "&" in layer]

    assert joined(masked_by(LOWEST)) == [3]
    assert joined(by_row_and_column) == [2]  # Its bias reads the queries too.

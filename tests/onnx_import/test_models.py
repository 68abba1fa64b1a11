"""Graphs as exporters write them give what ONNX Runtime gives, in as few layers as they need."""

import itertools
from collections.abc import Callable

import numpy as np
import onnx
import pytest

from engines import Engines, assert_close, cnn_cifar, noise, onnx_runtime
from net import Net

SAME = [1, 1, 1, 1]


def check(engines: Engines, net: Net, layers: int | None = None, *, nhwc: bool = False) -> None:
    batch = net.shape[0] if isinstance(net.shape[0], int) else 1
    images = noise(2 * batch, *map(int, net.shape[1:]))
    path = engines.save(net.model())
    expected = onnx_runtime(path, images, batch)
    for result in engines.results(path, images.transpose(0, 3, 1, 2) if nhwc else images):
        assert_close(result, expected)
    if layers is not None:
        assert len(engines.fused_layers(path)) == layers


def test_all_around_a_convolution_joins_it(engines: Engines) -> None:
    net = Net("n", 3, 8, 8)
    net.then("Pad", [0, 0, 1, 2, 0, 0, 1, 0])
    net.convolve(5, 3)
    net.normalise(5)
    net.then("Sub", net.weights(5, 1, 1))
    net.then("Div", 3.0)
    net.node("Mul", net.weights(1, 5, 1, 1), net.last)
    net.then("Relu")
    net.then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    net.then("Clip", -1.0, 0.25)
    net.then("AveragePool", kernel_shape=[1, 1])
    net.then("Dropout")
    check(engines, net, layers=1)


def test_a_value_with_two_readers_is_not_folded_away(engines: Engines) -> None:
    net = Net("n", 3, 4, 4)
    shared = net.convolve(3, 3, pads=SAME)
    net.normalise(3)
    net.node("Sub", net.then("Relu"), net.node("Relu", shared))
    net.then("Mul", -2.0)
    check(engines, net)


def test_a_residual_sum_joins_the_convolution(engines: Engines) -> None:
    net = Net(1, 4, 5, 5)
    weights = net.constant(net.weights(4, 4, 3, 3))
    for _ in range(2):
        shortcut = net.last if net.nodes else "x"
        net.node("Conv", shortcut, net.node("Identity", weights), pads=SAME)
        net.then("Add", shortcut)
        net.then("Relu")
    check(engines, net, layers=2)


@pytest.mark.parametrize("batch", [1, 4, "n"])
@pytest.mark.parametrize("opset", [11, 13, 21])
def test_a_computed_reshape_costs_nothing(engines: Engines, batch: int | str, opset: int) -> None:
    net = Net(batch, 2, 5, 6, opset=opset)
    maps = net.convolve(4, 2)
    net.then("Shape")
    net.then("Gather", net.node("Constant", value=onnx.numpy_helper.from_array(np.array(0))))
    net.nodes[-1].input[0] = "Shape1"
    count = net.then("Unsqueeze", [0]) if opset >= 13 else net.then("Unsqueeze", axes=[0])
    net.node("Slice", "Shape1", [1], [2**63 - 1])
    net.then("Cast", to=onnx.TensorProto.INT32)
    net.then("ReduceProd")
    net.then("Cast", to=onnx.TensorProto.INT64)
    net.node("Reshape", maps, net.node("Concat", count, net.last, axis=0))
    net.then("Gemm", net.weights(7, 48), net.weights(7), transB=1, alpha=0.5, beta=2.0)
    check(engines, net, layers=2)


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_the_transposes_of_a_channels_last_model_cancel(engines: Engines, channels: int) -> None:
    net = Net("n", 6, 7, channels)
    net.then("Mul", net.weights(channels))
    if channels == 1:
        net.then("Reshape", [-1, 1, 6, 7])
    else:
        net.then("Transpose", perm=[0, 3, 1, 2])
    net.convolve(4, channels, auto_pad="SAME_UPPER", strides=[2, 2])
    net.then("Transpose", perm=[0, 2, 3, 1])
    net.then("Add", net.weights(4))
    maps = net.then("Relu")
    net.then("ReduceMean", axes=[1, 2])
    net.then("Mul", maps)
    net.then("Concat", maps, axis=3)
    net.then("Pad", [0, 1, 0, 0, 0, 0, 1, 0], mode="reflect")
    net.then("Reshape", [-1, 160])
    net.then("MatMul", net.weights(3, 160).T)
    net.then("Add", net.weights(3))
    check(engines, net, layers=6, nhwc=True)


@pytest.mark.parametrize("shape", [(784,), (30,), (5, 6), (3, 2, 5)])
def test_a_perceptron_takes_any_input(engines: Engines, shape: tuple[int, ...]) -> None:
    net = Net("n", *shape)
    net.then("Flatten")
    net.then("Gemm", net.weights(9, int(np.prod(shape))).T)
    net.normalise(9)
    net.then("Tanh")
    net.then("MatMul", net.weights(9, 4))
    check(engines, net, layers=2)


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
def test_the_logits_are_what_enters_a_last_softmax(engines: Engines, operator: str) -> None:
    net = Net("n", 3, 3, 3)
    net.convolve(6, 3)
    images = noise(2, 3, 3, 3)
    logits = onnx_runtime(engines.save(net.model()), images)
    net.then("Squeeze", [2, 3])
    net.then(operator)
    net.then("Identity")
    assert_close(engines.reference(engines.save(net.model()), images), logits)


def test_an_old_softmax_spans_the_later_axes(engines: Engines) -> None:
    net = Net(1, 3, 4, 5, opset=11)
    net.then("Softmax", axis=2)
    check(engines, net)


def test_a_dense_block_joins_each_map_once(engines: Engines) -> None:
    net = Net("n", 3, 4, 4)
    maps = ["x"]
    for _ in range(4):
        net.node("Concat", *maps, axis=1)
        maps.append(net.convolve(3, 3 * len(maps), pads=SAME))
    check(engines, net, layers=4 + 3)


@pytest.mark.parametrize(("order", "layers"), [("abc", 3), ("bac", 7), ("bcb", 5)])
def test_slices_are_copied_once_and_neighbours_join_again(
    engines: Engines, order: str, layers: int
) -> None:
    net = Net("n", 3, 4, 5)
    net.convolve(6, 3, 1)
    parts = {"a": net.then("Split", [2, 2, 2], axis=1), "b": "b", "c": "c"}
    net.nodes[-1].output.extend("bc")
    gate = net.node("Conv", "b", net.weights(6, 2, 3, 3), pads=SAME)
    net.node("Mul", net.node("Concat", *map(parts.get, order), axis=1), gate)
    check(engines, net, layers)


@pytest.mark.parametrize(("axes", "step"), [([2], 1), ([2, 3], 1), ([3, 2], 2)])
def test_rolls_are_one_layer(engines: Engines, axes: list[int], step: int) -> None:
    net = Net("n", 3, 6, 7)
    net.convolve(5, 3, 1)
    for axis in axes:
        whole = net.last
        end = net.node("Slice", whole, [-2], [99], [axis], [step])
        net.node("Concat", end, net.node("Slice", whole, [0], [-2], [axis], [step]), axis=axis)
    net.convolve(4, 5, 1)
    check(engines, net, layers=3)


@pytest.mark.parametrize(
    ("corners", "layers"),
    [("00 10 01 11", 3), ("11 01 10 00", 3), ("01 01", 3), ("00 01 11 10", 9), ("00 10 01", 7)],
)
def test_evenly_spaced_slices_are_joined_by_one_layer(
    engines: Engines, corners: str, layers: int
) -> None:
    net = Net("n", 3, 6, 8)
    whole = net.convolve(8, 3, 1)
    parts = [
        net.node("Slice", whole, [int(y), int(x)], [99, 99], [2, 3], [2, 2])
        for y, x in corners.split()
    ]
    net.node("Concat", *parts, axis=1)
    net.convolve(4, 8 * len(parts), 1)
    check(engines, net, layers)


def test_channels_are_split_and_shuffled(engines: Engines) -> None:
    net = Net(2, 6, 4, 5)
    net.then("Reshape", [2, 2, 3, 4, 5])
    net.then("Transpose", perm=[0, 2, 1, 3, 4])
    net.then("Reshape", [2, -1, 4, 5])
    first = net.then("Split", [2, 4], axis=1)
    net.nodes[-1].output.append("rest")
    net.node("Gather", "rest", [3, 1], axis=1)
    net.then("Div", net.node("Sigmoid", first))
    net.nodes[-1].input[0] = "Gather4"
    net.then("Slice", [-1, 0], [-100, 9], [2, 3], [-2, 2])
    net.then("Pad", [0, 1, 0, 0, 0, 2, 0, -1], 0.5)
    check(engines, net)


@pytest.mark.parametrize("batch", [2, "n"])
@pytest.mark.parametrize("side", [1, 2, 3])
def test_adaptive_pooling_as_pytorch_spells_it(
    engines: Engines, batch: int | str, side: int
) -> None:
    taps = np.minimum((np.arange(7) * side // 7)[:, None] + [0, 1], side - 1)
    pairs = np.stack(np.broadcast_arrays(taps[:, :, None, None], taps), axis=-1)
    net = Net(batch, 4, side, side)
    net.then("Transpose", perm=[2, 3, 0, 1])
    net.then("GatherND", pairs)
    net.then("Transpose", perm=[4, 5, 0, 1, 2, 3])
    net.node("Where", taps == 1, 0.5, net.last)
    net.then("ReduceMean", axes=[-3, -1], keepdims=0)
    check(engines, net)


def chooser(seed: int) -> Callable[[int, int], list[int]]:
    random = np.random.default_rng(seed)
    return lambda least, most: [int(each) for each in random.integers(least, most + 1, 2)]


@pytest.mark.parametrize("seed", range(24))
def test_transposed_convolutions_of_any_geometry(engines: Engines, seed: int) -> None:
    pair = chooser(seed)
    groups, strides = pair(1, 2)[0], pair(1, 3)
    net = Net("n", 4, *pair(7, 9))
    net.then(
        "ConvTranspose",
        net.weights(4, 3, *pair(1, 4)),
        net.weights(3 * groups),
        group=groups,
        strides=strides,
        dilations=pair(1, 2),
        pads=pair(0, 3) + pair(0, 3),
        output_padding=[extra % stride for extra, stride in zip(pair(0, 2), strides, strict=True)],
    )
    check(engines, net)


@pytest.mark.parametrize(
    ("side", "ceil", "padding_counts"), list(itertools.product([5, 6, 7], [0, 1], [0, 1]))
)
def test_averages_at_the_border(
    engines: Engines, side: int, ceil: int, padding_counts: int
) -> None:
    net = Net("n", 2, side, 8, opset=19)
    net.then(
        "AveragePool",
        kernel_shape=[3, 2],
        strides=[2, 3],
        pads=[1, 0, 1, 1],
        ceil_mode=ceil,
        count_include_pad=padding_counts,
    )
    check(engines, net)


def every_layer() -> Net:
    net = Net("n", 3, 4, 4)
    net.then("ConvTranspose", net.weights(3, 6, 2, 2), strides=[2, 2])
    net.then("Pad", [0, 0, 1, 1, 0, 0, 1, 1], mode="edge")
    net.convolve(6, 1, group=6)
    maps = net.then("HardSwish")
    net.then("GlobalAveragePool")
    net.then("Softmax", axis=1)
    net.then("Mul", maps)
    net.then("Concat", maps, axis=1)
    net.normalise(12)
    net.then("LeakyRelu", alpha=0.2)
    return net


def test_every_layer_runs_on_the_device_and_survives_conversion(engines: Engines) -> None:
    path = engines.save(every_layer().model())
    images = noise(3, 3, 4, 4)
    logits = engines.device(path, images)
    assert_close(logits, onnx_runtime(path, images))

    converted = engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", path, "--output", converted)
    assert_close(engines.device(converted, images), logits, 0)

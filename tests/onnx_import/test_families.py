"""A small model of each family, spelt as exporters spell it, against ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from engines import Engines, RefusalError, assert_close, cnn_cifar, noise, onnx_runtime
from net import Net
from test_models import SAME, check


def linear(net: Net, outputs: int, inputs: int) -> str:
    net.then("MatMul", net.weights(outputs, inputs).T)
    return net.then("Add", net.weights(outputs))


def spelt_layer_norm(net: Net, channels: int, axis: int = -1) -> str:
    x = net.last
    centred = net.node("Sub", x, net.then("ReduceMean", axes=[axis]))
    net.then("Pow", 2.0)
    net.then("ReduceMean", axes=[axis])
    net.then("Add", 1e-3)
    net.node("Div", centred, net.then("Sqrt"))
    shape = (channels,) if axis == -1 else (channels, 1, 1)
    net.then("Mul", net.weights(*shape))
    return net.then("Add", net.weights(*shape))


def spelt_gelu(net: Net) -> str:
    x = net.last
    net.then("Div", 2**0.5)
    net.then("Erf")
    net.node("Mul", x, net.then("Add", 1.0))
    return net.then("Mul", 0.5)


def attend(net: Net, tokens: int, heads: int, depth: int, bias: Any = None) -> str:
    """Self-attention on [windows, tokens, channels]."""
    channels = heads * depth
    linear(net, 3 * channels, channels)
    net.then("Reshape", [-1, tokens, 3, heads, depth])
    parts = net.then("Transpose", perm=[2, 0, 3, 1, 4])
    q, k, v = (net.node("Gather", parts, np.array(index)) for index in range(3))
    k = net.node("Transpose", k, perm=[0, 1, 3, 2])
    net.node("MatMul", net.node("Mul", q, depth**-0.25), net.node("Mul", k, depth**-0.25))
    if bias is not None:
        net.then("Add", bias)
    weights = net.then("Softmax")
    net.node("Where", net.then("IsNaN"), 0.0, weights)
    net.then("MatMul", v)
    net.then("Transpose", perm=[0, 2, 1, 3])
    net.then("Reshape", [-1, tokens, channels])
    return linear(net, channels, channels)


def convnext() -> Net:
    net = Net("n", 3, 8, 12)
    net.convolve(8, 3, 2, strides=[2, 2])
    shortcut = spelt_layer_norm(net, 8, axis=1)
    net.convolve(8, 1, group=8, pads=SAME)
    net.then("Transpose", perm=[0, 2, 3, 1])
    spelt_layer_norm(net, 8)
    linear(net, 32, 8)
    spelt_gelu(net)
    linear(net, 8, 32)
    net.then("Transpose", perm=[0, 3, 1, 2])
    net.then("Add", shortcut)
    return net


def vit() -> Net:
    net = Net(1, 3, 8, 12)
    net.convolve(12, 3, 4, strides=[4, 4])
    net.then("Reshape", [1, 12, 6])
    net.node("Concat", net.weights(1, 1, 12), net.then("Transpose", perm=[0, 2, 1]), axis=1)
    shortcut = net.then("Add", net.weights(1, 7, 12))
    net.then("LayerNormalization", net.weights(12), net.weights(12))
    net.node("Add", shortcut, attend(net, 7, 3, 4))
    return net


def swin() -> Net:
    net = Net(1, 3, 4, 6)
    net.convolve(8, 3, 1)
    shortcut = net.then("Transpose", perm=[0, 2, 3, 1])
    net.then("LayerNormalization", net.weights(8))
    net.then("Reshape", [1, 2, 2, 3, 2, 8])
    net.then("Transpose", perm=[0, 1, 3, 2, 4, 5])
    net.then("Reshape", [6, 4, 8])
    attend(net, 4, 2, 4, bias=noise(6, 1, 4, 4))
    net.then("Reshape", [1, 2, 3, 2, 2, 8])
    net.then("Transpose", perm=[0, 1, 3, 2, 4, 5])
    net.node("Add", shortcut, net.then("Reshape", [1, 4, 6, 8]))
    net.then("Transpose", perm=[0, 3, 1, 2])
    return net


def segmenter() -> Net:
    net = Net("n", 3, 6, 8)
    net.convolve(6, 3, pads=SAME, strides=[2, 2])
    net.then("Reshape", [0, 2, -1])
    net.then("InstanceNormalization", net.weights(2), net.weights(2))
    net.then("Reshape", [0, 6, 3, 4])
    net.then("Mul", net.weights(6, 1, 1))
    net.then("Resize", "", np.float32([1, 1, 2, 2]), mode="linear")
    net.then("Concat", "x", axis=1)
    net.convolve(4, 9, 1)
    net.then("ArgMax", axis=1)
    net.then("Cast", to=onnx.TensorProto.FLOAT)
    return net


def upscaler() -> Net:
    net = Net("n", 3, 4, 6)
    net.then("SpaceToDepth", blocksize=2)
    net.convolve(18, 12, pads=SAME)
    net.then("DepthToSpace", blocksize=3, mode="CRD")
    net.then("Elu")
    return net


def detector() -> Net:
    net = Net(1, 3, 8, 8)
    levels = []
    for inputs in (3, 16):
        maps = net.convolve(16, inputs, pads=SAME, strides=[2, 2])
        levels.append(net.then("Reshape", [1, 16, -1]))
        net.node("Identity", maps)
    net.node("Concat", *levels, axis=2)
    net.then("Reshape", [1, 4, 4, 20])
    net.then("Transpose", perm=[0, 2, 1, 3])
    net.then("Softmax", axis=1)
    net.convolve(1, 4, 1)
    net.node("Sub", net.weights(1, 4, 20), net.then("Reshape", [1, 4, 20]))
    return net


@pytest.mark.parametrize(
    ("family", "layers"),
    [(convnext, 6), (vit, 10), (swin, 5), (segmenter, 7), (upscaler, 3), (detector, 8)],
)
def test_a_family_needs_few_layers(
    engines: Engines, family: Callable[[], Net], layers: int
) -> None:
    check(engines, family(), layers)


def test_channels_first_attention_and_plain_products(engines: Engines) -> None:
    net = Net(1, 8, 2, 3)
    maps = net.then("Reshape", [1, 2, 4, 6])
    scores = net.node("MatMul", net.then("Transpose", perm=[0, 1, 3, 2]), maps)
    net.then("Softmax")
    mixed = net.node("MatMul", maps, net.then("Transpose", perm=[0, 1, 3, 2]))
    net.node("MatMul", mixed, net.node("Relu", scores))
    net.node("MatMul", net.weights(3, 4), net.last)
    check(engines, net)


@pytest.mark.parametrize(("cubic", "layers"), [(0.044715, 1), (0.05, 7)])
def test_only_a_true_gelu_is_recognised(engines: Engines, cubic: float, layers: int) -> None:
    net = Net("n", 3, 4, 4)
    net.then("Pow", 3.0)
    net.node("Add", "x", net.then("Mul", cubic))
    net.then("Mul", (2 / np.pi) ** 0.5)
    net.then("Tanh")
    net.node("Mul", net.then("Add", 1.0), net.node("Mul", "x", 0.5))
    check(engines, net)
    assert min(len(engines.fused_layers(engines.save(net.model()))), 7) == layers


def test_every_function_runs_in_a_fused_list_on_the_device(engines: Engines) -> None:
    net = Net("n", 3, 3, 3, opset=20)
    groups = ["Gelu Mish Elu Softplus Erf Exp", "Abs Sign Floor Ceil Round Sin Cos"]
    parts = []
    for group in groups:
        x = net.node("Conv", "x", 3 * net.weights(5, 3, 1, 1))
        total = net.node("Gelu", x, approximate="tanh")
        for function in group.split():
            total = net.node("Add", total, net.node(function, x))
        parts.append(total)
    x = net.node("Conv", "x", net.weights(5, 3, 1, 1))
    size = net.node("Sqrt", net.node("Exp", x))
    larger = net.node("Max", net.node("Pow", size, x), net.node("Log", size))
    net.node("Where", net.node("Less", x, size), larger, net.node("Min", x, size))
    parts.append(net.last)
    parts.append(net.node("Where", net.node("GreaterOrEqual", "x", 0.5), 2.0, "x"))
    net.node("Concat", *parts, axis=1)
    path, images = engines.save(net.model()), noise(2, 3, 3, 3)
    np.testing.assert_allclose(
        engines.device(path, images), onnx_runtime(path, images), 1e-5, 1e-4, equal_nan=False
    )


@pytest.mark.parametrize("family", [convnext, vit, swin, segmenter, detector])
def test_a_family_survives_conversion(engines: Engines, family: Callable[[], Net]) -> None:
    net = family()
    net.then("Flatten")
    net.then("Unsqueeze", [2, 3])
    x = net.then("LRN", size=3, alpha=0.5)
    net.node("MatMul", x, net.then("Elu", alpha=0.3))
    path, converted = engines.save(net.model()), engines.folder / "model.safetensors"
    images = noise(2, *map(int, net.shape[1:]))
    cnn_cifar("convert", "--model", path, "--output", converted)
    assert_close(engines.reference(converted, images), engines.reference(path, images), 0)


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_quantised_model_runs_with_its_own_scales(engines: Engines, form: str) -> None:
    net = Net("n", 3, 8, 8)
    net.convolve(8, 3, pads=SAME)
    net.then("Relu")
    shortcut = net.then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    net.convolve(8, 8, pads=SAME)
    net.then("Add", shortcut)
    net.then("Flatten")
    net.then("Gemm", net.weights(5, 128), net.weights(5), transB=1)
    images = noise(8, 3, 8, 8)
    batches = iter([{"x": images}])

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> Any:
            return next(batches, None)

    path: Path = engines.folder / "quantised.onnx"
    model = net.model()
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info(net.last, onnx.TensorProto.FLOAT, ["n", 5])
    )
    quantization.quantize_static(
        engines.save(model),
        path,
        Reader(),
        quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QUInt8,
        reduce_range=True,
    )
    expected = onnx_runtime(path, images)
    step = np.ptp(expected) / 255
    for result in (
        engines.reference(path, images),
        engines.device(path, images, "--precision", "int8"),
    ):
        assert_close(result, expected, 1.5 * step)
        assert abs(result - expected).mean() < step / 4


def test_what_follows_the_last_quantisation_stays_in_fp32(engines: Engines) -> None:
    net = Net("n", 3, 4, 4)
    for step in (0.03, 0.02):
        net.then("QuantizeLinear", step, np.int8(5))
        net.then("DequantizeLinear", step, np.int8(5))
        net.then("GlobalAveragePool" if step == 0.02 else "Tanh")
    net.convolve(4, 3, 1)
    path, images = engines.save(net.model()), noise(2, 3, 4, 4)
    assert_close(engines.device(path, images, "--precision", "int8"), onnx_runtime(path, images))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "rule", ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]
)
def test_resizing_by_awkward_ratios(engines: Engines, mode: str, rule: str) -> None:
    net = Net(2, 2, 6, 14, opset=18)
    net.then("Resize", "", "", [2, 2, 15, 6], mode=mode, coordinate_transformation_mode=rule)
    check(engines, net, layers=1)


def test_constants_are_worked_out_through_layers(engines: Engines) -> None:
    net = Net("n", 2, 4, 4)
    net.node("Resize", net.weights(1, 2, 3, 3), "", "", [1, 2, 4, 3], mode="cubic")
    net.then("Pad", [0, 0, 0, 1, 0, 0, 0, 0])
    net.then("ScatterND", [[0, 1, 2]], net.weights(1, 4))
    net.then("CumSum", np.array(2))
    net.then("MatMul", net.weights(4, 4))
    net.node("Add", "x", net.then("Softmax"))
    check(engines, net, layers=1)


def test_opset_6_broadcasts_from_an_axis(engines: Engines) -> None:
    net = Net(1, 3, 3, 3, opset=6)
    factors, slopes = noise(3), noise(3)[::-1]
    net.then("Mul", factors, broadcast=1, axis=1)
    net.then("PRelu", slopes)
    images = noise(2, 3, 3, 3)
    x = images * factors[:, None, None]
    expected = np.where(x < 0, x * slopes[:, None, None], x).reshape(2, -1)
    assert_close(engines.reference(engines.save(net.model()), images), expected)


def test_an_old_batch_norm_in_training_is_refused(engines: Engines) -> None:
    net = Net(1, 3, 2, 2, opset=9)
    net.normalise(3)
    net.nodes[-1].output.extend(["mean", "variance", "saved_mean", "saved_variance"])
    with pytest.raises(RefusalError, match="training mode"):
        engines.fused_layers(engines.save(net.model()))


def test_integers_are_divided_towards_zero(engines: Engines) -> None:
    net = Net("n", 3, 4, 4)
    net.then("Mul", 20.0)
    net.then("Clip", -1000.0, 1000.0)
    net.then("Cast", to=onnx.TensorProto.INT32)
    net.then("Div", np.int32(3))
    net.then("Cast", to=onnx.TensorProto.FLOAT)
    path, images = engines.save(net.model()), noise(2, 3, 4, 4)
    assert_close(engines.device(path, images), onnx_runtime(path, images), 0)


def test_tensors_are_stacked_as_they_lie(engines: Engines) -> None:
    net = Net("n", 2, 190, 3)
    maps = net.convolve(180, 2, 1)
    parts = [net.node("Unsqueeze", net.node(kind, maps), [3]) for kind in ("Sin", "Cos")]
    net.node("Concat", *parts, axis=3)
    check(engines, net, layers=5)


def test_a_constant_for_each_image_of_a_fixed_batch(engines: Engines) -> None:
    net = Net(2, 3, 4, 4)
    net.node("Add", "x", net.node("ConstantOfShape", net.then("Shape")))
    check(engines, net)
    net.then("Add", noise(2, 3, 4, 4))
    with pytest.raises(RefusalError, match="across the images"):
        engines.fused_layers(engines.save(net.model()))


@pytest.mark.parametrize(
    ("value", "layers"), [(-1e4, 2), (float(np.finfo(np.float32).min), 1), (-np.inf, 1), (0.0, 2)]
)
def test_a_low_pad_becomes_a_max_pools_own(engines: Engines, value: float, layers: int) -> None:
    net = Net("n", 3, 4, 4)
    net.then("Pad", [0, 0, 0, 0, 0, 0, 1, 1], value)
    net.then("MaxPool", kernel_shape=[3, 3], strides=[2, 2])
    check(engines, net, layers)

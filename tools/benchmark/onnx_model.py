"""The ONNX files that need no PyTorch, and the int8 one that ONNX Runtime and OpenVINO share."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

import cifar10
import vgg16
from benchmark.case import Exported
from benchmark.lock import lock, written

INPUT = "images"


def build(weights_file: Path) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def append(operator: str, *parameters: vgg16.Floats, **attributes: Any) -> None:
        name = f"{operator}{len(nodes)}"
        inputs = [nodes[-1].output[0] if nodes else INPUT]
        for values in parameters:
            inputs.append(f"{name}_{len(inputs)}")
            constants.append(numpy_helper.from_array(values, inputs[-1]))
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))

    for layer, weights, biases in vgg16.read_network(weights_file):
        if not layer.dense:
            append("Conv", weights, biases, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        else:
            if nodes[-1].op_type == "MaxPool":
                append("Flatten")
            append("Gemm", weights, biases, transB=1)
        append("Relu")
        if layer.pooled:
            append("MaxPool", kernel_shape=[2, 2], strides=[2, 2])

    return model_of(nodes, constants, cifar10.IMAGE_SHAPE, cifar10.CLASSES)


def tiny(side: int) -> onnx.ModelProto:
    """Next to no work. It is a convolution, since a pool would have the channels padded first."""
    weights = numpy_helper.from_array(np.eye(2, 3, dtype=np.float32)[..., None, None], "weights")
    convolution = helper.make_node("Conv", [INPUT, "weights"], ["map"], strides=[side, side])
    nodes = [convolution, helper.make_node("Flatten", ["map"], ["logits"])]
    return model_of(nodes, [weights], (3, side, side), 2)


def model_of(
    nodes: list[onnx.NodeProto],
    constants: list[onnx.TensorProto],
    image: tuple[int, int, int],
    classes: int,
) -> onnx.ModelProto:
    def batch_of(name: str, *shape: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

    images, logits = batch_of(INPUT, *image), batch_of(nodes[-1].output[0], classes)
    graph = helper.make_graph(nodes, "classifier", [images], [logits], constants)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def quantise(source: Path, target: Path, images: vgg16.Floats) -> None:
    """Static int8: unsigned activations and per-channel signed weights, the fastest pair on x86."""
    name = onnx.load(source, load_external_data=False).graph.input[0].name
    feeds = ({name: image[None]} for image in images)
    # Without VNNI the fast instruction saturates at 16 bits, which only 7-bit weights stay under.
    saturates = "vnni" not in Path("/proc/cpuinfo").read_text()
    quantization.quantize_static(
        source,
        target,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        reduce_range=saturates,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def model_file(network: Exported, precision: str) -> Path:
    floats = network.onnx_file
    if precision != "int8":
        return floats

    integers = network.folder / "int8.onnx"
    with lock(network.folder / "int8.lock"):
        if not integers.exists():
            with written(integers) as draft:
                quantise(floats, draft, network.floats("calibration"))
    return integers

"""ONNX's own node tests, for every operator that takes values from the image."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.test_case import TestCase as Case
from onnx.backend.test.loader import load_model_tests

from engines import Engines, Floats, RefusalError, onnx_runtime
from net import Net

ARITHMETIC = {"Add", "Sub", "Mul", "Div", "Pow", "MatMul"}
ARITHMETIC |= {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "And", "Or", "Xor"}
ARITHMETIC |= {"Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"}
INDEXING = {"Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND"}
INDEXING |= {"GridSample", "RoiAlign", "Compress"}
# Their results' lengths depend on the data.
COUNTING = {"NonMaxSuppression", "NonZero", "Compress"}
# How many of their first inputs may come from the image.
LEADING = {"NonMaxSuppression": 2, "MaxUnpool": 2}
JOINING = ARITHMETIC | INDEXING | {"Concat", "Sum", "Mean", "Max", "Min", "Where", "Einsum"}
WINDOWED = {"Conv", "ConvTranspose", "MaxPool", "AveragePool", "QLinearConv"}
REDUCTIONS = {"L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"}
OPERATORS = (
    JOINING
    | WINDOWED
    | COUNTING
    | {"Pad", "Not", "BitwiseNot", "DequantizeLinear", "QLinearMatMul"}
    | {"TopK", "CumSum", "CumProd", "OneHot", "MaxUnpool", "DeformConv"}
    | {f"Reduce{kind}" for kind in REDUCTIONS}
    | {"BatchNormalization", "Clip", "Dropout", "Identity", "Gemm", "Neg", "Reciprocal"}
    | {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Swish", "PRelu"}
    | {"Gelu", "Mish", "Elu", "Selu", "Celu", "Softplus", "Softsign", "Erf", "Exp", "Log", "Sqrt"}
    | {"Abs", "Sign", "Floor", "Ceil", "Round", "Sin", "Cos", "IsNaN", "QuantizeLinear"}
    | {"GlobalAveragePool", "GlobalMaxPool", "ArgMax", "ArgMin", "Softmax", "LogSoftmax"}
    | {"LayerNormalization", "InstanceNormalization", "GroupNormalization", "LRN"}
    | {"Flatten", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Pad", "Slice", "Expand"}
    | {"Tile", "Resize", "Upsample", "DepthToSpace", "SpaceToDepth"}
)

FLOAT = onnx.TensorProto.FLOAT
WHOLE = ["BOOL", *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))]
READABLE = {FLOAT} | {getattr(onnx.TensorProto, name) for name in WHOLE}
# These have no cases in those types, or some modes only in others.
OF_ANY_TYPE = {"ReduceLogSumExp", "DequantizeLinear", "Einsum", "CumSum", "CumProd"}

# As docs/onnx.md lists them. Each must be refused, not run wrongly.
LEFT_OUT = {
    r"(average|max)pool_3d_default": "32768 channels",
    r"gridsample_volumetric.*|deform_conv_3d.*": "two dimensions",
    r"batchnorm_.*_training_mode|training_dropout(_default)?": "training mode",
    r".*dropout.*_mask.*": "training mode|output 2 is not supported",
    r"resize_tf_crop_and_resize.*": "tf_crop_and_resize",
    r"quantizelinear_u?int16": "to uint8 or int8",
    r"(de)?quantizelinear_.*(int4|int2|float4).*": "data type",
    r"quantizelinear_(e4m3fn|e5m2)": "data type",
    r"dequantizelinear_e4m3fn_zero_point": "data type",
    r"(de)?quantizelinear_blocked.*": "in blocks|data type",
    r"einsum_(sum|batch_diagonal).*": "one operand alone|repeats a subscript",
    r"constant_pad_negative_pads": "crops all of axis",
}
# ONNX spaces the pixels by a fractional output size here. PyTorch and ONNX Runtime do not.
AS_ONNX_RUNTIME = r"resize_downsample_scales_(linear|cubic)_align_corners"
# Likewise, its case counts what overhangs the map in ceil_mode as padding.
AS_ONNX_RUNTIME += r"|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def arrays(values: list[onnx.TensorProto | Floats]) -> list[Floats]:
    return [
        onnx.numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else np.asarray(each)
        for each in values
    ]


def is_wanted(case: Case) -> bool:
    """A single node on tensors that hold something."""
    assert case.model
    assert case.data_sets
    graph = case.model.graph
    if len(graph.node) != 1 or graph.node[0].op_type not in OPERATORS:
        return False
    kind = graph.input[0].type.tensor_type.elem_type
    if kind not in READABLE and graph.node[0].op_type not in OF_ANY_TYPE:
        return False
    inputs, outputs = case.data_sets[0]
    if (
        graph.node[0].op_type.startswith("Bitwise")
        and np.abs(arrays(list(inputs))[0]).max() > 2**24
    ):
        return False  # The images are floats. The provider's tests give such cases their own types.
    return all(np.size(each) > 0 for each in (inputs[0], outputs[0]))


with warnings.catch_warnings(action="ignore"):
    CASES = {case.name[5:]: case for case in load_model_tests(kind="node") if is_wanted(case)}


def variable_inputs(case: Case) -> list[tuple[int, ...]]:
    """The ways to choose which inputs come from the image. The others become constants."""
    assert case.model
    node = case.model.graph.node[0]
    every = tuple(range(len(node.input)))
    types = [each.type.tensor_type.elem_type for each in case.model.graph.input]
    if node.op_type in ARITHMETIC and set(types) <= READABLE:
        return [every, (0,), (1,)]
    if node.op_type in INDEXING:
        return [every, (0,), every[1:]]
    if node.op_type == "DeformConv":
        return [(0, 2, 4)[: 3 if len(every) > 4 else 2]]
    return [every if node.op_type in JOINING else every[: LEADING.get(node.op_type, 1)]]


def results_of(case: Case) -> range:
    """The others are masks and statistics for training."""
    assert case.model
    node = case.model.graph.node[0]
    return range(len(node.output) if node.op_type in {"TopK", "MaxPool"} else 1)


def wrapped(case: Case, variables: tuple[int, ...], output: int) -> tuple[onnx.ModelProto, Floats]:
    """The node in a model whose one flat image holds its variable inputs, and such images."""
    assert case.model
    assert case.data_sets
    node = case.model.graph.node[0]
    inputs = arrays(list(case.data_sets[0][0]))
    count = len(inputs[0]) if node.op_type in WINDOWED else 1
    images = np.hstack([inputs[index].reshape(count, -1) for index in variables]).astype(np.float32)

    net = Net(1, images.shape[1], opset=max(case.model.opset_import[0].version, 10))
    names = {"": ""}
    start = 0
    for index, (info, values) in enumerate(zip(case.model.graph.input, inputs, strict=True)):
        if index in variables:
            end = start + values.size // count
            net.node("Slice", "x", [start], [end], [1])
            shape = (1, *values.shape[1:]) if count > 1 else values.shape
            names[info.name] = net.then("Reshape", np.array(shape, np.int64))
            if (kind := info.type.tensor_type.elem_type) in READABLE - {FLOAT}:
                names[info.name] = net.then("Cast", to=kind)
            start = end
        else:
            names[info.name] = net.constant(values)
    net.nodes.append(
        onnx.helper.make_node(
            node.op_type,
            [names[each] for each in node.input],
            [f"y{index}" for index in range(len(node.output))],
        )
    )
    net.nodes[-1].attribute.extend(node.attribute)
    net.node("Identity", "y1" if node.op_type == "Dropout" and node.output[1:] else f"y{output}")
    if node.op_type.endswith(("Softmax", "Sigmoid")):
        net.then("Mul", 1.0)  # Or it would be the head, which the logits come before.
    return net.model(), images


@pytest.mark.parametrize(
    ("name", "variables", "output"),
    [
        (name, variables, output)
        for name, case in CASES.items()
        for variables in variable_inputs(case)
        for output in results_of(case)
    ],
    ids=str,
)
def test_node(engines: Engines, name: str, variables: tuple[int, ...], output: int) -> None:
    case = CASES[name]
    model, images = wrapped(case, variables, output)
    path = engines.save(model)
    for pattern, reason in LEFT_OUT.items():
        if re.fullmatch(pattern, name):
            with pytest.raises(RefusalError, match=reason):
                engines.reference(path, images)
            return

    assert case.data_sets
    expected = arrays(list(case.data_sets[0][1]))[output].reshape(len(images), -1)
    if re.fullmatch(AS_ONNX_RUNTIME, name):
        expected = onnx_runtime(path, images)
    # The program refuses images that are not finite.
    finite = np.isfinite(images).all()
    for result in engines.results(path, images) if finite else [engines.reference(path, images)]:
        np.testing.assert_allclose(
            result,
            expected.astype(np.float64),
            rtol=case.rtol,
            atol=1e-6,
            equal_nan="edge_cases" in name,
        )


def test_every_operator_has_a_case() -> None:
    assert {case.model.graph.node[0].op_type for case in CASES.values() if case.model} == OPERATORS

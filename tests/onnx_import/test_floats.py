"""What holds of real numbers need not hold of floats. These compare the device with ONNX Runtime
on zeros and whole numbers, with infinities and NaN arising inside the model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.typing import NDArray
from onnx import TensorProto, helper

from engines import Engines, Floats, RefusalError, cnn_cifar, noise
from net import Net

SHAPE = (4, 7, 7)
LOWEST = float(np.finfo(np.float32).min)
Step = tuple[Any, ...]
Formula = Callable[[Net], str]


def whole_numbers(*shape: int) -> Floats:
    """Many are 0, and many are multiples of 41. One pixel and one row hold only zeros."""
    random = np.random.default_rng(1)
    values = random.integers(-3, 12, shape) * random.choice([0, 1, 41, 41], shape)
    values[..., 1, 2] = values[..., 3, :] = 0
    return np.asarray(values, np.float32)


def chain(*steps: Step) -> Formula:
    """Each step is an operator, its inputs after the first, and perhaps its attributes. An input
    may be another formula."""

    def write(net: Net) -> str:
        last = "x"
        for operator, *rest in steps:
            attributes = rest.pop() if rest and isinstance(rest[-1], dict) else {}
            inputs = [each(net) if callable(each) else each for each in rest]
            last = net.node(operator, last, *inputs, **attributes)
        return last

    return write


def cast(to: int) -> Step:
    return ("Cast", {"to": to})


def where(condition: Any, chosen: Any, other: Any) -> Formula:
    operands = (condition, chosen, other)
    return lambda net: net.node(
        "Where", *(each(net) if callable(each) else each for each in operands)
    )


def attention(mask: float, *, guarded: bool) -> Formula:
    """Causal, and its first query sees no key at all."""

    def write(net: Net) -> str:
        tokens = net.node("Mul", "x", 1 / 256)
        net.node("MatMul", tokens, net.node("Transpose", tokens, perm=[0, 1, 3, 2]))
        net.then("Div", 3.0)
        net.then("Add", np.triu(np.full((7, 7), mask, np.float32)))
        weights = net.then("Softmax", axis=-1)
        if guarded:
            net.node("Where", net.then("IsNaN"), 0.0, weights)
        return net.then("MatMul", tokens)

    return write


REAL, INT32, INT64 = cast(TensorProto.FLOAT), cast(TensorProto.INT32), cast(TensorProto.INT64)
INVERSE, LOG, FLOOR = ("Reciprocal",), ("Log",), ("Floor",)
POSITIVE = chain(("Greater", 0.0))
COUNT = [("Greater", 0.0), REAL, ("ReduceSum", [2, 3])]
BORDER = np.pad(np.ones((5, 5), bool), 1)
# One infinity in each image, where the input is largest.
SPIKE: list[Step] = [("Add", np.arange(196, dtype=np.float32).reshape(SHAPE) * 1024), ("Abs",)]
SPIKE += [
    ("Max", 4000.0),
    ("Sub", np.pad(np.full((1, 1, 1), 4000, np.float32), [(0, 3), (0, 6), (0, 6)])),
    INVERSE,
]
SQUARES = [("Pow", 2.0), ("ReduceMean", {"axes": [1]})]

IN_ANY_PRECISION: dict[str, Formula] = {
    "floor_of_division": chain(("Div", 41.0), FLOOR),
    "where_guards_log": where(POSITIVE, chain(LOG), 0.0),
    "where_guards_exp": where(chain(("Less", 3.0)), chain(("Exp",)), 1.0),
    "lowest_under_softmax": lambda net: net.node(
        "Softmax", where(POSITIVE, 1.0, LOWEST)(net), axis=1
    ),
    "length_or_epsilon": chain(("Div", chain(("ReduceL2", {"axes": [1]}), ("Max", 1e-12)))),
    "root_mean_square": chain(("Mul", chain(*SQUARES, ("Add", 1e-20), ("Sqrt",), INVERSE))),
    "large_integers": chain(
        ("ArgMax", {"axis": 1}),
        ("Mul", 100_003),
        ("Div", 7),
        ("Sub", 14_286),
        REAL,
        ("Clip", -2.0, 2.0),
    ),
    "tiny_weights": chain(("Conv", noise(4, 4, 1, 1) * 1e-9), ("Mul", 1e7)),
    "minus_infinity_in_attention": attention(-np.inf, guarded=True),
}

IN_FP32: dict[str, Formula] = IN_ANY_PRECISION | {
    "division_by_each_channel": chain(
        ("Div", np.array([41, 0, 7, 1e-3], np.float32).reshape(4, 1, 1)), FLOOR
    ),
    "constant_over_value": lambda net: net.node("Floor", net.node("Div", 451.0, "x")),
    "count": chain(*COUNT, FLOOR),
    "two_products": chain(("Mul", 1 / 41), ("Mul", 41.0), FLOOR),
    "overflow_between_products": chain(("Mul", 1e37), ("Mul", 1e-37)),
    "rounding_by_a_sum": chain(("Mul", 0.3), ("Add", 12582912.0), ("Sub", 12582912.0)),
    "negative_zero": chain(("Neg",), INVERSE),
    "root_of_minus_infinity": chain(("Neg",), INVERSE, ("Pow", 0.5)),
    "celu": chain(("Celu", {"alpha": 41.0}), FLOOR),
    "gather": chain(
        INVERSE, ("Gather", [3, 0, 1], {"axis": 1}), ("Gather", [[6, 0], [1, 1]], {"axis": 3})
    ),
    "fixed_mask": where(BORDER, chain(INVERSE), -np.inf),
    "nan_rows": chain(("Relu",), LOG, ("Softmax", {"axis": -1}), ("IsNaN",), REAL),
    "nan_is_true": chain(("Sqrt",), cast(TensorProto.BOOL), REAL),
    "like_bool": chain(("Mul", 0.01), ("CastLike", np.array(True)), REAL),
    "half": chain(("Mul", 151.3), cast(TensorProto.FLOAT16), REAL),
    "bfloat16": chain(cast(TensorProto.BFLOAT16), REAL),
    "low_byte": chain(INT32, cast(TensorProto.UINT8), ("Add", np.uint8(200)), REAL),
    "signed_low_byte": chain(INT64, cast(TensorProto.INT8), REAL),
    "integer_mean": chain(("Clip", -500.0, 500.0), INT32, ("ReduceMean", {"axes": [2]}), REAL),
    "pad_that_wins": chain(
        ("Mul", -1e3), ("Pad", [0, 0, 1, 1] * 2, -1e4), ("MaxPool", {"kernel_shape": [2, 2]})
    ),
    "infinite_pad": chain(("Pad", [0, 0, 1, 1] * 2, -np.inf), ("Softmax", {"axis": 2})),
    "log_sum_exp": chain(("Relu",), LOG, ("ReduceLogSumExp", {"axes": [1]})),
    "softplus": chain(INVERSE, ("Softplus",)),
    "infinity_in_a_window": chain(*SPIKE, ("Conv", noise(32, 4, 3, 3), {"pads": [1] * 4})),
    "infinity_in_a_group": chain(*SPIKE, ("Conv", noise(6, 2, 3, 3), {"group": 2})),
    "infinity_clipped": chain(
        *SPIKE, ("Conv", noise(5, 4, 1, 1)), ("Clip", 0.0, 6.0), ("Conv", noise(3, 5, 1, 1))
    ),
    "infinity_transposed": chain(
        *SPIKE,
        ("ConvTranspose", noise(4, 3, 3, 2), {"strides": [2, 3], "pads": [1, 0, 0, 1], "group": 2}),
    ),
    "nan_through_relu": chain(("Sqrt",), ("Conv", noise(4, 1, 1, 1), {"group": 4}), ("Relu",)),
    "unguarded_attention": attention(-np.inf, guarded=False),
    "lowest_in_attention": attention(LOWEST, guarded=False),
}


def model_of(formulas: dict[str, Formula]) -> onnx.ModelProto:
    net = Net("n", *SHAPE)
    for name, formula in formulas.items():
        net.nodes.append(helper.make_node("Identity", [formula(net)], [name]))
    model = net.model()
    del model.graph.output[:]
    model.graph.output.extend(helper.make_tensor_value_info(name, 1, None) for name in formulas)
    return model


def as_written(model: onnx.ModelProto, images: Floats) -> list[NDArray[Any]]:
    """ONNX Runtime has rewrites of its own, which are switched off."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return list(session.run(None, {"x": images}))


def compare(
    engines: Engines,
    model: onnx.ModelProto,
    images: Floats,
    *,
    precision: str = "fp32",
) -> None:
    path = engines.save(model)
    np.save(engines.folder / "x.npy", images)
    folder = engines.folder / "out"
    cnn_cifar(
        "run",
        "--model",
        path,
        "--input",
        engines.folder / "x.npy",
        "--precision",
        precision,
        "--output",
        folder,
    )
    tolerance = 1e-5 if precision == "fp32" else 1e-2
    wrong = {}
    for output, expected in zip(model.graph.output, as_written(model, images), strict=True):
        found = np.load(folder / f"{output.name}.npy")
        close = np.isclose(found, expected, tolerance, tolerance, equal_nan=True)
        if not close.all():
            wrong[output.name] = (found[~close][0], expected[~close][0])
    assert not wrong


def test_operators_mean_what_onnx_says(engines: Engines) -> None:
    compare(engines, model_of(IN_FP32), whole_numbers(2, *SHAPE))


def test_a_converted_model_means_the_same(engines: Engines) -> None:
    names = ["minus_infinity_in_attention", "fixed_mask", "half", "signed_low_byte", "like_bool"]
    net = Net("n", *SHAPE)
    net.node("Concat", *(IN_FP32[name](net) for name in names), axis=1)
    net.then("Gather", [19, 0, 4, 9, 14], axis=1)
    net.then("ReduceSum", [2])
    images, converted = whole_numbers(2, *SHAPE), engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", engines.save(net.model()), "--output", converted)
    expected = as_written(net.model(), images)[0].reshape(2, -1)
    np.testing.assert_allclose(engines.reference(converted, images), expected, 1e-5, 1e-5)


def test_guarded_attention_is_still_one_layer(engines: Engines) -> None:
    model = engines.save(model_of({"y": attention(-np.inf, guarded=True)}))
    assert not [name for name in engines.fused_layers(model) if name.startswith(("Soft", "Where"))]


def test_a_division_that_decides_nothing_joins_the_weights(engines: Engines) -> None:
    weights = noise(4, 4, 1, 1)
    model = model_of({"y": chain(("Conv", weights), ("Div", 41.0), ("Relu",), ("Conv", weights))})
    assert engines.fused_layers(engines.save(model)) == ["Conv0", "Conv3"]


def test_what_a_half_cannot_hold_stays_in_fp32(engines: Engines) -> None:
    compare(engines, model_of(IN_ANY_PRECISION), whole_numbers(2, *SHAPE), precision="fp16")


def test_places_on_a_last_grid_of_anchors_keep_their_digits_in_fp16(engines: Engines) -> None:
    anchors = 1000 + noise(1, *SHAPE)  # Where halves are 0.5 apart.
    near = chain(("Mul", 0.01), ("Add", anchors))
    width = chain(("Mul", 0.02), ("Add", anchors), ("Sub", near))
    compare(engines, model_of({"width": width}), whole_numbers(2, *SHAPE), precision="fp16")


# Each is rounded once by any engine, so no chain of them may differ.
EXACT_STEPS: list[Step] = [
    *[(name,) for name in ["Neg", "Abs", "Relu", "Floor", "Ceil", "Round", "Reciprocal", "Sqrt"]],
    *[(name, value) for name in ["Add", "Sub", "Mul", "Div"] for value in [0.0, 0.1, 41.0, 1e36]],
    *[(name, "x") for name in ["Add", "Sub", "Mul", "Div"]],
    ("Add", -np.inf),
    ("Mul", np.inf),
    ("Clip", -1.0, 41.0),
    ("Gather", [2, 0, 3, 3], {"axis": 1}),
    ("Transpose", {"perm": [0, 1, 3, 2]}),
]


def test_seeded_chains_of_exact_operators(engines: Engines) -> None:
    random = np.random.default_rng(0)
    formulas = {
        f"chain{number}": chain(
            *(EXACT_STEPS[at] for at in random.integers(len(EXACT_STEPS), size=5)), FLOOR
        )
        for number in range(60)
    }
    compare(engines, model_of(formulas), whole_numbers(2, *SHAPE))


@pytest.mark.parametrize("mode", ["round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize("rule", ["half_pixel", "asymmetric"])
def test_ties_between_nearest_pixels(engines: Engines, mode: str, rule: str) -> None:
    net = Net(1, 1, 1, 20)
    attributes = {"nearest_mode": mode, "coordinate_transformation_mode": rule}
    parts = [
        net.node("Resize", "x", "", "", [1, 1, 1, size], **attributes) for size in range(2, 50)
    ]
    net.node("Concat", *parts, axis=3)
    images = noise(1, 1, 1, 20)
    expected = as_written(net.model(), images)[0].reshape(1, -1)
    np.testing.assert_array_equal(engines.reference(engines.save(net.model()), images), expected)


def test_integers_past_a_floats_digits_are_exact(engines: Engines) -> None:
    large = [INT64, ("Add", 2**30 + 1)]
    formulas = {
        "rest": chain(*large, ("Mod", 7), REAL),
        "equal": chain(*large, ("Equal", 2**30 + 2), REAL),
        "place": chain(*large, ("ArgMax", {"axis": 1}), REAL),
        "least": chain(*large, ("ReduceMin", {"axes": [1]}), ("Mod", 1000), REAL),
        "product": chain(INT64, ("MatMul", np.full((7, 2), 2**17 + 1)), ("Mod", 1000), REAL),
    }
    images = whole_numbers(1, *SHAPE)
    for name, formula in formulas.items():
        model = model_of({name: formula})
        expected = as_written(model, images)[0].reshape(1, -1)
        np.testing.assert_array_equal(engines.reference(engines.save(model), images), expected)


@pytest.mark.parametrize(
    "formula",
    [
        chain(INT64, ("Add", 2**40), REAL),
        chain(("Mul", lambda net: net.node("Cast", 2**40, to=TensorProto.FLOAT))),
    ],
)
def test_constants_that_int32_does_not_hold_are_refused(engines: Engines, formula: Formula) -> None:
    with pytest.raises(RefusalError, match="held in int32"):
        engines.fused_layers(engines.save(model_of({"y": formula})))


@pytest.mark.parametrize("bounded", [False, True])
def test_a_slice_that_would_cut_a_larger_batch_is_refused(engines: Engines, bounded: bool) -> None:
    net = Net("n", *SHAPE)
    end = net.node("Min", net.node("Shape", "x", end=1), [10]) if bounded else [10]
    net.node("Slice", net.node("Relu", "x"), [0], end, [0])
    with pytest.raises(RefusalError, match="batch"):
        compare(engines, net.model(), whole_numbers(13, *SHAPE))

"""If and Loop, which are unrolled, and batches of a fixed size."""

from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from engines import Engines, RefusalError, assert_close, noise, onnx_runtime
from net import Net
from test_composites import check_reference
from test_run import run

TYPES = {"turn": TensorProto.INT64, "going": TensorProto.BOOL, "on": TensorProto.BOOL}


def body(lines: list[str], inputs: list[str], outputs: list[str], **more: Any) -> onnx.GraphProto:
    """A line is an output, an operator and its inputs. `more` are constants or branches."""
    branches = {name: more.pop(name) for name in list(more) if name.endswith("_branch")}
    nodes = [
        helper.make_node(kind, reads, [name], **(branches if kind == "If" else {}))
        for name, kind, *reads in map(str.split, lines)
    ]
    ports = [
        [
            helper.make_tensor_value_info(name, TYPES.get(name, 1), [] if name in TYPES else None)
            for name in names
        ]
        for names in (inputs, outputs)
    ]
    constants = [onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in more.items()]
    return helper.make_graph(nodes, "body", ports[0], ports[1], constants)


def either(net: Net, condition: str) -> str:
    doubled = body(["y Mul x two"], [], ["y"], two=np.float32(2))
    return net.node("If", condition, then_branch=doubled, else_branch=body(["y Neg x"], [], ["y"]))


def test_an_if_on_a_size_is_decided_for_each_size(engines: Engines) -> None:
    net = Net("n", "width")
    either(net, net.node("Greater", net.node("Gather", net.node("Shape", "x"), 1), 4))
    for width, factor in {4: -1, 5: 2}.items():
        images = noise(3, width)
        assert_close(run(engines, net.model(), {"x": images})[net.last], factor * images)


@pytest.mark.parametrize(("comparison", "size"), [("Greater", 1), ("Equal", 1), ("Equal", 2)])
def test_an_if_on_the_batchs_size_holds_for_one_image(
    engines: Engines, comparison: str, size: int
) -> None:
    net = Net("n", 4)
    either(net, net.node(comparison, net.node("Gather", net.node("Shape", "x"), 0), size))
    with pytest.raises(RefusalError, match="one image at a time"):
        run(engines, net.model(), {"x": noise(2, 4)})


def test_a_floor_under_the_batchs_size_is_harmless_if_it_is_1(engines: Engines) -> None:
    def ones_added(floor: int) -> onnx.ModelProto:
        net = Net("n", 4)
        sizes = net.node("Max", net.node("Shape", "x"), [floor, 1])
        numbers = net.node("Range", 0, net.node("Gather", sizes, 0), 1)
        # As PyTorch finds the shape that two tensors broadcast to.
        net.node("Max", net.node("Unsqueeze", numbers, [1]), [7, 7, 7, 7])
        net.node("Add", net.node("Expand", 1.0, net.then("Shape")), "x")
        return net.model()

    images = noise(5, 4)
    (found,) = run(engines, ones_added(1), {"x": images}).values()
    assert_close(found, images + 1)
    with pytest.raises(RefusalError, match=r"one image at a time.*Max"):
        run(engines, ones_added(4), {"x": images})


def test_an_if_on_the_data_is_decided_for_each_image(engines: Engines) -> None:
    net = Net(1, 4)
    either(net, net.node("Greater", net.node("ReduceSum", "x"), 0.0))
    path, images = engines.save(net.model()), np.float32([[1, 2, 3, -4], [1, 2, 3, -7]])
    assert_close(engines.reference(path, images), onnx_runtime(path, images))


def test_loops_carry_values_gather_them_and_hold_ifs(engines: Engines) -> None:
    turns = body(
        ["on Less turn last", "early Less turn one", "next If early", "seen Tanh next"],
        ["turn", "going", "state"],
        ["on", "next", "seen"],
        last=2,
        one=1,
        then_branch=body(["y Add state x"], [], ["y"]),
        else_branch=body(["y MatMul state w"], [], ["y"], w=noise(4, 4)),
    )
    net = Net(3, 4)
    inputs = [net.constant(10), net.constant(np.True_), "x"]
    net.nodes.append(helper.make_node("Loop", inputs, ["final", "all"], body=turns))
    net.node("Transpose", net.node("Add", "final", "all"), perm=[1, 0, 2])
    check_reference(engines, net, noise(3, 4))


@pytest.mark.parametrize(
    ("lines", "count", "cause"),
    [
        (["on Identity going", "next Det state"], 3, r"Loop0 \(Loop\): Loop0/0/next \(Det\): this"),
        (["all ReduceSum state", "on Less all all", "next Neg state"], 3, "depends on the data"),
        (["on Identity going", "next Identity state"], 2**40, "past the limit"),
    ],
)
def test_a_loop_that_cannot_be_unrolled_is_refused(
    engines: Engines, lines: list[str], count: int, cause: str
) -> None:
    net = Net("n", 4)
    turns = body(lines, ["turn", "going", "state"], ["on", "next"])
    net.node("Loop", count, np.True_, "x", body=turns)
    with pytest.raises(RefusalError, match=cause):
        engines.fused_layers(engines.save(net.model()))


@pytest.mark.parametrize("batch", [2, 3, 4])
def test_a_fixed_batch_may_be_folded_into_heads(engines: Engines, batch: int) -> None:
    net = Net(batch, 3, 8)
    net.node("Concat", np.repeat(noise(1, 1, 8), batch, axis=0), "x", axis=1)
    net.then("Slice", [0], [batch], [0])
    sequence = net.then("Transpose", perm=[1, 0, 2])

    def heads(order: list[int]) -> str:
        net.node("MatMul", sequence, net.weights(8, 8))
        net.then("Reshape", [4, 2 * batch, 4])
        return net.then("Transpose", perm=order)

    net.node("MatMul", heads([1, 0, 2]), heads([1, 2, 0]))
    net.then("Add", np.tile(noise(2, 4, 4), (batch, 1, 1)))
    net.node("MatMul", net.then("Softmax"), heads([1, 0, 2]))
    net.then("Transpose", perm=[1, 0, 2])
    net.then("Reshape", [4 * batch, 8])
    net.then("Gemm", np.ones((8, batch), np.float32))
    net.then("Reshape", [4, batch, 1, batch])
    net.then("Expand", [1, batch, 2, 1])
    net.then("Transpose", perm=[1, 0, 2, 3])
    check_reference(engines, net, noise(batch, 3, 8))


def test_the_limit_on_values_is_for_one_image_of_a_fixed_batch(engines: Engines) -> None:
    net = Net(1024, 4, 512, 512)
    net.then("Reshape", [1024, 4, -1])
    net.then("ReduceMax", axes=[2])
    assert "ReduceMax1" in engines.fused_layers(engines.save(net.model()))


def test_a_fixed_batch_that_is_cut_or_shuffled_is_refused(engines: Engines) -> None:
    for operator, inputs in [("Slice", [[0], [3], [0]]), ("Reshape", [[3, 8]])]:
        net = Net(4, 6)
        net.then(operator, *inputs)
        with pytest.raises(RefusalError, match="across the images"):
            engines.fused_layers(engines.save(net.model()))

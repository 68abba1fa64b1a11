"""A model with open sizes makes a graph for each, and all of them share its weights."""

import json
from typing import Any

import numpy as np
import pytest

from engines import Engines, RefusalError, assert_close, cnn_cifar, execute, noise, onnx_runtime
from net import Net


def graphs_at(engines: Engines, net: Net, sizes: list[tuple[int, int]]) -> list[dict[str, Any]]:
    sides = [side for size in sizes for side in size]
    done = execute("tests/onnx_reference", "--sizes", engines.save(net.model()), *sides)
    return [json.loads(line) for line in done.stdout.splitlines()]


def with_derived_weights() -> Net:
    """Each of its layers has parameters that the file does not hold as they are."""
    net = Net("n", 3, "h", "w")
    net.then("Sub", net.weights(3, 1, 1))
    net.then("Div", np.float32([3, 5, 7]).reshape(3, 1, 1))
    net.then("Conv", net.weights(32, 3, 3, 3), pads=[1, 1, 1, 1])
    net.normalise(32)
    net.then("HardSigmoid")
    net.then("PRelu", net.weights(32, 1, 1))
    maps = net.then("ConvTranspose", net.weights(32, 24, 2, 2), strides=[2, 2])
    integers = net.random.integers(-100, 100, (24, 24, 1, 1), np.int8)
    maps = net.node("Conv", maps, net.node("DequantizeLinear", integers, 0.01))
    maps = net.node("Gather", maps, np.arange(23, -1, -1), axis=1)
    halves = net.weights(24, 24, 1, 1).astype(np.float16)
    net.node("Conv", maps, net.node("Cast", halves, to=1))
    net.then("InstanceNormalization", net.weights(24), net.weights(24))
    tokens = net.then("Transpose", perm=[0, 2, 3, 1])
    net.node("MatMul", tokens, net.node("Transpose", net.weights(20, 24)))
    net.then("Add", net.weights(20))
    net.then("LayerNormalization", net.weights(20), net.weights(20))
    net.then("ReduceMax", axes=[1, 2], keepdims=0)
    net.then("Gemm", net.weights(20, 18), net.weights(18), alpha=0.5, beta=2.0)
    return net


def test_all_sizes_share_their_parameters_and_names(engines: Engines) -> None:
    sizes = [(8, 8), (1, 1), (5, 9), (1, 7), (33, 2), (64, 48), (8, 8)]
    first, *others = graphs_at(engines, with_derived_weights(), sizes)
    assert sum(len(numbers) for numbers in first["layers"].values()) >= 18
    for other in others:
        assert other["layers"] == first["layers"], other["size"]


@pytest.mark.parametrize("gate_first", [False, True])
def test_a_gate_is_fused_alike_on_a_map_of_one_pixel(engines: Engines, gate_first: bool) -> None:
    net = Net("n", 3, "h", "w")
    maps = net.convolve(20, 3, 1)
    net.then("GlobalAveragePool")
    net.convolve(20, 20, 1)
    gate = net.then("Sigmoid")
    net.node("Mul", *((gate, maps) if gate_first else (maps, gate)))
    net.convolve(20, 20, 1)
    first, least = graphs_at(engines, net, [(8, 8), (1, 1)])
    assert least["layers"] == first["layers"]
    net.shape = ("n", 3, 8, 8)
    assert engines.fused_layers(engines.save(net.model())) == list(first["layers"])


def test_shared_parameters_compute_what_the_file_says(engines: Engines) -> None:
    model = engines.save(with_derived_weights().model())
    images = noise(2, 3, 5, 7)
    np.save(engines.folder / "x.npy", images)
    output = engines.folder / "out"
    done = cnn_cifar(
        "run", "--model", model, "--input", engines.folder / "x.npy", "--output", output, "--json"
    )
    assert_close(
        np.load(json.loads(done.stdout)["outputs"][0]["file"]), onnx_runtime(model, images)
    )


def test_constants_that_follow_the_size_do_not_pile_up(engines: Engines) -> None:
    net = Net(1, 3, "h", "w")
    maps = net.convolve(8, 3, 1)
    width = net.node("Gather", net.node("Shape", maps), np.int64(3))
    columns = net.node("Cast", net.node("Range", np.int64(0), width, np.int64(1)), to=1)
    net.node("Add", maps, net.node("Sin", columns))
    graphs = graphs_at(engines, net, [(4, 100 + step) for step in range(300)])
    assert graphs[-1]["remembered"] == graphs[20]["remembered"]
    assert len({tuple(next(iter(each["layers"].values()))[:2]) for each in graphs}) == 1


def hourglass(depth: int) -> Net:
    net = Net("n", 3, "h", "w")
    maps = net.convolve(4, 3, 1)
    for _ in range(depth):
        net.then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    net.then("Resize", "", np.float32([1, 1, 2**depth, 2**depth]))
    net.then("Concat", maps, axis=1)
    return net


def unpadded() -> Net:
    net = Net("n", 3, "h", "w")
    net.convolve(4, 3, 7)
    return net


def broken() -> Net:
    net = Net("n", 3, "h", "w")
    net.convolve(4, 5)
    return net


def test_a_size_is_padded_to_the_next_that_works(engines: Engines) -> None:
    graphs = graphs_at(engines, hourglass(4), [(500, 33), (1, 16), (48, 64)])
    assert [each["size"] for each in graphs] == [[512, 48], [16, 16], [48, 64]]
    assert graphs_at(engines, unpadded(), [(2, 9)])[0]["size"] == [7, 9]
    with pytest.raises(RefusalError, match="does not suit 3 channels"):
        graphs_at(engines, broken(), [(8, 8)])


@pytest.mark.parametrize(
    ("net", "size", "ending"),
    [
        (
            hourglass(4),
            (500, 500),
            "Its height and width must be a multiple of 16; the nearest that work are 496 and 512",
        ),
        (
            hourglass(3),
            (3, 21),
            "Its height must be a multiple of 8; the nearest that works is 8\n"
            "Its width must be a multiple of 8; the nearest that work are 16 and 24",
        ),
        (unpadded(), (20, 3), "Its width must be at least 7; the nearest that works is 7"),
        (broken(), (20, 20), "does not suit 3 channels"),
    ],
)
def test_a_size_that_fails_is_told_which_work(
    engines: Engines, net: Net, size: tuple[int, int], ending: str
) -> None:
    np.save(engines.folder / "x.npy", noise(1, 3, *size))
    files = ["--input", engines.folder / "x.npy", "--output", engines.folder / "out"]
    with pytest.raises(RefusalError) as refusal:
        cnn_cifar("run", "--model", engines.save(net.model()), *files)
    assert str(refusal.value).strip().endswith(ending)

"""A norm is one step, however it is spelt, and what only looks like one is left alone."""

from collections.abc import Callable

import numpy as np
import pytest

from engines import Engines, assert_close, noise, onnx_runtime
from net import Net
from test_models import check

Spelling = Callable[[Net, str, list[int]], object]


def mean(net: Net, x: str, axes: list[int]) -> str:
    return net.node("ReduceMean", x, axes=axes)


def square(net: Net, x: str) -> str:
    return net.node("Mul", x, x)


def centred(net: Net, x: str, axes: list[int]) -> str:
    return net.node("Sub", x, mean(net, x, axes))


def rms(net: Net, x: str, axes: list[int]) -> None:
    mean(net, net.node("Pow", x, 2.0), axes)
    net.then("Add", 0.1)
    net.node("Mul", net.node("Div", 1.0, net.then("Sqrt")), x)


def rms_by_length(net: Net, x: str, axes: list[int]) -> None:
    net.node("ReduceL2", x, axes=axes)
    net.then("Mul", 0.3)
    net.node("Div", x, net.then("Add", 0.2))


def clamped_length(net: Net, x: str, axes: list[int]) -> None:
    net.node("ReduceL2", x, axes=axes)
    net.node("Expand", net.then("Clip", 2.5), net.node("Shape", x))
    net.node("Div", x, net.last)


def clamped_squares(net: Net, x: str, axes: list[int]) -> None:
    net.node("ReduceSum", square(net, x), axes, keepdims=0)
    net.then("Unsqueeze", axes)
    net.then("Expand", [1, 1, 1, 1])
    net.then("Max", 6.0)
    net.then("Add", 0.5)
    net.node("Mul", x, net.then("Pow", -0.5))


def by_sizes(net: Net, x: str, axes: list[int]) -> None:
    net.node("Pow", net.node("Abs", x), 2.0)
    net.then("ReduceSum", axes)
    net.node("Div", x, net.then("Pow", 0.5))


def unbiased(net: Net, x: str, axes: list[int]) -> None:
    gained = net.node("Mul", 1.5, centred(net, x, axes))
    mean(net, square(net, centred(net, x, axes)), axes)
    net.then("Mul", 8.0)
    net.then("Div", 7.0)
    net.then("Sqrt")
    net.node("Div", gained, net.then("Add", 0.1))


def by_raw_moments(net: Net, x: str, axes: list[int]) -> None:
    average = mean(net, x, axes)
    net.node("Sub", mean(net, square(net, x), axes), square(net, average))
    net.node("Max", 0.0, net.last)
    net.then("Add", 0.01)
    net.then("Sqrt")
    net.node("Mul", net.then("Reciprocal"), net.node("Sub", x, average))


def as_tensorflow(net: Net, x: str, axes: list[int]) -> None:
    average = mean(net, x, axes)
    mean(net, square(net, net.node("Sub", x, average)), axes)
    net.then("Add", 0.01)
    net.then("Sqrt")
    net.then("Reciprocal")
    inverse = net.then("Mul", net.weights(8, 1, 1))
    rest = net.node("Sub", net.weights(8, 1, 1), net.node("Mul", average, inverse))
    net.node("Add", net.node("Mul", x, inverse), rest)


def axis_by_axis(net: Net, x: str, axes: list[int]) -> None:
    def in_turn(values: str) -> str:
        for axis in axes:
            values = mean(net, values, [axis])
        return values

    rest = net.node("Sub", x, in_turn(x))
    in_turn(square(net, rest))
    net.then("Add", 0.01)
    net.node("Div", rest, net.then("Sqrt"))


def in_groups(net: Net, x: str, _: list[int]) -> None:
    axis_by_axis(net, net.node("Reshape", x, [0, 2, -1]), [2])
    net.then("Reshape", [0, 8, 4, 4])


def centred_otherwise(net: Net, x: str, axes: list[int]) -> None:
    rms(net, centred(net, x, [3]), axes)


def of_other_values(net: Net, x: str, axes: list[int]) -> None:
    mean(net, square(net, centred(net, x, axes)), axes)
    net.node("Div", x, net.then("Sqrt"))


def turned(net: Net, x: str, _: list[int]) -> None:
    """The lengths of the rows divide the columns."""
    net.node("ReduceL2", x, axes=[3])
    net.node("Div", x, net.then("Reshape", [0, 8, 1, 4]))


def less_a_part_of_the_mean(net: Net, x: str, axes: list[int]) -> None:
    rms(net, net.node("Sub", x, net.node("Mul", mean(net, x, axes), 0.5)), axes)


def with_a_cap(net: Net, x: str, axes: list[int]) -> None:
    net.node("ReduceL2", x, axes=axes)
    net.node("Div", x, net.then("Clip", 0.1, 2.5))


def steps_of(engines: Engines, spell: Spelling, axes: list[int]) -> list[str]:
    net = Net("n", 3, 4, 4)
    spell(net, net.convolve(8, 3, 1), axes)
    path, images = engines.save(net.model()), noise(2, 3, 4, 4)
    for result in engines.results(path, images):
        assert_close(result, onnx_runtime(path, images))
    return engines.fused_layers(path)


RMS = [rms, rms_by_length, clamped_length, clamped_squares, by_sizes, unbiased]
CENTRED = [by_raw_moments, as_tensorflow, axis_by_axis]


@pytest.mark.parametrize(
    ("spell", "axes"),
    [(spell, [1]) for spell in RMS + CENTRED]
    + [(spell, axes) for spell in CENTRED for axes in ([2, 3], [1, 2, 3])]
    + [(in_groups, [])],
)
def test_a_norm_is_one_step(engines: Engines, spell: Spelling, axes: list[int]) -> None:
    _, norm = steps_of(engines, spell, axes)
    assert "/norm" in norm


@pytest.mark.parametrize("spell", RMS + CENTRED)
@pytest.mark.parametrize("axes", [[2], [2, 3]])
def test_norms_along_other_axes(engines: Engines, spell: Spelling, axes: list[int]) -> None:
    steps = steps_of(engines, spell, axes)
    assert any("/norm" in step for step in steps)
    assert len(steps) <= 6  # With the moves there and back, and any scales.


@pytest.mark.parametrize(
    "spell", [centred_otherwise, of_other_values, turned, less_a_part_of_the_mean, with_a_cap]
)
def test_what_only_looks_like_a_norm(engines: Engines, spell: Spelling) -> None:
    assert any("Reduce" in step for step in steps_of(engines, spell, [1]))


def test_groups_may_be_longer_than_a_side(engines: Engines) -> None:
    net = Net("n", 3, 150, 120)
    maps = net.convolve(8, 3, 1)
    axis_by_axis(net, net.node("Reshape", maps, [0, 2, -1]), [2])
    check(engines, net, layers=2)


def test_large_values_do_not_overflow_fp16(engines: Engines) -> None:
    net = Net("n", 8, 4, 4)
    results = []
    for spell in (rms, clamped_length, unbiased):
        spell(net, "x", [1])
        results.append(net.last)
    net.node("Sum", *results)
    net.convolve(8, 8, 1)
    path, images = engines.save(net.model()), 3000 * noise(2, 8, 4, 4)
    images[:, :, 0, 0] = np.float32(0)
    found = engines.device(path, images, "--precision", "fp16")
    assert_close(found, onnx_runtime(path, images), 0.02)

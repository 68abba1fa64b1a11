"""Seeded chains of reshapes, transposes and slices between layers, against ONNX Runtime.

They try the ways in which a tensor's axes can lie over a layer's channels and pixels.
"""

import os
from collections.abc import Callable

import numpy as np
import pytest

from engines import Engines, noise, onnx_runtime
from net import Net

SEEDS = int(os.environ.get("CNN_CIFAR_ONNX_CHAINS", "40"))


class Chain:
    """Each step takes the last value, of shape `dims`, and makes the next."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        # A last axis of 1 or 3 would be taken for the channels.
        self.dims = [1, self.pick([1, 2, 3, 6]), self.pick([1, 3, 4, 6]), self.pick([2, 4, 6])]
        self.net = Net(*self.dims, opset=18)
        self.net.then("Tanh")

    def pick(self, choices: list[int]) -> int:
        return int(self.random.choice(choices))

    def axis(self) -> int:
        return int(self.random.integers(1, len(self.dims)))

    def reshaped(self, dims: list[int]) -> str:
        self.dims = dims
        return self.net.then("Reshape", dims)

    def reshape(self) -> None:
        rest, dims = int(np.prod(self.dims)), [1]
        for _ in range(self.pick([1, 2, 3])):
            dims.append(self.pick([size for size in range(1, rest + 1) if rest % size == 0]))
            rest //= dims[-1]
        self.reshaped([*dims, rest])

    def transpose(self) -> None:
        order = [0, *map(int, self.random.permutation(range(1, len(self.dims))))]
        self.net.then("Transpose", perm=order)
        self.dims = [self.dims[axis] for axis in order]

    def cut(self) -> None:
        axis, step = self.axis(), self.pick([1, 2, -1])
        start = int(self.random.integers(self.dims[axis]))
        self.net.then("Slice", [start], [9999 * step], [axis], [step])
        self.dims[axis] = len(range(self.dims[axis])[start::step])

    def linear(self) -> None:
        outputs = self.pick([1, 2, 4])
        self.net.then("MatMul", self.net.weights(outputs, self.dims[-1]).T)
        self.dims[-1] = outputs

    def scale(self) -> None:
        shape = [self.pick([1, size]) for size in self.dims]
        self.net.then(str(self.random.choice(["Mul", "Add", "Max"])), noise(*shape))

    def softmax(self) -> None:
        self.net.then("Softmax", axis=self.axis())

    def normalise(self) -> None:
        axis = self.axis()
        if self.pick([0, 1]):
            weights = noise(*self.dims[axis:])
            self.net.then("LayerNormalization", weights, axis=axis, epsilon=0.1)
        else:
            weights = noise(self.dims[1])
            self.net.then("InstanceNormalization", weights, weights[::-1], epsilon=0.1)

    def reduce(self) -> None:
        x, kind = self.net.last, self.random.choice(["Mean", "Max", "Sum", "L2", "Min"])
        self.net.then(f"Reduce{kind}", sorted({self.axis(), self.axis()}))
        self.net.node("Sub", self.net.then("Tanh"), x)

    def join(self) -> None:
        x, axis = self.net.last, self.axis()
        other = self.net.then("Sin") if self.pick([0, 1]) else noise(*self.dims)
        self.net.node("Concat", other, x, axis=axis)
        self.dims[axis] *= 2

    def splice(self) -> None:
        x, axis = self.net.last, self.axis()
        size, turn = self.dims[axis], int(self.random.integers(self.dims[axis]))
        cuts = [(0, turn), (turn, size)][:: self.pick([1, -1])] if turn else [(0, size)]
        parts = [self.net.node("Slice", x, [start], [end], [axis]) for start, end in cuts]
        self.net.node("Concat", *parts, axis=axis)

    def mix(self) -> None:
        x, dims = self.net.last, list(self.dims)
        self.transpose()
        self.net.node("Add", x, self.reshaped(dims))

    def attend(self) -> None:
        x, rank = self.net.last, len(self.dims)
        turned = self.net.then("Transpose", perm=[*range(rank - 2), rank - 1, rank - 2])
        self.net.node("MatMul", self.net.node("Mul", x, 0.3), turned)
        self.net.then("Add", noise(self.dims[-2]))
        self.net.then(str(self.random.choice(["Softmax", "Softmax", "Tanh"])))
        self.net.then("MatMul", x)

    def grow(self) -> Net:
        views: list[Callable[[], None]] = [self.reshape, self.transpose, self.transpose, self.cut]
        layers = [self.linear, self.scale, self.softmax, self.normalise]
        layers += [self.reduce, self.join, self.splice, self.splice, self.mix, self.attend]
        for steps in [views, views, layers] * 3:
            steps[self.random.integers(len(steps))]()
        self.net.then("Neg")  # So that a last softmax is no head.
        return self.net


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_chain_matches(engines: Engines, seed: int) -> None:
    net = Chain(seed).grow()
    path, images = engines.save(net.model()), noise(2, *map(int, net.shape[1:]))
    expected = onnx_runtime(path, images)
    for result in engines.results(path, images):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4, equal_nan=False)

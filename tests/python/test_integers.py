"""Integers, booleans and results of varying length on the device, beside ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest

import cnn_cifar
from engines import noise


class Both:
    def __init__(self, folder: Path, graph: str, **settings: Any) -> None:
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> net {graph}')
        onnx.save(model, folder / "model.onnx")
        self.ours = cnn_cifar.Session(cnn_cifar.Model(folder / "model.onnx"), **settings)
        self.theirs = onnxruntime.InferenceSession(folder / "model.onnx")

    def assert_equal(self, **inputs: Any) -> None:
        results = self.ours.run(inputs).values()
        for result, expected in zip(results, self.theirs.run(None, inputs), strict=True):
            np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_integers_and_booleans_are_exact_at_both_edges(tmp_path: Path, precision: str) -> None:
    both = Both(
        tmp_path,
        """(int64[n, 3] a, bool[n, 3] mask) => (int64[n, 3] y, bool[n, 3] odd)
        <int64 step = {16777217}, int64 two = {2}> {
            sum = Add(a, step)  y = Where(mask, sum, a)  rest = Mod(y, two)
            odd = Cast<to = 9>(rest)
        }""",
        precision=precision,
    )
    mask = np.array([[True, False, False], [True, True, False]])
    both.assert_equal(
        a=np.array([[2049, -(2**31), 2**31 - 2**25], [-1, 2**30 + 1, 257]]), mask=mask
    )


def test_what_int32_cannot_hold_stops_the_run(tmp_path: Path) -> None:
    both = Both(
        tmp_path,
        """(int64[n, 2] a, int64[n, 2] b) => (float[n, 2] y) <float[3] table = {5, 6, 7}> {
            square = Mul(a, a)  ratio = Div(square, b)  y = Gather(table, ratio) }""",
    )
    for a, b, message in [
        (2**31, 1, "the input 'a'.* 2147483648, which int32 cannot hold"),
        (2**16, 2**31 - 1, "is not a number within int32"),
        (1, 0, "divides an integer by zero"),
        (2, 1, "needs an index that is out of range"),
    ]:
        with pytest.raises(cnn_cifar.InputError, match=message):
            both.ours.run({"a": np.array([[1, a]]), "b": np.array([[1, b]])})
    both.assert_equal(a=np.array([[1, 3]]), b=np.array([[-1, 4]]))


def test_a_detectors_own_suppression_gives_its_true_length(tmp_path: Path) -> None:
    both = Both(
        tmp_path,
        """(float[1, 600, 4] boxes, float[1, 3, 600] scores) => (int64[k, 3] kept, float[1, k, 4] y)
        <int64[1] most = {100}, float[1] overlap = {0.3}, float[1] floor = {1.5}, int64 two = {2}> {
            kept = NonMaxSuppression(boxes, scores, most, overlap, floor)
            numbers = Gather<axis = 1>(kept, two)  y = Gather<axis = 1>(boxes, numbers) }""",
        precision="fp16",
    )
    boxes, scores = noise(1, 600, 4), noise(1, 3, 600)
    for shift in (0, 4, -9):
        both.assert_equal(boxes=boxes, scores=scores + np.float32(shift))
    with pytest.raises(cnn_cifar.InputError, match="one image at a time"):
        both.ours.run({"boxes": boxes[[0, 0]], "scores": scores[[0, 0]]})


def test_a_pools_indices_are_not_given_for_a_batch(tmp_path: Path) -> None:
    both = Both(
        tmp_path,
        """(float[n, 2, 4, 4] x) => (float[n, 2, 2, 2] y, int64[n, 2, 2, 2] places) {
            y, places = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x) }""",
    )
    both.assert_equal(x=noise(1, 2, 4, 4))
    with pytest.raises(cnn_cifar.InputError, match="indices that count across a batch"):
        both.ours.run(noise(2, 2, 4, 4))

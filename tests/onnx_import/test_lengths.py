"""Tensors whose length depends on the data, through the operators that exporters put after them."""

import numpy as np
import onnx
import pytest

from engines import Engines, RefusalError, assert_close, noise, onnx_runtime

# `rows` are those of x whose first value passes a threshold, as PyTorch spells x[x[:, 0] > t].
START = """
    zero = Constant<value = int64[1] {0}>()   one = Constant<value = int64[1] {1}>()
    none = Constant<value = int64 {0}>()      three = Constant<value = int64[1] {3}>()
    open = Constant<value = int64[1] {-1}>()  bar = Constant<value = float {0.5}>()
    all = Squeeze(x, zero)   first = Gather<axis = 1>(all, none)   passes = Greater(first, bar)
    found = NonZero(passes)  where = Transpose(found)              rows = GatherND(all, where)
    sizes = Shape(rows)      count = Slice(sizes, zero, one)
"""

ENDS = {
    "rows": "y = Identity(rows)",
    "transposed": "t = Transpose(rows)  y = Sigmoid(t)",
    "flattened": "y = Reshape(rows, open)",
    "reshaped by its count": "s = Concat<axis = 0>(count, open, one)  y = Reshape(rows, s)",
    "the same mask twice": """f = NonZero(passes)  w = Transpose(f)  s = GatherND(first, w)
        u = Unsqueeze(s, one)  y = Concat<axis = 1>(rows, u)""",
    "beside no columns": """e = Slice(all, one, one, one)  f = GatherND(e, where)
        s = Shape(f)  n = Slice(s, zero, one)  r = Slice(all, zero, n, zero)
        y = Concat<axis = 1>(r, f, rows)""",
    "cut": "y = Slice(rows, one, three, zero)",
    "without its last": "y = Slice(rows, zero, open, zero)",
    "as a length": "y = Slice(all, zero, count, zero)",
    "joined along itself": "y = Concat<axis = 0>(rows, all, rows)",
    "its last": "y = Gather(rows, open)",
    "largest": "y = ReduceMax<axes = [0]>(rows)",
    "mean": "y = ReduceMean<axes = [0]>(rows)",
    "place of the least": "p = ArgMin(rows)  y = Cast<to = 1>(p)",
    "softmax": "y = Softmax<axis = 0>(rows)",
    "reversed sum": "y = CumSum<reverse = 1>(rows, none)",
    "at most three": "k = Min(count, three)  y, p = TopK<axis = 0, largest = 0>(rows, k)",
    "numbered": """n = Squeeze(count)  s = Squeeze(one)  r = Range(none, n, s)  c = Cast<to = 1>(r)
        u = Unsqueeze(c, one)  y = Add(rows, u)""",
    "ones like": "o = ConstantOfShape<value = float[1] {1}>(sizes)  y = Add(o, rows)",
    "padded to a fixed length": """most = Constant<value = int64[1] {12}>()  rest = Sub(most, count)
        pads = Concat<axis = 0>(zero, zero, rest, zero)  p = Pad(rows, pads)
        s = Constant<value = int64[3] {1, 12, 4}>()  y = Expand(p, s)""",
    "assigned": "n = Neg(rows)  y = ScatterND(all, where, n)",
    "a logarithm made whole": """f = GatherND(first, where)  l = Log(f)  w = Cast<to = 7>(l)
        y = Cast<to = 1>(w)""",
    "suppressed": """b = Unsqueeze(rows, zero)  f = GatherND(first, where)
        a = Constant<value = int64[2] {0, 1}>()  s = Unsqueeze(f, a)
        most = Constant<value = int64[1] {9223372036854775807}>()
        t = Constant<value = float[1] {0.1}>()  k = NonMaxSuppression(b, s, most, t)
        two = Constant<value = int64 {2}>()  n = Gather<axis = 1>(k, two)  y = Gather(rows, n)""",
}
ENDS["suppressed and cut"] = ENDS["suppressed"].replace(
    "y = Gather(rows, n)",
    "pair = Unsqueeze(two, zero)  c = Slice(n, zero, pair, zero)  y = Gather(rows, c)",
)


def model_ending(end: str) -> onnx.ModelProto:
    return onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]>'
        f"net (float[1, 12, 4] x) => (float[] y) {{ {START} {end} }}"
    )


@pytest.mark.parametrize("name", ENDS)
def test_padding_reaches_no_result(engines: Engines, name: str) -> None:
    path = engines.save(model_ending(ENDS[name]))
    table = noise(1, 12, 4)
    # The first row, which the padding copies, passes in none of them but the last.
    table[0, 0] = -9, 9, -9, 9
    few, every = table.copy(), np.abs(table) + np.float32(0.6)
    few[0, 1:, 0] = -1
    few[0, 7, 0] = 2
    for x in (table, few, every):
        for result in engines.results(path, x):
            assert_close(result, onnx_runtime(path, x))


@pytest.mark.parametrize(
    "end",
    [
        "t = Transpose(rows)  y = MatMul(t, rows)",
        "t = Transpose(rows)  y = Reshape(t, open)",
        "y = Slice(rows, open, zero, zero, open)",
        "r = Concat<axis = 0>(three, one)  y = Tile(rows, r)",
    ],
)
def test_what_padding_could_reach_is_refused(engines: Engines, end: str) -> None:
    with pytest.raises(RefusalError, match="whose length depends on the data"):
        engines.reference(engines.save(model_ending(end)), noise(1, 12, 4))

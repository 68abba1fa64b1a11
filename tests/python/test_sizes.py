"""One session through sizes and batches that grow and shrink, against ONNX Runtime."""

import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import cnn_cifar
from net import Net

PADDED = {"pads": [1, 1, 1, 1]}


def u_net():
    """It crops what it has enlarged to the size of the map that it joins, so any size serves."""
    net = Net("n", 3, "h", "w")
    net.convolve(16, 3, **PADDED)
    skipped = net.then("Relu")
    net.convolve(32, 16, strides=[2, 2], auto_pad="SAME_UPPER")
    net.convolve(32, 1, group=32, **PADDED)
    inner = net.then("HardSwish")
    net.then("GlobalAveragePool")
    net.convolve(32, 32, 1)
    net.node("Mul", inner, net.then("Sigmoid"))
    wide = net.then("ConvTranspose", net.weights(32, 16, 2, 2), strides=[2, 2])
    ends = net.node("Shape", skipped, start=2)
    net.node("Slice", wide, np.int64([0, 0]), ends, np.int64([2, 3]))
    net.then("Concat", skipped, axis=1)
    net.convolve(5, 32, **PADDED)
    net.then("Resize", "", np.float32([1, 1, 2, 2]), mode="linear")
    net.then("Softmax", axis=1)
    return net


def transformer():
    net = Net("n", "tokens", 32)
    normed = net.then("LayerNormalization", net.weights(32), net.weights(32))

    def heads(order):
        net.node("MatMul", normed, net.weights(32, 32))
        net.then("Reshape", np.int64([0, 0, 2, 16]))
        return net.then("Transpose", perm=order)

    net.node("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1]))
    net.node("MatMul", net.then("Softmax", axis=-1), heads([0, 2, 1, 3]))
    net.then("Transpose", perm=[0, 2, 1, 3])
    net.then("Reshape", np.int64([0, 0, 32]))
    net.then("Add", "x")
    return net


def session_of(net, folder):
    (folder / "net.onnx").write_bytes(net.model().SerializeToString())
    return cnn_cifar.Session(cnn_cifar.Model(folder / "net.onnx"))


def drawn_input(net, random, longest):
    sizes = [random.integers(1, longest + 1) if isinstance(n, str) else n for n in net.shape[1:]]
    return random.standard_normal([random.integers(1, 10), *sizes], np.float32)


@pytest.mark.parametrize("make", [u_net, transformer])
def test_hundreds_of_sizes_and_batches_match_onnx_runtime(make, tmp_path):
    net = make()
    session = session_of(net, tmp_path)
    peer = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    random = np.random.default_rng(0)
    inputs = [drawn_input(net, random, 3 + abs(call % 100 - 50)) for call in range(300)]

    def check(x):
        expected = peer.run(None, {"x": x})[0]
        found = session.run(x)[net.last]
        np.testing.assert_allclose(found, expected, atol=2e-4, equal_nan=False, strict=True)

    for x in inputs:
        check(x)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(check, [inputs[call // 16] * call / 100 for call in range(128)]))


def test_memory_stays_level_over_ten_thousand_sizes(tmp_path):
    statm = Path("/proc/self/statm")
    if not statm.exists():
        pytest.skip("the system does not say how much memory a process has")
    net = Net("n", 3, "h", "w")
    net.convolve(8, 3, **PADDED)
    net.then("Resize", "", np.float32([1, 1, 2, 2]), mode="linear")
    session = session_of(net, tmp_path)
    random = np.random.default_rng(0)

    def bytes_after(calls):
        for _ in range(calls):
            session.run(drawn_input(net, random, 24))
        return int(statm.read_text().split()[1]) * resource.getpagesize()

    warm = bytes_after(2000)
    assert bytes_after(8000) < warm + (8 << 20)

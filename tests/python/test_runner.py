"""out, submit, empty and keep, and arrays that reach the engine without a copy."""

import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import cnn_cifar
from engines import BUILD

SHAPE = (2, 96, 128)
VIDEO = """net (float[n, 2, 96, 128] frame, float[n, 2, 96, 128] state)
    => (float[n, 2, 96, 128] total, float[n, 2, 96, 128] shown) {
    total = Add(frame, state)  shown = Neg(total) }"""


def model_of(graph, folder, **options):
    parsed = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
    onnx.save(parsed, folder / "model.onnx")
    return cnn_cifar.Model(folder / "model.onnx", **options)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return cnn_cifar.Session(model_of(VIDEO, tmp_path_factory.mktemp("video")), batch=2)


def frames(count, seed=0):
    return np.random.default_rng(seed).integers(-99, 99, (count, *SHAPE)).astype(np.float32)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def channels_last(array):
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "held",
    [
        OnlyDlpack,
        memoryview,
        channels_last,
        misaligned,
        np.asfortranarray,
        lambda array: array[::-1, :, ::-1].copy()[::-1, :, ::-1],
        lambda array: array.astype(np.float16),
        lambda array: array.astype(">f8"),
    ],
)
def test_an_input_may_lie_in_any_way(video, held):
    frame, state = frames(5), frames(1, seed=1)
    found = video.run({"frame": held(frame), "state": np.broadcast_to(state, frame.shape)})
    assert list(found) == ["total", "shown"]
    np.testing.assert_array_equal(found["total"], frame + state, strict=True)


@pytest.mark.parametrize("held", [OnlyDlpack, memoryview, np.asarray])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_out_is_written_and_returned(video, held, dtype):
    frame = frames(3)
    wide = np.full((3, 2, 96, 256), 7, dtype)
    given = held(wide[..., ::2])
    found = video.run({"frame": frame, "state": frame}, out={"shown": given})
    assert found["shown"] is given
    np.testing.assert_array_equal(wide[..., ::2], -2 * frame)
    assert (wide[..., 1::2] == 7).all()
    np.testing.assert_array_equal(found["total"], 2 * frame)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"shown": np.empty((2, *SHAPE), "f")}, r"must be \[1, 2, 96, 128\], not \[2, "),
        ({"shown": np.empty((1, *SHAPE), "i")}, "must be float32, not int32"),
        ({"shown": np.empty((1, *SHAPE), ">f")}, "cannot be written as >f4"),
        ({"shown": np.frombuffer(bytes(98304), "f").reshape(1, *SHAPE)}, "is read-only"),
        ({"shown": [0.0]}, "must lie in host memory"),
        (dict.fromkeys(["shown", "total"], np.empty((1, *SHAPE), "f")), "shares memory"),
        ({"seen": np.empty((1, *SHAPE), "f")}, "no output 'seen'. It has 'total' 'shown'"),
    ],
)
def test_an_array_that_cannot_take_an_output_is_refused(video, out, message):
    with pytest.raises(cnn_cifar.InputError, match=message):
        video.run({"frame": frames(1), "state": frames(1)}, out=out)


def test_a_state_is_carried_on_the_device_or_in_place(video):
    clip = frames(4)
    kept = np.zeros((1, *SHAPE), np.float32)
    in_place = video.empty(kept.shape)
    in_place[:] = 0
    for frame in clip[:, np.newaxis]:
        kept = video.run({"frame": frame, "state": kept}, keep=["total"], only=["total"])["total"]
        video.run({"frame": frame, "state": in_place}, out={"total": in_place})
    assert isinstance(kept, cnn_cifar.DeviceArray)
    assert (kept.shape, kept.dtype) == (in_place.shape, np.float32)
    np.testing.assert_array_equal(np.asarray(kept), clip.sum(0, keepdims=True))
    np.testing.assert_array_equal(in_place, clip.sum(0, keepdims=True))
    assert list(video.run({"frame": kept, "state": kept}, only="shown")) == ["shown"]


def test_types_are_kept_from_end_to_end_and_between_models(video, tmp_path):
    graph = """net (float16[n, 2, 96, 128] x) => (float16[n, 2, 96, 128] y, int64[n, 96, 128] best,
        bool[n, 2, 96, 128] low) {
        y = Abs(x)  best = ArgMax<axis = 1, keepdims = 0>(x)  low = Less(x, y) }"""
    second = cnn_cifar.Session(model_of(graph, tmp_path))
    frame = frames(3)
    total = video.run({"frame": frame, "state": frame}, keep=["total"])["total"]
    expected = {"y": np.abs(2 * frame).astype("f2"), "best": frame.argmax(1), "low": frame < 0}
    for keep in ([], expected):
        found = second.run(total, keep=keep)
        for name, values in expected.items():
            np.testing.assert_array_equal(np.asarray(found[name]), values, strict=True)


def test_bytes_are_normalised_only_as_the_model_says(tmp_path):
    graph = "net (float[n, 3, 4, 5] x) => (float[n, 3, 4, 5] y) { y = Neg(x) }"
    pixels = np.arange(120, dtype=np.uint8).reshape(2, 3, 4, 5)
    session = cnn_cifar.Session(model_of(graph, tmp_path, mean=[0.1, 0.2, 0.3], std=0.5, bgr=True))
    expected = (pixels[:, ::-1] / 255 - np.reshape([0.1, 0.2, 0.3], (3, 1, 1))) / -0.5
    for held in (pixels, channels_last(pixels)):
        np.testing.assert_allclose(session.run(held)["y"], expected, atol=1e-6, equal_nan=False)
    with pytest.raises(cnn_cifar.InputError, match="must be float32, not uint8"):
        cnn_cifar.Session(model_of(graph, tmp_path)).run(pixels)


def test_what_is_not_finite_passes_through_and_no_images_give_none(video):
    frame = frames(1)
    frame[0, 0, 0, :3] = np.nan, np.inf, -np.inf
    np.testing.assert_array_equal(video.run({"frame": frame, "state": frame})["total"], 2 * frame)
    assert video.run({"frame": frames(0), "state": frames(0)})["shown"].shape == (0, *SHAPE)


def test_submitted_calls_keep_their_arrays_and_outlive_their_session(tmp_path):
    session = cnn_cifar.Session(model_of(VIDEO, tmp_path), batch=2)
    calls = [session.submit({"frame": frames(3, n), "state": frames(3)}) for n in range(12)]
    bad = session.submit({"frame": frames(1)})
    cancelled = [call.cancel() for call in calls[-2:]]
    assert all(isinstance(call, Future) for call in calls)
    del session
    gc.collect()
    for n, call in enumerate(calls[:-2]):
        np.testing.assert_array_equal(call.result()["total"], frames(3, n) + frames(3))
    assert [call.cancelled() for call in calls[-2:]] == cancelled
    assert "'state' is missing" in str(bad.exception())


def test_a_call_lets_go_of_its_arrays(video):
    frame = frames(1)
    alive = weakref.ref(frame)
    result = video.run({"frame": frame, "state": frame})
    del frame
    assert alive() is None
    assert result["total"].flags.writeable


def test_threads_share_a_session(video):
    def is_right(seed):
        frame = frames(1 + seed % 5, seed)
        return (video.run({"frame": frame, "state": frame})["shown"] == -2 * frame).all()

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(is_right, range(60)))


@pytest.mark.skipif("OPENCL_LAYERS" in os.environ, reason="this is the run on a card")
def test_all_of_this_holds_on_a_card_with_memory_of_its_own():
    layer = BUILD / "tests" / "libfaulty_opencl.so"
    if not layer.exists():
        pytest.skip(f"{layer} is not built; run tools/test")
    environment = os.environ | {"OPENCL_LAYERS": str(layer), "FAULTY_CARD": "pthread"}
    probe = [sys.executable, "-c", "import cnn_cifar; print(cnn_cifar.devices()[0].kind)"]
    if subprocess.check_output(probe, env=environment, text=True).strip() != "gpu":
        pytest.skip("this loader takes no layers, or the device is not PoCL 3's")
    command = [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", __file__]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout

"""How weights are stored, what is refused, and what the command line makes of a model."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import vgg16
from benchmark import onnx_model
from engines import Engines, RefusalError, assert_close, cnn_cifar, noise, onnx_runtime
from net import Net

IMAGES = noise(2, 3, 4, 4)


def small_net() -> Net:
    net = Net("n", 3, 4, 4)
    net.convolve(2, 3)
    return net


def assert_refused(engines: Engines, model: Net | Path, *causes: str) -> str:
    path = engines.save(model.model()) if isinstance(model, Net) else model
    with pytest.raises(RefusalError) as refusal:
        cnn_cifar("--model", path)
    for text in (path.name, *causes):
        assert text in str(refusal.value)
    return str(refusal.value)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "kind", [TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE]
)
def test_weights_of_every_float_type(engines: Engines, kind: int, raw: bool) -> None:
    values = noise(3, 1, 1).astype(helper.tensor_dtype_to_np_dtype(kind))
    tensor = helper.make_tensor("w", kind, values.shape, values.tobytes() if raw else values, raw)
    net = Net("n", 3, 4, 4)
    net.node("Constant", value=tensor)
    net.node("Mul", "x", net.then("Cast", to=TensorProto.FLOAT))
    expected = (IMAGES * values.astype(np.float32)).reshape(2, -1)
    assert_close(engines.reference(engines.save(net.model()), IMAGES), expected, 1e-6)


def with_side_file(folder: Path, location: str = "weights.data") -> Path:
    folder.mkdir()
    path = folder / "net.onnx"
    onnx.save(
        small_net().model(),
        path,
        save_as_external_data=True,
        location="weights.data",
        size_threshold=0,
    )
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    return path


def test_weights_in_a_side_file_are_read_and_never_overwritten(engines: Engines) -> None:
    path = with_side_file(engines.folder / "model")
    assert_close(engines.reference(path, IMAGES), onnx_runtime(path, IMAGES))
    with pytest.raises(RefusalError, match=r"weights\.data"):
        cnn_cifar("--model", path, "--output", path.parent / "weights.data")


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_a_side_file_must_be_in_the_models_folder(engines: Engines, way: str) -> None:
    outside = engines.folder / "model2" / "weights.data"
    location = {"parent": "../model2/weights.data", "absolute": str(outside), "link": "link"}[way]
    with_side_file(outside.parent)
    path = with_side_file(engines.folder / "model", location)
    (path.parent / "link").symlink_to(outside)
    assert_refused(engines, path, "not inside the model's folder")


def test_both_files_may_be_links_into_one_store(engines: Engines) -> None:
    path = with_side_file(engines.folder / "snapshot")
    expected = onnx_runtime(path, IMAGES)
    (engines.folder / "blobs").mkdir()
    for number, file in enumerate(list(path.parent.iterdir())):
        file.rename(engines.folder / f"blobs/{number}")
        file.symlink_to(f"../blobs/{number}")
    assert_close(engines.reference(path, IMAGES), expected)


def test_a_model_may_be_a_link_to_a_file_without_a_name(engines: Engines) -> None:
    path = engines.save(small_net().model())
    expected = onnx_runtime(path, IMAGES)
    with path.open() as held:
        path.unlink()
        path.symlink_to(f"/proc/{os.getpid()}/fd/{held.fileno()}")
        assert_close(engines.reference(path, IMAGES), expected)


def test_a_short_or_missing_side_file_is_named(engines: Engines) -> None:
    path = with_side_file(engines.folder / "model")
    os.truncate(path.parent / "weights.data", 100)
    assert_refused(engines, path, "weights.data", "expected at least 216 bytes, found 100")
    (path.parent / "weights.data").unlink()
    assert_refused(engines, path, "weights.data", "No such file")


@pytest.mark.parametrize("length", [0, 1, 150])
def test_a_truncated_model_is_refused(engines: Engines, length: int) -> None:
    path = engines.save(small_net().model())
    os.truncate(path, length)
    assert_refused(engines, path, f"its {length} bytes are not a whole ONNX model")


def test_every_unsupported_node_is_listed(engines: Engines) -> None:
    net = small_net()
    net.then("Det")
    net.then("Relu")
    net.then("Relu", domain="com.example")
    net.node("Pad", "x", [0, 0, 1, 1, 0, 0, 1, 1], mode="mirror")
    listed = ["3 of its nodes", "Det1 (Det)", "Relu3 (com.example.Relu)", "Pad4 (Pad): the mode"]
    assert "Relu2" not in assert_refused(engines, net, *listed)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "cause"),
    [
        ("Conv", [noise(2, 4, 3, 3)], {}, "does not suit 3 channels"),
        ("Conv", [noise(2, 3, 3, 3)], {"strides": [0, 1]}, "stride must be between"),
        ("Conv", [noise(2, 3, 1, 1) * np.inf], {}, "inf"),
        ("Conv", ["x"], {}, "input 2 must be a constant"),
        ("ConvTranspose", [noise(3, 2, 2, 2)], {"strides": [30000, 30000]}, "past the limit"),
        ("Expand", [[2, 3, 4, 4, 2**40]], {}, "do not broadcast"),
        ("Pad", [[0, 0, 0, 0, 0, 0, 2**40, 0]], {}, "past the limit"),
        ("Reshape", [[2, 47]], {}, "cannot reshape"),
        ("ReduceMean", [], {"axes": [0]}, "across the images"),
        ("Add", ["nowhere"], {}, "nothing makes"),
    ],
)
def test_a_bad_node_is_named_with_its_fault(
    engines: Engines, operator: str, inputs: list[Any], attributes: dict[str, Any], cause: str
) -> None:
    net = Net(2, 3, 4, 4)
    net.then(operator, *inputs, **attributes)
    assert_refused(engines, net, f"{operator}0", cause)


def test_an_open_size_needs_images_or_an_option(engines: Engines) -> None:
    net = Net("n", 3, "height", "width")
    net.then("Relu")
    with pytest.raises(RefusalError, match=r"model\.onnx.*open; give one with --input-size"):
        cnn_cifar("plan", "--model", engines.save(net.model()))


def test_obstacles_of_one_kind_share_a_line(engines: Engines) -> None:
    net = small_net()
    for _ in range(12):
        net.then("Relu", domain="com.example")
    message = assert_refused(engines, net, "12 of its nodes", "(com.example.Relu) and 11 more")
    assert len(message.splitlines()) == 2


def test_bytes_are_normalised_only_as_the_user_says(engines: Engines) -> None:
    net = small_net()
    net.then("Flatten")
    path = engines.save(net.model())
    pixels = np.random.default_rng(4).integers(0, 256, IMAGES.shape, np.uint8)
    np.save(engines.folder / "pixels.npy", pixels)
    logits = engines.folder / "logits.npy"
    job: list[str | Path] = [
        "--model",
        path,
        "--images",
        engines.folder / "pixels.npy",
        "--logits",
        logits,
    ]
    scaled = (pixels / 255).astype(np.float32)

    with pytest.raises(RefusalError, match="--preprocess"):
        cnn_cifar(*job)
    cnn_cifar(*job, "--preprocess", "unit")
    assert_close(np.load(logits), onnx_runtime(path, scaled))
    cnn_cifar(*job, "--mean", "0.5", "--std", "0.25")
    assert_close(np.load(logits), onnx_runtime(path, (scaled - 0.5) * 4))


def test_the_courses_vgg_converts_back_to_its_network_bin(engines: Engines) -> None:
    weights, again = engines.folder / "network.bin", engines.folder / "again.bin"
    tensors = ((noise(*layer.weight_shape), noise(layer.outputs)) for layer in vgg16.LAYERS)
    vgg16.write_network(weights, tensors)
    model = onnx_model.build(weights)
    command: list[str | Path] = ["convert", "--model", engines.save(model), "--output", again]
    with pytest.raises(RefusalError, match=r"mean of 0\.473361 and a deviation of 0\.251569"):
        cnn_cifar(*command)
    cnn_cifar(*command, "--mean", "0.473361", "--std", "0.251569")
    assert again.read_bytes() == weights.read_bytes()

    model.graph.node[-1].op_type = "Identity"
    with pytest.raises(RefusalError, match=r"differs at layer Gemm.*safetensors"):
        cnn_cifar("convert", "--model", engines.save(model), "--output", again, "--force")


def test_resnet20_matches_its_recorded_logits(engines: Engines) -> None:
    data = Path(os.environ.get("CNN_CIFAR_TEST_DATA", ""))
    if not (data / "onnx/resnet20.onnx").exists():
        pytest.skip("CNN_CIFAR_TEST_DATA does not name a folder with onnx/resnet20.onnx")
    logits = engines.folder / "logits.npy"
    cnn_cifar(
        *("--model", data / "onnx/resnet20.onnx", "--images", data / "cifar10/test_batch.bin"),
        *(
            "--count",
            1000,
            "--mean",
            str(120.707 / 255),
            "--std",
            str(64.15 / 255),
            "--logits",
            logits,
        ),
    )
    assert_close(np.load(logits), np.load(data / "onnx/resnet20.logits.npy"), 1e-3)

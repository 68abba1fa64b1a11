"""`cnn_cifar run`: several inputs and outputs, open sizes, batches and pictures."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.typing import NDArray
from onnx import TensorProto, helper
from PIL import Image

from engines import BUILD, Engines, RefusalError, assert_close, cnn_cifar, noise
from net import Net

Arrays = dict[str, NDArray[Any]]


def with_ports(net: Net, outputs: list[str], **inputs: list[int | str]) -> onnx.ModelProto:
    model = net.model()
    del model.graph.output[:]
    model.graph.output.extend(helper.make_tensor_value_info(name, 1, None) for name in outputs)
    model.graph.input.extend(helper.make_tensor_value_info(n, 1, s) for n, s in inputs.items())
    return model


def run(engines: Engines, model: onnx.ModelProto, feed: Arrays, *options: str | Path) -> Arrays:
    arguments: list[str | Path] = ["--model", engines.save(model), *options]
    for name, array in feed.items():
        np.save(engines.folder / f"{name}.npy", array)
        arguments += ["--input", f"{name}={engines.folder / name}.npy"]
    report = cnn_cifar("run", *arguments, "--output", engines.folder / "out", "--json")
    outputs = json.loads(report.stdout)["outputs"]
    assert all(list(np.load(each["file"]).shape) == each["shape"] for each in outputs)
    return {each["name"]: np.load(each["file"]) for each in outputs}


def check(engines: Engines, model: onnx.ModelProto, **feed: NDArray[Any]) -> None:
    found = run(engines, model, feed, "--batch", "2")
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    assert list(found) == [output.name for output in model.graph.output]
    for ours, theirs in zip(found.values(), expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert_close(ours, theirs)


def test_several_inputs_and_outputs_of_open_sizes(engines: Engines) -> None:
    net = Net("n", 3, "height", "width")
    features = net.convolve(4, 3, pads=[1, 1, 1, 1])
    net.then("Mul", "mask")
    net.then("Add", "shift")
    scores = net.then("Softmax", axis=1)
    same = net.then("Identity")
    wide = net.then("Cast", to=TensorProto.DOUBLE)
    model = with_ports(
        net, [scores, features, same, wide], mask=["n", 1, "height", "width"], shift=[4, 1, 1]
    )
    model.graph.output[-1].type.tensor_type.elem_type = TensorProto.DOUBLE
    check(engines, model, x=noise(3, 3, 5, 7), mask=noise(3, 1, 5, 7), shift=noise(4, 1, 1))


def test_a_batch_is_followed_to_wherever_it_ends(engines: Engines) -> None:
    net = Net("n", 4, 6)
    sizes = net.then("Shape")
    count = net.then("Slice", [0], [1])
    net.node("Expand", net.weights(1, 4, 6), net.node("Concat", count, [1, 1], axis=0))
    net.then("Add", "x")
    sequence = net.then("Transpose", perm=[1, 0, 2])
    net.then("Reshape", [-1, 6])
    rows = net.then("MatMul", net.weights(6, 6))
    net.then("Reshape", net.node("Gather", sizes, [1, 0, 2]))
    net.nodes[-1].input[0] = rows
    heads = net.then("Reshape", [4, -1, 3])
    check(engines, with_ports(net, [sequence, rows, heads]), x=noise(3, 4, 6))


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes"),
    [
        ("Softmax", [], {"axis": 0}),
        ("ReduceMean", [], {"axes": [0]}),
        ("ReduceMax", [], {}),
        ("Concat", ["x"], {"axis": 0}),
        ("Slice", [[0], [1], [0]], {}),
        ("Slice", [[-1], [-100], [0], [-1]], {}),
        ("Gather", [[0]], {}),
        ("Pad", [[1, 0, 0, 0]], {}),
        ("Add", [noise(2, 4)], {}),
        ("Gemm", [noise(1, 3)], {"transA": 1}),
        ("Reshape", [[2, -1]], {}),
        ("Reshape", [[1, 4]], {}),
    ],
)
def test_images_that_affect_one_another_are_refused(
    engines: Engines, operator: str, inputs: list[Any], attributes: dict[str, Any]
) -> None:
    net = Net("n", 4)
    net.then(operator, *inputs, **attributes)
    with pytest.raises(RefusalError, match=rf"one image at a time, not 2.*{operator}0"):
        run(engines, net.model(), {"x": noise(2, 4)})


@pytest.mark.parametrize("stride", [4, 2])
def test_indices_that_count_the_images_must_keep_each_to_itself(
    engines: Engines, stride: int
) -> None:
    net = Net("n", 4)
    net.then("Shape")
    net.node("Range", 0, net.then("Gather", 0), 1)
    net.then("Mul", stride)
    net.then("Unsqueeze", [1])
    indices = net.then("Add", [3, 0, 1])
    net.node("Gather", net.node("Reshape", "x", [-1]), indices)
    if stride == 4:
        check(engines, net.model(), x=noise(3, 4))
    else:
        with pytest.raises(RefusalError, match="Gather7"):
            run(engines, net.model(), {"x": noise(3, 4)})


def test_classes_are_whole_numbers_and_make_a_mask(engines: Engines) -> None:
    net = Net("n", 2, 3, 4)
    net.then("ArgMax", axis=1, keepdims=0)
    model = net.model()
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    images = noise(2, 2, 3, 4)
    check(engines, model, x=images)
    run(engines, model, {"x": images}, "--batch", "2", "--png")
    red = np.asarray(Image.open(engines.folder / "out/ArgMax0-1.png"))[..., 0]
    np.testing.assert_array_equal(red, 128 * images[1].argmax(axis=0))


def test_a_value_that_depends_on_the_batchs_size_runs_for_one_image(engines: Engines) -> None:
    net = Net("n", 4)
    net.then("Size")
    net.node("Div", "x", net.then("Cast", to=TensorProto.FLOAT))
    check(engines, net.model(), x=noise(1, 4))
    with pytest.raises(RefusalError, match="Div2"):
        run(engines, net.model(), {"x": noise(2, 4)})


def test_a_fixed_batch_takes_any_number_of_images(engines: Engines) -> None:
    images = noise(3, 4, 5)
    for batch, expected in {2: images.swapaxes(0, 1), 1: images[:, :, None]}.items():
        net = Net(batch, 4, 5)
        net.then("Transpose", perm=[1, 0, 2])
        np.testing.assert_array_equal(run(engines, net.model(), {"x": images})[net.last], expected)


def test_bench_times_every_output_of_a_model_that_is_no_classifier(engines: Engines) -> None:
    net = Net("n", 1, "height", "width")
    path = engines.save(with_ports(net, [net.node("Relu", "x"), net.node("Tanh", "x")]))
    options = ["--input-size", "4", "--batch", "2", "--repeats", "1", "--profile", "--json"]
    (result,) = json.loads(cnn_cifar("bench", "--model", path, *options).stdout)["results"]
    steps = str(result["profile"])
    assert ("Relu0" in steps, "Tanh1" in steps, "softmax" in steps) == (True, True, False)
    assert (result["job_images"], result["images_per_second"] > 0) == (2, True)


def write_picture(path: Path, height: int, width: int) -> NDArray[np.uint8]:
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(pixels).save(path)
    return pixels


def test_pictures_go_in_and_pictures_and_masks_come_out(engines: Engines) -> None:
    net = Net("n", "height", "width", 3)
    planes = net.then("Transpose", perm=[0, 3, 1, 2])
    classes = net.then("Concat", planes, axis=1)
    photo = engines.folder / "photo.png"
    pixels = write_picture(photo, 5, 7)
    model = with_ports(net, [planes, classes])
    photo_in: list[str | Path] = ["--preprocess", "unit", "--images", photo]
    found = run(engines, model, {}, *photo_in, "--png")
    assert_close(found[planes][0], pixels.transpose(2, 0, 1) / np.float32(255))
    np.testing.assert_array_equal(Image.open(engines.folder / f"out/{planes}-0.png"), pixels)
    palette = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]])
    mask = palette[pixels.argmax(axis=2)]
    np.testing.assert_array_equal(Image.open(engines.folder / f"out/{classes}-0.png"), mask)
    run(engines, model, {}, *photo_in, "--png", "mask")
    np.testing.assert_array_equal(Image.open(engines.folder / f"out/{planes}-0.png"), mask)

    write_picture(engines.folder / "other.png", 6, 7)
    both = [*photo_in, engines.folder / "other.png"]
    with pytest.raises(RefusalError, match=r"other\.png is 3x6x7, .*--each.*--input-size"):
        run(engines, model, {}, *both)
    assert run(engines, model, {}, *both, "--input-size", "5,7", "--stretch")[planes].shape == (
        2,
        3,
        5,
        7,
    )


@pytest.mark.parametrize(
    "preparation",
    [["--mean", "0.5", "--std", "0.5"], ["--mean", "0.4,0.5,0.6", "--std", "0.2,0.3,0.1", "--bgr"]],
)
def test_a_drawing_undoes_the_preparation(engines: Engines, preparation: list[str]) -> None:
    net = Net("n", 3, 5, 7)
    same = net.then("Identity")
    photo = engines.folder / "photo.png"
    pixels = write_picture(photo, 5, 7) // 2 + 128  # Bright, so that no value shows the scale.
    Image.fromarray(pixels).save(photo)
    run(engines, with_ports(net, [same]), {}, "--images", photo, *preparation, "--png")
    np.testing.assert_array_equal(Image.open(engines.folder / f"out/{same}-0.png"), pixels)


def test_a_scale_is_stated_by_the_model_or_the_user(engines: Engines) -> None:
    net = Net("n", 1, 2, 2)
    free = net.then("Neg")
    bounded = net.then("Tanh")
    feed = {"x": np.full((1, 1, 2, 2), -0.2, np.float32)}

    def level(output: str, *options: str) -> int:
        run(engines, with_ports(net, [output]), feed, *options)
        return int(np.asarray(Image.open(engines.folder / f"out/{output}-0.png"))[0, 0])

    assert level(bounded, "--png") == 153
    assert level(free, "--png", "--png-scale", "-1,1") == 153
    assert level(free, "--png", "--png-scale", "0,1") == 51
    with pytest.raises(RefusalError, match="--png-scale"):
        level(free, "--png")


def test_values_off_the_inputs_scale_are_not_drawn(engines: Engines) -> None:
    net = Net("n", 3, 5, 7)
    negative = net.then("Neg")
    write_picture(photo := engines.folder / "photo.png", 5, 7)
    options: list[str | Path] = ["--images", photo, "--mean", "0", "--std", "1", "--png"]
    with pytest.raises(RefusalError, match=r"do not lie on the scale 0\.\.1"):
        run(engines, with_ports(net, [negative]), {}, *options)


@pytest.mark.parametrize("large", [np.s_[0, 0, 0], np.s_[0, :, :4]], ids=["one", "boxes"])
def test_large_values_hide_no_wrong_small_one(engines: Engines, large: Any) -> None:
    net = Net("n", 20, 6)
    output = net.then("Abs")
    values = np.full((1, 20, 6), 0.01, np.float32)
    values[large] = 1e4
    (dumps := engines.folder / "dumps").mkdir()
    np.save(engines.folder / "x.npy", values)
    arguments = ["--model", engines.save(with_ports(net, [output])), "--expect", dumps]
    arguments += ["--input", engines.folder / "x.npy", "--json"]

    def compared(wrong_by: float) -> Any:
        values[0, 7, 5] += wrong_by
        np.save(dumps / f"{output}.npy", values)
        done = subprocess.run(
            [BUILD / "cnn_cifar", "run", *arguments], capture_output=True, check=False
        )
        return json.loads(done.stdout)["expect"]

    assert compared(1e-6)["passed"]
    assert compared(1e-3)["difference"]["place"] == [0, 7, 5]


@pytest.mark.parametrize(
    ("feed", "options", "cause"),
    [
        ({"x": noise(1, 4, 2, 2)}, [], r"must be \[n, 3, \?, 2\], not \[1, 4, 2, 2\]"),
        ({"x": noise(1, 3, 2, 2)}, ["--input-size", "4,2"], r"must be \[n, 3, 4, 2\]"),
        ({"x": noise(1, 3, 2, 2)}, ["--input-size", "2,4"], "a width of 4"),
        ({"x": noise(1, 3, 2, 2)}, ["--mean", "0.5"], "not normalised"),
        ({"x": noise(1, 3, 2, 2)}, ["--bgr"], "not resized or reordered"),
        ({"x": noise(1, 3, 1, 2)}, ["--png"], "no output"),
        ({"x": noise(0, 3, 2, 2)}, [], "no images"),
        ({"x": np.zeros((1, 3, 2, 2), np.uint8)}, [], "must be float32, not uint8"),
        ({"y": noise(1, 3, 2, 2)}, [], "no input 'y'. It has 'x'"),
        ({}, [], "needs --input or --images"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    engines: Engines, feed: Arrays, options: list[str], cause: str
) -> None:
    net = Net("n", 3, "height", 2)
    net.then("Relu")
    with pytest.raises(RefusalError, match=cause):
        run(engines, net.model(), feed, *options)
    assert not (engines.folder / "out").exists()


def test_an_output_never_replaces_an_input_or_leaves_its_folder(engines: Engines) -> None:
    net = Net("n", 4)
    for name in ("../y", ".._y"):
        net.node("Relu", "x")
        net.nodes[-1].output[0] = name
    model = with_ports(net, ["../y", ".._y"])
    check(engines, model, x=noise(1, 4))
    out = engines.folder / "out"
    assert sorted(path.name for path in out.iterdir()) == ["_.._y.npy", "_.._y_.npy"]
    with pytest.raises(RefusalError, match="would destroy the input"):
        run(engines, model, {}, "--input", out / "_.._y.npy")


def test_a_long_job_is_written_in_parts_and_only_as_asked(engines: Engines) -> None:
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        net (float[n, 3, 512, 512] x) => (float[n, 3, 512, 512] less, float[n, 3, 512, 512] size) {
        less = Neg(x)  size = Abs(x) }""")
    images = noise(16, 3, 512, 512)  # Two whole parts, and a shorter one.
    found = run(engines, model, {"x": images}, "--only", "size")
    assert [path.name for path in (engines.folder / "out").iterdir()] == ["size.npy"]
    np.testing.assert_array_equal(found["size"], abs(images), strict=True)
    with pytest.raises(RefusalError, match=r"no output 'more'\. It has less, size"):
        run(engines, model, {"x": images}, "--only", "more")


def test_pictures_of_mixed_sizes_are_classified_each_at_its_own(engines: Engines) -> None:
    model = engines.save(
        onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        net (float[n, 3, h, w] x) => (float[n, 3] y) {
        y = ReduceMax<axes = [2, 3], keepdims = 0>(x) }""")
    )
    random = np.random.default_rng(0)
    pictures = [random.integers(0, 256, (*size, 3), np.uint8) for size in [(2, 3), (4, 2), (2, 3)]]
    files = [engines.folder / f"{number}.png" for number in range(len(pictures))]
    for picture, file in zip(pictures, files, strict=True):
        Image.fromarray(picture).save(file)
    logits = engines.folder / "logits.npy"
    cnn_cifar("--model", model, "--preprocess", "bytes", "--images", *files, "--logits", logits)
    assert_close(np.load(logits), np.float32([picture.max((0, 1)) for picture in pictures]))


def test_the_profile_of_mixed_sizes_counts_the_work_of_each(engines: Engines) -> None:
    net = Net("n", 3, "h", "w")
    net.then("Conv", np.ones((4, 3, 1, 1), np.float32))
    net.then("ReduceMax", axes=[2, 3], keepdims=0)
    job = ["--model", engines.save(net.model()), "--preprocess", "unit", "--profile", "--json"]
    files = [engines.folder / f"{side}.png" for side in (4, 12)]
    for file in files:
        Image.new("RGB", (int(file.stem),) * 2).save(file)

    def operations(*pictures):
        steps = json.loads(cnn_cifar(*job, "--images", *pictures).stdout)["profile"]
        return sum(step["gflops"] * step["seconds"] for step in steps) * 1e9

    assert operations(*files) == pytest.approx(2 * 4 * 3 * (4 * 4 + 12 * 12))


def test_a_folder_of_mixed_sizes_keeps_its_labels_and_names_a_misfit(engines: Engines) -> None:
    net = Net("n", 3, "h", "w")
    net.then("MaxPool", kernel_shape=[2, 2])
    net.then("ReduceMax", axes=[2, 3], keepdims=0)
    folder = engines.folder / "photos"
    for number, colour in enumerate(["red", "green", "blue", "red"]):
        (folder / str(number % 3)).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (9 - number, 3), colour).save(folder / f"{number % 3}/{number}.png")
    job = ["--model", engines.save(net.model()), "--preprocess", "unit", "--images", folder]
    page = engines.folder / "report.html"
    summary = json.loads(cnn_cifar(*job, "--report", page, "--json").stdout)
    assert (summary["images"], summary["accuracy"]) == (4, 1)
    Image.new("RGB", (1, 1)).save(folder / "2/dot.png")
    with pytest.raises(RefusalError, match=r"(?s)dot\.png: .*at least 2"):
        cnn_cifar(*job)


def test_an_output_of_varying_length_has_a_file_for_each_image(engines: Engines) -> None:
    net = Net("n", 6)
    net.then("Relu")
    name = net.then("NonZero")
    model = net.model()
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    images = np.float32([[1, 0, 2, -1, 0, 3], [0] * 6, [0, 0, 0, 5, 0, 0]])
    assert run(engines, model, {"x": images[:1]})[name].tolist() == [[0, 0, 0], [0, 2, 5]]
    run(engines, model, {"x": images})
    for number, image in enumerate(images):
        found = np.load(engines.folder / f"out/{name}-{number}.npy")
        np.testing.assert_array_equal(found, np.array(np.nonzero(image[None] > 0)), strict=True)

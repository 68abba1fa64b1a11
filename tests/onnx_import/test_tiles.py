"""`run --tile` and `run --each`: tiles, padding, and a result for each picture."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.typing import NDArray
from PIL import Image

from engines import SWEEP, Engines, Floats, RefusalError, assert_close, cnn_cifar, noise
from net import Net

Size = tuple[int, int]
SAME = {"pads": [1, 1, 1, 1]}
HALVING = {"kernel_shape": [2, 2], "strides": [2, 2]}
only_in_a_sweep = pytest.mark.skipif(not SWEEP, reason="set CNN_CIFAR_ONNX_SWEEP to run it")


def open_net() -> Net:
    return Net("n", 3, "height", "width")


def resize(net: Net, scale: float, **attributes: Any) -> str:
    return net.then("Resize", "", np.float32([1, 1, scale, scale]), **attributes)


def upscaler(net: Net) -> None:
    """Takes any size, and its scale of 3 has no exact inverse."""
    smooth = resize(net, 3, mode="cubic")
    net.node("Pad", "x", [0, 0, 2, 2, 0, 0, 2, 2], mode="reflect")
    net.convolve(4, 3, 5)
    net.convolve(27, 4, pads=[2, 2, 2, 2], dilations=[2, 2])
    net.then("DepthToSpace", blocksize=3, mode="CRD")
    net.then("Add", smooth)


def unet(net: Net) -> None:
    """Takes multiples of 4."""
    fine = net.convolve(4, 3, **SAME)
    net.then("MaxPool", **HALVING)
    middle = net.convolve(4, 4, **SAME)
    net.then("AveragePool", **HALVING)
    net.then("ConvTranspose", net.weights(4, 4, 4, 4), strides=[2, 2], **SAME)
    net.then("Add", middle)
    resize(net, 2, mode="linear")
    net.then("Concat", fine, axis=1)
    net.convolve(2, 8, **SAME)


def strided(net: Net) -> None:
    """Its padding and its rounding depend on the size's remainder, and channels come last."""
    net.convolve(4, 3, strides=[2, 3], auto_pad="SAME_UPPER")
    net.then("MaxPool", kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    net.then("Transpose", perm=[0, 2, 3, 1])


def unpadded(net: Net) -> None:
    net.convolve(4, 3, 5)
    net.convolve(4, 4, strides=[2, 2])
    net.then("ConvTranspose", net.weights(4, 2, 3, 3), strides=[2, 2], output_padding=[1, 0])
    net.then("Slice", [1, 2], [-3, -1], [2, 3])


def unshuffled(net: Net) -> None:
    net.then("SpaceToDepth", blocksize=2)
    net.convolve(8, 12, **SAME)
    net.then("AveragePool", kernel_shape=[3, 3], **SAME)
    net.then("DepthToSpace", blocksize=2)
    net.then("Softmax", axis=1)


def resized_to_its_skip(net: Net, mode: str = "nearest") -> None:
    fine = net.convolve(3, 3, **SAME)
    coarse = net.then("MaxPool", **HALVING)
    rules = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    net.node("Resize", coarse, "", "", net.node("Shape", fine), mode=mode, **rules)
    net.then("Add", fine)


def padding_itself(net: Net) -> None:
    """To multiples of 32, which no stride shows, and cropped back."""
    sides = net.node("Slice", net.node("Shape", "x"), [2], [4])
    lacking = net.node("Mod", net.node("Neg", sides), [32])
    net.node("Pad", "x", net.node("Concat", [0] * 6, lacking, axis=0), mode="edge")
    net.convolve(12, 3, 5, pads=[2, 2, 2, 2], strides=[2, 2])
    net.then("DepthToSpace", blocksize=2, mode="CRD")
    net.then("Slice", [0, 0], sides, [2, 3])


def gated(net: Net) -> None:
    features = net.convolve(3, 3, **SAME)
    net.then("GlobalAveragePool")
    net.then("Sigmoid")
    net.then("Mul", features)


def normalised(net: Net) -> None:
    net.then("InstanceNormalization", np.float32([1, 2, 3]), np.float32([0, 1, 2]))


def corner_aligned(net: Net) -> None:
    resize(net, 2, mode="linear", coordinate_transformation_mode="align_corners")


def wrapped(net: Net) -> None:
    net.opset = 19
    net.then("Pad", [0, 0, 1, 1, 0, 0, 1, 1], mode="wrap")
    net.convolve(3, 3)


def scaled_by_size(net: Net) -> None:
    sides = net.node("Cast", net.node("Slice", net.node("Shape", "x"), [2], [4]), to=1)
    net.node("Add", "x", net.node("Div", net.node("ReduceMin", sides, keepdims=0), 1e4))


def with_coordinates(net: Net) -> None:
    width = net.node("Cast", net.node("Gather", net.node("Shape", "x"), np.int64(3)), to=1)
    net.node("Add", "x", net.node("Range", 0.0, width, 1.0))


def saved(engines: Engines, build: Callable[[Net], None], net: Net | None = None) -> Path:
    net = net or open_net()
    build(net)
    return engines.save(net.model())


def whole(model: Path | onnx.ModelProto, images: NDArray[Any]) -> Floats:
    source = model if isinstance(model, Path) else model.SerializeToString()
    result: Floats = onnxruntime.InferenceSession(source).run(None, {"x": images})[0]
    return result


def write_pictures(folder: Path, sizes: dict[str, Size]) -> dict[str, Floats]:
    """Returns them as a model gets them with `--preprocess unit`."""
    images = {}
    for name, size in sizes.items():
        pixels = np.random.default_rng(size).integers(0, 256, (*size, 3), np.uint8)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
        images[name] = pixels.transpose(2, 0, 1)[None] / np.float32(255)
    return images


def run_on(engines: Engines, model: Path, *options: Any) -> Any:
    pictures = ["--images", engines.folder / "in", "--preprocess", "unit"]
    done = cnn_cifar(
        "run", "--model", model, *pictures, "--output", engines.folder / "out", *options
    )
    return json.loads(done.stdout) if "--json" in options else done.stdout


def run_on_array(engines: Engines, model: Path, images: Floats, *options: Any) -> Any:
    """The first output, and the summary."""
    np.save(engines.folder / "x.npy", images)
    files = ["--input", engines.folder / "x.npy", "--output", engines.folder / "out"]
    report = json.loads(cnn_cifar("run", "--model", model, *files, "--json", *options).stdout)
    return np.load(report["outputs"][0]["file"]), report


def mirrored(images: Floats, size: Size) -> Floats:
    lacking = [(0, wanted - own) for wanted, own in zip(size, images.shape[2:], strict=True)]
    return np.pad(images, [(0, 0), (0, 0), *lacking], "reflect")


@pytest.mark.parametrize(
    "build",
    [upscaler, unet, strided]
    + [
        pytest.param(build, marks=only_in_a_sweep)
        for build in (unpadded, unshuffled, resized_to_its_skip, padding_itself)
    ],
)
def test_tiles_give_the_whole_pictures_result(engines: Engines, build: Any) -> None:
    model = saved(engines, build)
    random = np.random.default_rng(list(build.__name__.encode()))
    sizes = [(97, 131), (12, 150), *random.integers(70, 180, (8 if SWEEP else 1, 2)).tolist()]
    images = write_pictures(engines.folder / "in", {f"{n}.png": s for n, s in enumerate(sizes)})
    results = run_on(engines, model, "--each", "--tile", 32, "--json")["results"]
    multiple = {unet: 4, unshuffled: 2}.get(build, 1)
    for image, size, result in zip(images.values(), sizes, results, strict=True):
        padded = [-(-side // multiple) * multiple for side in size]
        expected = whole(model, mirrored(image, (padded[0], padded[1])))
        if multiple > 1:
            expected = expected[:, :, : size[0], : size[1]]
        assert result["tiles"]["exact"], result["tiles"]["cause"]
        assert result["tiles"]["size"][1] < size[1]
        assert result.get("padded", list(size)) == padded
        found = np.load(result["outputs"][0]["file"])
        assert found.shape == expected.shape
        assert_close(found, expected)


def test_a_model_of_fixed_size_tiles_at_its_own(engines: Engines) -> None:
    model = saved(engines, unet, Net(1, 3, 48, 64))
    free = open_net()
    unet(free)
    images = noise(2, 3, 100, 140)
    found, report = run_on_array(engines, model, images, "--tile", 500)
    assert (report["tiles"]["size"], report["tiles"]["exact"]) == ([48, 64], True)
    assert_close(found, whole(free.model(), images))

    small = write_pictures(engines.folder / "in", {"small.png": (9, 30)})["small.png"]
    found = np.load(run_on(engines, model, "--tile", 64, "--json")["outputs"][0]["file"])
    assert_close(found, whole(model, mirrored(small, (48, 64)))[:, :, :9, :30])


@pytest.mark.parametrize(
    ("build", "cause"),
    [(gated, "whole map"), (scaled_by_size, "depends on the picture's size")]
    + [
        pytest.param(*case, marks=only_in_a_sweep)
        for case in [
            (normalised, "normalises over all pixels"),
            (corner_aligned, "resizes by a ratio"),
            (lambda net: resized_to_its_skip(net, "linear"), "resizes by a ratio"),
            (wrapped, "opposite edge"),
            (with_coordinates, "no bound"),
        ]
    ],
)
def test_a_network_that_sees_everything_is_blended(
    engines: Engines, build: Any, cause: str
) -> None:
    model = saved(engines, build)
    image = write_pictures(engines.folder / "in", {"a.png": (75, 101)})["a.png"]
    summary = run_on(engines, model, "--tile", 32)
    assert "blended" in summary
    assert cause in summary
    (file,) = (engines.folder / "out").iterdir()
    found, expected = np.load(file), whole(model, image)
    assert found.shape == expected.shape
    if build in (gated, scaled_by_size):  # All tiles of noise have about the same statistics.
        assert_close(found, expected, 0.04)


def test_classes_are_not_averaged_and_a_mask_is_cut_with_its_picture(engines: Engines) -> None:
    net = open_net()
    masked = net.then("Mul", "mask")
    net.node("Sub", masked, net.node("ReduceMax", masked, axes=[1, 2, 3]))
    net.then("ArgMax", axis=1, keepdims=0)
    model = net.model()
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.INT64
    model.graph.input.append(onnx.helper.make_tensor_value_info("mask", 1, ["n", 1, "h", "w"]))
    images, mask = np.round(noise(1, 3, 50, 71) * 8), np.sign(noise(1, 1, 50, 71))
    np.save(engines.folder / "mask.npy", mask)
    second = ["--input", engines.folder / "mask.npy"]
    found, report = run_on_array(engines, engines.save(model), images, "--tile", 32, *second)
    assert not report["tiles"]["exact"]
    np.testing.assert_array_equal(found, (images * mask).argmax(1), strict=True)


def test_pictures_are_padded_without_an_option_and_arrays_are_not(engines: Engines) -> None:
    model = saved(engines, unet)
    images = write_pictures(engines.folder / "in", {"a.png": (9, 14)})
    report = run_on(engines, model, "--json")
    expected = whole(model, mirrored(images["a.png"], (12, 16)))[:, :, :9, :14]
    assert report["padded"] == [12, 16]
    assert_close(np.load(report["outputs"][0]["file"]), expected)
    with pytest.raises(RefusalError, match="multiple of 4"):
        run_on_array(engines, model, images["a.png"])


@pytest.mark.parametrize("size", [("height", "width"), (16, 16)])
@pytest.mark.parametrize("shape", [[1, -1], [1, 3, -1]])
def test_an_output_that_is_no_map_is_refused(engines: Engines, size: Any, shape: Any) -> None:
    net = Net(1, 3, *size)
    net.then("Reshape", shape)
    with pytest.raises(RefusalError, match=r"'Reshape0' is \[.*no map"):
        run_on_array(engines, engines.save(net.model()), noise(1, 3, 40, 40), "--tile", 16)
    assert not (engines.folder / "out").exists()


def test_a_picture_that_is_too_large_is_pointed_to_tiles(engines: Engines) -> None:
    model = saved(engines, lambda net: net.convolve(512, 3, **SAME))
    (engines.folder / "in").mkdir()
    Image.new("RGB", (1000, 700)).save(engines.folder / "in/large.png")
    with pytest.raises(RefusalError, match=r"(?s)1000 wide and 700 high is too large.*--tile"):
        run_on(engines, model)


def test_each_picture_has_files_named_after_it(engines: Engines) -> None:
    net = open_net()
    names = [net.then("Sigmoid"), net.then("ReduceMax", axes=[2, 3], keepdims=0)]
    model = net.model()
    model.graph.output.insert(0, onnx.helper.make_tensor_value_info(names[0], 1, None))
    path = engines.save(model)
    sizes = {"a.png": (5, 4), "a.bmp": (4, 5), "b.c.png": (2, 7), "sub/a.png": (6, 6)}
    images = write_pictures(engines.folder / "in", sizes)
    with pytest.raises(RefusalError, match=r"a\.bmp is 3x4x5 but .*a\.png is 3x5x4.*--each"):
        run_on(engines, path)

    (engines.folder / "in/empty.png").touch()
    (engines.folder / "in/half.png").write_bytes((engines.folder / "in/a.png").read_bytes()[:-30])
    with pytest.raises(RefusalError, match=r"empty\.png"):
        run_on(engines, path, "--each")
    report = run_on(engines, path, "--each", "--png", "--skip-bad", "--json")
    assert [Path(each["file"]).name for each in report["unreadable"]] == ["empty.png", "half.png"]
    out = engines.folder / "out"
    for name, stem in zip(sizes, ["a.png", "a.bmp", "b.c", "sub/a"], strict=True):
        expected = whole(path, images[name])
        assert_close(np.load(out / f"{stem}.{names[0]}.npy"), expected)
        assert_close(np.load(out / f"{stem}.{names[1]}.npy"), expected.max((2, 3)))
        drawn = np.asarray(Image.open(out / f"{stem}.{names[0]}.png"), np.float32)
        assert_close(drawn, 255 * expected[0].transpose(1, 2, 0), 0.51)
    assert len(list(out.rglob("*.*"))) == 3 * len(sizes)

    run_on(engines, path, "--each", "--skip-bad", "--only", names[1])
    assert_close(np.load(out / "sub/a.npy"), whole(path, images["sub/a.png"]).max((2, 3)))
    (out / "b.c.npy").write_text("my notes")
    with pytest.raises(RefusalError, match=r"b\.c\.npy.*--force"):
        run_on(engines, path, "--each", "--skip-bad", "--only", names[1])

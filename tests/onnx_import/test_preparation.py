"""What the files beside a model say of its pictures, and what happens where nothing says."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from PIL import Image

from engines import RefusalError, assert_close, cnn_cifar
from net import Net

PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8))
TIMM = {
    "num_classes": 3,
    "label_names": ["red", "green", "blue"],
    "pretrained_cfg": {"input_size": [3, 8, 8], "crop_pct": 0.8, "mean": [0.5], "std": [0.25]},
}
VIT = {"image_processor_type": "ViTImageProcessor", "size": 8}
LEVEL = 1.01 / 255


def write(path: Path, contents: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(contents, onnx.ModelProto):
        onnx.save(contents, path)
    else:
        path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
    return path


def means(height: int | str = 8, width: int | str = 8) -> onnx.ModelProto:
    net = Net("n", 3, height, width)
    net.then("GlobalAveragePool")
    return net.model()


def prepared(model: Path, *options: str | int | Path, images: Any = PHOTO) -> Any:
    """What the model is given, as flat [channel][y][x]. It needs no device."""
    source = model.with_name("images.png" if isinstance(images, Image.Image) else "images.npy")
    if isinstance(images, Image.Image):
        images.save(source)
    else:
        np.save(source, images)
    output = model.with_name("images.bin")
    cnn_cifar(
        "convert", "--model", model, "--images", source, "--output", output, "--force", *options
    )
    return np.fromfile(output, np.float32)


def unit(picture: Image.Image) -> Any:
    return np.asarray(picture).transpose(2, 0, 1).ravel() / 255


def by_timm(side: int = 8) -> Any:
    short = int(side / 0.8)
    left, top = round((short * 3 // 2 - side) / 2), round((short - side) / 2)
    resized = PHOTO.resize((short * 3 // 2, short), Image.Resampling.BICUBIC)
    return (unit(resized.crop((left, top, left + side, top + side))) - 0.5) * 4


def stretched(width: int = 8, height: int = 8) -> Any:
    return unit(PHOTO.resize((width, height), Image.Resampling.BILINEAR))


def summary_of(model: Path, *options: str | Path) -> Any:
    PHOTO.save(picture := model.with_name("photo.png"))
    return json.loads(cnn_cifar("--model", model, "--images", picture, "--json", *options).stdout)


def test_timms_config_applies_unasked_and_the_summary_says_so(tmp_path: Path) -> None:
    model, config = write(tmp_path / "m.onnx", means()), write(tmp_path / "config.json", TIMM)
    assert_close(prepared(model), by_timm(), 4 * LEVEL)
    summary = summary_of(model)
    assert {each["name"] for each in summary["pictures"][0]["top"]} == set(TIMM["label_names"])
    assert summary["preparation"] == {
        "fit": "resized to cover 10x10, centre cropped to 8x8, bicubic",
        "mean": [0.5] * 3,
        "std": [0.25] * 3,
        "bgr": False,
    } | {f"{part}_source": str(config) for part in ("fit", "normalisation", "class_names")}
    with pytest.raises(RefusalError, match=r"config\.json"):
        summary_of(model, "--output", config, "--force")
    assert json.loads(config.read_text()) == TIMM

    options = ("--stretch", "--interpolation", "bilinear", "--preprocess", "unit")
    assert_close(prepared(model, *options), stretched(), LEVEL)


def test_an_open_model_takes_its_size_from_the_config_unless_told(tmp_path: Path) -> None:
    model = write(tmp_path / "m.onnx", means("h", "w"))
    write(tmp_path / "config.json", TIMM)
    assert_close(prepared(model), by_timm(), 4 * LEVEL)
    assert_close(prepared(model, "--input-size", 16), by_timm(16), 4 * LEVEL)

    size = {"shortest_edge": 12, "longest_edge": 15}
    detr = {"image_processor_type": "DetrImageProcessor", "size": size, "do_normalize": False}
    write(tmp_path / "preprocessor_config.json", detr)
    assert_close(prepared(model), stretched(15, 10), LEVEL)


def test_files_are_found_above_an_onnx_folder_and_through_links(tmp_path: Path) -> None:
    snapshot = tmp_path / "snapshots/main"
    (snapshot / "onnx").mkdir(parents=True)
    contents = {
        "onnx/model.onnx": means(),
        "preprocessor_config.json": {"size": 8},
        "config.json": {"model_type": "vit", "problem_type": "multi_label_classification"},
    }
    for number, (name, each) in enumerate(contents.items()):
        (snapshot / name).symlink_to(write(tmp_path / f"blobs/{number}.onnx", each))
    (link := tmp_path / "mine.onnx").symlink_to(snapshot / "onnx/model.onnx")
    for model in (snapshot / "onnx/model.onnx", link):
        assert_close(prepared(model), stretched() * 2 - 1, 2 * LEVEL)
    best = summary_of(link)["pictures"][0]["top"][0]["confidence"]
    logits = (stretched() * 2 - 1).reshape(3, -1).mean(1)
    assert best == pytest.approx(1 / (1 + np.exp(-logits.max())), abs=0.002)


@pytest.mark.parametrize(
    "config",
    [
        "{not json",
        [1, 2],
        {"input_size": 8, "mean": 0.5, "std": 0.5, "epochs": 3},
        TIMM | {"num_classes": 1000},
        {"vocab_size": 9, "id2label": {"0": "a", "1": "b", "2": "c"}},
    ],
)
def test_an_unrelated_config_changes_nothing(tmp_path: Path, config: Any) -> None:
    model = write(tmp_path / "m.onnx", means())
    write(tmp_path / "config.json", config)
    with pytest.raises(RefusalError, match="bytes are normalised; say how with --preprocess"):
        prepared(model)
    how = summary_of(model, "--preprocess", "unit", "--stretch")["preparation"]
    assert how["class_names_source"] is None


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (VIT | {"image_processor_type": "OddImageProcessor"}, "OddImageProcessor"),
        (VIT | {"size": 224}, "224x224, but the model takes 8x8"),
        ('{"size": 8', "not valid"),
    ],
)
def test_a_file_that_cannot_be_followed_stops_only_what_needs_it(
    tmp_path: Path, config: Any, cause: str
) -> None:
    model = write(tmp_path / "m.onnx", means())
    write(tmp_path / "preprocessor_config.json", config)
    for options in ((), ("--preprocess", "unit")):
        with pytest.raises(RefusalError, match=cause):
            prepared(model, *options, images=PHOTO.resize((8, 8)))
    options = ("--preprocess", "unit", "--stretch", "--interpolation", "bilinear")
    assert_close(prepared(model, *options), stretched(), LEVEL)


def test_where_nothing_says_the_run_asks_and_a_converted_model_asks_too(tmp_path: Path) -> None:
    model, converted = write(tmp_path / "m.onnx", means()), tmp_path / "m.safetensors"
    cnn_cifar("convert", "--model", model, "--output", converted)
    square = PHOTO.resize((8, 8))
    for each in (model, converted):
        with pytest.raises(RefusalError, match="--preprocess imagenet"):
            prepared(each, images=square)
        with pytest.raises(RefusalError, match=r"images\.png.*30 wide and 20 high.*--stretch"):
            prepared(each, "--preprocess", "unit")
        assert_close(prepared(each, "--preprocess", "bytes", images=square), unit(square) * 255)

    crop = PHOTO.resize((13, 9), Image.Resampling.BILINEAR).crop((2, 0, 10, 8))
    mean, deviation = np.repeat([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], 64, axis=1)
    assert_close(
        prepared(model, "--preprocess", "imagenet"), (unit(crop) - mean) / deviation, 5 * LEVEL
    )


def test_a_normalisation_typed_for_bytes_is_refused(tmp_path: Path) -> None:
    with pytest.raises(RefusalError, match=r"0\.\.255.*here 0\.5"):
        prepared(write(tmp_path / "m.onnx", means()), "--mean", "127.5", "--std", "127.5")


@pytest.mark.parametrize(("name", "white"), [("unit", 1), ("bytes", 255)])
def test_raw_floats_stop_a_run_until_they_are_named(tmp_path: Path, name: str, white: int) -> None:
    model = write(tmp_path / "m.onnx", means())
    pixels = stretched().reshape(1, 3, 8, 8).astype(np.float32)
    np.save(raw := tmp_path / "raw.npy", pixels * white)
    command = ("--model", model, "--images", raw, "--mean", "0.5", "--std", "0.25")
    with pytest.raises(RefusalError, match=r"float images span.*--floats"):
        cnn_cifar(*command)
    cnn_cifar(*command, "--floats", name, "--bgr", "--logits", logits := tmp_path / "logits.npy")
    assert_close(np.load(logits), (pixels.mean((2, 3))[:, ::-1] - 0.5) * 4)
    cnn_cifar(*command, "--floats", "prepared", "--logits", logits)
    assert_close(np.load(logits) / white, pixels.mean((2, 3)))

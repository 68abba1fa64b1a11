"""`cnn_cifar detect`: each head against ONNX Runtime and NumPy, and what the command writes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image, ImageOps

from detectors import (
    HEIGHT,
    NAMES,
    ULTRALYTICS,
    WIDTH,
    Array,
    Head,
    Photo,
    assert_same_boxes,
    cells,
    chosen,
    corners,
    outputs_of,
    queries,
    suppressed,
    yolov5,
    yolov8,
    yolox,
)
from engines import RefusalError, cnn_cifar


@pytest.fixture
def photos(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> list[Photo]:
    """A wide one, a square one, and a tall one that is stored on its side."""
    monkeypatch.chdir(tmp_path)
    return [
        Photo.saved(Path("photos/1.png"), 32, WIDTH),
        Photo.saved(Path("photos/2.png"), HEIGHT, 64),
        Photo.saved(Path("photos/3.png"), HEIGHT, 40, turned=True),
    ]


MODEL = Path("model.onnx")


def detect(*options: str | Path) -> tuple[dict[str, Any], list[Array]]:
    """The summary, and each photo's rows of corners, a score and a category."""
    arguments = ["--model", str(MODEL), "--images", "photos", "--output", "found.json", "--json"]
    summary = json.loads(cnn_cifar("detect", *arguments, *options).stdout)
    rows: list[list[list[float]]] = [[], [], []]
    for each in json.loads(Path("found.json").read_text()):
        x, y, width, height = each["bbox"]
        own = [x, y, x + width, y + height, each["score"], each["category_id"]]
        rows[each["image_id"] - 1].append(own)
    return summary, [np.array(own) for own in rows]


def in_photo(rows: Array, photo: Photo, bars: Array, clipped: bool = True) -> Array:
    boxes = (rows[:, :4] - bars) * 2
    return np.hstack([boxes.clip(0, photo.sides) if clipped else boxes, rows[:, 4:]])


def yolov8_boxes(photo: Photo, *thresholds: Any) -> Array:
    pixels, bars = photo.letterboxed()
    rows = outputs_of(MODEL, pixels / 255)[0][0].T
    return in_photo(chosen(corners(rows), rows[:, 4:7], *thresholds), photo, bars)


def test_yolov8_needs_no_metadata_even_with_masks(photos: list[Photo]) -> None:
    net = Head()
    net.save(MODEL, {"output0": yolov8(net, extra_columns=2)})
    summary, found = detect()
    assert (summary["head"], summary["map"]) == ("yolov8", None)
    for photo, rows in zip(photos, found, strict=True):
        assert_same_boxes(rows, yolov8_boxes(photo, 0.25, 0.7))


def test_thresholds_can_be_given_and_labels_take_those_for_map(photos: list[Photo]) -> None:
    net = Head()
    net.save(MODEL, {"output0": yolov8(net)}, **ULTRALYTICS)
    _, found = detect("--min-score", "0.4", "--iou", "0.2", "--max-boxes", "5", "--batch", "2")
    assert_same_boxes(found[2], yolov8_boxes(photos[2], 0.4, 0.2)[:5])
    Path("photos/1.txt").write_text("0 0.5 0.5 0.2 0.2")
    _, found = detect("--labels", "photos")
    assert_same_boxes(found[1], yolov8_boxes(photos[1], 0.001, 0.7, True)[:300])


def test_yolov5(photos: list[Photo]) -> None:
    net = Head()
    net.save(MODEL, {"output0": yolov5(net)})
    summary, found = detect()
    assert summary["head"] == "yolov5"
    for photo, ours in zip(photos, found, strict=True):
        pixels, bars = photo.letterboxed()
        rows = outputs_of(MODEL, pixels / 255)[0][0]
        expected = chosen(corners(rows), rows[:, 5:] * rows[:, 4:5], 0.25, 0.45)
        assert_same_boxes(ours, in_photo(expected, photo, bars))


@pytest.mark.parametrize("decoded", [False, True])
def test_yolox_takes_blue_first_in_a_corner(photos: list[Photo], decoded: bool) -> None:
    net = Head(white=255)
    net.save(MODEL, {"output": yolox(net, decoded)})
    summary, found = detect()
    assert summary["head"] == ("yolox-decoded" if decoded else "yolox")
    grid, strides = cells()
    for photo, ours in zip(photos, found, strict=True):
        pixels, bars = photo.letterboxed(centred=False)
        rows = outputs_of(MODEL, pixels[:, ::-1])[0][0]
        if not decoded:
            rows[:, :4] = np.hstack([rows[:, :2] + grid, np.exp(rows[:, 2:4])]) * strides
        expected = chosen(corners(rows), rows[:, 5:] * rows[:, 4:5], 0.3, 0.45)
        assert_same_boxes(ours, in_photo(expected, photo, bars, clipped=False))


@pytest.mark.parametrize("head", ["detr", "rt-detr"])
def test_transformers_models_follow_their_files(photos: list[Photo], head: str) -> None:
    net = Head(shape=("height", "width"))
    net.save(MODEL, queries(net, len(NAMES) + (head == "detr")))
    Path("config.json").write_text(json.dumps({"id2label": dict(enumerate(NAMES))}))
    # Each photo has its shorter side, or the longest that is allowed, at half of its own.
    sizes = {"shortest_edge": 64, "longest_edge": 96}
    processor = {"image_processor_type": "DetrImageProcessor", "resample": 0, "size": sizes}
    processor |= {"image_mean": [0.5] * 3, "image_std": [1] * 3}
    Path("preprocessor_config.json").write_text(json.dumps(processor))
    photos[2] = Photo.saved(photos[2].path, 96, 48, turned=True)
    summary, found = detect()
    assert summary["head"] == head
    assert summary["pictures"][0]["boxes"][0]["name"] in NAMES
    for photo, ours in zip(photos, found, strict=True):
        logits, boxes = outputs_of(MODEL, photo.half.transpose(2, 0, 1)[np.newaxis] / 255 - 0.5)
        powers = np.exp(logits[0])
        scores = powers / (powers.sum(1, keepdims=True) if head == "detr" else 1 + powers)
        rows = chosen(corners(boxes[0]) * photo.sides, scores[:, :3], 0.5, 2, head == "rt-detr")
        assert_same_boxes(ours, rows[: len(scores)])


@pytest.mark.parametrize("form", ["rows", "centres", "numbered", "apart", "dets"])
def test_a_file_with_its_own_nms(photos: list[Photo], form: str) -> None:
    net = Head()
    boxes, scores, labels = suppressed(net, as_corners=form != "centres")
    classes = net.node("Cast", labels, to=TensorProto.FLOAT)
    image = net.node("Mul", classes, 0.0)
    columns = (image, boxes, classes, scores) if form == "numbered" else (boxes, scores, classes)
    outputs = {"output": net.node("Concat", *columns, axis=1)}
    if form == "apart":
        outputs = {"boxes": boxes, "labels": labels, "scores": scores}
    if form == "dets":
        outputs = {"dets": net.node("Concat", boxes, scores, axis=1), "labels": labels}
    net.save(MODEL, outputs)
    with pytest.raises(RefusalError, match="--preprocess"):
        detect()
    summary, found = detect("--preprocess", "unit", "--letterbox", "--interpolation", "nearest")
    assert summary["head"] == "final"

    net = Head()
    plain = net.save(Path("plain.onnx"), {"output0": yolov8(net)})
    for photo, ours in zip(photos, found, strict=True):
        pixels, bars = photo.letterboxed()
        rows = outputs_of(plain, pixels / 255)[0][0].T
        expected = chosen(corners(rows), rows[:, 4:], 0.25, 0.45, every_class=True)
        assert_same_boxes(ours, in_photo(expected, photo, bars, clipped=False))


def test_rt_detrs_own_export_is_given_the_inputs_size(photos: list[Photo]) -> None:
    net = Head()
    logits, boxes = queries(net, len(NAMES), gain=30).values()
    sizes = net.node("Cast", "orig_target_sizes", to=TensorProto.FLOAT)
    sizes = net.node("Unsqueeze", net.node("Concat", sizes, sizes, axis=1), [1])
    boxes = net.node("Add", net.node("Mul", boxes, 0.0), np.array([0.25, 0, 0.5, 1], np.float32))
    outputs = {"labels": net.node("ArgMax", logits, axis=2, keepdims=0)}
    outputs["boxes"] = net.node("Mul", boxes, sizes)
    outputs["scores"] = net.node("Sigmoid", net.node("ReduceMax", logits, axes=[2], keepdims=0))
    model = onnx.load(net.save(MODEL, outputs))
    port = helper.make_tensor_value_info("orig_target_sizes", TensorProto.INT64, ["n", 2])
    model.graph.input.append(port)
    onnx.save(model, MODEL)
    for photo, rows in zip(photos, detect()[1], strict=True):
        assert np.abs(rows[:, :4] - photo.sides * [0.25, 0, 0.5, 1]).max() < 0.01


def test_a_pixel_mask_shows_the_whole_picture(photos: list[Photo]) -> None:
    net = Head()
    outputs = queries(net, 92, gain=30)
    net.save(MODEL, outputs)
    expected = detect()[1]
    mask = net.node("ReduceMin", net.node("Cast", "pixel_mask", to=TensorProto.FLOAT), axes=[1, 2])
    outputs["logits"] = net.node("Mul", outputs["logits"], mask)
    model = onnx.load(net.save(MODEL, outputs))
    port = helper.make_tensor_value_info("pixel_mask", TensorProto.INT64, ["n", 64, 64])
    model.graph.input.append(port)
    onnx.save(model, MODEL)
    assert_same_boxes(detect()[1][1], expected[1])


def test_ultralytics_rt_detr_has_one_output_and_stretches(photos: list[Photo]) -> None:
    net = Head()
    logits, boxes = queries(net, len(NAMES)).values()
    rows = net.node("Concat", boxes, net.node("Sigmoid", logits), axis=2)
    net.save(MODEL, {"output0": net.part(rows, 0, 23, 1)})
    photo = Photo.saved(photos[0].path, HEIGHT, WIDTH)
    summary, found = detect()
    assert summary["preparation"]["fit"].startswith("stretched")
    table = outputs_of(MODEL, photo.letterboxed()[0] / 255)[0][0]
    expected = chosen(corners(table) * photo.sides, table[:, 4:], 0.25, 2, every_class=True)
    assert_same_boxes(found[0], expected[:23])


def test_a_head_that_could_be_read_in_two_ways_asks(photos: list[Photo]) -> None:
    net = Head()
    net.save(MODEL, {"output": net.node("Transpose", yolov8(net), perm=[0, 2, 1])})
    with pytest.raises(RefusalError, match=r"3 classes \(yolov8\), or .* 2 classes.*--head"):
        detect()
    Path("names.txt").write_text("\n".join(NAMES))
    assert detect("--classes", "names.txt")[0]["head"] == "yolov8"
    with pytest.raises(RefusalError, match=r"has 2 classes, but names\.txt names 3"):
        detect("--classes", "names.txt", "--head", "yolov5")

    net = Head()
    net.save(MODEL, queries(net, 5))
    with pytest.raises(RefusalError, match=r"\(detr\), or .*\(rt-detr\).*--head"):
        detect()
    with pytest.raises(RefusalError, match="no IoU"):
        detect("--head", "detr", "--iou", "0.5")

    net = Head()
    net.save(MODEL, {"logits": net.node("Flatten", net.node("GlobalMaxPool", net.map(9, 8)))})
    with pytest.raises(RefusalError, match="not those of a known detector"):
        detect()
    net = Head()
    net.save(MODEL, {"output0": yolov8(net, extra_columns=1)})
    with pytest.raises(RefusalError, match="turned box"):
        detect()


def test_boxes_that_cannot_be_in_pixels_stop_the_run(photos: list[Photo]) -> None:
    net = Head()
    shares = np.array([[1 / WIDTH], [1 / HEIGHT]] * 2 + [[1]] * 3, np.float32)
    head = yolov8(net)
    net.save(MODEL, {"output0": head})
    expected = yolov8_boxes(photos[0], 0.25, 0.7)
    net.save(MODEL, {"output0": net.node("Mul", head, shares)})
    with pytest.raises(RefusalError, match=r"not cxcywh.*--boxes"):
        detect()
    assert_same_boxes(detect("--boxes", "cxcywhn")[1][0], expected)


def test_outputs_replace_only_earlier_results(photos: list[Photo]) -> None:
    net = Head()
    net.save(MODEL, {"output0": yolov8(net)}, **ULTRALYTICS)
    options = "--draw", "new/boxes", "--report", "page.html", "--max-boxes", "1"
    for _ in range(2):
        _, found = detect(*options)
    drawn = np.asarray(Image.open("new/boxes/3.png"))
    changed = (drawn != np.asarray(ImageOps.exif_transpose(Image.open(photos[2].path)))).any(2)
    left, top, right, bottom = found[2][0, :4].round().astype(int)
    assert changed[top:bottom, left].all()
    assert changed[bottom - 1, left:right].all()
    assert not changed[bottom:].any()

    theirs = '[{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 1}]'
    Path("found.json").write_text(theirs)
    with pytest.raises(RefusalError, match="--force"):
        detect()
    assert Path("found.json").read_text() == theirs
    with pytest.raises(RefusalError, match="would destroy the input"):
        detect("--draw", "photos", "--force")


def test_an_unreadable_picture_stops_the_run_unless_it_is_skipped(photos: list[Photo]) -> None:
    net = Head()
    net.save(MODEL, {"output0": yolov8(net)})
    photos[1].path.write_bytes(photos[1].path.read_bytes()[:99])
    with pytest.raises(RefusalError, match=r"2\.png"):
        detect("--draw", "boxes")
    assert not Path("found.json").exists()
    assert not Path("boxes").exists()
    summary, found = detect("--skip-bad", "--draw", "boxes")
    assert [each["index"] for each in summary["unreadable"]] == [1]
    assert len(found[1]) == 0
    assert_same_boxes(found[2], yolov8_boxes(photos[2], 0.25, 0.7))
    assert sorted(path.name for path in Path("boxes").iterdir()) == ["1.png", "3.png"]

"""Tiny networks that end as each family of detectors does, and how each family reads them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper
from PIL import Image

from net import Net

Array = NDArray[Any]

HEIGHT, WIDTH = 64, 96
STRIDES = (8, 16, 32)
NAMES = ["cat", "dog", "owl"]
ULTRALYTICS = {"author": "Ultralytics", "stride": "32", "names": str(dict(enumerate(NAMES)))}


class Head(Net):
    """Each map is one convolution of the picture, scaled so that `white` gives ordinary logits."""

    def __init__(self, white: float = 1, shape: tuple[int | str, ...] = (HEIGHT, WIDTH)) -> None:
        super().__init__("n", 3, *shape)
        self.white = white

    def map(self, channels: int, stride: int, gain: float = 3, bias: float = 0) -> str:
        weights = self.weights(channels, 3, stride, stride)
        weights = (weights - weights.mean((1, 2, 3), keepdims=True)) * (gain / self.white)
        biases = np.full(channels, bias, np.float32)
        return self.node("Conv", "x", weights, biases, strides=[stride, stride])

    def flat(self, value: str, channels: int) -> str:
        return self.node("Reshape", value, [0, channels, -1])

    def part(self, value: str, start: int, end: int, axis: int) -> str:
        return self.node("Slice", value, [start], [end], [axis])

    def save(self, path: Path, outputs: dict[str, str], **metadata: str) -> Path:
        model = self.model()
        del model.graph.output[:]
        for name, value in outputs.items():
            model.graph.node.append(helper.make_node("Identity", [value], [name]))
            kind = TensorProto.INT64 if name == "labels" else TensorProto.FLOAT
            model.graph.output.append(helper.make_tensor_value_info(name, kind, None))
        helper.set_model_props(model, metadata)
        onnx.save(model, path)
        return path


def cells() -> tuple[Array, Array]:
    """The column and the row of every cell, and its stride."""
    found = [
        (x, y, stride)
        for stride in STRIDES
        for y in range(HEIGHT // stride)
        for x in range(WIDTH // stride)
    ]
    table = np.array(found, np.float32)
    return table[:, :2], table[:, 2:]


def yolov8(net: Head, extra_columns: int = 0) -> str:
    """[image, box and classes, cell]"""
    grid, strides = cells()

    def rows(channels: int, **options: float) -> str:
        maps = [net.flat(net.map(channels, stride, **options), channels) for stride in STRIDES]
        return net.node("Concat", *maps, axis=2)

    distances = net.node("Softplus", rows(4, gain=1, bias=2))
    low = net.node("Sub", grid.T + 0.5, net.part(distances, 0, 2, 1))
    high = net.node("Add", grid.T + 0.5, net.part(distances, 2, 4, 1))
    centres = net.node("Div", net.node("Add", low, high), 2.0)
    boxes = net.node("Concat", centres, net.node("Sub", high, low), axis=1)
    parts = [net.node("Mul", boxes, strides.T), net.node("Sigmoid", rows(len(NAMES), bias=-1.5))]
    return net.node("Concat", *parts, *([rows(extra_columns)] if extra_columns else []), axis=1)


def yolov5(net: Head) -> str:
    """[image, anchor, box and object and classes]"""
    grid, strides = cells()
    columns, parts = 5 + len(NAMES), []
    for stride in STRIDES:
        own = net.node("Reshape", net.map(3 * columns, stride, bias=-0.3), [0, 3, columns, -1])
        own = net.node("Sigmoid", net.node("Transpose", own, perm=[0, 1, 3, 2]))
        places = net.node("Mul", net.part(own, 0, 2, 3), 2.0)
        places = net.node("Add", places, grid[strides[:, 0] == stride] - 0.5)
        sizes = net.node("Pow", net.node("Mul", net.part(own, 2, 4, 3), 2.0), 2.0)
        anchors = np.array([[[2, 3]], [[3, 2]], [[3, 3]]], np.float32) * stride
        boxes = net.node("Mul", places, float(stride)), net.node("Mul", sizes, anchors)
        own = net.node("Concat", *boxes, net.part(own, 4, columns, 3), axis=3)
        parts.append(net.node("Reshape", own, [0, -1, columns]))
    return net.node("Concat", *parts, axis=1)


def yolox(net: Head, decoded: bool = False) -> str:
    """[image, cell, box and object and classes]"""
    parts = []
    for stride in STRIDES:
        scores = [net.node("Sigmoid", net.map(count, stride)) for count in (1, len(NAMES))]
        own = net.node("Concat", net.map(4, stride, gain=0.5, bias=1), *scores, axis=1)
        parts.append(net.flat(own, 5 + len(NAMES)))
    rows = net.node("Transpose", net.node("Concat", *parts, axis=2), perm=[0, 2, 1])
    if not decoded:
        return rows
    grid, strides = cells()
    centres = net.node("Mul", net.node("Add", net.part(rows, 0, 2, 2), grid), strides)
    sizes = net.node("Mul", net.node("Exp", net.part(rows, 2, 4, 2)), strides)
    return net.node("Concat", centres, sizes, net.part(rows, 4, 99, 2), axis=2)


def queries(net: Head, columns: int, gain: float = 8) -> dict[str, str]:
    """A query for each cell of one map."""
    boxes, logits = (
        net.node("Transpose", net.flat(net.map(count, 16, spread), count), perm=[0, 2, 1])
        for count, spread in ((4, 1), (columns, gain))
    )
    return {"logits": logits, "pred_boxes": net.node("Sigmoid", boxes)}


def suppressed(net: Head, as_corners: bool = True) -> tuple[str, str, str]:
    """YOLOv8's head with its NMS: [box, 4], and the scores and the classes as [box, 1]."""
    net.shape = (1, *net.shape[1:])
    head = yolov8(net)
    boxes = net.node("Transpose", net.part(head, 0, 4, 1), perm=[0, 2, 1])
    scores = net.part(head, 4, 99, 1)
    limits = [99], np.array([0.45], np.float32), np.array([0.25], np.float32)
    kept = net.node("NonMaxSuppression", boxes, scores, *limits, center_point_box=1)
    boxes = net.node("GatherND", boxes, net.node("Gather", kept, [0, 2], axis=1))
    if as_corners:
        centres, halves = net.part(boxes, 0, 2, 1), net.node("Div", net.part(boxes, 2, 4, 1), 2.0)
        sides = (net.node(operator, centres, halves) for operator in ("Sub", "Add"))
        boxes = net.node("Concat", *sides, axis=1)
    scores = net.node("Unsqueeze", net.node("GatherND", scores, kept), [1])
    return boxes, scores, net.part(kept, 1, 2, 1)


@dataclass
class Photo:
    """A file of twice the size of `half`, which halving without antialiasing gives exactly."""

    path: Path
    half: Array

    @staticmethod
    def saved(path: Path, height: int, width: int, turned: bool = False) -> "Photo":
        half = np.random.default_rng(height + width).integers(0, 256, (height, width, 3), np.uint8)
        picture, exif = Image.fromarray(half.repeat(2, 0).repeat(2, 1)), Image.Exif()
        if turned:
            picture, exif[0x112] = picture.transpose(Image.Transpose.ROTATE_90), 6
        path.parent.mkdir(exist_ok=True)
        picture.save(path, exif=exif)
        return Photo(path, half)

    @property
    def sides(self) -> Array:
        return np.tile(self.half.shape[1::-1], 2) * 2

    def letterboxed(self, centred: bool = True) -> tuple[Array, Array]:
        """The input's bytes as [1, channel, y, x], and the bars as a box's four numbers."""
        height, width = self.half.shape[:2]
        top, left = ((HEIGHT - height) // 2, (WIDTH - width) // 2) if centred else (0, 0)
        canvas = np.full((HEIGHT, WIDTH, 3), 114, np.float32)
        canvas[top : top + height, left : left + width] = self.half
        return canvas.transpose(2, 0, 1)[np.newaxis], np.array([left, top] * 2)


def outputs_of(model: Path, pixels: Array) -> list[Array]:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    found: list[Array] = session.run(None, {"x": np.ascontiguousarray(pixels, np.float32)})
    return found


def corners(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2])


def chosen(
    boxes: Array, scores: Array, least: float, iou: float = 1, every_class: bool = False
) -> Array:
    """Rows of corners, a score and a class, the likeliest first, after suppression."""
    likely = (scores > least) & (every_class | (scores == scores.max(1, keepdims=True)))
    rows = np.array([[*boxes[n], scores[n, label], label] for n, label in np.argwhere(likely)])
    rest, kept = rows[np.argsort(-rows[:, 4], kind="stable")], []
    while len(rest):
        best, rest = rest[0], rest[1:]
        kept.append(best)
        sides = np.minimum(best[2:4], rest[:, 2:4]) - np.maximum(best[:2], rest[:, :2])
        shared = sides.clip(0).prod(1)
        areas = (best[2:4] - best[:2]).prod() + (rest[:, 2:4] - rest[:, :2]).prod(1)
        rest = rest[(shared <= iou * (areas - shared)) | (rest[:, 5] != best[5])]
    return np.array(kept)


def assert_same_boxes(found: Array, expected: Array, tolerance: float = 0.02) -> None:
    """In any order, since scores may all but tie."""
    assert found.shape == expected.shape, (found.shape, expected.shape)
    assert len(found) > 2, "too few boxes to show anything"
    distances = (np.abs(found[:, np.newaxis] - expected) * [1, 1, 1, 1, 20, 100]).max(2)
    assert distances.min(0).max() < tolerance, expected[distances.min(0).argmax()]
    assert distances.min(1).max() < tolerance, found[distances.min(1).argmax()]
    assert (np.diff(found[:, 4]) <= 0).all()

#!/usr/bin/env python3
"""Draws what a YOLOv8 or YOLO11 detector finds: detect.py yolo11n.onnx street.jpg boxes.png"""

import argparse
import ast
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import cnn_cifar


def best_boxes(boxes: NDArray[Any], scores: NDArray[Any], labels: NDArray[Any]) -> list[int]:
    """Leaves out the unlikely boxes, and those that mostly cover a likelier one of their class."""
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    rest = np.argsort(-scores)[: np.count_nonzero(scores > 0.25)]
    kept = []
    while len(rest):
        best, rest = rest[0], rest[1:]
        kept.append(int(best))
        corner = np.maximum(boxes[best, :2], boxes[rest, :2])
        shared = (np.minimum(boxes[best, 2:], boxes[rest, 2:]) - corner).clip(0).prod(axis=1)
        apart = shared <= 0.45 * (areas[best] + areas[rest] - shared)
        rest = rest[apart | (labels[rest] != labels[best])]
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "picture", "output"):
        parser.add_argument(name)
    arguments = parser.parse_args()
    model = cnn_cifar.Model(arguments.model)
    names = ast.literal_eval(model.metadata.get("names", "{}"))
    height, width = (side or 640 for side in model.input_shape[1:])

    # The picture keeps its proportions, in the corner of a grey canvas.
    picture = Image.open(arguments.picture).convert("RGB")
    scale = min(width / picture.width, height / picture.height)
    canvas = Image.new("RGB", (width, height), (114, 114, 114))
    canvas.paste(picture.resize((round(picture.width * scale), round(picture.height * scale))))
    pixels = np.asarray(canvas, np.float32).transpose(2, 0, 1)[np.newaxis] / 255

    # A row for each anchor: its box's centre and size, then a score for each class.
    rows = cnn_cifar.Session(model, batch=1).run(pixels)[model.outputs[0].name][0].T
    centres, sizes = rows[:, :2], rows[:, 2:4]
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]) / scale
    scores, labels = rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1)

    drawing = ImageDraw.Draw(picture)
    for index in best_boxes(boxes, scores, labels):
        box = boxes[index].round().astype(int).tolist()
        caption = f"{names.get(labels[index], labels[index])} {scores[index]:.0%}"
        drawing.rectangle(box, outline="lime", width=2)
        drawing.text((box[0] + 4, box[1] + 2), caption, fill="lime")
        print(caption, *box)
    picture.save(arguments.output)


if __name__ == "__main__":
    main()

"""Seeded sets of labelled pictures, and a detector that reads its answers off each picture."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from detectors import Head

SIDE = 128


def save_reader(path: Path, names: list[str]) -> Path:
    """A row of the grey picture starts with a box's left, top, width, height, score and class."""
    net = Head()
    net.shape = ("n", 1, SIDE, SIDE)
    weights = np.eye(SIDE, 6, dtype=np.float32)
    weights[0, 2] = weights[1, 3] = 1
    weights[4, 4] = 1 / 255
    rows = net.node("MatMul", net.node("Reshape", "x", [0, SIDE, SIDE]), weights)
    return net.save(path, {"rows": rows}, names=json.dumps(names), mean="0", std=str(1 / 255))


def save_set(folder: Path, seed: int, pictures: int, names: list[str]) -> Path:
    """The last class is never labelled, and the one before it never found."""
    random = np.random.default_rng(seed)
    ids = np.sort(random.permutation(2 * len(names))[: len(names)] + 1).tolist()
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    (folder / "pictures").mkdir()
    for number, image_id in enumerate(random.permutation(3 * pictures)[:pictures].tolist()):
        rows = []
        for _ in range(random.choice([0, 1, 4, 9, 22])):
            box = np.hstack([random.integers(0, 80, 2), random.choice([9, 32, 50, 96, 130], 2)])
            label, crowd = random.integers(len(names) - 1), random.random() < 0.1
            area = box[2] * box[3] * random.choice([1, 0.6])
            annotation = {"id": len(annotations) + 1, "image_id": image_id, "area": area}
            annotation |= {"category_id": ids[label], "bbox": box.tolist(), "iscrowd": int(crowd)}
            annotations.append(annotation)
            for _ in range(random.integers(4) if label != len(names) - 2 else 0):
                near = box + random.normal(0, random.choice([0, 1, 4]), 4)
                near[2:] /= 2 if crowd else 1
                rows.append([*near, random.integers(40, 256), label])
        # Some pictures have more false boxes of one class than COCO counts.
        only = random.choice([None, 0])
        for _ in range(random.choice([0, 60, SIDE])):
            label = (
                random.choice([*range(len(names) - 2), len(names) - 1]) if only is None else only
            )
            rows.append([*random.integers(1, 130, 4), random.integers(1, 120), label])
        pixels = np.zeros((SIDE, SIDE), np.uint8)
        pixels[: len(rows), :6] = np.reshape(rows[:SIDE], (-1, 6)).clip(0, 255)
        Image.fromarray(pixels).save(folder / "pictures" / f"{number}.png", compress_level=1)
        images.append({"id": image_id, "file_name": f"{number}.png", "width": SIDE, "height": SIDE})
    categories = [{"id": own, "name": name} for own, name in zip(ids, names, strict=True)]
    labels = {"images": images, "annotations": annotations, "categories": categories[::-1]}
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder / "labels.json"

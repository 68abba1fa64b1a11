"""The files that the manual's examples name, made small."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from detectors import HEIGHT, NAMES, ULTRALYTICS, WIDTH, Head, yolov8
from engines import BUILD

ROOT = Path(__file__).parents[2]


def save_models(folder):
    unit = {"mean": "0", "std": "1"}
    classifier = Head()
    classifier.convolve(3, 3)
    classifier.then("GlobalAveragePool")
    scores = {"scores": classifier.then("Flatten")}
    classifier.save(folder / "model.onnx", scores, names=json.dumps(NAMES), **unit)

    for name in ("unet", "upscaler"):
        net = Head(shape=("height", "width"))
        net.convolve(3, 3, pads=[1] * 4)
        model = net.model()
        model.graph.node.append(onnx.helper.make_node("Sigmoid", [net.last], ["y"]))
        model.graph.output[0].name = "y"
        onnx.helper.set_model_props(model, unit)
        onnx.save(model, folder / f"{name}.onnx")

    detector = Head()
    detector.save(folder / "yolo11n.onnx", {"output0": yolov8(detector)}, **ULTRALYTICS)


def save_pictures(folder):
    noise = np.random.default_rng(0).integers(256, size=(3, HEIGHT, WIDTH, 3), dtype=np.uint8)
    (folder / "val2017").mkdir()
    for name, pixels in zip(NAMES, noise, strict=True):
        (folder / "photos" / name).mkdir(parents=True)
        for path in (f"photos/{name}/{name}.jpg", f"val2017/{name}.jpg", "photo.jpg"):
            Image.fromarray(pixels).save(folder / path)
    shutil.copytree(folder / "photos", folder / "training")
    np.save(folder / "frames.npy", noise.transpose(0, 3, 1, 2) / np.float32(255))
    np.savez(folder / "set.npz", x_test=noise, y_test=np.arange(3))
    (folder / "labels.csv").write_text("file,label\n" + "".join(f"{n}.jpg,{n}\n" for n in NAMES))

    size = {"width": WIDTH, "height": HEIGHT}
    box = {"id": 1, "image_id": 0, "category_id": 1, "bbox": [8, 8, 40, 40], "area": 1600}
    boxes = {
        "images": [{"id": id_, "file_name": f"{n}.jpg"} | size for id_, n in enumerate(NAMES)],
        "annotations": [box],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(NAMES, 1)],
    }
    (folder / "instances_val2017.json").write_text(json.dumps(boxes))


def save_course_files(folder):
    records = []
    for label, class_folder in enumerate(sorted((ROOT / "data/sample").iterdir())):
        planes = np.array(Image.open(min(class_folder.iterdir())).convert("RGB")).transpose(2, 0, 1)
        records.append(bytes([label]) + planes.tobytes())
    (folder / "test_batch.bin").write_bytes(b"".join(records))
    for arguments in (
        "convert --output network.bin",
        "convert --images test_batch.bin --output images.bin --labels-output labels.bin",
        "bench --model model.onnx --batch 1 --repeats 1 --json > server.json",
    ):
        subprocess.run(f"build/cnn_cifar {arguments}", shell=True, cwd=folder, check=True)


def save_description(folder):
    page = (ROOT / "docs/descriptions.md").read_text()
    (folder / "pets.json").write_text(page.split("```json")[1].split("```")[0])
    count = (16 * 3 * 9 + 16) + (16 * 16 * 9 + 16) + (2 * 16 + 2)
    np.random.default_rng(0).normal(0, 0.1, count).astype(np.float32).tofile(folder / "pets.bin")


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    if not (BUILD / "cnn_cifar").exists():
        pytest.skip(f"{BUILD} is not built; run tools/test")
    folder = tmp_path_factory.mktemp("manual")
    (folder / "build").symlink_to(BUILD)
    (folder / "examples").symlink_to(ROOT / "examples")
    for save in (save_models, save_pictures, save_course_files, save_description):
        save(folder)
    return folder


@pytest.fixture
def readers_folder(example_files, tmp_path, monkeypatch):
    """Each page starts with the same files, and finds the command on its path."""
    for file in example_files.iterdir():
        if file.is_symlink() or file.suffix == ".bin":
            (tmp_path / file.name).symlink_to(file)
        else:
            (shutil.copytree if file.is_dir() else shutil.copy)(file, tmp_path / file.name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD), prepend=os.pathsep)
    return tmp_path

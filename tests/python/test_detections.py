"""Session.detect. tests/onnx_import/test_detect.py checks each head."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cnn_cifar
from box_sets import save_reader, save_set
from detectors import (
    NAMES,
    ULTRALYTICS,
    Head,
    Photo,
    assert_same_boxes,
    chosen,
    corners,
    outputs_of,
    yolov8,
)
from engines import cnn_cifar as command


def rows_of(found):
    return np.column_stack([found.boxes, found.scores, found.classes])


def test_files_pictures_and_arrays_give_the_same_boxes(tmp_path):
    net = Head()
    path = net.save(tmp_path / "yolo.onnx", {"output0": yolov8(net)}, **ULTRALYTICS)
    photo = Photo.saved(tmp_path / "photos" / "a.png", 64, 40, turned=True)
    pixels, bars = photo.letterboxed()
    raw = outputs_of(path, pixels / 255)[0]
    expected = chosen(corners(raw[0].T), raw[0].T[:, 4:], 0.25, 0.7)
    expected[:, :4] = ((expected[:, :4] - bars) * 2).clip(0, photo.sides)

    session = cnn_cifar.Session(cnn_cifar.Model(path))
    array = photo.half.repeat(2, 0).repeat(2, 1)
    forms = [photo.path, str(photo.path.parent), Image.open(photo.path), array]
    forms += [array.transpose(2, 0, 1), np.stack([array, array]), iter([array[::2], array])]
    with ThreadPoolExecutor(3) as pool:
        for detections in pool.map(session.detect, forms):
            found = detections[-1]
            assert_same_boxes(rows_of(found), expected)
            assert found.size == (80, 128)
            assert found.names == [NAMES[label] for label in found.classes]
    assert len(session.detect([])) == 0
    assert len(session.detect(array[..., 0], min_score=1)[0]) == 0
    np.testing.assert_allclose(session.run(pixels / 255)["output0"], raw, atol=1e-3)

    with pytest.raises(cnn_cifar.InputError, match="expected uint8"):
        session.detect(array / 255)
    with pytest.raises(cnn_cifar.InputError, match="from 0 to 1, not 25"):
        session.detect(array, min_score=25)
    with pytest.raises(cnn_cifar.InputError, match="read from files"):
        session.detect(array).draw(tmp_path)
    with pytest.raises(cnn_cifar.InputError, match="not those of a known detector"):
        cnn_cifar.Session(batch=1).detect(array)


def test_labels_give_the_commands_figures_and_files(tmp_path):
    names = ["ant", "bee", "cat", "dog"]
    labels, model = save_set(tmp_path, 0, 8, names), save_reader(tmp_path / "reader.onnx", names)
    arguments = ["--model", model, "--images", tmp_path / "pictures", "--labels", labels]
    printed = command("detect", *arguments, "--output", tmp_path / "theirs.json", "--json")
    expected = json.loads(printed.stdout)

    found = cnn_cifar.Session(cnn_cifar.Model(model)).detect(tmp_path / "pictures", labels)
    assert (found.map, found.map50) == (expected["map"], expected["map50"])
    assert found.ap == {each["name"]: each["ap"] for each in expected["classes"] if each["boxes"]}
    found.save(tmp_path / "ours.json")
    assert (tmp_path / "ours.json").read_bytes() == (tmp_path / "theirs.json").read_bytes()
    assert all(map(Path.exists, found.draw(tmp_path / "boxes")))
    with pytest.raises(cnn_cifar.InputError, match="would destroy the input"):
        found.save(labels, force=True)

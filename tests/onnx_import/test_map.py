"""`cnn_cifar detect --labels` against pycocotools."""

import json
from pathlib import Path
from typing import Any

import pytest

from box_sets import SIDE, save_reader, save_set
from engines import RefusalError, cnn_cifar

coco = pytest.importorskip("pycocotools.coco")
cocoeval = pytest.importorskip("pycocotools.cocoeval")

NAMES = ["ant", "bee", "cat", "dog", "eel"]
FIGURES = ["map", "map50", "map75", "map_small", "map_medium", "map_large"]
FIGURES += ["mar1", "mar10", "mar100", "mar_small", "mar_medium", "mar_large"]


def measure(folder: Path, labels: Path, *options: str) -> Any:
    arguments: list[str | Path] = ["--model", save_reader(folder / "reader.onnx", NAMES)]
    arguments += ["--images", folder / "pictures", "--labels", labels, "--json"]
    arguments += ["--output", folder / "found.json"]
    return json.loads(cnn_cifar("detect", *arguments, *options).stdout)


@pytest.mark.parametrize(("seed", "pictures"), [(0, 60), (1, 60), (2, 3)])
def test_every_figure_is_that_of_pycocotools(tmp_path: Path, seed: int, pictures: int) -> None:
    labels = save_set(tmp_path, seed, pictures, NAMES)
    ours = measure(tmp_path, labels)
    truth = coco.COCO(labels)
    theirs = cocoeval.COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    assert 0.01 < ours["map"] < ours["map50"] < 0.99
    found = [-1 if ours[name] is None else ours[name] for name in FIGURES]
    assert found == pytest.approx(list(theirs.stats), abs=1e-9)
    by_class = theirs.eval["precision"][..., 0, -1].mean((0, 1))
    found = [-1 if each["ap"] is None else each["ap"] for each in ours["classes"]]
    assert found == pytest.approx(list(by_class), abs=1e-9)
    assert [each["name"] for each in ours["classes"]] == NAMES


def test_yolos_text_files_give_the_same_map(tmp_path: Path) -> None:
    path = save_set(tmp_path, 3, 30, NAMES)
    labels = json.loads(path.read_text())
    ids = sorted(category["id"] for category in labels["categories"])
    labels["annotations"] = [each for each in labels["annotations"] if not each["iscrowd"]]
    path.write_text(json.dumps(labels))
    expected = measure(tmp_path, path)["map"]

    def save_text_files(order: list[int]) -> None:
        for image in labels["images"]:
            lines = []
            for each in labels["annotations"]:
                x, y, width, height = (number / SIDE for number in each["bbox"])
                if each["image_id"] == image["id"]:
                    label = order.index(each["category_id"])
                    lines.append(f"{label} {x + width / 2} {y + height / 2} {width} {height}\r\n")
            (tmp_path / "text" / image["file_name"]).with_suffix(".txt").write_text("".join(lines))

    # Scores tie, and the order of ties follows the pictures' ids.
    (tmp_path / "text").mkdir()
    save_text_files(ids)
    assert measure(tmp_path, tmp_path / "text")["map"] == pytest.approx(expected, abs=0.002)
    save_text_files(ids[::-1])
    with pytest.raises(RefusalError, match=r"other classes.*--trust-labels"):
        measure(tmp_path, tmp_path / "text")
    assert measure(tmp_path, tmp_path / "text", "--trust-labels")["map"] < expected
    (tmp_path / "data.yaml").write_text(f"names: {NAMES[::-1]}")
    assert measure(tmp_path, tmp_path / "text")["map"] == pytest.approx(expected, abs=0.002)


def test_a_list_of_test_pictures_gives_ids_and_no_map(tmp_path: Path) -> None:
    path = save_set(tmp_path, 4, 5, NAMES)
    labels = json.loads(path.read_text())
    del labels["annotations"]
    path.write_text(json.dumps(labels))
    assert measure(tmp_path, path)["map"] is None
    found = json.loads((tmp_path / "found.json").read_text())
    ids = {image["file_name"]: image["id"] for image in labels["images"]}
    assert found
    assert all(each["image_id"] == ids[Path(each["file_name"]).name] for each in found)

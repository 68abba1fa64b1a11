"""The forms that classify() and Model() take, and the figures of Results."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")
Image = pytest.importorskip("PIL.Image")

COLOURS = np.array([[9, 5, 1], [9, 1, 5], [1, 9, 5], [5, 9, 1], [9, 5, 1]], np.uint8) * 20
IMAGES = np.broadcast_to(COLOURS[:, :, None, None], (5, 3, 32, 32))
LOGITS = (COLOURS - 128.0) / 64
LABELS = np.array([0, 2, 1, 2, 0])
PICTURES = [Image.new("RGB", (7 + n, 50), tuple(colour)) for n, colour in enumerate(COLOURS)]


@pytest.fixture(scope="module")
def session(colour_files: tuple[Path, Path]) -> Any:
    return cnn_cifar.Session(cnn_cifar.Model(*colour_files), batch=16)


def refilled() -> Iterator[Any]:
    image, label = np.empty_like(IMAGES[:1]), np.empty(1, int)
    for image[0], label[0] in zip(IMAGES, LABELS, strict=True):
        yield image, label


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        (IMAGES, LABELS),
        (IMAGES, LABELS[:, None].astype(float)),
        (PICTURES, ["red", "blue", "green", "blue", "red"]),
        ([IMAGES[:3], (IMAGES[3:] - 128.0) / 64], list(LABELS)),
        ([(IMAGES[:2], LABELS[:2]), [IMAGES[2:], LABELS[2:]]], None),
        ((IMAGES, LABELS), None),
        (zip(PICTURES, LABELS, strict=True), None),
        ([{"image": PICTURES, "label": LABELS}], None),
        (refilled(), None),
    ],
)
def test_images_and_labels_in_any_form(session: Any, images: Any, labels: Any) -> None:
    results = session.classify(images, labels)
    np.testing.assert_allclose(results.logits, LOGITS, atol=1e-5)
    assert results.labels.tolist() == LABELS.tolist()


def test_a_picture_gives_what_its_file_gives(session: Any, tmp_path: Path) -> None:
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (45, 70, 3), np.uint8))
    picture.save(tmp_path / "noise.png")
    from_file = session.classify(tmp_path.glob("*.png"), [1])
    np.testing.assert_array_equal(session.classify(picture).logits, from_file.logits)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (IMAGES, LABELS[:4], "4 labels for 5 images"),
        (IMAGES, LABELS + 1, "label 1: expected a number from 0 to 2.*found 3"),
        (IMAGES, LABELS + 0.5, "found 0.5"),
        (IMAGES, np.eye(3)[LABELS], r"one label for each image, found \[5, 3\]"),
        ([(IMAGES[:2], LABELS[:2]), IMAGES[2:]], None, "2 labels for 5 images"),
        (iter([]), None, "no images"),
        ([{"photo": IMAGES}], None, "photo"),
    ],
)
def test_what_does_not_fit_is_named(session: Any, images: Any, labels: Any, cause: str) -> None:
    with pytest.raises(cnn_cifar.InputError, match=cause):
        session.classify(images, labels)


def test_results_give_top_k_and_figures_for_each_class(session: Any) -> None:
    results = session.classify(IMAGES, LABELS)
    classes, probabilities = results.top(2)
    assert classes.tolist() == [[0, 1], [0, 2], [1, 2], [1, 0], [0, 1]]
    np.testing.assert_allclose(probabilities[:, 0], results.confidences, atol=1e-6)
    assert (results.accuracy, results.top_k_accuracy(2), results.top_k_accuracy()) == (0.6, 0.8, 1)
    assert results.confusion.tolist() == [[2, 0, 0], [0, 1, 0], [1, 1, 0]]
    assert results.recall.tolist() == [1, 1, 0]
    assert results.precision[:2].tolist() == [2 / 3, 0.5]
    assert np.isnan(results.precision[2])
    assert session.classify(IMAGES).recall is None


@pytest.mark.parametrize("classes", [["a", "b", "c"], {"c": 2, "a": 0, "b": 1}])
def test_a_model_takes_plain_values(colour_files: tuple[Path, Path], classes: Any) -> None:
    model = cnn_cifar.Model(*colour_files, mean=0.5, std=np.full((3, 1, 1), 0.25), classes=classes)
    model = pickle.loads(pickle.dumps(model))
    assert model.class_names == ["a", "b", "c"]
    logits = cnn_cifar.Session(model, batch=16).classify(IMAGES).logits
    np.testing.assert_allclose(logits, (COLOURS / 255 - 0.5) * 4, atol=1e-5)


def test_labels_that_the_predictions_contradict_are_an_error(session: Any, tmp_path: Path) -> None:
    images, right = np.tile(IMAGES, (8, 1, 1, 1)), np.tile(session.classify(IMAGES).classes, 8)
    turned = (right + 1) % 3
    with pytest.raises(cnn_cifar.InputError, match="count from 1"):
        session.classify(images, turned)
    assert session.classify(images, turned, trust_labels=True).accuracy == 0
    assert session.classify(images, np.array(session.model.class_names)[turned]).accuracy == 0

    np.savez_compressed(tmp_path / "set.npz", images=images, labels=right)
    assert session.classify(tmp_path / "set.npz").accuracy == 1
    np.savetxt(tmp_path / "labels.csv", right, "%d", header="0", comments="")
    with pytest.raises(cnn_cifar.InputError, match="is a header"):
        session.classify(tmp_path / "set.npz", tmp_path / "labels.csv")

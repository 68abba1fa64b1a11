"""Which output holds a classifier's scores, what makes them probabilities, and its metadata."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from engines import Engines, RefusalError, assert_close, cnn_cifar
from net import Net

COLOUR = np.array([200, 30, 120])
SCALED = (COLOUR / 255).astype(np.float32)


def scores_net(classes: int) -> Net:
    """Its scores are the first of a picture's red, green and blue."""
    net = Net("n", 3, 1, 1)
    net.then("Flatten")
    net.then("MatMul", np.eye(3, classes, dtype=np.float32))
    return net


def classify(engines: Engines, model: onnx.ModelProto | Path, *options: str | Path) -> Any:
    picture = engines.folder / "colour.png"
    Image.new("RGB", (1, 1), tuple(COLOUR)).save(picture)
    path = model if isinstance(model, Path) else engines.save(model)
    return json.loads(cnn_cifar("--model", path, "--images", picture, "--json", *options).stdout)


def probabilities(summary: Any) -> Any:
    top = sorted(summary["pictures"][0]["top"], key=lambda each: each["class"])
    return np.array([each["confidence"] for each in top])


def sigmoid(scores: Any) -> Any:
    return 1 / (1 + np.exp(-scores))


@pytest.mark.parametrize("classes", [1, 3])
def test_a_sigmoid_gives_its_own_probabilities(engines: Engines, classes: int) -> None:
    expected = sigmoid(SCALED if classes > 1 else SCALED[0] * np.array([-1, 1]))
    net = scores_net(classes)
    assert_close(probabilities(classify(engines, net.model(), "--head", "sigmoid")), expected)
    net.then("Sigmoid")
    summary = classify(engines, net.model())
    assert_close(probabilities(summary), expected)
    assert "no classifier" not in str(summary["warnings"])

    converted = engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", engines.save(net.model()), "--output", converted)
    assert_close(probabilities(classify(engines, converted)), expected)
    in_int8 = ["--precision", "int8", "--calibration", str(engines.folder / "colour.png")]
    assert_close(probabilities(classify(engines, net.model(), *in_int8)), expected, 0.01)


def test_a_softmax_is_found_behind_its_quantisation(engines: Engines) -> None:
    net = scores_net(3)
    net.then("Softmax")
    net.then("QuantizeLinear", 1 / 256, np.uint8(0))
    net.then("DequantizeLinear", 1 / 256, np.uint8(0))
    expected = np.exp(SCALED) / np.exp(SCALED).sum()
    assert_close(probabilities(classify(engines, net.model())), expected)


def test_the_scores_are_found_or_asked_for(engines: Engines) -> None:
    net = scores_net(3)
    logits = net.last
    opposite = net.then("Neg")
    net.node("Softmax", logits)
    model = net.model()
    model.graph.output.append(helper.make_tensor_value_info(logits, 1, None))
    assert_close(probabilities(classify(engines, model)), np.exp(SCALED) / np.exp(SCALED).sum())

    model.graph.output.append(helper.make_tensor_value_info(opposite, 1, None))
    with pytest.raises(RefusalError, match=r"several outputs.*Softmax3.*Neg2.*--scores"):
        classify(engines, model)
    with pytest.raises(RefusalError, match=r"no output .nothing"):
        classify(engines, model, "--scores", "nothing")
    assert probabilities(classify(engines, model, "--scores", opposite)).argmax() == 1


def test_a_model_that_is_no_classifier_points_to_run(engines: Engines) -> None:
    net = Net("n", 3, 2, 2)
    net.then("Relu")
    assert "[1, 3, 2, 2], and each value is taken for a class. Use `run`" in str(
        classify(engines, net.model())["warnings"]
    )


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("names", """{0: "it's red", 2: 'blue', 1: 'green'}"""),
        ("id2label", '{"0": "it\\u0027s red", "1": "green", "2": "blue"}'),
        ("Labels", "it's red, green, blue"),
        ("classes", """["it's red", 'green', 'blue']"""),
    ],
)
def test_names_come_from_the_metadata(engines: Engines, key: str, text: str) -> None:
    model = scores_net(3).model()
    helper.set_model_props(model, {key: text})
    top = classify(engines, model)["pictures"][0]["top"]
    assert [each["name"] for each in top] == ["it's red", "blue", "green"]


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ({"mean": "[0.5, 0.25, 0]", "std": "0.5"}, (SCALED - [0.5, 0.25, 0]) * 2),
        ({"image_mean": "(100, 50, 0)", "image_std": "64,64,64"}, (COLOUR - [100, 50, 0]) / 64),
        ({"Image.NominalPixelRange": "Normalized_1_1"}, SCALED * 2 - 1),
        ({"mean": "nan", "std": "1", "names": "{0: 'unfinished"}, SCALED),
    ],
)
def test_normalisation_comes_from_the_metadata(
    engines: Engines, notes: dict[str, str], expected: Any
) -> None:
    model = scores_net(3).model()
    helper.set_model_props(model, notes)
    logits = engines.folder / "logits.npy"
    summary = classify(engines, model, "--logits", logits)
    assert_close(np.load(logits)[0], expected)
    assert ("pixel/255" in str(summary["warnings"])) == (expected is SCALED)

"""Which output holds a classifier's scores, what makes them probabilities, and its metadata."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from engines import Engines, RefusalError, assert_close, cnn_cifar, noise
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
    return classify_as_it_is(engines, model, "--preprocess", "unit", *options)


def classify_as_it_is(engines: Engines, model: onnx.ModelProto | Path, *options: str | Path) -> Any:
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


def softmax(scores: Any) -> Any:
    return np.exp(scores) / np.exp(scores).sum()


def divided_by_its_sum(net: Net) -> None:
    powers = net.then("Exp")
    net.node("Div", powers, net.then("ReduceSum", [1]))


def less_its_maximum(net: Net) -> None:
    logits = net.last
    net.node("Sub", logits, net.then("ReduceMax", axes=[1]))
    divided_by_its_sum(net)


def from_its_logarithm(net: Net) -> None:
    net.then("LogSoftmax")
    net.then("Exp")


def cast_to_half(net: Net) -> None:
    net.then("Softmax")
    net.then("Cast", to=onnx.TensorProto.FLOAT16)
    net.then("Cast", to=onnx.TensorProto.FLOAT)


def in_percent(net: Net) -> None:
    net.then("Softmax")
    net.then("Mul", 100.0)


def averaged(operator: str) -> Callable[[Net], None]:
    def end(net: Net) -> None:
        logits = net.last
        net.then("Mul", 5.0)
        net.node("Mean", net.then(operator), net.node(operator, logits))

    return end


def one_over_one_plus(net: Net) -> None:
    net.then("Neg")
    net.then("Exp")
    net.then("Add", 1.0)
    net.then("Reciprocal")


def without_the_first_class(net: Net) -> None:
    net.then("Softmax")
    net.then("Slice", [1], [3], [1])


def features(net: Net) -> None:
    net.node("Mul", net.last, net.then("Sigmoid"))


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        (divided_by_its_sum, softmax(SCALED)),
        (less_its_maximum, softmax(SCALED)),
        (from_its_logarithm, softmax(SCALED)),
        (cast_to_half, softmax(SCALED)),
        (in_percent, softmax(SCALED)),
        (averaged("Softmax"), (softmax(SCALED) + softmax(5 * SCALED)) / 2),
        (averaged("Sigmoid"), (sigmoid(SCALED) + sigmoid(5 * SCALED)) / 2),
        (one_over_one_plus, sigmoid(SCALED)),
        (without_the_first_class, softmax(SCALED)[1:]),
        (features, softmax(SCALED * sigmoid(SCALED))),
    ],
)
def test_probabilities_get_no_second_softmax(
    engines: Engines, end: Callable[[Net], None], expected: Any
) -> None:
    net = scores_net(3)
    end(net)
    assert_close(probabilities(classify(engines, net.model())), expected)


def test_one_logit_is_two_classes(engines: Engines) -> None:
    summary = classify(engines, scores_net(1).model())
    assert_close(probabilities(summary), sigmoid(SCALED[0] * np.array([-1, 1])))


def test_an_argmax_is_a_class(engines: Engines) -> None:
    net = scores_net(3)
    net.then("ArgMin", axis=1, keepdims=0)
    net.then("Cast", to=onnx.TensorProto.FLOAT)
    converted = engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", engines.save(net.model()), "--output", converted)
    top = classify(engines, converted)["pictures"][0]["top"]
    assert [each["class"] for each in top] == [1, 2, 0]
    assert top[0]["confidence"] == 1

    net.then("Add", 1.0)
    with pytest.raises(RefusalError, match="no classifier"):
        classify(engines, net.model())


def test_a_map_is_no_classifier_but_converts_and_runs(engines: Engines) -> None:
    net = Net("n", 3, 2, 2)
    net.then("Relu")
    converted = engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", engines.save(net.model()), "--output", converted)
    for model in (net.model(), converted):
        with pytest.raises(RefusalError, match=r"no classifier.*\[1, 3, 2, 2\].*Use `run`"):
            classify(engines, model)
    images = noise(1, 3, 2, 2)
    assert_close(engines.device(converted, images), np.maximum(images, 0).reshape(1, -1))


def test_a_converted_model_keeps_its_softmax(engines: Engines) -> None:
    net = scores_net(3)
    net.then("Softmax")
    converted = engines.folder / "model.safetensors"
    cnn_cifar("convert", "--model", engines.save(net.model()), "--output", converted)
    assert_close(engines.device(converted, SCALED.reshape(1, 3, 1, 1))[0], softmax(SCALED))
    assert np.load(engines.folder / "device/output.npy").shape == (1, 3)
    assert_close(probabilities(classify(engines, converted)), softmax(SCALED))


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
        (
            {"Image.NominalPixelRange": "Normalized_0_1", "Image.BitmapPixelFormat": "Bgr8"},
            SCALED[::-1],
        ),
    ],
)
def test_normalisation_comes_from_the_metadata(
    engines: Engines, notes: dict[str, str], expected: Any
) -> None:
    model = scores_net(3).model()
    helper.set_model_props(model, notes)
    logits = engines.folder / "logits.npy"
    summary = classify_as_it_is(engines, model, "--logits", logits)
    assert_close(np.load(logits)[0], expected)
    assert summary["preparation"]["normalisation_source"] == "the model's metadata"


def test_metadata_that_cannot_be_read_says_nothing(engines: Engines) -> None:
    model = scores_net(3).model()
    helper.set_model_props(model, {"mean": "nan", "std": "1", "names": "{0: 'unfinished"})
    with pytest.raises(RefusalError, match=r"nothing says.*--preprocess"):
        classify_as_it_is(engines, model)

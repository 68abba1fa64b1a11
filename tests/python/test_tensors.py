"""Session.run, open sizes and Model.from_torch."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

cnn_cifar = pytest.importorskip("cnn_cifar", reason="install the package first: pip install .")
onnx = pytest.importorskip("onnx")
Image = pytest.importorskip("PIL.Image")


def saved(folder: Path, graph: str, **metadata: str) -> Path:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def assert_close(found: Any, expected: Any) -> None:
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5, equal_nan=False)


def test_run_takes_any_size_and_keeps_the_models_order(tmp_path: Path) -> None:
    graph = """net (float[n, 2, h, 3] x) => (float[n, 2, h, 3] z, double[n, 2, h, 3] a) {
        z = Relu(x)  a = Cast<to = 11>(z) }"""
    session = cnn_cifar.Session(cnn_cifar.Model(saved(tmp_path, graph)))
    assert session.model.inputs == [cnn_cifar.TensorInfo("x", (None, 2, None, 3), np.float32)]
    for images, height in [(1, 1), (3, 1), (1, 2), (2, 1)]:
        x = noise(images, 2, height, 3)[..., ::-1]
        outputs = session.run({"x": x})
        assert [(name, y.dtype) for name, y in outputs.items()] == [("z", "f4"), ("a", "f8")]
        assert_close(outputs["a"], x.clip(0))
    assert_close(session.run(x.tolist())["z"], x.clip(0))
    with pytest.raises(cnn_cifar.InputError, match="must be float32, not uint8"):
        session.run(x.astype(np.uint8))
    with pytest.raises(cnn_cifar.InputError, match=r"must be \[n, 2, \?, 3\], not \[2, 1, 3\]"):
        session.run(x[0])


def test_an_open_classifier_takes_pictures_at_their_own_sizes(tmp_path: Path) -> None:
    graph = """net (float[n, 3, h, w] x) => (float[n, 3, 1, 1] y) {
        means = GlobalAveragePool(x)  y = Sigmoid(means) }"""
    path = saved(tmp_path, graph, names="r,g,b", mean="0", std="1")
    session = cnn_cifar.Session(cnn_cifar.Model(path))
    pictures = [Image.new("RGB", (5, 4), "red"), Image.new("RGB", (2, 6), "blue")]
    results = session.classify(pictures, ["r", "g"])
    assert results.accuracy == 0.5
    assert_close(results.probabilities, 1 / (1 + np.exp(-np.eye(3)[[0, 2]])))
    pictures[0].save(tmp_path / "red.png")
    assert_close(session.classify(tmp_path / "red.png").logits, results.logits[:1])
    assert cnn_cifar.Model(path, input_size=(4, 5)).input_shape == (3, 4, 5)


def test_a_torch_module_is_copied_in_eval_mode() -> None:
    torch = pytest.importorskip("torch")
    layers = torch.nn
    module = layers.Sequential(layers.Conv2d(3, 4, 3), layers.BatchNorm2d(4), layers.Dropout())
    module[1].eval()
    images = torch.from_numpy(noise(3, 3, 5, 6))
    model = cnn_cifar.Model.from_torch(module, images[..., :4], open_sizes=True, mean=0.5)
    assert [part.training for part in module] == [True, False, True]
    found = cnn_cifar.Session(pickle.loads(pickle.dumps(model))).run(images.requires_grad_())
    assert_close(found["output"], module.eval()(images).detach().numpy())


def test_a_data_loader_brings_its_labels(colour_files: tuple[Path, Path]) -> None:
    torch = pytest.importorskip("torch")
    images = torch.from_numpy(noise(7, 3, 32, 32))
    dataset = torch.utils.data.TensorDataset(images, images.mean(dim=(2, 3)).argmax(dim=1))
    session = cnn_cifar.Session(cnn_cifar.Model(*colour_files), batch=16)
    assert session.classify(torch.utils.data.DataLoader(dataset, batch_size=3)).accuracy == 1
    assert session.classify(dataset).accuracy == 1

"""Whole networks from PyTorch's two exporters, on the device, against ONNX Runtime."""

from typing import Any

import numpy as np
import pytest

from engines import SWEEP, Engines, Floats, assert_close, cnn_cifar, noise, onnx_runtime

if not SWEEP:
    pytest.skip("the exports take minutes; set CNN_CIFAR_ONNX_SWEEP=1", allow_module_level=True)
torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
families = pytest.importorskip("families")

exporters = pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])


def check_export(engines: Engines, network: Any, side: int, dynamo: bool) -> None:
    images = noise(2, 3, side, side)
    path = engines.folder / "export.onnx"
    torch.onnx.export(network.eval(), (torch.from_numpy(images[:1]),), path, dynamo=dynamo)
    expected = onnx_runtime(path, images)
    assert abs(expected[0] - expected[1]).max() > 0.01, "the logits must depend on the image"
    actual = engines.device(path, images)
    print(f"largest difference {abs(actual - expected).max():.2g}")
    assert_close(actual, expected, 1e-3)


def fit_batch_norms(network: Any, images: Floats) -> None:
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        network.train()(torch.from_numpy(images))


def untrained(name: str, side: int, dynamo: bool) -> Any:
    """With batch norms that have seen data, so that the image reaches the logits."""
    torch.manual_seed(0)
    network = torchvision.models.get_model(name, num_classes=10)
    if name.startswith("vgg"):
        # The older exporter cannot stretch a 1x1 map to 7x7.
        pooled = 7 if dynamo else 1
        network.avgpool = torch.nn.AdaptiveAvgPool2d(pooled)
        network.classifier = torch.nn.Linear(512 * pooled**2, 10)
    fit_batch_norms(network, noise(32, 3, side, side))
    return network


@exporters
@pytest.mark.parametrize("name", ["vgg11_bn", "vgg19_bn", "resnet18", "mobilenet_v2"])
def test_torchvision(engines: Engines, name: str, dynamo: bool) -> None:
    check_export(engines, untrained(name, 32, dynamo), 32, dynamo)


@exporters
def test_pretrained_resnet18(engines: Engines, dynamo: bool) -> None:
    timm = pytest.importorskip("timm")
    check_export(engines, timm.create_model("resnet18.a1_in1k", pretrained=True), 224, dynamo)


def family(name: str) -> Any:
    torch.manual_seed(0)
    makers = {
        "unet": families.UNet,
        "espcn": families.espcn,
        "yolov8": lambda: families.detector(attention=False),
        "yolo11": lambda: families.detector(attention=True),
        "deeplabv3": families.DeepLab,
    }
    return makers[name]() if name in makers else torchvision.models.get_model(name)


@exporters
@pytest.mark.parametrize(
    "name", ["unet", "espcn", "yolov8", "yolo11", "deeplabv3", "convnext_tiny", "swin_t"]
)
def test_families(engines: Engines, name: str, dynamo: bool) -> None:
    network, images, path = family(name), noise(1, 3, 224, 224), engines.folder / "export.onnx"
    fit_batch_norms(network, noise(4, 3, 224, 224))
    torch.onnx.export(network.eval(), (torch.from_numpy(images),), path, dynamo=dynamo)
    expected = onnx_runtime(path, images)
    np.save(engines.folder / "images.npy", images)
    arguments = ["--model", path, "--input", engines.folder / "images.npy"]
    cnn_cifar("run", *arguments, "--output", engines.folder / "out")
    (output,) = (engines.folder / "out").iterdir()
    actual, largest = np.load(output).reshape(1, -1), abs(expected).max()
    print(f"largest difference over the largest value {abs(actual - expected).max() / largest:.2g}")
    assert_close(actual, expected, 1e-3 * largest)

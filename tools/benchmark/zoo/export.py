"""Makes a network with seeded weights that behave like trained ones."""

import warnings

import numpy as np
import torch
import torchvision
from torch import Tensor, nn

from benchmark.zoo import images
from benchmark.zoo.dense_networks import BUILDERS
from benchmark.zoo.detector import Detector
from benchmark.zoo.files import DETECTOR, ZooNetwork
from errors import InputError

CHECKED_IMAGES = 8
CALIBRATION_IMAGES = 16
# Of a network that gives a value for each pixel, whose every image is a large sample.
DENSE_IMAGES = 2


def scale_to_unit_output(layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    """Does for a network without batch norms what they do."""
    size = output.square().mean().sqrt()
    for parameter in layer.parameters():
        parameter /= size
    return output / size


def calibrate(module: nn.Module, batch: Tensor) -> None:
    """Leaves every layer's output of order 1. As initialised, they vanish or overflow fp16."""
    hooks = []
    for layer in module.eval().modules():
        if isinstance(layer, nn.BatchNorm2d):
            # With no shift, a deep random network amplifies rounding as no trained one does.
            layer.weight.uniform_(0.5, 1)
            layer.bias.uniform_(0, 1)
            layer.momentum = 1.0
            layer.train()
        elif isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            if not layer.weight.any():  # Transformers start with a head of zeros.
                layer.reset_parameters()
            if layer.bias is not None:  # Zeros would hide an engine that drops them.
                layer.bias.uniform_(-0.1, 0.1)
            hooks.append(layer.register_forward_hook(scale_to_unit_output))
    module(batch)
    for hook in hooks:
        hook.remove()
    module.eval()


def build(network: ZooNetwork) -> nn.Module:
    if network.name in BUILDERS:
        return BUILDERS[network.name]()
    if network.name == DETECTOR:
        return Detector(network.size[0])
    return torchvision.models.get_model(network.name)


def export(network: ZooNetwork, threads: int) -> None:
    classifiers = torchvision.models.list_models(torchvision.models)
    if network.is_classifier and network.name not in classifiers:
        raise InputError(f"{network.name}: torchvision has no classifier of that name")
    is_dense = network.name in BUILDERS
    counts = (DENSE_IMAGES, DENSE_IMAGES) if is_dense else (CHECKED_IMAGES, CALIBRATION_IMAGES)
    np.save(network.file("images.npy"), images.patchwork(counts[0], network.size, seed=1))
    np.save(network.file("calibration.npy"), images.patchwork(counts[1], network.size, seed=2))

    torch.set_num_threads(threads)
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)  # It has no ONNX form. The peers keep it.
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = build(network)
        calibrate(module, torch.from_numpy(network.calibration_images()))
        torch.save(module, network.file("pt"))
        checked = torch.from_numpy(network.first_images(counts[0]))
        # The older exporter is much the quicker.
        torch.onnx.export(
            module,
            (checked[:1],),
            network.onnx_file(),
            input_names=["images"],
            output_names=["logits"],
            dynamic_axes={"images": {0: "batch"}, "logits": {0: "batch"}},
            dynamo=False,
        )
        np.save(network.file("logits.npy"), module(checked).numpy())

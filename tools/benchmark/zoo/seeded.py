"""Gives a PyTorch module seeded weights that behave like trained ones, and exports it."""

import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from benchmark import table
from benchmark.case import Exported
from benchmark.lock import written
from vgg16 import Floats

NEGLIGIBLE = 1e-4


def scale_to_unit_output(layer: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    """Does for a network without batch norms what they do."""
    size = output.square().mean().sqrt()
    for parameter in layer.parameters():
        parameter /= size
    return output / size


def calibrate(module: nn.Module, batch: Tensor) -> None:
    """Leaves every layer's output of order 1. As initialised, they vanish or overflow fp16."""
    for parameter in module.parameters():
        # Biases, heads, position biases and layer scales start so, and would hide an engine that
        # drops them.
        if parameter.abs().max() < NEGLIGIBLE:
            parameter.uniform_(-0.1, 0.1)
    hooks = []
    for layer in module.eval().modules():
        if isinstance(layer, nn.BatchNorm2d):
            # With no shift, a deep random network amplifies rounding as no trained one does.
            layer.weight.uniform_(0.5, 1)
            layer.bias.uniform_(0, 1)
            layer.momentum = 1.0
            layer.train()
        elif isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            if layer.bias is not None:
                layer.bias.uniform_(-0.1, 0.1)
            hooks.append(layer.register_forward_hook(scale_to_unit_output))
    module(batch)
    for hook in hooks:
        hook.remove()
    module.eval()


def build(network: Exported) -> nn.Module:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    return table.load(network.row.builder)(network).eval()


def stated_size(module: nn.Module) -> Any:
    """timm says it. torchvision's classifiers take 224x224."""
    return getattr(module, "pretrained_cfg", {}).get("input_size", (224, 224))[-2:]


def save_weights(network: Exported, module: nn.Module) -> None:
    calibrate(getattr(module, "dense", module), torch.from_numpy(network.floats("calibration")))
    if hasattr(module, "fit_to"):
        module.fit_to(torch.from_numpy(network.first_images(1)))
    with written(network.weights) as draft:
        torch.save(module.state_dict(), draft)


def load(network: Exported) -> nn.Module:
    module = build(network)
    module.load_state_dict(torch.load(network.weights, weights_only=True))
    return module


def save_onnx(network: Exported, path: Path, open_axes: dict[int, str]) -> Floats:
    """Returns the outputs for the checked images."""
    torch.backends.mha.set_fastpath_enabled(False)  # It has no ONNX form. The peers keep it.
    module, checked = load(network), torch.from_numpy(network.floats("images"))
    with written(path) as draft:
        # The older exporter is much the quicker.
        torch.onnx.export(
            module,
            (checked[:1],),
            draft,
            input_names=["images"],
            output_names=["logits"],
            dynamic_axes={"images": open_axes},
            dynamo=False,
        )
    outputs: Floats = module(checked).numpy()
    return outputs

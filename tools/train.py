#!/usr/bin/env python3
"""Trains VGG-16 on CIFAR-10 with PyTorch, on a CUDA GPU if there is one, and writes network.bin."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import cifar10
import vgg16
from errors import InputError, positive, require_new, run_tool

PEAK_LEARNING_RATE = 0.3
WARM_UP_SHARE = 0.1
MOMENTUM = 0.9
WEIGHT_DECAY = 5e-4
LABEL_SMOOTHING = 0.1
CROP_PADDING = 4
CUTOUT_RADIUS = 6


def make_block(layer: vgg16.Layer) -> nn.Sequential:
    """The batch norm supplies the bias."""
    if layer.dense:
        weighted = nn.Linear(layer.inputs, layer.outputs, bias=False)
        return nn.Sequential(nn.Flatten(), weighted, nn.BatchNorm1d(layer.outputs), nn.ReLU())
    weighted = nn.Conv2d(layer.inputs, layer.outputs, 3, padding=1, bias=False)
    pool = nn.MaxPool2d(2) if layer.pooled else nn.Identity()
    return nn.Sequential(weighted, nn.BatchNorm2d(layer.outputs), nn.ReLU(), pool)


def make_network() -> nn.Sequential:
    """Leaves out the last ReLU, which would stop the gradient of every negative logit."""
    *hidden, last = vgg16.LAYERS
    return nn.Sequential(*map(make_block, hidden), nn.Linear(last.inputs, last.outputs))


def augment(images: Tensor) -> Tensor:
    """Shifts each image, mirrors half of them, and blanks one square in each."""
    count, _, side, _ = images.shape
    places = torch.arange(side, device=images.device)

    def draw(choices: int) -> Tensor:
        return torch.randint(choices, (count, 1), device=images.device)

    def near_a_random_place() -> Tensor:
        return (places - draw(side)).abs() <= CUTOUT_RADIUS

    rows = places + draw(2 * CROP_PADDING + 1)
    columns = torch.where(draw(2) == 1, places.flip(0), places) + draw(2 * CROP_PADDING + 1)
    each = torch.arange(count, device=images.device)
    padded = functional.pad(images, [CROP_PADDING] * 4, mode="reflect").permute(0, 2, 3, 1)
    crops = padded[each[:, None, None], rows[:, :, None], columns[:, None, :]]

    square = near_a_random_place()[:, :, None] & near_a_random_place()[:, None, :]
    return crops.masked_fill(square[..., None], 0).permute(0, 3, 1, 2)


def train(network: nn.Module, images: Tensor, labels: Tensor, epochs: int, batch: int) -> None:
    weights = [tensor for tensor in network.parameters() if tensor.ndim > 1]
    others = [tensor for tensor in network.parameters() if tensor.ndim == 1]
    optimiser = torch.optim.SGD(
        [{"params": weights, "weight_decay": WEIGHT_DECAY}, {"params": others}],
        lr=PEAK_LEARNING_RATE,
        momentum=MOMENTUM,
        nesterov=True,
    )
    steps = len(images) // batch
    # PyTorch divides by zero if the warm-up is exactly one step long.
    warm_up_steps = max(WARM_UP_SHARE * epochs * steps, 1.5)
    total_steps = max(epochs * steps, 2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        PEAK_LEARNING_RATE,
        total_steps,
        pct_start=warm_up_steps / total_steps,
        cycle_momentum=False,
    )

    network.train()
    for epoch in range(1, epochs + 1):
        order = torch.randperm(len(images), device=images.device)
        total_loss = torch.zeros((), device=images.device)
        for chosen in order[: steps * batch].view(steps, batch):
            with torch.autocast(images.device.type, torch.bfloat16, enabled=images.is_cuda):
                logits = network(augment(images[chosen]))
                loss = functional.cross_entropy(
                    logits, labels[chosen], label_smoothing=LABEL_SMOOTHING
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total_loss += loss.detach()
        print(f"Epoch {epoch}/{epochs}: loss {total_loss / steps:.4f}", file=sys.stderr)
        if not total_loss.isfinite():
            raise InputError("training diverged; try a larger --batch")
    network.eval()


def folded_parameters(network: nn.Sequential) -> Iterator[tuple[vgg16.Floats, vgg16.Floats]]:
    """Each layer's weights and biases, with its batch norm folded in."""
    *blocks, last = network
    for layer, block in zip(vgg16.LAYERS[:-1], blocks, strict=True):
        if layer.dense:
            folded = nn.utils.fuse_linear_bn_eval(block[1], block[2])
        else:
            folded = nn.utils.fuse_conv_bn_eval(block[0], block[1])
        yield folded.weight.numpy(force=True), folded.bias.numpy(force=True)
    yield last.weight.numpy(force=True), last.bias.numpy(force=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path, nargs="+", help="CIFAR-10 batches to train on")
    parser.add_argument("--output", type=Path, required=True, help="the network.bin to make")
    parser.add_argument("--epochs", type=positive, default=200, help="default: %(default)s")
    parser.add_argument("--batch", type=positive, default=500, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    arguments = parser.parse_args()

    require_new(arguments.output)
    records = np.concatenate([cifar10.read_batch(path) for path in arguments.batches])
    if not 2 <= arguments.batch <= len(records):
        raise InputError(f"--batch must be from 2 to the number of images, {len(records)}")

    torch.manual_seed(arguments.seed)
    torch.backends.cudnn.benchmark = True
    device = "cuda" if torch.cuda.is_available() else "cpu"
    images = torch.from_numpy(vgg16.normalise(records["pixels"])).to(device)
    labels = torch.from_numpy(records["label"].astype(np.int64)).to(device)
    network = make_network().to(device, memory_format=torch.channels_last)

    train(network, images, labels, arguments.epochs, arguments.batch)
    vgg16.write_network(arguments.output, folded_parameters(network))


if __name__ == "__main__":
    run_tool(main)

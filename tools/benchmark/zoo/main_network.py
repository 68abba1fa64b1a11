"""A network.bin as a PyTorch module."""

import torch
from torch import nn

import vgg16
from benchmark.case import Exported


def load(network: Exported) -> nn.Sequential:
    modules = []
    for layer, weights, biases in vgg16.read_network(network.weights):
        if layer.dense:
            modules += [nn.Flatten(), nn.Linear(layer.inputs, layer.outputs)]
        else:
            modules.append(nn.Conv2d(layer.inputs, layer.outputs, 3, padding=1))
        modules[-1].load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(biases)})
        modules.append(nn.ReLU(inplace=True))
        if layer.pooled:
            modules.append(nn.MaxPool2d(2))
    return nn.Sequential(*modules).eval()

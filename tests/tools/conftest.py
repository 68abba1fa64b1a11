import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import cifar10
import vgg16


@pytest.fixture(scope="session")
def weights_file(tmp_path_factory):
    """Random, and scaled so that the logits are about as large as a trained network's."""
    random = np.random.default_rng(1)

    def parameters(layer):
        deviation = np.sqrt(1.9 / np.prod(layer.weight_shape[1:]))
        return random.normal(0, deviation, layer.weight_shape), random.normal(0, 0.1, layer.outputs)

    path = tmp_path_factory.mktemp("weights") / "network.bin"
    vgg16.write_network(path, map(parameters, vgg16.LAYERS))
    return path


@pytest.fixture(scope="session")
def batch_file(tmp_path_factory):
    random = np.random.default_rng(2)
    records = np.zeros(7, cifar10.RECORD)
    records["label"] = np.arange(len(records))
    records["pixels"] = random.integers(0, 256, records["pixels"].shape)
    path = tmp_path_factory.mktemp("images") / "batch.bin"
    records.tofile(path)
    return path


@pytest.fixture(scope="session")
def images(batch_file):
    return vgg16.normalise(cifar10.read_batch(batch_file)["pixels"])


@pytest.fixture(scope="session")
def true_logits():
    """A network.bin in plain NumPy, which shares no code with any engine."""

    def compute(weights_file, values):
        for layer, weights, biases in vgg16.read_network(weights_file):
            if layer.dense:
                values = values.reshape(len(values), -1) @ weights.T + biases
            else:
                padded = np.pad(values, [(0, 0), (0, 0), (1, 1), (1, 1)])
                windows = sliding_window_view(padded, (3, 3), axis=(2, 3))
                values = np.einsum("nchwyx,ocyx->nohw", windows, weights, optimize=True)
                values = values + biases[:, None, None]
            values = np.maximum(values, 0)
            if layer.pooled:
                count, channels, side, _ = values.shape
                values = values.reshape(count, channels, side // 2, 2, side // 2, 2).max((3, 5))
        return values

    return compute

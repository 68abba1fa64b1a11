"""Fills a network's folder in two stages, so that PyTorch can compile while ONNX is exported.

A stage's last file marks it as done, for later runs too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import cifar10
import vgg16
from benchmark import images, table
from benchmark.case import Exported, Options
from benchmark.lock import written
from errors import InputError

CALIBRATION_IMAGES = 16  # Of a classifier, whose last maps are small samples.


def save(network: Exported, name: str, values: Any) -> None:
    with written(network.folder / f"{name}.npy") as draft:
        np.save(draft, values)


def save_images(network: Exported, size: Sequence[int], channels: int = 3) -> None:
    count = network.row.images
    others = CALIBRATION_IMAGES if network.row.classifier else count
    save(network, "images", images.patchwork(count, size, 1, channels))
    save(network, "calibration", images.patchwork(others, size, 2, channels))


def save_main(network: Exported, options: Options) -> None:
    random = np.random.default_rng(1)

    def seeded(layer: vgg16.Layer) -> tuple[Any, Any]:
        deviation = np.sqrt(1.9 / np.prod(layer.weight_shape[1:]))
        return random.normal(0, deviation, layer.weight_shape), random.normal(0, 0.1, layer.outputs)

    save_images(network, cifar10.IMAGE_SHAPE[1:])
    if options.images:
        save(network, "images", cifar10.read_batch(options.images)["pixels"][: network.row.images])
    if options.calibration:
        save(network, "calibration", cifar10.read_batch(options.calibration)["pixels"])
    given = vgg16.read_network(options.weights) if options.weights else []
    with written(network.weights) as draft:
        draft.unlink(missing_ok=True)
        vgg16.write_network(draft, [each[1:] for each in given] or map(seeded, vgg16.LAYERS))


def image_shape_in_file(network: Exported) -> list[int]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    first, *others = onnxruntime.InferenceSession(network.onnx_file, options).get_inputs()
    if others or first.type != "tensor(float)" or len(first.shape) != 4:
        raise InputError(f"{network.name}: it must have one input, of float images as NCHW")
    if isinstance(first.shape[0], int) and first.shape[0] > 1:
        raise InputError(f"{network.name}: its batch must be open, or 1")
    shape = [first.shape[1], *(network.size or first.shape[2:])]
    if not all(isinstance(side, int) for side in shape):
        raise InputError(f"{network.name}: its sizes are open, so write {network.name}:224x224")
    return shape


def make_weights(network: Exported, options: Options) -> None:
    network.folder.mkdir(parents=True, exist_ok=True)
    if network.weights.exists() or network.name == "rapidocr":
        return
    if network.row.builder:
        from benchmark.zoo import seeded

        module = seeded.build(network)
        save_images(network, network.size or seeded.stated_size(module))
        seeded.save_weights(network, module)
    elif network.name == table.MAIN:
        save_main(network, options)
    elif network.row == table.ONNX_FILE:
        channels, *size = image_shape_in_file(network)
        save_images(network, size, channels)
    else:
        save_images(network, network.size or ())


def make_onnx(network: Exported) -> None:
    """And the outputs in fp32 on the CPU: PyTorch's for its modules, and else ONNX Runtime's."""
    if (network.folder / "reference.npy").exists() or network.name == "rapidocr":
        return
    if network.row.builder:
        from benchmark.zoo import seeded

        axes = {0: "batch"} if network.row.open_batch else {}
        save(network, "reference", seeded.save_onnx(network, network.onnx_file, axes))
        return

    from benchmark import onnx_model
    from benchmark.peers.onnxruntime import open_session

    if network.row != table.ONNX_FILE:
        is_main = network.name == table.MAIN
        model = onnx_model.build(network.weights) if is_main else onnx_model.tiny(224)
        network.onnx_file.write_bytes(model.SerializeToString())
    run = open_session(network.onnx_file, threads=1)
    save(network, "reference", np.stack([run(image[None]) for image in network.floats("images")]))

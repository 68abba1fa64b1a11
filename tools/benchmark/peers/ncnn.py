"""ncnn on the CPU, with its 16-bit shortcuts off."""

from collections.abc import Iterator
from pathlib import Path

import ncnn
import numpy as np

import cifar10
import vgg16
from benchmark import CORES
from benchmark.case import Exported
from benchmark.contender import Classify, Runner, across_cores

VERSION = ncnn.__version__
PRECISIONS = ("fp32",)

PARAM_MAGIC = 7767517
FLOAT32_TAG = bytes(4)
NO_WINOGRAD = "31=32"

# The smallest maps to use Winograd on. On small ones, reading its weights can outweigh the gain.
WINOGRAD_SIDES = (2, 4, 8)


def write_model(weights_file: Path, stem: Path, winograd_side: int) -> None:
    """ncnn numbers a layer's parameters; the comments name them."""
    lines: list[str] = []
    channels, side, _ = cifar10.IMAGE_SHAPE

    def shape_hint() -> str:
        """Lets ncnn choose each convolution's Winograd tile by the size of its map."""
        return f"-23330=4,3,{side},{side},{channels}"

    def append(kind: str, *parameters: str) -> None:
        index = len(lines)
        lines.append(f"{kind} layer{index} 1 1 blob{index - 1} blob{index} {' '.join(parameters)}")

    lines.append(f"Input input 0 1 blob0 {shape_hint()}")
    with stem.with_suffix(".bin").open("wb") as file:
        for layer, weights, biases in vgg16.read_network(weights_file):
            file.write(FLOAT32_TAG + weights.tobytes() + biases.tobytes())
            channels = layer.outputs
            if layer.dense:  # Outputs, has a bias, weight count, ReLU.
                append("InnerProduct", f"0={channels} 1=1 2={weights.size} 9=1")
            else:  # Outputs, side, padding, has a bias, weight count, ReLU.
                geometry = f"0={channels} 1=3 4=1 5=1 6={weights.size} 9=1"
                mask = [NO_WINOGRAD] if side < winograd_side else []
                append("Convolution", shape_hint(), geometry, *mask)
            if layer.pooled:  # Maximum, side, stride.
                side //= 2
                append("Pooling", shape_hint(), "0=0 1=2 2=2")
    header = [str(PARAM_MAGIC), f"{len(lines)} {len(lines)}"]
    stem.with_suffix(".param").write_text("\n".join(header + lines) + "\n")


def load(stem: Path, threads: int) -> Classify:
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    net.opt.use_winograd_convolution = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise RuntimeError(f"ncnn cannot load {stem}")
    output = net.output_names()[0]

    def logits_of(image: vgg16.Floats) -> vgg16.Floats:
        with net.create_extractor() as extractor:
            extractor.input("blob0", ncnn.Mat(image).clone())
            _, logits = extractor.extract(output)
            return np.array(logits)

    return lambda images: np.stack([logits_of(image) for image in images])


def runners(network: Exported, precision: str, batch: int) -> Iterator[Runner]:
    stem = network.folder / f"ncnn-{batch}"  # Other batches are being prepared beside this one.
    for side in WINOGRAD_SIDES:
        write_model(network.weights, stem, side)
        winograd = f"Winograd from {side}x{side}"
        yield Runner(f"{winograd}, threads share each layer", load(stem, CORES))
        if batch > 1:
            yield Runner(f"{winograd}, an image on each thread", across_cores(load(stem, 1)))

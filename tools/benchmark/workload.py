"""What every engine is given for the main job: VGG-16 on CIFAR-10."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import cifar10
import vgg16
from errors import InputError

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Workload:
    weights: Path
    images: Path
    calibration: Path | None
    precisions: tuple[str, ...]
    batches: tuple[int, ...]
    checked_images: int  # How many images' logits are compared.
    job_images: int  # How many the whole job classifies; 0 leaves it out.
    seconds: float  # The least time for which a peer is timed at one setting.
    scratch: Path  # Keeps converted models from one round to the next.

    def first_images(self, count: int) -> vgg16.Floats:
        """Normalised. A file that holds too few is repeated."""
        pixels = cifar10.read_batch(self.images)["pixels"]
        return vgg16.normalise(pixels[np.arange(count) % len(pixels)])

    def calibration_images(self) -> vgg16.Floats:
        if self.calibration is None:
            raise InputError("int8 needs --calibration")
        return vgg16.normalise(cifar10.read_batch(self.calibration)["pixels"])

    def onnx_file(self) -> Path:
        from benchmark import onnx_model  # Not at the top: each peer loads only what it uses.

        path = self.scratch / "vgg16.onnx"
        if not path.exists():
            path.write_bytes(onnx_model.build(self.weights).SerializeToString())
        return path

    def torch_module(self) -> Any:
        from benchmark import torch_model

        return torch_model.load(self.weights)

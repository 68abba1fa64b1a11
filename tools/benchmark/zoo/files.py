"""One exported network, as the files that every engine reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.zoo import images
from vgg16 import Floats

DETECTOR = "yolov8n"


@dataclass(frozen=True)
class ZooNetwork:
    name: str
    scratch: Path

    @property
    def is_detector(self) -> bool:
        return self.name == DETECTOR

    @property
    def side(self) -> int:
        return 640 if self.is_detector else 224

    def file(self, suffix: str) -> Path:
        return self.scratch / f"{self.name}.{suffix}"

    def first_images(self, count: int) -> Floats:
        distinct = images.normalise(np.load(self.file("images.npy")))
        return distinct[np.arange(count) % len(distinct)]

    def calibration_images(self) -> Floats:
        return images.normalise(np.load(self.file("calibration.npy")))

    def reference_logits(self) -> Floats:
        """PyTorch's, in fp32 on the CPU."""
        return np.asarray(np.load(self.file("logits.npy")))

    def onnx_file(self) -> Path:
        return self.file("onnx")

    def torch_module(self) -> Any:
        import torch  # Not at the top: other peers must not meet its OpenMP runtime.

        return torch.load(self.file("pt"), weights_only=False)

"""One exported network, as the files that every engine reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmark.zoo import images
from vgg16 import Floats

DETECTOR = "yolov8n"
CLASSIFIER_SIZE = (224, 224)
# The height and width of the networks that are no classifiers.
OTHER_SIZES = {
    DETECTOR: (640, 640),
    "unet": (512, 512),
    "deeplabv3_resnet50": (520, 520),
    "upscaler": (720, 1280),
    "colour_matrix": (1080, 1920),
}
DENSE = OTHER_SIZES.keys() - {DETECTOR}  # They give a value for each pixel.


@dataclass(frozen=True)
class ZooNetwork:
    name: str
    scratch: Path

    @property
    def is_classifier(self) -> bool:
        return self.name not in OTHER_SIZES

    @property
    def size(self) -> tuple[int, int]:
        return OTHER_SIZES.get(self.name, CLASSIFIER_SIZE)

    def file(self, suffix: str) -> Path:
        return self.scratch / f"{self.name}.{suffix}"

    def first_pixels(self, count: int) -> NDArray[np.uint8]:
        distinct: NDArray[np.uint8] = np.load(self.file("images.npy"))
        return distinct[np.arange(count) % len(distinct)]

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

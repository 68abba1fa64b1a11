"""What every engine is given."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import cifar10
import vgg16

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

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cnn_cifar import _core
from cnn_cifar._device import Device, describe
from cnn_cifar._images import Images, open_images
from cnn_cifar._model import FilePath, Model

ASSUMED_NORMALISATION = (
    "ONNX carries no normalisation, so bytes become pixel/255; give the model's own with "
    "Model(..., mean=, std=)"
)


@dataclass(frozen=True, eq=False)
class Results:
    """What a session made of some images, in their order."""

    classes: NDArray[np.int32]
    confidences: NDArray[np.float32]
    logits: NDArray[np.float32]
    """[image, class]: the values that enter softmax."""
    seconds: float
    """Wall time from the first image read to the last prediction."""
    files: list[Path]
    """Each image's picture file; empty if there are no pictures."""
    labels: NDArray[np.int32] | None
    """From CIFAR-10 batches, class folders or a labels file."""

    @property
    def accuracy(self) -> float | None:
        return None if self.labels is None else float(np.mean(self.classes == self.labels))


class Session:
    """A model made ready on a device, or on several. Threads may share it, and then take turns.

    `device` is an index, "cpu", "gpu", part of a name, a comma-separated list of those or "all";
    by default the most capable is chosen. `calibration` takes training images, in any form that
    classify() does, to find the ranges that int8 needs.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        device: int | str = "",
        precision: Literal["fp32", "tf32", "fp16", "bf16", "int8"] = "fp32",
        batch: int = 0,
        algorithm: str = "",
        calibration: Images | None = None,
    ) -> None:
        self.model = model or Model()
        self.precision = precision
        native = self.model._native
        if calibration is not None:
            native = _core.calibrate(native, open_images(native, calibration).source, str(device))
        self._native = _core.Session(native, str(device), precision, batch, algorithm)

    @property
    def devices(self) -> list[Device]:
        return [describe(info) for info in self._native.devices]

    @property
    def batch(self) -> int:
        return self._native.batch

    @property
    def path(self) -> str:
        """The instructions that the plan multiplies with."""
        return self._native.path

    def classify(self, images: Images, labels: FilePath | None = None) -> Results:
        """Takes an array, NCHW or NHWC, or any files and folders that --images takes.

        Bytes are normalised as the model says. Floats are taken as already normalised.
        """
        opened = open_images(self.model._native, images, labels)
        if opened.source.holds_bytes and self.model._native.normalisation_is_assumed:
            warnings.warn(ASSUMED_NORMALISATION, stacklevel=2)
        found = self._native.classify(opened.source)
        for warning in found.warnings:
            warnings.warn(warning, stacklevel=2)
        known = np.array(opened.labels, np.int32) if opened.labels else None
        return Results(
            found.classes, found.confidences, found.logits, found.seconds, opened.files, known
        )

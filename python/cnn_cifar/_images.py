import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cnn_cifar import _core
from cnn_cifar._model import FilePath

Images = ArrayLike | FilePath | Sequence[FilePath]


@dataclass(frozen=True)
class OpenImages:
    source: _core.ImageSource
    files: list[Path] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)


def channels_first(array: NDArray[Any], shape: tuple[int, int, int]) -> NDArray[Any]:
    """A view of one image or of many as [image, channel, y, x]."""
    channels, height, width = shape
    if array.dtype in (np.uint8, np.float32, np.float64) and array.ndim <= 4:
        array = np.require(array, requirements="A")
        if array.shape[-3:] == shape:
            return array if array.ndim == 4 else array[np.newaxis]
        if array.shape[-3:] == (height, width, channels):
            return channels_first(np.moveaxis(array, -1, -3), shape)
        if channels == 1 and array.ndim <= 3 and array.shape[-2:] == (height, width):
            return channels_first(np.expand_dims(array, -3), shape)
    raise _core.InputError(
        f"expected uint8, float32 or float64 [n, {channels}, {height}, {width}] or "
        f"[n, {height}, {width}, {channels}], found {array.dtype} {list(array.shape)}"
    )


def open_images(model: _core.Model, images: Any, labels: FilePath | None = None) -> OpenImages:
    if isinstance(images, str | PathLike):
        images = [images]
    if isinstance(images, Sequence) and all(isinstance(path, str | PathLike) for path in images):
        dataset = _core.open_dataset(model, images, "" if labels is None else labels)
        for warning in dataset.warnings:
            warnings.warn(warning, stacklevel=3)
        return OpenImages(dataset.images, dataset.files, dataset.labels)
    if labels is not None:
        raise _core.InputError("a labels file goes with image files, not with an array")
    return OpenImages(_core.ArrayImages(channels_first(np.asarray(images), model.input_shape)))

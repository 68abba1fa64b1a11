"""Turns all that classify() takes into parts that the native session reads."""

import importlib
import itertools
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cnn_cifar import _core
from cnn_cifar._arrays import to_array
from cnn_cifar._labels import flat_labels
from cnn_cifar._model import FilePath

Images = ArrayLike | FilePath | Iterable[Any]
ImageShape = tuple[int, int, int]

# An iterable's small batches are joined up to this size, so that the device has enough to do.
PART_BYTES = 64 << 20
IMAGE_KEYS = ("pixel_values", "image", "img", "images")
LABEL_KEYS = ("label", "labels", "target")


@dataclass(frozen=True)
class Part:
    source: _core.ImageSource
    labels: NDArray[Any] | None = None
    files: list[Path] = field(default_factory=list)
    dataset: _core.Dataset | None = None
    """What the files say of their labels, if it came from files."""


@dataclass(frozen=True)
class Batch:
    pixels: NDArray[Any]
    """[image, channel, y, x]"""
    labels: NDArray[Any] | None

    @property
    def kind(self) -> tuple[object, ...]:
        return self.pixels.shape[1:], self.pixels.dtype, self.labels is None


def channels_first(array: NDArray[Any], shape: ImageShape) -> NDArray[Any]:
    """A view of one image or of many as [image, channel, y, x]. A size of 0 in `shape` is open."""
    channels = shape[0]

    def holds(planes: NDArray[Any]) -> bool:
        found = planes.shape[-3:]
        return (
            planes.ndim in (3, 4)
            and found[0] in ((channels,) if channels else (1, 3))
            and all(want in (0, size) for want, size in zip(shape[1:], found[1:], strict=True))
        )

    if array.dtype in (np.uint8, np.float16, np.float32, np.float64) and array.ndim >= 2:
        array = np.require(array, requirements="A")
        views = [array, np.moveaxis(array, -1, -3)] if array.ndim > 2 else []
        for view in filter(holds, [*views, np.expand_dims(array, -3)]):
            return view if view.ndim == 4 else view[np.newaxis]
    c, h, w = (size or "?" for size in shape)
    raise _core.InputError(
        f"expected uint8 or floats [n, {c}, {h}, {w}] or [n, {h}, {w}, {c}], "
        f"found {array.dtype} {list(array.shape)}"
    )


def is_picture(item: Any) -> bool:
    pil = sys.modules.get("PIL.Image")
    return pil is not None and isinstance(item, pil.Image)


def upright_pixels(picture: Any, channels: int) -> NDArray[np.uint8]:
    """[y, x, channel], turned upright as a picture file is. With 0 `channels` it is RGB."""
    picture = importlib.import_module("PIL.ImageOps").exif_transpose(picture)
    if picture.mode.startswith("I;16"):
        picture = sys.modules["PIL.Image"].fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode in ("I", "F") or channels not in (0, 1, 3) or 0 in picture.size:
        raise _core.InputError(
            f"a {picture.width}x{picture.height} picture of mode {picture.mode} cannot give "
            f"{channels or 3} channel(s) of bytes"
        )
    return np.atleast_3d(np.asarray(picture.convert("L" if channels == 1 else "RGB")))


def pixels_of_picture(picture: Any, model: _core.Model) -> NDArray[np.uint8]:
    """[1, channel, y, x], upright and fitted to the model."""
    pixels = upright_pixels(picture, model.input_shape[0])
    return _core.prepare(model, pixels).transpose(2, 0, 1)[np.newaxis]


def is_pair(item: Any) -> bool:
    """Whether it is images and their labels, as a Dataset or a DataLoader gives them."""
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    images, labels = item
    if is_pair(images):
        return False
    first = images[0] if isinstance(images, tuple | list) and images else images
    if is_picture(first):
        return not is_picture(labels)
    return getattr(first, "ndim", 0) >= 2 and getattr(labels, "ndim", 0) < getattr(first, "ndim", 0)


def is_one_array(images: Any) -> bool:
    if is_picture(images):
        return False
    if not isinstance(images, tuple | list):
        is_iterable = isinstance(images, Iterable) or hasattr(images, "__getitem__")
        return hasattr(images, "__array__") or isinstance(images, memoryview) or not is_iterable
    if not images:
        return True
    first = images[0]
    if is_picture(first) or is_pair(first) or isinstance(first, Mapping):
        return False
    return getattr(first, "ndim", 0) < 3


def batches_in(item: Any, model: _core.Model) -> Iterator[Batch]:
    """An item is images, a pair of images and labels, or a dict of those."""
    images, labels = item if is_pair(item) else (item, None)
    if isinstance(item, Mapping):
        images = next((item[key] for key in IMAGE_KEYS if key in item), None)
        labels = next((item[key] for key in LABEL_KEYS if key in item), None)
        if images is None:
            raise _core.InputError(f"expected one of the keys {IMAGE_KEYS}, found {list(item)}")
    if is_picture(images):
        arrays: list[NDArray[Any]] = [pixels_of_picture(images, model)]
    elif isinstance(images, tuple | list) and not is_one_array(images):
        arrays = [batch.pixels for each in images for batch in batches_in(each, model)]
    else:
        arrays = [channels_first(to_array(images), model.input_shape)]
    rest = None if labels is None else flat_labels(labels, sum(map(len, arrays)))
    for pixels in arrays:
        # A copy, since a loader may fill the same memory again.
        yield Batch(pixels.copy(), None if rest is None else rest[: len(pixels)])
        rest = None if rest is None else rest[len(pixels) :]


def joined(batches: list[Batch]) -> Part:
    labels = [batch.labels for batch in batches if batch.labels is not None]
    pixels = np.concatenate([batch.pixels for batch in batches])
    return Part(_core.images_in(pixels), np.concatenate(labels) if labels else None)


def parts_of_items(items: Iterable[Any], model: _core.Model, part_bytes: float) -> Iterator[Part]:
    waiting: list[Batch] = []
    size = 0
    for item in items:
        for batch in batches_in(item, model):
            if waiting and (batch.kind != waiting[0].kind or size >= part_bytes):
                yield joined(waiting)
                waiting, size = [], 0
            waiting.append(batch)
            size += batch.pixels.nbytes
    if not waiting:
        raise _core.InputError("there are no images")
    yield joined(waiting)


def part_of_files(
    model: _core.Model, paths: Sequence[FilePath], labels: FilePath | None, skip_bad: bool
) -> Part:
    dataset = _core.open_dataset(model, paths, labels or "", labels is not None, skip_bad)
    for warning in dataset.warnings:
        warnings.warn(warning, stacklevel=4)
    known = np.array(dataset.labels, np.int32) if dataset.labels else None
    return Part(dataset.images, known, dataset.files, dataset)


def open_images(
    model: _core.Model,
    images: Any,
    labels: FilePath | None = "",
    part_bytes: float = PART_BYTES,
    skip_bad: bool = False,
) -> Iterable[Part]:
    """`labels` is a file, or "" for those that files bring themselves, or None for neither."""
    if isinstance(images, str | PathLike):
        images = [images]
    elif isinstance(images, Iterator):
        first = list(itertools.islice(images, 1))
        images = itertools.chain(first, images)
        if first and isinstance(first[0], str | PathLike):
            images = list(images)
    if isinstance(images, Sequence) and all(isinstance(path, str | PathLike) for path in images):
        return [part_of_files(model, images, labels, skip_bad)]
    if labels:
        raise _core.InputError("a labels file goes with image files, not with an array")
    if is_picture(images) or is_pair(images) or isinstance(images, Mapping):
        images = [images]
    elif is_one_array(images):
        return [Part(_core.images_in(channels_first(to_array(images), model.input_shape)))]
    return parts_of_items(images, model, part_bytes)

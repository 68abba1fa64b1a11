"""What Session.detect() takes and gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cnn_cifar import _core
from cnn_cifar._arrays import to_array
from cnn_cifar._images import is_picture, upright_pixels
from cnn_cifar._model import FilePath


def arrays_in(item: Any, channels: int) -> list[NDArray[Any]]:
    """Views of one picture or of a batch, each as [y, x, channel]."""
    if is_picture(item):
        return [upright_pixels(item, channels)]
    array = to_array(item)
    found = f"{array.dtype} {list(array.shape)}"
    if array.ndim == 2:
        array = array[..., np.newaxis]
    if array.ndim in (3, 4) and array.shape[-1] not in (1, 3) and array.shape[-3] in (1, 3):
        array = np.moveaxis(array, -3, -1)
    if array.dtype != np.uint8 or array.ndim not in (3, 4) or array.shape[-1] not in (1, channels):
        raise _core.InputError(f"expected uint8 [height, width, {channels}], found {found}")
    array = np.broadcast_to(array, (*array.shape[:-1], channels))
    return [array] if array.ndim == 3 else list(array)


def files_or_arrays(pictures: Any, channels: int) -> tuple[list[FilePath], list[NDArray[Any]]]:
    is_one = isinstance(pictures, str | PathLike) or hasattr(pictures, "shape")
    items = [pictures] if is_one or not isinstance(pictures, Iterable) else list(pictures)
    files: list[FilePath] = [item for item in items if isinstance(item, str | PathLike)]
    if not files:
        return [], [array for item in items for array in arrays_in(item, channels)]
    if len(files) < len(items):
        raise _core.InputError("expected either files or pictures in memory, found both")
    return files, []


@dataclass(frozen=True, eq=False)
class Boxes:
    """What was found in one picture, the likeliest first."""

    boxes: NDArray[np.float32]
    """[box, 4]: left, top, right and bottom, in the upright picture's own pixels."""
    scores: NDArray[np.float32]
    classes: NDArray[np.int32]
    names: list[str]
    file: Path | None
    size: tuple[int, int] | None
    """The picture's width and height; None if it could not be read."""

    def __len__(self) -> int:
        return len(self.scores)


class Detections:
    """The Boxes of each picture, in order. Figures are None or empty without labelled boxes."""

    def __init__(self, native: _core.Detections, dataset: _core.BoxDataset | None = None) -> None:
        self._native, self._dataset = native, dataset
        self.class_names = native.class_names
        self.seconds = native.seconds
        self.pictures: list[Boxes] = []
        self.unreadable: dict[int, str] = {}
        """The error of each picture that was skipped."""
        for index in range(len(native)):
            rows, file, size, error = native.picture(index)
            if error:
                self.unreadable[index] = error
            classes = rows[:, 5].astype(np.int32)
            names = [self.class_names[n] if self.class_names else str(n) for n in classes.tolist()]
            boxes, scores = rows[:, :4].astype(np.float32), rows[:, 4].astype(np.float32)
            self.pictures.append(
                Boxes(boxes, scores, classes, names, file, None if error else size)
            )
        figures, ap = dataset.evaluate(native) if dataset else ({}, {})
        self.figures = figures
        """COCO's twelve, under the names that the command's JSON has."""
        self.ap = ap
        """For each category that has labelled boxes, by its name."""

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> Boxes:
        return self.pictures[index]

    def __iter__(self) -> Iterator[Boxes]:
        return iter(self.pictures)

    @property
    def map(self) -> float | None:
        return self.figures.get("map")

    @property
    def map50(self) -> float | None:
        return self.figures.get("map50")

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes COCO's results format. Without `force` it replaces only an earlier result."""
        self._native.save(path, self._dataset, force)

    def draw(self, folder: FilePath, *, force: bool = False) -> list[Path]:
        """Draws each picture file with its boxes into `folder`, and returns the new files."""
        paths = self._native.draw(folder, force)
        return [path for index, path in enumerate(paths) if index not in self.unreadable]

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cnn_cifar import _core
from cnn_cifar._arrays import to_array


def flat_labels(labels: Any, images: int | None = None) -> NDArray[Any]:
    """One label for each image, as a copy."""
    array = to_array(labels)
    if array.size != max(array.shape, default=1) and array.size > 0:
        raise _core.InputError(f"expected one label for each image, found {list(array.shape)}")
    if images is not None and array.size != images:
        raise _core.InputError(f"there are {array.size} labels for {images} images")
    return array.flatten()


def class_numbers(labels: NDArray[Any], names: list[str]) -> NDArray[np.int32]:
    """Takes the classes' numbers or their names."""
    known: dict[Any, int | None] = {number: number for number in range(len(names))}
    for number, name in enumerate(names):
        known[name] = None if name in known else number
    numbers = [known.get(label) for label in labels.tolist()]
    if None in numbers:
        image = numbers.index(None)
        raise _core.InputError(
            f"label {image}: expected a number from 0 to {len(names) - 1} or one class's name, "
            f"found {labels.tolist()[image]!r}"
        )
    return np.array(numbers, np.int32)


def check_numbers(labels: NDArray[Any], predicted: NDArray[np.int32], classes: int) -> None:
    """Raises if the predictions show that the model numbers its classes otherwise than `labels`.

    Names leave no such choice.
    """
    values = labels.tolist()
    if not any(isinstance(value, str) for value in values):
        _core.check_class_numbers([int(value) for value in values], predicted, classes)

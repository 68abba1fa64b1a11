"""CIFAR-10 binary batches: records of a label and three planes of 32x32 bytes."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from errors import InputError

CLASSES = 10
IMAGE_SHAPE = (3, 32, 32)
RECORD = np.dtype([("label", np.uint8), ("pixels", np.uint8, IMAGE_SHAPE)])


def read_batch(path: Path) -> NDArray[np.void]:
    size = path.stat().st_size
    if size == 0 or size % RECORD.itemsize:
        raise InputError(
            f"{path}: a CIFAR-10 batch is one or more records of {RECORD.itemsize:,} bytes, "
            f"but this has {size:,} bytes"
        )
    records = np.fromfile(path, RECORD)
    if (label := records["label"].max()) >= CLASSES:
        raise InputError(f"{path}: holds the label {label}, so it is not a CIFAR-10 batch")
    return records

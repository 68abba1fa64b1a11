from typing import Any

import numpy as np
from numpy.typing import NDArray

from cnn_cifar import _core


def to_array(values: Any) -> NDArray[Any]:
    """Also takes a PyTorch tensor on any device, without importing PyTorch."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise _core.InputError(f"expected an array: {error}") from error

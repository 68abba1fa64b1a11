"""How other libraries' arrays reach the engine without a copy."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cnn_cifar import _core

# The engine takes the others as they are.
WIDER_TYPES = {"int16": np.int32, "uint16": np.int32, "uint32": np.int64, "uint64": np.int64}


class DeviceArray:
    """An output that run() kept on the device. It is an input to any later call, on any session."""

    def __init__(self, native: _core.KeptTensor) -> None:
        self._native = native
        self.shape = tuple(native.shape)
        self.dtype = np.dtype(native.type)

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory."""
        return self._native.fetch()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a device cannot be viewed without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


def offers_dlpack(values: Any) -> bool:
    """In host memory."""
    return hasattr(values, "__dlpack_device__") and values.__dlpack_device__()[0] == 1


def to_array(values: Any) -> NDArray[Any]:
    """Also takes a PyTorch tensor on any device, without importing PyTorch."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if str(values.dtype) == "torch.bfloat16":
            values = values.float()
    elif not hasattr(values, "__array__") and offers_dlpack(values):
        return np.from_dlpack(values)
    try:
        return np.asarray(memoryview(values) if isinstance(values, bytes) else values)
    except ValueError as error:
        raise _core.InputError(f"expected an array: {error}") from error


def readable(name: str, values: Any) -> Any:
    """What the engine can view an input as: the same memory, unless its type is unusual."""
    if isinstance(values, DeviceArray):
        return values._native
    if hasattr(values, "detach") and str(values.dtype) == "torch.bfloat16":
        return values.detach().cpu()  # NumPy has no such type.
    array = values if type(values) is np.ndarray else to_array(values)
    kind = array.dtype
    if kind.kind == "f" and kind.itemsize <= 8 and kind.isnative and array.flags.aligned:
        return array
    if kind.kind not in "fiub":
        raise _core.InputError(f"the input '{name}' must be numbers, not {kind}")
    usual = np.float64 if kind.itemsize > 8 else WIDER_TYPES.get(kind.name, kind.name)
    return np.require(array, usual, "A")


def writable(name: str, array: Any) -> Any:
    """A view of the caller's own memory, for an output to be written into."""
    if hasattr(array, "detach") and str(array.device) == "cpu":
        array = array.detach()
        return array if str(array.dtype) == "torch.bfloat16" else writable(name, array.numpy())
    try:
        if not isinstance(array, np.ndarray):
            array = np.from_dlpack(array) if offers_dlpack(array) else np.asarray(memoryview(array))
    except TypeError:
        raise _core.InputError(
            f"the array for the output '{name}' must lie in host memory, and offer DLPack or a "
            f"buffer; {type(array).__name__} does not"
        ) from None
    kind = array.dtype
    is_known = kind.kind in "fiub" and kind.itemsize <= 8 and kind.name not in WIDER_TYPES
    if not (is_known and kind.isnative and array.flags.aligned):
        raise _core.InputError(f"the output '{name}' cannot be written as {array.dtype.str}")
    return array

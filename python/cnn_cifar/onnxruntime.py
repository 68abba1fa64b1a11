"""Runs any ONNX model in ONNX Runtime, with all that can run on OpenCL running there.

>>> from cnn_cifar.onnxruntime import session
>>> outputs = session("model.onnx", device="gpu", precision="fp16").run(None, inputs)
"""

import functools
import threading
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import onnxruntime

from cnn_cifar import _core

PROVIDER = "OpenCLExecutionProvider"

_registering = threading.Lock()


def library_path() -> Path:
    """The plugin, for onnxruntime.register_execution_provider_library()."""
    path = Path(_core.__file__).parent / "lib" / "libcnn_onnxruntime.so"
    if not path.exists():
        raise _core.Error(
            "cnn_cifar was built without ONNX Runtime's headers, so it has no provider. "
            "tools/wheel builds a wheel that has"
        )
    return path


@functools.cache
def _offers() -> list[Any]:
    def ours() -> list[Any]:
        return [each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER]

    if not ours():
        onnxruntime.register_execution_provider_library(PROVIDER, str(library_path()))
    return ours()


def session(
    path: str | PathLike[str] | bytes,
    *,
    device: int | str = "",
    precision: Literal["fp32", "tf32", "fp16", "bf16", "int8"] = "fp32",
    options: Any = None,
) -> Any:
    """An onnxruntime.InferenceSession with the OpenCL provider first.

    `path` is a model's file or its bytes. `device` is an index, "cpu", "gpu" or part of a name.
    `options` are onnxruntime.SessionOptions, to which the provider is added.
    """
    _core.list_devices()  # Refuses a forked process, in which the driver would hang.
    options = options or onnxruntime.SessionOptions()
    with _registering:
        offers = _offers()
    options.add_provider_for_devices(offers, {"device": str(device), "precision": precision})
    # Otherwise any error of ours would quietly move the whole model to the CPU.
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)

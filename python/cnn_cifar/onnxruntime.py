"""Runs any ONNX model in ONNX Runtime, with all that can run on OpenCL running there.

>>> from cnn_cifar.onnxruntime import session
>>> outputs = session("model.onnx", device="gpu", precision="fp16").run(None, inputs)
"""

import threading
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import onnxruntime

from cnn_cifar import _core, _system

PROVIDER = "OpenCLExecutionProvider"

_registering = threading.Lock()


def library_path() -> Path:
    """The plugin, for onnxruntime.register_execution_provider_library()."""
    path = _system.provider_library()
    if not path.exists():
        raise _core.Error(
            "cnn_cifar was built without ONNX Runtime's headers, so it has no provider. "
            "tools/wheel builds a wheel that has"
        )
    return path


def _offers() -> list[Any]:
    def ours() -> list[Any]:
        return [each for each in onnxruntime.get_ep_devices() if each.ep_name == PROVIDER]

    if not ours():
        onnxruntime.register_execution_provider_library(PROVIDER, str(library_path()))
    return ours()


def _add_provider(options: Any, settings: dict[str, str]) -> None:
    """ONNX Runtime refuses a provider twice, so options that have it only get the settings."""
    prefix = f"ep.{PROVIDER.lower()}."
    try:
        options.get_session_config_entry(prefix + "precision")
    except RuntimeError:
        with _registering:
            options.add_provider_for_devices(_offers()[:1], settings)  # They name the device.
    else:
        for name, value in settings.items():
            options.add_session_config_entry(prefix + name, value)


def session(
    path: str | PathLike[str] | bytes,
    *,
    device: int | str = "",
    precision: Literal["fp32", "tf32", "fp16", "bf16", "int8"] = "fp32",
    options: Any = None,
) -> Any:
    """An onnxruntime.InferenceSession with the OpenCL provider first.

    `path` is a model's file or its bytes. `device` is an index, "cpu", "gpu" or part of a name.
    `options` are onnxruntime.SessionOptions, to which the provider is added. They may serve again.
    """
    _core.require_a_device()  # Also refuses a forked process, in which the driver would hang.
    options = options or onnxruntime.SessionOptions()
    _add_provider(options, {"device": str(device), "precision": precision})
    # Otherwise any error of ours would quietly move the whole model to the CPU.
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)

"""Fast CNN inference on any OpenCL device.

>>> import cnn_cifar
>>> results = cnn_cifar.Session().classify(cnn_cifar.SAMPLE)
"""

from cnn_cifar import _system  # noqa: F401
from cnn_cifar._arrays import DeviceArray
from cnn_cifar._core import DeviceError, Error, InputError, bundled_sample
from cnn_cifar._detections import Boxes, Detections
from cnn_cifar._device import Device, devices
from cnn_cifar._model import Model, TensorInfo, list_pictures
from cnn_cifar._results import Results
from cnn_cifar._session import Session

SAMPLE = bundled_sample()
"""Twenty CIFAR-10 test pictures in class folders."""

__all__ = [
    "SAMPLE",
    "Boxes",
    "Detections",
    "Device",
    "DeviceArray",
    "DeviceError",
    "Error",
    "InputError",
    "Model",
    "Results",
    "Session",
    "TensorInfo",
    "devices",
    "list_pictures",
]

"""What a peer may ask of the network that it is to run."""

from pathlib import Path
from typing import Any, Protocol

from vgg16 import Floats


class Network(Protocol):
    @property
    def scratch(self) -> Path:
        """A folder that all the processes of one benchmark share."""

    def first_images(self, count: int) -> Floats:
        """Normalised, and repeated if there are too few."""

    def calibration_images(self) -> Floats: ...

    def onnx_file(self) -> Path:
        """In fp32, for batches of any size."""

    def torch_module(self) -> Any:
        """A new one, in fp32 on the CPU, ready for inference."""

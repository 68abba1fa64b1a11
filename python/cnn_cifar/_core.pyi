from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Error(Exception): ...
class InputError(Error): ...
class DeviceError(Error): ...

class TensorInfo:
    name: str
    shape: list[int]
    type: str
    batch_axis: int

class CalibrationReport:
    layers: int
    float_layers: int
    images: int
    error: float
    same_class: int
    clear_images: int
    clear_same_class: int

class Model:
    calibration: CalibrationReport | None
    head: str
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    metadata: dict[str, str]
    mean: list[float]
    deviation: list[float]
    sources: dict[str, str]
    @staticmethod
    def load(weights: str | PathLike[str], description: str | PathLike[str], /) -> Model: ...
    def with_normalisation(self, mean: Sequence[float], std: Sequence[float], /) -> Model: ...
    def with_preprocessing_from(self, path: str | PathLike[str], /) -> Model: ...
    def with_picture_options(
        self,
        stretch: bool,
        resize: int | None,
        letterbox: int | None,
        interpolation: str | None,
        bgr: bool | None,
    ) -> Model: ...
    def with_floats(self, floats: str, /) -> Model: ...
    def with_class_names_from(self, path: str | PathLike[str], /) -> Model: ...
    def with_class_names(self, names: Sequence[str], /) -> Model: ...
    def with_layers(self, names: Sequence[str], /) -> Model: ...
    def with_scores(self, output: str, /) -> Model: ...
    def with_head(self, head: str, /) -> Model: ...
    def with_input_size(self, height: int, width: int, /) -> Model: ...
    @property
    def normalisation_is_assumed(self) -> bool: ...
    @property
    def class_names(self) -> list[str]: ...
    @property
    def input_shape(self) -> tuple[int, int, int]: ...

class ImageSource:
    holds_bytes: bool
    unread: list[tuple[int, str]]

class KeptTensor:
    shape: list[int]
    type: str
    def fetch(self) -> NDArray[Any]: ...

class Dataset:
    images: ImageSource
    files: list[Path]
    labels: list[int]
    warnings: list[str]
    def check_labels(self, predicted: NDArray[np.int32], classes: int, /) -> None: ...

class DeviceInfo:
    index: int
    name: str
    kind: str
    platform: str
    driver: str
    compute_units: int
    memory_bytes: int
    precisions: list[str]

class Results:
    classes: NDArray[np.int32]
    confidences: NDArray[np.float32]
    logits: NDArray[np.float32]
    seconds: float
    warnings: list[str]

class ClassCounts:
    precision: float | None
    recall: float | None

class Metrics:
    accuracy: float
    top_k_accuracy: float
    classes: list[ClassCounts]
    confusion: dict[tuple[int, int], int]

class PendingCall:
    def collect(self) -> dict[str, NDArray[Any] | KeptTensor]: ...

class DetectOptions:
    def __init__(
        self,
        head: str | None,
        boxes: str | None,
        min_score: float | None,
        iou: float | None,
        max_boxes: int | None,
        for_map: bool,
        skip_bad: bool,
        /,
    ) -> None: ...

class BoxDataset:
    pictures: list[Path]
    def __init__(
        self,
        model: Model,
        options: DetectOptions,
        pictures: Sequence[str | PathLike[str]],
        labels: str | PathLike[str],
        trust_labels: bool,
        /,
    ) -> None: ...
    def evaluate(
        self, detections: Detections, /
    ) -> tuple[dict[str, float | None], dict[str, float]]: ...

class Detections:
    class_names: list[str]
    seconds: float
    def __len__(self) -> int: ...
    def picture(
        self, index: int, /
    ) -> tuple[NDArray[np.float64], Path | None, tuple[int, int], str]: ...
    def save(
        self, path: str | PathLike[str], dataset: BoxDataset | None, force: bool, /
    ) -> None: ...
    def draw(self, folder: str | PathLike[str], force: bool, /) -> list[Path]: ...

class Session:
    devices: list[DeviceInfo]
    def __init__(
        self, model: Model, device: str, precision: str, batch: int, algorithm: str, /
    ) -> None: ...
    def classify(self, images: ImageSource, /) -> tuple[Results, Model]: ...
    def run(
        self, inputs: dict[str, Any], out: dict[str, Any], keep: set[str], only: set[str], /
    ) -> dict[str, NDArray[Any] | KeptTensor]: ...
    def submit(
        self, inputs: dict[str, Any], out: dict[str, Any], keep: set[str], only: set[str], /
    ) -> PendingCall: ...
    def detect_files(
        self, files: Sequence[str | PathLike[str]], options: DetectOptions, /
    ) -> Detections: ...
    def detect_arrays(
        self, arrays: list[NDArray[Any]], options: DetectOptions, /
    ) -> Detections: ...
    def time_images(self, images: ImageSource, batches: int, samples: int, /) -> list[float]: ...
    def time_tensors(
        self, inputs: dict[str, Any], batches: int, samples: int, /
    ) -> list[float]: ...
    def empty(self, shape: Sequence[int], type: str, /) -> NDArray[Any]: ...
    def output_names(self) -> list[str]: ...
    def batch(self) -> int: ...
    def path(self) -> str: ...

def images_in(array: NDArray[Any], /) -> ImageSource: ...
def require_opencl() -> None: ...
def require_a_device() -> None: ...
def bundled_weights() -> Path: ...
def bundled_sample() -> Path: ...
def calibrate(
    model: Model, images: ImageSource, device: str, /, all_int8: bool = False
) -> Model: ...
def check_class_numbers(
    labels: Sequence[int], predicted: NDArray[np.int32], classes: int, /
) -> None: ...
def evaluate(
    predicted: NDArray[np.int32], logits: NDArray[np.float32], labels: Sequence[int], k: int, /
) -> Metrics: ...
def list_devices() -> list[DeviceInfo]: ...
def open_dataset(
    model: Model,
    images: Sequence[str | PathLike[str]],
    labels: str | PathLike[str],
    labelled: bool,
    skip_bad: bool = False,
    /,
) -> Dataset: ...
def prepare(model: Model, pixels: NDArray[np.uint8], /) -> NDArray[np.uint8]: ...

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cnn_cifar import _core
from cnn_cifar._arrays import DeviceArray, readable, writable
from cnn_cifar._collector import Collector
from cnn_cifar._detections import Detections, files_or_arrays
from cnn_cifar._device import Device, describe
from cnn_cifar._images import Images, open_images
from cnn_cifar._labels import check_numbers, class_numbers, flat_labels
from cnn_cifar._model import FilePath, Model
from cnn_cifar._results import Results, SigmoidResults


def names_in(names: Iterable[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)


def joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    if len({array.shape[1:] for array in arrays}) > 1:
        raise _core.InputError("the model gives these images different numbers of classes")
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Session:
    """A model made ready on a device, or on several. Threads may share it; their calls overlap.

    `device` is an index, "cpu", "gpu", part of a name, a comma-separated list of those or "all";
    by default the most capable is chosen. `calibration` takes training images, in any form that
    classify() does, to find the ranges that int8 needs. The layers that int8 would ruin stay in
    floats, unless `all_int8` is set.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        device: int | str = "",
        precision: Literal["fp32", "tf32", "fp16", "bf16", "int8"] = "fp32",
        batch: int = 0,
        algorithm: str = "",
        calibration: Images | None = None,
        all_int8: bool = False,
    ) -> None:
        self.model = model or Model()
        self.precision = precision
        native = self.model._native
        if calibration is not None:
            part, *others = open_images(native, calibration, None, math.inf)
            if others:
                raise _core.InputError("calibration images must be of one size and one type")
            native = _core.calibrate(native, part.source, str(device), all_int8)
        self._model = native
        self._native = _core.Session(native, str(device), precision, batch, algorithm)
        self._first_input = native.inputs[0].name
        self._output_order: dict[str, int] = {}
        self._collector = Collector()

    @property
    def devices(self) -> list[Device]:
        return [describe(info) for info in self._native.devices]

    @property
    def calibration(self) -> _core.CalibrationReport | None:
        """How int8 compared with fp32 on the calibration images."""
        return self._model.calibration

    @property
    def batch(self) -> int:
        """That of the latest call's plan."""
        return self._native.batch()

    @property
    def path(self) -> str:
        """The instructions that the plan multiplies with."""
        return self._native.path()

    def run(
        self,
        inputs: Mapping[str, Any] | Any,
        *,
        out: Mapping[str, Any] | None = None,
        keep: Iterable[str] = (),
        only: Iterable[str] = (),
    ) -> dict[str, Any]:
        """Takes an array for each of the model's inputs, or for its only one, in its own layout.

        Returns each output by name, as ONNX Runtime shapes it. Floats are not normalised.
        Outputs that `out` has arrays for are written into those. Those in `keep` stay on the device
        as a DeviceArray, to be a later call's inputs. With `only`, no others are computed.
        """
        out, keep = out or {}, names_in(keep)
        found = self._native.run(*self._views(inputs, out), keep, names_in(only))
        return self._in_order(found, out, keep)

    def _views(self, inputs: Any, out: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        if not isinstance(inputs, Mapping):
            inputs = {self._first_input: inputs}
        return (
            {name: readable(name, values) for name, values in inputs.items()},
            {name: writable(name, array) for name, array in out.items()},
        )

    def _in_order(
        self, found: dict[str, Any], out: Mapping[str, Any], keep: set[str]
    ) -> dict[str, Any]:
        for name in keep:
            if isinstance(found.get(name), _core.KeptTensor):
                found[name] = DeviceArray(found[name])
        found.update(out)
        if len(found) == 1:
            return found
        if not found.keys() <= self._output_order.keys():
            self._output_order = {name: n for n, name in enumerate(self._native.output_names())}
        return dict(sorted(found.items(), key=lambda item: self._output_order[item[0]]))

    def submit(
        self,
        inputs: Mapping[str, Any] | Any,
        *,
        out: Mapping[str, Any] | None = None,
        keep: Iterable[str] = (),
        only: Iterable[str] = (),
    ) -> "Future[dict[str, Any]]":
        """Starts run() in the background. The arrays must not be changed until it has ended."""
        _core.require_opencl()
        try:
            out, kept = dict(out or {}), names_in(keep)
            call = self._native.submit(*self._views(inputs, out), kept, names_in(only))
        except Exception as error:
            refused: Future[dict[str, Any]] = Future()
            refused.set_exception(error)
            return refused
        return self._collector.add(lambda: self._in_order(call.collect(), out, kept))

    def time_resident(
        self, inputs: Mapping[str, Any] | NDArray[Any], batches: int, samples: int
    ) -> list[float]:
        """Uploads one batch, and runs it `batches` times back to back for each of `samples`.

        Returns each sample's seconds for a batch. A dict takes the steps of run(), and an array of
        images those of classify().
        """
        if isinstance(inputs, Mapping):
            return self._native.time_tensors(self._views(inputs, {})[0], batches, samples)
        part, *_ = open_images(self._model, inputs, None)
        return self._native.time_images(part.source, batches, samples)

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """An array, not yet filled, that the device reads and writes without staging."""
        sizes = [int(size) for size in np.atleast_1d(shape)]
        return self._native.empty(sizes, np.dtype(dtype).name)

    def classify(
        self,
        images: Images,
        labels: FilePath | ArrayLike | None = None,
        *,
        trust_labels: bool = False,
        skip_bad: bool = False,
    ) -> Results:
        """Takes an array or a tensor, NCHW or NHWC; PIL pictures; any files and folders that
        --images takes; or an iterable of batches, with or without labels, such as a DataLoader.

        `labels` are class numbers or names, or with files a file of them; False looks for none.
        Labels that the predictions show to be misread are an error, unless `trust_labels` is set.
        With `skip_bad`, a picture file that cannot be read does not stop the job.
        Bytes are normalised as the model says. Floats are taken as already normalised.
        """
        given = None
        labels_file: FilePath | None = ""
        if isinstance(labels, str | PathLike):
            labels_file = labels
        elif labels is False:
            labels_file = None
        elif labels is not None:
            given, labels_file = flat_labels(labels), None

        found, files, own_labels = [], [], []
        unreadable: dict[int, str] = {}
        start, checked = 0, False
        notes: dict[str, None] = {}
        for part in open_images(self._model, images, labels_file, skip_bad=skip_bad):
            results, model = self._native.classify(part.source)
            notes |= dict.fromkeys(results.warnings)
            found.append(results)
            unreadable |= {start + index: error for index, error in part.source.unread}
            start += len(results.classes)
            files += part.files
            if part.dataset is not None and part.labels is not None and not trust_labels:
                part.dataset.check_labels(results.classes, results.logits.shape[1])
                checked = True
            if part.labels is not None and labels is not False:
                own_labels.append(part.labels)
        for note in notes:
            warnings.warn(note, stacklevel=2)

        classes = joined([each.classes for each in found])
        if given is None and own_labels:
            given = joined(own_labels)
        if given is not None:
            flat = flat_labels(given, len(classes))
            given = class_numbers(flat, model.class_names)
            if not (checked or trust_labels):
                check_numbers(flat, classes, len(model.class_names))
        return (SigmoidResults if model.head == "sigmoid" else Results)(
            classes,
            joined([each.confidences for each in found]),
            joined([each.logits for each in found]),
            sum(each.seconds for each in found),
            files,
            given,
            unreadable,
        )

    def detect(
        self,
        pictures: Images,
        labels: FilePath | None = None,
        *,
        head: str | None = None,
        boxes: str | None = None,
        min_score: float | None = None,
        iou: float | None = None,
        max_boxes: int | None = None,
        trust_labels: bool = False,
        skip_bad: bool = False,
    ) -> Detections:
        """Finds objects, with boxes in each picture's own pixels.

        It takes picture files and folders, PIL pictures, or RGB arrays of bytes: one, a batch, or a
        list of any sizes. With files, `labels` are COCO's JSON, or YOLO's folder or data.yaml.
        `head` says how the outputs are read, and `boxes` what a box's numbers are, where the model
        leaves that open. The thresholds are by default those of the head's own library, and with
        labels those that it measures mAP with. A call with other options sets the device up anew.
        """
        options = _core.DetectOptions(
            head, boxes, min_score, iou, max_boxes, labels is not None, skip_bad
        )
        files, arrays = files_or_arrays(pictures, self._model.input_shape[0] or 3)
        if labels is None:
            if files:
                return Detections(self._native.detect_files(files, options))
            return Detections(self._native.detect_arrays(arrays, options))
        if not files or not isinstance(labels, str | PathLike) or not labels:
            raise _core.InputError("labels are a file or a folder, and go with picture files")
        dataset = _core.BoxDataset(self._model, options, files, labels, trust_labels)
        return Detections(self._native.detect_files(dataset.pictures, options), dataset)

import operator
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cnn_cifar import _core, _pretrained, _torch
from cnn_cifar._arrays import to_array

FilePath = str | PathLike[str]

LETTERBOX_GREY = 114
RECIPES = ("imagenet", "unit", "bytes")


@dataclass(frozen=True)
class TensorInfo:
    """One of a model's inputs or outputs."""

    name: str
    shape: tuple[int | None, ...]
    """None for the batch, and for a size that is open."""
    dtype: np.dtype[Any]


def describe_tensor(info: _core.TensorInfo) -> TensorInfo:
    sizes = [None if axis == info.batch_axis else n or None for axis, n in enumerate(info.shape)]
    return TensorInfo(info.name, tuple(sizes), np.dtype(info.type))


def numbers_in(values: ArrayLike | None) -> list[float]:
    return [] if values is None else [float(each) for each in to_array(values).ravel()]


def names_in(classes: Iterable[object]) -> list[str]:
    """A mapping goes from numbers to names, as id2label does, or back, as class_to_idx does."""
    if not isinstance(classes, Mapping):
        return [str(name) for name in classes]
    inverted = all(isinstance(value, Integral) for value in classes.values())
    names = {str(v): k for k, v in classes.items()} if inverted else classes
    by_number = {str(number): str(name) for number, name in names.items()}
    if set(by_number) != set(map(str, range(len(classes)))):
        raise _core.InputError(f"expected classes numbered 0 to {len(classes) - 1}")
    return [by_number[str(number)] for number in range(len(classes))]


def side_and_grey(stretch: bool, resize: Any, letterbox: Any) -> tuple[int | None, int | None]:
    """The shorter side, and the grey of the bars."""
    if resize is not None and not (isinstance(resize, Integral) and 0 < int(resize) < 1 << 31):
        raise _core.InputError(f"expected the shorter side's size as resize, found {resize}")
    if isinstance(letterbox, bool | np.bool_):
        level = LETTERBOX_GREY if letterbox else None
    elif isinstance(letterbox, Integral) and 0 <= int(letterbox) <= 255:
        level = int(letterbox)
    else:
        raise _core.InputError(f"expected True or a grey up to 255 as letterbox, found {letterbox}")
    if bool(stretch) + (resize is not None) + (level is not None) > 1:
        raise _core.InputError("a picture is either cropped by resize, letterboxed or stretched")
    return None if resize is None else int(resize), level


class Model:
    """A network with its weights: by default the bundled VGG-16.

    `path` is a .safetensors file, an .onnx file or raw float32 weights, which are those of VGG-16
    unless a JSON `description` says otherwise. `mean` and `std` are on the 0..1 scale, as in
    torchvision: one number, or one for each channel. `classes` are the names, or a text file with
    one a line. `input_size` fixes an open height and width. `scores` names the output that holds
    the class scores, and `head` says what makes probabilities of them. `layers` names inner
    tensors, or "all", that Session.run() is to return too.

    An .onnx file takes its preparation, class names and head from its metadata, and from the files
    that timm or Transformers saved beside it. The options override those, and are asked for where
    nothing says. `preprocess` is "imagenet" (torchvision's usual recipe), "unit" (0..1), "bytes"
    (0..255), a preprocessor_config.json or timm's config.json. `resize` takes a picture's shorter
    side to that size and crops the centre, `letterbox` shows it whole, between bars of 114 or of
    the grey that it gives, and `stretch` changes its proportions. `bgr` is for a model that takes
    blue first, as `mean` and `std` then do. `floats` says what images of floats hold.

    A model is pickled as these arguments, so a worker process reads the files again.
    """

    def __init__(
        self,
        path: FilePath | None = None,
        description: FilePath | None = None,
        *,
        mean: ArrayLike | None = (),
        std: ArrayLike | None = (),
        classes: FilePath | Iterable[object] | None = None,
        input_size: int | tuple[int, int] | None = None,
        scores: str | None = None,
        head: Literal["softmax", "sigmoid"] | None = None,
        preprocess: FilePath | None = None,
        stretch: bool = False,
        resize: int | None = None,
        letterbox: bool | int = False,
        interpolation: Literal["bilinear", "bicubic", "lanczos", "nearest"] | None = None,
        bgr: bool | None = None,
        floats: Literal["prepared", "unit", "bytes"] | None = None,
        layers: str | Iterable[str] = (),
    ) -> None:
        means, deviations = numbers_in(mean), numbers_in(std)
        files = {"path": path, "description": description, "preprocess": preprocess}
        self._arguments: dict[str, Any] = {"mean": means, "std": deviations}
        self._arguments |= {"input_size": input_size, "scores": scores, "head": head}
        self._arguments |= {
            "stretch": stretch,
            "floats": floats,
            "resize": resize,
            "letterbox": letterbox,
        }
        self._arguments |= {"interpolation": interpolation, "bgr": bgr}
        self._arguments |= {name: Path(file).absolute() for name, file in files.items() if file}
        if preprocess in RECIPES:
            self._arguments["preprocess"] = preprocess

        native = _core.Model.load(
            _core.bundled_weights() if path is None else path, description or ""
        )
        if scores is not None:
            native = native.with_scores(scores)
        if head is not None:
            native = native.with_head(head)
        if input_size is not None:
            sides = [operator.index(side) for side in np.ravel(input_size)]
            if len(sides) not in (1, 2):
                raise _core.InputError(f"expected a height and a width, found {input_size}")
            native = native.with_input_size(sides[0], sides[-1])
        if preprocess is not None:
            # The ImageNet recipe orders its means by bgr.
            native = native.with_picture_options(False, None, None, None, bgr)
            native = native.with_preprocessing_from(preprocess)
        side, grey = side_and_grey(stretch, resize, letterbox)
        native = native.with_picture_options(bool(stretch), side, grey, interpolation, bgr)
        if floats is not None:
            native = native.with_floats(floats)
        if means or deviations:
            native = native.with_normalisation(means, deviations)
        if isinstance(classes, str | PathLike):
            self._arguments["classes"] = Path(classes).absolute()
            native = native.with_class_names_from(classes)
        elif classes is not None:
            self._arguments["classes"] = names_in(classes)
            native = native.with_class_names(self._arguments["classes"])
        self._arguments["layers"] = [layers] if isinstance(layers, str) else list(layers)
        self._native = native.with_layers(self._arguments["layers"]) if layers else native

    @classmethod
    def from_torch(
        cls, module: Any, example: Any, *, open_sizes: bool = False, **options: Any
    ) -> "Model":
        """A copy of a PyTorch module as it is now, in eval mode.

        `example` is a batch that the module takes, or a tuple with one for each input. With
        `open_sizes` any height and width will do. The other options are those of Model().
        """
        model = cls.__new__(cls)
        model.__setstate__(options | {"exported": _torch.export(module, example, open_sizes)})
        return model

    @classmethod
    def from_pretrained(cls, name_or_folder: FilePath, **options: Any) -> "Model":
        """A model from Hugging Face, or a folder like one, with its preprocessing and classes.

        A name may end in the path of one of its ONNX files, and in @REVISION. Without an ONNX file
        it is exported through timm or Transformers, from safetensors alone. The result is kept in
        the user's cache, so a later call needs neither them nor the network. The options are those
        of Model().
        """
        name = fspath(name_or_folder)
        model = cls(_pretrained.find_model(name), **options)
        if not Path(name.removeprefix(_pretrained.PREFIX)).expanduser().exists():
            del model._arguments["path"]  # A worker on another machine has a cache of its own.
            model._arguments["pretrained"] = name
        return model

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        options = dict(arguments)
        if name := options.pop("pretrained", None):
            vars(self).update(vars(self.from_pretrained(name, **options)))
            return
        exported = options.pop("exported", None)
        if exported is None:
            Model.__init__(self, **options)
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "module.onnx")
            path.write_bytes(exported)
            Model.__init__(self, path, **options)
        del self._arguments["path"]
        self._arguments["exported"] = exported

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """Channels, height and width; 0 for one that is open."""
        return self._native.input_shape

    @property
    def class_names(self) -> list[str]:
        return self._native.class_names

    @property
    def normalisation(self) -> tuple[list[float], list[float]] | None:
        """The means and the deviations, on the 0..1 scale; None while nothing has given them."""
        native = self._native
        return None if native.normalisation_is_assumed else (native.mean, native.deviation)

    @property
    def sources(self) -> dict[str, str]:
        """What gave the "fit", the "normalisation" and the "class_names", where anything did."""
        return {part: source for part, source in self._native.sources.items() if source}

    @property
    def inputs(self) -> list[TensorInfo]:
        return [describe_tensor(info) for info in self._native.inputs]

    @property
    def outputs(self) -> list[TensorInfo]:
        return [describe_tensor(info) for info in self._native.outputs]

    @property
    def metadata(self) -> dict[str, str]:
        """What an ONNX file notes about itself."""
        return self._native.metadata


def list_pictures(
    folder: FilePath, model: Model, labels: FilePath = ""
) -> tuple[list[Path], list[int]]:
    """The files that classify() would read, and their classes, if they have any. Decodes nothing.

    Parts of these lists can be given to sessions on other machines.
    """
    dataset = _core.open_dataset(model._native, [folder], labels, True)
    for warning in dataset.warnings:
        warnings.warn(warning, stacklevel=2)
    if dataset.labels:  # With no predictions, this refuses the labels that are in doubt.
        dataset.check_labels(np.full(len(dataset.labels), -1, np.int32), len(model.class_names))
    return dataset.files, dataset.labels

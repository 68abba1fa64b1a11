from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from cnn_cifar import _core

FilePath = str | PathLike[str]


class Model:
    """A network with its weights: by default the bundled VGG-16.

    `path` is a .safetensors file, an .onnx file or raw float32 weights, which are those of VGG-16
    unless a JSON `description` says otherwise. `mean` and `std` are on the 0..1 scale, as in
    torchvision. `classes` is a text file with one name a line.

    A model is pickled as these arguments, so a worker process reads the files again.
    """

    def __init__(
        self,
        path: FilePath | None = None,
        description: FilePath | None = None,
        *,
        mean: Sequence[float] = (),
        std: Sequence[float] = (),
        classes: FilePath | None = None,
    ) -> None:
        files = {"path": path, "description": description, "classes": classes}
        self._arguments: dict[str, Any] = {"mean": mean, "std": std}
        self._arguments |= {name: Path(file).absolute() for name, file in files.items() if file}

        native = _core.Model.load(
            _core.bundled_weights() if path is None else path, description or ""
        )
        if len(mean) or len(std):
            native = native.with_normalisation(list(map(float, mean)), list(map(float, std)))
        self._native = native if classes is None else native.with_class_names_from(classes)

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Model.__init__(self, **arguments)

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """Channels, height and width."""
        return self._native.input_shape

    @property
    def class_names(self) -> list[str]:
        return self._native.class_names

"""One network in one precision at one batch, and the files that every engine reads for it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vgg16
from benchmark import images, table
from errors import InputError
from vgg16 import Floats


@dataclass(frozen=True)
class Options:
    """What all the cases of a run share. The command's --help describes them."""

    kind: str
    device: str
    folder: Path
    precisions: Sequence[str] = ()
    batches: Sequence[int] = ()
    workloads: Sequence[str] = ()
    repeats: int = 0
    weights: Path | None = None
    images: Path | None = None
    calibration: Path | None = None
    job_images: int | None = None
    pictures: Path | None = None
    count: int = 0


@dataclass(frozen=True)
class Exported:
    """A network's folder, which `export` fills."""

    name: str
    row: table.Network
    size: tuple[int, int] | None
    folder: Path

    @property
    def normalisation(self) -> dict[str, Any]:
        if self.name == table.MAIN:
            return {"mean": vgg16.PIXEL_MEAN / 255, "std": vgg16.PIXEL_DEVIATION / 255}
        return {"mean": images.MEAN, "std": images.DEVIATION}

    @property
    def weights(self) -> Path:
        return self.folder / ("network.bin" if self.name == table.MAIN else "weights.pt")

    @property
    def onnx_file(self) -> Path:
        return Path(self.name) if self.row == table.ONNX_FILE else self.folder / "model.onnx"

    @property
    def our_file(self) -> Path:
        return self.weights if self.name == table.MAIN else self.onnx_file

    def array(self, name: str) -> NDArray[Any]:
        """The bytes of "images" and "calibration", or the former's "reference" outputs in fp32."""
        return np.asarray(np.load(self.folder / f"{name}.npy"))

    def first_pixels(self, count: int) -> NDArray[np.uint8]:
        return repeated(self.array("images"), count)

    def floats(self, name: str) -> Floats:
        return images.normalise(self.array(name), **self.normalisation)

    def first_images(self, count: int) -> Floats:
        return repeated(self.floats("images"), count)

    def torch_module(self) -> Any:
        """A new one, in fp32 on the CPU, ready for inference."""
        loader = "main_network" if self.name == table.MAIN else "seeded"
        return table.load(f"zoo.{loader}:load")(self)


def repeated(rows: NDArray[Any], count: int) -> NDArray[Any]:
    return rows[np.arange(count) % len(rows)]


@dataclass(frozen=True)
class Case:
    network: Exported
    precision: Any
    batch: int
    workloads: tuple[str, ...]
    options: Options

    @property
    def label(self) -> str:
        size = self.network.size
        resized = size is not None and size != self.network.row.size
        return self.network.name + (f" at {size[0]}x{size[1]}" if size and resized else "")

    def __str__(self) -> str:
        return f"{self.label}, {self.precision}, batch {self.batch}"

    def peers(self, allowed: Sequence[str]) -> Iterator[str]:
        for name in allowed:
            peer = table.PEERS[name]
            meets = any(name in table.WORKLOADS[each].peers for each in self.workloads)
            if meets and peer.form in self.network.row.forms and self.precision in peer.precisions:
                yield name


def open_network(name: str, size: tuple[int, int] | None, options: Options) -> Exported:
    """Its folder is named after all that its files depend on."""
    is_file = name.lower().endswith(".onnx")
    row = table.ONNX_FILE if is_file else table.NETWORKS.get(name, table.LIBRARY_CLASSIFIER)
    if size and row.size and not row.builder:
        raise InputError(f"{name}: its size is fixed")
    size = size or row.size
    sources: list[Path | None] = [Path(name)] if is_file else []
    if name == table.MAIN:
        sources = [options.weights, options.images, options.calibration]
    digest = hashlib.sha256(repr((name, size)).encode())
    for source in sources:
        digest.update(source.read_bytes() if source else b"none")
    folder = options.folder / f"{Path(name).stem}-{digest.hexdigest()[:8]}"
    return Exported(name, row, size, folder)


def parse_cases(text: str, options: Options) -> Iterator[Case]:
    """`text` is NAME or NAME:WORD,WORD..., whose words replace the run's own choices."""
    name, _, words = (text, "", "") if text.lower().endswith(".onnx") else text.partition(":")
    precisions, batches, workloads, size = [], [], [], None
    for word in filter(None, words.split(",")):
        if word in table.TOLERANCES:
            precisions.append(word)
        elif word in table.WORKLOADS:
            workloads.append(word)
        elif re.fullmatch(r"[1-9][0-9]*", word):
            batches.append(int(word))
        elif sides := re.fullmatch(r"([1-9][0-9]*)x([1-9][0-9]*)", word):
            size = int(sides[1]), int(sides[2])
        else:
            raise InputError(f"{text}: {word} is no precision, batch, workload or HEIGHTxWIDTH")

    network, kind = open_network(name, size, options), table.KINDS[options.kind]
    row, is_main = network.row, name == table.MAIN
    usual = (*row.workloads, "job") if is_main and options.job_images else row.workloads
    chosen = tuple(workloads or options.workloads or usual)
    for workload in chosen:
        only = table.WORKLOADS[workload].only
        if only not in ("", name) or (name == "rapidocr" and not only):
            raise InputError(f"{text}: it cannot run the workload {workload}")
    batches = list(
        batches
        or options.batches
        or row.batches
        or (kind.main_batches if is_main else kind.batches)
    )
    if not row.open_batch and batches != [1]:
        raise InputError(f"{text}: it takes one image at a time, so write {name}:1")
    for precision, batch in product(precisions or options.precisions or [kind.precision], batches):
        yield Case(network, precision, batch, chosen, options)

"""Finds the ONNX file of a model that is given by its name on Hugging Face, or by its folder."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from cnn_cifar import _core, _system
from cnn_cifar._pretrained_export import (
    CONFIG_FILES,
    MODEL_FILE,
    ExportError,
    export,
    library_of,
    optional_module,
    read_config,
)

PREFIX = "hf:"
NAME = re.compile(
    r"(?P<repository>\w[\w.-]*(/\w[\w.-]*)?)(/(?P<file>[^@]+\.onnx))?(@(?P<revision>\S+))?",
    re.ASCII,
)
SAFETENSORS = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?")
PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")


@dataclass
class Files:
    """Those of a repository or a folder, by their paths within it."""

    names: list[str]
    fetch: Callable[[str], Path]

    def onnx_file(self) -> str | None:
        found = [name for name in self.names if name.endswith(".onnx")]
        usual = [name for name in (MODEL_FILE, f"onnx/{MODEL_FILE}") if name in found]
        if usual or len(found) < 2:
            return next(iter(usual + found), None)
        listed = ", ".join(found[:10]) + (" and more" if len(found) > 10 else "")
        raise ExportError(f"it has several ONNX files, so add one's path to its name: {listed}")

    def weights(self) -> list[str]:
        found = [name for name in self.names if SAFETENSORS.fullmatch(name)]
        if not found and any(name.endswith(PICKLES) for name in self.names):
            raise ExportError(
                "its weights are only in a pickle, which could run code as it is read"
            )
        if not found:
            raise ExportError("it has neither an ONNX file nor a model.safetensors")
        return found

    def copy_configs(self, folders: list[PurePosixPath], target: Path) -> None:
        """Of each name, the one in the first of `folders` that has it."""
        for name in CONFIG_FILES:
            found = [path for each in folders if (path := str(each / name)) in self.names]
            if found:
                shutil.copyfile(self.fetch(found[0]), target / name)


def cache_folder() -> Path:
    return _system.user_cache_folder() / "cnn_cifar" / "models"


def kept(entry: Path, fill: Callable[[Path], None]) -> Path:
    """The entry's model. An entry appears whole or not at all, so runs may share the cache."""
    if (entry / MODEL_FILE).is_file():
        return entry / MODEL_FILE
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=entry.parent) as folder:
        draft = Path(folder, "model")
        draft.mkdir()
        fill(draft)
        if entry.is_dir() and not (entry / MODEL_FILE).is_file():
            shutil.rmtree(entry)
        try:
            draft.rename(entry)
        except OSError:
            if not (entry / MODEL_FILE).is_file():  # Otherwise another run was quicker.
                raise
    return entry / MODEL_FILE


def copy_onnx(files: Files, name: str, target: Path) -> None:
    """With its side files, which by custom start with its name."""
    path = PurePosixPath(name)
    files.copy_configs([path.parent, PurePosixPath()], target)
    for other in map(PurePosixPath, files.names):
        is_side_file = other.name.startswith((path.name, path.stem + ".data"))
        if other.parent == path.parent and is_side_file:
            own_name = MODEL_FILE if other == path else other.name
            shutil.copyfile(files.fetch(str(other)), target / own_name)


def export_files(files: Files, target: Path, note: Callable[[str], None]) -> None:
    weights = files.weights()
    files.copy_configs([PurePosixPath()], target)
    library = library_of(read_config(target))
    source = [files.fetch(name) for name in weights][-1].parent
    note(f"exporting it with {library.__name__}, once")
    export(source, target)


@contextmanager
def hub_errors(hub: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Its HTTP client's own errors pass through it.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            cause = (
                f"Hugging Face has no such model, or does not let you have it (HTTP {status}). "
                "Check the name; a private or gated model needs `hf auth login`"
            )
        elif isinstance(error, hub.errors.HFValidationError):
            cause = f"it is no name of a model: {error}"
        else:
            detail = next(iter(str(error).strip().splitlines()), type(error).__name__)
            cause = f"it is not in {cache_folder()} yet, and cannot be downloaded: {detail}"
        raise ExportError(cause) from error


def hub_files(repository: str, revision: str | None) -> Files:
    hub = optional_module("huggingface_hub", "hub")
    optional_module("huggingface_hub.errors", "hub")
    with hub_errors(hub):
        # All files are then of one commit, and so lie in one folder of the client's cache.
        info = hub.model_info(repository, revision=revision, timeout=30)

    def fetch(name: str) -> Path:
        with hub_errors(hub):
            return Path(hub.hf_hub_download(repository, name, revision=info.sha))

    return Files(sorted(each.rfilename for each in info.siblings or []), fetch)


def from_hub(name: str, note: Callable[[str], None]) -> Path:
    parts = NAME.fullmatch(name)
    if parts is None:
        raise ExportError("it is neither a folder nor a name such as timm/resnet50.a1_in1k")

    def fill(target: Path) -> None:
        files = hub_files(parts["repository"], parts["revision"])
        if parts["file"] and parts["file"] not in files.names:
            raise ExportError(f"{parts['repository']} has no file {parts['file']}")
        onnx_file = parts["file"] or files.onnx_file()
        note("downloading it")
        if onnx_file is None:
            export_files(files, target, note)
        else:
            copy_onnx(files, onnx_file, target)

    # No name on the hub has two hyphens in a row.
    return kept(cache_folder() / quote(name.replace("/", "--"), safe="@"), fill)


def from_folder(folder: Path, note: Callable[[str], None]) -> Path:
    paths = sorted(each for each in [*folder.glob("*"), *folder.glob("onnx/*")] if each.is_file())
    files = Files([each.relative_to(folder).as_posix() for each in paths], folder.joinpath)
    if onnx_file := files.onnx_file():
        return folder / onnx_file

    def digest(value: object) -> str:
        return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]

    used = [folder / name for name in (*files.weights(), *CONFIG_FILES) if name in files.names]
    stamps = [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in used]
    entry = cache_folder() / f"folder-{digest(folder.resolve())}" / digest(stamps)
    model = kept(entry, lambda target: export_files(files, target, note))
    for earlier in entry.parent.glob("[!.]*"):
        if earlier != entry:
            shutil.rmtree(earlier, ignore_errors=True)
    return model


def find_model(name: str, on_step: Callable[[str], None] = lambda _: None) -> Path:
    """Downloads and exports it only if the cache lacks it, and tells `on_step` of that."""
    plain = name.removeprefix(PREFIX)
    local = Path(plain).expanduser()

    def note(step: str) -> None:
        on_step(f"{name}: {step}")

    try:
        if plain and local.is_dir():
            return from_folder(local, note)
        if local.suffix == ".onnx" and local.is_file():
            return local
        return from_hub(plain, note)
    except (ExportError, OSError) as error:
        raise _core.InputError(f"{name}: {error}") from error

"""Exports a folder of timm or Transformers as ONNX. It imports nothing of this package."""

import filecmp
import importlib
import json
import shutil
import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

MODEL_FILE = "model.onnx"
CONFIG_FILES = ("config.json", "preprocessor_config.json", "processor_config.json")
OPSET = 18
# What Transformers' models for each task give, beside their inner states.
TASK_OUTPUTS = (
    "logits",
    "pred_boxes",
    "pred_masks",
    "predicted_depth",
    "reconstruction",
    "class_queries_logits",
    "masks_queries_logits",
)


class ExportError(Exception):
    """Its message is for the user."""


def optional_module(name: str, extra: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ExportError(
            f"it needs {error.name or name}, which comes with: pip install 'cnn_cifar[{extra}]'"
        ) from error


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except FileNotFoundError:
        raise ExportError("it has neither an ONNX file nor a config.json") from None
    except ValueError as error:
        raise ExportError(f"its config.json is not JSON: {error}") from error
    if not isinstance(config, dict):
        raise ExportError("its config.json is not a JSON object")
    return config


def library_of(config: dict[str, Any]) -> Any:
    """Imports all that the export needs, so that nothing large is downloaded in vain."""
    if "architecture" not in config and "model_type" not in config:
        raise ExportError("it has no ONNX file, and its config.json is not timm's or Transformers'")
    if "quantization_config" in config:
        raise ExportError(
            "its weights are quantised for PyTorch; take the model that they came from"
        )
    name = "timm" if "architecture" in config and "model_type" not in config else "transformers"
    library = optional_module(name, name)
    for needed in ("torch", "onnx"):
        optional_module(needed, name)
    if name == "transformers":
        network_class(library, config)
    return library


def network_class(transformers: Any, config: dict[str, Any]) -> Any:
    name = str((config.get("architectures") or ["AutoModel"])[0])
    if config["model_type"] not in transformers.CONFIG_MAPPING or not hasattr(transformers, name):
        cause = "it needs code of its own, which is never run" if "auto_map" in config else ""
        raise ExportError(cause or f"Transformers {transformers.__version__} has no {name}")
    found = getattr(transformers, name)
    takes = getattr(found, "main_input_name", "pixel_values")
    if takes != "pixel_values":
        raise ExportError(f"{name} takes {takes}, and only models of pictures are exported")
    return found


def trace(network: Any, example: Any, file: Path, outputs: list[str], is_open: bool) -> None:
    import torch

    axes = {0: "batch"} | ({2: "height", 3: "width"} if is_open else {})
    file.parent.mkdir(exist_ok=True)
    torch.onnx.export(
        network.eval(),
        (example,),
        str(file),
        dynamo=False,
        opset_version=OPSET,
        input_names=["pixel_values"],
        output_names=outputs,
        dynamic_axes={"pixel_values": axes} | {name: {0: "batch"} for name in outputs},
    )


def export_timm(timm: Any, source: Path, target: Path) -> None:
    import torch

    # timm would go on to look for pickles.
    if not (source / "model.safetensors").is_file():
        raise ExportError("timm keeps its weights in model.safetensors, and it has no such file")
    network = timm.create_model(f"local-dir:{source}", pretrained=True, exportable=True)
    example = torch.zeros(1, *network.pretrained_cfg["input_size"])
    output = "logits" if network.num_classes else "features"
    trace(network, example, target / MODEL_FILE, [output], is_open=False)

    # timm's files leave ImageNet's names to timm, which knows them by their number.
    config = read_config(source)
    subset = timm.data.infer_imagenet_subset(network)
    if subset and not network.pretrained_cfg.get("label_names"):
        config["label_names"] = timm.data.ImageNetInfo(subset).label_descriptions()
    elif "label_names" not in config and network.pretrained_cfg.get("label_names"):
        config["label_names"] = network.pretrained_cfg["label_names"]
    (target / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")


def example_inputs(transformers: Any, source: Path, config: Any) -> list[Any]:
    """What the model's own preprocessor makes of a square picture, and of an oblong one."""
    import torch

    channels = getattr(config, "num_channels", 3)
    if not any((source / name).is_file() for name in CONFIG_FILES[1:]):
        size = getattr(config, "image_size", None)
        if size is None:
            raise ExportError("it has no preprocessor_config.json, and its config.json no size")
        return [torch.zeros(1, channels, *([size] * 2 if isinstance(size, int) else size))] * 2
    processor = transformers.AutoImageProcessor.from_pretrained(
        source, trust_remote_code=False, local_files_only=True
    )
    pillow = optional_module("PIL.Image", "transformers")
    pictures = [pillow.new("L" if channels == 1 else "RGB", (side, 256)) for side in (256, 320)]
    return [processor(images=each, return_tensors="pt")["pixel_values"] for each in pictures]


def outputs_only(network: Any, names: list[str]) -> Any:
    """A module that takes the pixels alone, and gives a tuple of those outputs."""
    import torch

    def forward(pixels: Any) -> tuple[Any, ...]:
        result = network(pixel_values=pixels, return_dict=True)
        return tuple(result[name] for name in names)

    wrapper = torch.nn.Sequential(network)
    wrapper.forward = forward
    return wrapper


def traces_at_any_size(network: Any, examples: list[Any], file: Path, outputs: list[str]) -> bool:
    """A trace holds for other sizes only if it has kept none of its own, as a second one shows."""
    square, oblong = examples
    _, channels, _, width = oblong.shape
    other = oblong.new_zeros(1, channels, width, 2 * width - square.shape[3])
    second = file.parent / "second" / file.name
    trace(network, square, file, outputs, is_open=True)
    trace(network, other, second, outputs, is_open=True)
    holds = filecmp.cmp(file, second, shallow=False)
    shutil.rmtree(second.parent)
    return holds


def keeping_sizes_traced(transformers: Any, network: Any) -> AbstractContextManager[Any]:
    """Depth Anything passes its output's size through int(), which would make a constant of it."""
    if network.config.model_type != "depth_anything":
        return nullcontext()
    from unittest.mock import patch

    return patch(f"{type(network).__module__}.int", transformers.utils.torch_int, create=True)


def export_transformers(transformers: Any, source: Path, target: Path) -> None:
    import torch

    for index in source.glob("*.safetensors.index.json"):
        shards = json.loads(index.read_bytes())["weight_map"].values()
        if not all(each.endswith(".safetensors") for each in shards):
            raise ExportError(f"its {index.name} lists a file that is not safetensors")
    network, loading = network_class(transformers, read_config(source)).from_pretrained(
        source,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        attn_implementation="eager",  # The file's own choice could name a kernel to download.
        dtype=torch.float32,
        output_loading_info=True,
    )
    if missing := sorted(loading["missing_keys"]):
        raise ExportError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    square, oblong = example_inputs(transformers, source, network.config)
    with torch.no_grad():
        result = network.eval()(pixel_values=square, return_dict=True)
    tensors = [name for name, value in result.items() if isinstance(value, torch.Tensor)]
    names = [name for name in tensors if name in TASK_OUTPUTS] or tensors
    wrapper = outputs_only(network, names)
    file = target / MODEL_FILE
    with keeping_sizes_traced(transformers, network):
        if square.shape == oblong.shape or not traces_at_any_size(
            wrapper, [square, oblong], file, names
        ):
            trace(wrapper, square, file, names, is_open=False)


def export(source: Path, target: Path) -> None:
    """Writes MODEL_FILE into `target`, which already has the configuration files."""
    library = library_of(read_config(source))
    write = export_timm if library.__name__ == "timm" else export_transformers
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The tracer has one for every test of a shape.
            write(library, source, target)
    except ExportError:
        raise
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise ExportError(f"{library.__name__} cannot export it: {cause[:500]}") from error

"""Exports a PyTorch module as ONNX. PyTorch is imported only when it is called for."""

import inspect
import io
import warnings
from collections.abc import Mapping
from typing import Any

from cnn_cifar import _core

OPSET = 18


def input_names(module: Any, count: int) -> list[str]:
    """Those of forward()'s parameters, where it has enough."""
    try:
        parameters = list(inspect.signature(module.forward).parameters.values())[:count]
    except (TypeError, ValueError):
        parameters = []
    names = [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]
    return names if len(names) == count else [f"input_{index}" for index in range(count)]


def output_names(result: Any, name: str = "") -> list[str]:
    if isinstance(result, Mapping):
        parts = {f"{name}_{key}" if name else str(key): part for key, part in result.items()}
    elif isinstance(result, list | tuple):
        parts = {f"{name or 'output'}_{index}": part for index, part in enumerate(result)}
    else:
        return [] if result is None else [name or "output"]
    return [each for key, part in parts.items() for each in output_names(part, key)]


def export_in_eval_mode(module: Any, examples: tuple[Any, ...], open_sizes: bool) -> bytes:
    import torch

    inputs = input_names(module, len(examples))
    with torch.no_grad():
        outputs = output_names(module(*examples))
    names = {
        "input_names": inputs,
        "output_names": [f"{name}_output" if name in inputs else name for name in outputs],
    }
    sizes = {2: "height", 3: "width"} if open_sizes else {}
    axes = [{0: "batch"} | (sizes if example.ndim == 4 else {}) for example in examples]

    # Tracing is several times quicker, and needs no further package.
    try:
        file = io.BytesIO()
        traced_axes = dict(zip(inputs, axes, strict=True))
        torch.onnx.export(
            module,
            tuple(example[:1] for example in examples),
            file,
            dynamo=False,
            opset_version=OPSET,
            dynamic_axes=traced_axes,
            **names,
        )
        return file.getvalue()
    except Exception as tracing_error:
        try:
            # This exporter takes a size of 1 for fixed.
            pairs = tuple(torch.cat([example[:1]] * 2) for example in examples)
            program = torch.onnx.export(
                module, pairs, dynamo=True, dynamic_shapes=axes, verbose=False, **names
            )
            return bytes(program.model_proto.SerializeToString())
        except Exception as error:
            raise _core.InputError(f"PyTorch cannot export the module: {tracing_error}") from error


def export(module: Any, example: Any, open_sizes: bool) -> bytes:
    """The module is left in the mode that it was in."""
    import torch

    if not isinstance(module, torch.nn.Module):
        raise _core.InputError(f"expected a torch.nn.Module, found {type(module).__name__}")
    device = next(module.parameters(), torch.empty(0)).device
    given = example if isinstance(example, tuple | list) else (example,)
    examples = tuple(torch.as_tensor(each, device=device) for each in given)
    if not examples or any(each.ndim == 0 for each in examples) or examples[0].ndim < 2:
        raise _core.InputError("expected an example tensor for each input, with the batch first")
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            return export_in_eval_mode(module, examples, open_sizes)
    finally:
        for part, training in modes:
            part.training = training

"""ONNX Runtime's CPU provider."""

from collections.abc import Iterator
from pathlib import Path

import onnxruntime

from benchmark import CORES, onnx_model
from benchmark.case import Exported
from benchmark.contender import Classify, Runner, across_cores

VERSION = onnxruntime.__version__
PRECISIONS = ("fp32", "int8")


def open_session(model: Path, threads: int, blocked: bool = True) -> Classify:
    options = onnxruntime.SessionOptions()
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = (
        levels.ORT_ENABLE_ALL if blocked else levels.ORT_ENABLE_EXTENDED
    )
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda images: session.run(None, {name: images})[0]


def runners(network: Exported, precision: str, batch: int) -> Iterator[Runner]:
    model = onnx_model.model_file(network, precision)
    yield Runner("threads share each layer", open_session(model, CORES))
    # Its blocked layout pads three channels to eight or more, which a small filter cannot repay.
    yield Runner("threads share each layer, on planes", open_session(model, CORES, blocked=False))
    if batch > 1:
        yield Runner("threads share the batch", across_cores(open_session(model, 1)))

"""OpenVINO's CPU plugin."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import openvino

from benchmark import CORES, onnx_model
from benchmark.case import Exported
from benchmark.contender import Classify, Runner
from vgg16 import Floats

CORE = openvino.Core()
VERSION = openvino.__version__
CAPABILITIES = CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
PRECISIONS = [name for name in ("fp32", "bf16", "int8") if name.upper() in CAPABILITIES]


def compile_model(
    path: Path, precision: str, hint: str, shape: Sequence[int]
) -> openvino.CompiledModel:
    model = CORE.read_model(path)
    model.reshape(list(shape))
    # Left to itself, OpenVINO computes an fp32 model in bf16 wherever the CPU can.
    floats = "bf16" if precision == "bf16" else "f32"
    settings = {"PERFORMANCE_HINT": hint, "INFERENCE_PRECISION_HINT": floats}
    if hint == "THROUGHPUT":
        # The hint alone may choose one stream for all the cores, as the latency hint does.
        settings["NUM_STREAMS"] = str(CORES)
    return CORE.compile_model(model, "CPU", settings)


def one_request(model: openvino.CompiledModel) -> Classify:
    request = model.create_infer_request()
    return lambda images: request.infer(images, share_inputs=True)[0]


def parallel_requests(model: openvino.CompiledModel, part: int) -> Classify:
    def keep(request: openvino.InferRequest, logits: Floats) -> None:
        logits[:] = request.get_output_tensor(0).data

    queue = openvino.AsyncInferQueue(model, 2 * CORES)
    queue.set_callback(keep)
    _, *result_shape = model.output(0).shape

    def classify(images: Floats) -> Floats:
        logits = np.full((len(images), *result_shape), np.nan, np.float32)
        for start in range(0, len(images), part):
            chosen = slice(start, start + part)
            queue.start_async(images[chosen], logits[chosen], share_inputs=True)
        queue.wait_all()
        return logits

    return classify


def runners(network: Exported, precision: str, batch: int) -> Iterator[Runner]:
    path = onnx_model.model_file(network, precision)
    _, *image = network.array("images").shape
    model = compile_model(path, precision, "LATENCY", [batch, *image])
    yield Runner("latency hint", one_request(model))
    if batch > 1:
        # Requests have one fixed size: a core's share of the batch, or the nearest that divides it.
        part = max(size for size in range(1, max(batch // CORES, 1) + 1) if batch % size == 0)
        for size in sorted({1, part}):
            model = compile_model(path, precision, "THROUGHPUT", [size, *image])
            yield Runner(f"throughput hint, requests of {size}", parallel_requests(model, size))

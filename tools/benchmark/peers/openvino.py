"""OpenVINO's CPU plugin."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import openvino

from benchmark import onnx_model
from benchmark.network import Network
from benchmark.runner import Classify, Runner
from benchmark.workload import CORES
from vgg16 import Floats

CORE = openvino.Core()
VERSION = openvino.__version__
CAPABILITIES = CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
PRECISIONS = [name for name in ("fp32", "bf16", "int8") if name.upper() in CAPABILITIES]


def compile_model(path: Path, precision: str, hint: str, batch: int) -> openvino.CompiledModel:
    model = CORE.read_model(path)
    _, *image_shape = model.input().partial_shape
    model.reshape([batch, *(side.get_length() for side in image_shape)])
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
        logits[:] = request.get_output_tensor().data

    queue = openvino.AsyncInferQueue(model, 2 * CORES)
    queue.set_callback(keep)
    _, *result_shape = model.output().shape

    def classify(images: Floats) -> Floats:
        logits = np.full((len(images), *result_shape), np.nan, np.float32)
        for start in range(0, len(images), part):
            chosen = slice(start, start + part)
            queue.start_async(images[chosen], logits[chosen], share_inputs=True)
        queue.wait_all()
        return logits

    return classify


def runners(network: Network, precision: str, batch: int) -> Iterator[Runner]:
    path = onnx_model.model_file(network, precision)
    yield Runner("latency hint", one_request(compile_model(path, precision, "LATENCY", batch)))
    if batch > 1:
        # Requests have one fixed size: a core's share of the batch, or the nearest that divides it.
        part = max(size for size in range(1, max(batch // CORES, 1) + 1) if batch % size == 0)
        for size in sorted({1, part}):
            model = compile_model(path, precision, "THROUGHPUT", size)
            yield Runner(f"throughput hint, requests of {size}", parallel_requests(model, size))

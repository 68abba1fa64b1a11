"""Our side as a Python program calls it, with no option but the device and the precision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark.results import Findings, HostCall
from benchmark.runner import LEAST_SAMPLES, WARM_UP_CALLS, median_seconds
from benchmark.zoo import images
from benchmark.zoo.agreement import TOLERANCES, relative_error
from benchmark.zoo.files import ZooNetwork
from vgg16 import Floats

RUN = "Session.run"
PROVIDER = "the provider"
BYTES = "bytes in Session.empty"

ready_calls: dict[str, Callable[[], Floats]] = {}  # Of the one case that a worker process serves.


@dataclass(frozen=True)
class PythonCase:
    device: str
    network: ZooNetwork
    precision: Any
    batch: int

    def __str__(self) -> str:
        return f"from Python, {self.precision}, batch {self.batch}"

    def prepare_here(self) -> Findings:
        try:
            import cnn_cifar
            from cnn_cifar.onnxruntime import session as provided_session
        except ModuleNotFoundError as error:
            return Findings(skipped=[f"calls from Python: {error.name} is not installed"])
        if self.precision == "int8":
            return Findings(skipped=["calls from Python in int8: the provider does not calibrate"])

        path = self.network.onnx_file()
        model = cnn_cifar.Model(path, mean=images.MEAN, std=images.DEVIATION)
        session = cnn_cifar.Session(model, device=self.device, precision=self.precision)
        provided = provided_session(path, device=self.device, precision=self.precision)
        floats = self.network.first_images(self.batch)
        pinned = session.empty(floats.shape, np.uint8)
        pinned[:] = self.network.first_pixels(self.batch)
        ready_calls[RUN] = lambda: session.run(floats)["logits"]
        ready_calls[PROVIDER] = lambda: provided.run(None, {"images": floats})[0]
        ready_calls[BYTES] = lambda: session.run(pinned)["logits"]
        for call in ready_calls.values():
            call()
        return Findings()

    def measure_here(self, seconds: float) -> Findings:
        findings = Findings()
        reference = self.network.reference_logits()[: self.batch]
        for way, call in ready_calls.items():
            error = relative_error(call(), reference)
            if not error <= TOLERANCES[self.precision]:
                findings.failures.append(f"{self}, {way}: logits are off by {error:.3g}")
                continue
            for _ in range(WARM_UP_CALLS):
                call()
            milliseconds = 1e3 * median_seconds(call, LEAST_SAMPLES, seconds)
            findings.calls.append(HostCall(way, self.precision, self.batch, milliseconds))
        return findings

"""A time counts only if the engine computed the right logits."""

from collections.abc import Mapping

import numpy as np

from benchmark.results import Findings, Measurement
from vgg16 import Floats

# For the logits of a trained network, which reach about 5. Another layout or a missing layer moves
# them by several units.
TOLERANCES = {"fp32": 1e-3, "tf32": 0.1, "fp16": 0.1, "bf16": 0.5, "int8": 1.5}


def logit_error(logits: Floats, reference: Floats) -> float:
    """NaN if any logit is."""
    return float(np.abs(logits.reshape(reference.shape) - reference).max())


def record(
    findings: Findings, measurement: Measurement, tolerances: Mapping[str, float] = TOLERANCES
) -> None:
    """Keeps the measurement if its logits agree, and a failure in its place if not."""
    tolerance = tolerances[measurement.precision]
    if measurement.logit_error <= tolerance:
        findings.measurements.append(measurement)
    else:
        findings.failures.append(
            f"{measurement.engine}, {measurement.precision}, batch {measurement.batch}, "
            f"{measurement.settings}: logits are off by {measurement.logit_error:.3g}, "
            f"and {tolerance} is allowed"
        )

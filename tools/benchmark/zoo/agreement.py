"""How far from PyTorch's fp32 logits an engine may be."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmark.results import US, Measurement
from vgg16 import Floats

# A missing layer or another layout gives an error near 1.
TOLERANCES = {"fp32": 1e-3, "tf32": 0.03, "fp16": 0.03, "bf16": 0.1, "int8": 0.3}

PYTORCH_ENGINES = ("pytorch", "torchscript", "torch_compile")
NARROW_FLOATS = ("fp16", "bf16")
MOST_TIMES_PYTORCHS_ERROR = 2


def relative_error(logits: Floats, reference: Floats) -> float:
    """Of the root mean square, which compares more steadily than the largest. NaN if a logit is."""
    return float(np.linalg.norm(logits[: len(reference)] - reference) / np.linalg.norm(reference))


def pytorchs_error(measurements: Iterable[Measurement], precision: str, batch: int) -> float | None:
    """The least among PyTorch's engines."""
    errors = (
        row.logit_error
        for row in measurements
        if row.engine in PYTORCH_ENGINES and (row.precision, row.batch) == (precision, batch)
    )
    return min(errors, default=None)


def excess_rounding(measurements: Sequence[Measurement]) -> Iterator[str]:
    for row in measurements:
        if row.engine != US or row.precision not in NARROW_FLOATS:
            continue
        theirs = pytorchs_error(measurements, row.precision, row.batch)
        if theirs is not None and not row.logit_error <= MOST_TIMES_PYTORCHS_ERROR * theirs:
            yield (
                f"{US}, {row.precision}, batch {row.batch}: an error of {row.logit_error:.3g} is "
                f"more than {MOST_TIMES_PYTORCHS_ERROR} times PyTorch's {theirs:.3g}"
            )

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cnn_cifar import _core


def _checked_k(k: int) -> int:
    if k < 1:
        raise _core.InputError(f"expected a k from 1 up, found {k}")
    return k


@dataclass(frozen=True, eq=False)
class Results:
    """What a session made of some images, in their order. Figures are None without labels."""

    classes: NDArray[np.int32]
    confidences: NDArray[np.float32]
    logits: NDArray[np.float32]
    """[image, class]: the values that enter the head."""
    seconds: float
    """Wall time from the first image read to the last prediction, less an iterable's own."""
    files: list[Path]
    """Each image's picture file; empty if there are no pictures."""
    labels: NDArray[np.int32] | None
    """As given, or from CIFAR-10 batches or class folders."""
    unreadable: dict[int, str] = field(default_factory=dict)
    """The error of each image that was skipped. Its class is -1, and its numbers are NaN."""

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """[image, class]"""
        powers = np.exp(self.logits - self.logits.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True), np.float32)

    def top(self, k: int = 5) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Each image's k likeliest classes and their probabilities. Ties go to the lowest."""
        best = np.argsort(-self.logits, axis=1, kind="stable")[:, : _checked_k(k)]
        best[self.classes < 0] = -1
        return best, np.take_along_axis(self.probabilities, best, axis=1)

    @property
    def accuracy(self) -> float | None:
        return metrics.accuracy if (metrics := self._metrics()) else None

    def top_k_accuracy(self, k: int = 5) -> float | None:
        return metrics.top_k_accuracy if (metrics := self._metrics(_checked_k(k))) else None

    @property
    def confusion(self) -> NDArray[np.int64] | None:
        """[label, predicted class]: how many images."""
        if not (metrics := self._metrics()):
            return None
        counts = np.zeros((self.logits.shape[1],) * 2, np.int64)
        for pair, count in metrics.confusion.items():
            counts[pair] = count
        return counts

    @property
    def precision(self) -> NDArray[np.float64] | None:
        """For each class; NaN for one that was never predicted."""
        metrics = self._metrics()
        return np.array([c.precision for c in metrics.classes], np.float64) if metrics else None

    @property
    def recall(self) -> NDArray[np.float64] | None:
        """For each class, its own accuracy; NaN for one that no image has."""
        metrics = self._metrics()
        return np.array([c.recall for c in metrics.classes], np.float64) if metrics else None

    def _metrics(self, k: int = 0) -> _core.Metrics | None:
        if self.labels is None:
            return None
        return _core.evaluate(self.classes, self.logits, self.labels.tolist(), k)


class SigmoidResults(Results):
    """Of a model that gives each class a probability of its own."""

    @property
    def probabilities(self) -> NDArray[np.float32]:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.exp(-np.logaddexp(0, -self.logits)), np.float32)

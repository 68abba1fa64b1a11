"""The YOLOv8n-shaped detector with its threshold and its NMS."""

import torch
import torchvision
from torch import Tensor, nn

from benchmark.case import Exported
from benchmark.zoo.detector import square_detector

CANDIDATES = 300  # About what a busy street gives. Seeded weights have no usual threshold.
IOU = 0.7
CLASS_SPACING = 4096  # Boxes of different classes are moved apart, and so never overlap.


class BestClasses(nn.Module):
    """For each cell: its box's corners, its best score and that score's class."""

    def __init__(self, network: Exported) -> None:
        super().__init__()
        self.inner = square_detector(network)

    def forward(self, image: Tensor) -> Tensor:
        cells = self.inner(image)[0].T.float()
        centres, halves = cells[:, :2], cells[:, 2:4] / 2
        scores, classes = cells[:, 4:].max(1, keepdim=True)
        return torch.cat([centres - halves, centres + halves, scores, classes.float()], 1)


class Suppressing(nn.Module):
    """`dense` has fixed shapes, so a peer can compile it. `finish` does the rest."""

    def __init__(self, network: Exported) -> None:
        super().__init__()
        self.dense = BestClasses(network)
        self.register_buffer("least_score", torch.tensor(0.0))  # It stays on the host.

    def fit_to(self, image: Tensor) -> None:
        scores = self.dense(image)[:, 4]
        self.least_score.copy_(scores.topk(min(CANDIDATES + 1, len(scores))).values[-2:].mean())

    def finish(self, found: Tensor) -> Tensor:
        found = found[found[:, 4] > self.least_score]
        apart = found[:, :4] + CLASS_SPACING * found[:, 5:]
        return found[torchvision.ops.nms(apart, found[:, 4], IOU)]

    def forward(self, image: Tensor) -> Tensor:
        return self.finish(self.dense(image))

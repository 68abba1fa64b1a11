"""Detectors from a picture's floats to their last outputs, with seeded weights."""

import torch
import torchvision
import transformers
from torch import Tensor, nn

from benchmark.zoo.detector import Detector

CANDIDATES = 300  # About what a busy street gives. Seeded weights have no usual threshold.
IOU = 0.7
CLASS_SPACING = 4096  # Boxes of different classes are moved apart, and so never overlap.


class Whole(nn.Module):
    """`dense` has fixed shapes, so a peer can compile it. `finish` does the rest."""

    size: tuple[int, int]
    dense: nn.Module

    def fit_to(self, image: Tensor) -> None:
        """Sets whatever depends on the seeded weights' outputs."""

    def finish(self, found: Tensor) -> Tensor:
        return found

    def forward(self, image: Tensor) -> Tensor:
        return self.finish(self.dense(image))


class DetrOutputs(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        backbone = transformers.ResNetConfig(out_features=["stage4"])
        config = transformers.DetrConfig(backbone_config=backbone, num_labels=91)
        self.inner = transformers.DetrForObjectDetection(config)

    def forward(self, image: Tensor) -> Tensor:
        found = self.inner(image)
        return torch.cat([found.logits, found.pred_boxes], 2)[0]


class Detr(Whole):
    """Transformers' DETR on ResNet-50, at the size that it gives a 4:3 photo."""

    def __init__(self) -> None:
        super().__init__()
        self.size = (800, 1066)
        self.dense = DetrOutputs()


class BestClasses(nn.Module):
    """For each cell: its box's corners, its best score and that score's class."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.inner = Detector(side)

    def forward(self, image: Tensor) -> Tensor:
        cells = self.inner(image)[0].T.float()
        centres, halves = cells[:, :2], cells[:, 2:4] / 2
        scores, classes = cells[:, 4:].max(1, keepdim=True)
        return torch.cat([centres - halves, centres + halves, scores, classes.float()], 1)


class Yolo(Whole):
    """The YOLOv8n-shaped detector, with its threshold and its NMS."""

    def __init__(self) -> None:
        super().__init__()
        self.size = (640, 640)
        self.dense = BestClasses(self.size[0])
        self.least_score = 0.0

    def fit_to(self, image: Tensor) -> None:
        self.least_score = float(self.dense(image)[:, 4].topk(CANDIDATES).values[-1])

    def finish(self, found: Tensor) -> Tensor:
        found = found[found[:, 4] > self.least_score]
        apart = found[:, :4] + CLASS_SPACING * found[:, 5:]
        return found[torchvision.ops.nms(apart, found[:, 4], IOU)]


WHOLE_DETECTORS = {"detr": Detr, "yolo": Yolo}

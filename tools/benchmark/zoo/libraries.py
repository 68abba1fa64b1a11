"""Networks of torchvision, timm and Transformers, from their configurations alone."""

from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch import Tensor, nn

from benchmark.case import Exported
from errors import InputError


class OneOutput(nn.Module):
    def __init__(self, inner: nn.Module, pick: Callable[[Any], Tensor]) -> None:
        super().__init__()
        self.inner, self.pick = inner, pick

    def forward(self, x: Tensor) -> Tensor:
        return self.pick(self.inner(x))


def classifier(network: Exported) -> nn.Module:
    """A name that both libraries have is torchvision's, unless it starts with timm/."""
    if network.name in torchvision.models.list_models(torchvision.models):
        return torchvision.models.get_model(network.name)
    import timm

    name = network.name.removeprefix("timm/")
    if not timm.is_model(name):
        raise InputError(f"{network.name}: neither our table, torchvision nor timm has that name")
    return timm.create_model(name, exportable=True)


def deeplab(_network: Exported) -> nn.Module:
    inner = torchvision.models.segmentation.deeplabv3_resnet50(weights_backbone=None)
    return OneOutput(inner, lambda found: found["out"])


def sam_encoder(network: Exported) -> nn.Module:
    import timm

    encoder = timm.create_model("samvit_base_patch16", img_size=network.size)
    encoder.head = nn.Identity()  # It would pool the map that SAM's decoder reads.
    return encoder


def segformer(_network: Exported) -> nn.Module:
    """B0, for ADE20K's classes."""
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    inner = SegformerForSemanticSegmentation(SegformerConfig(num_labels=150)).eval()
    inner(torch.zeros(1, 3, 64, 64))  # Its first call takes a lock, which no compiler can trace.
    return OneOutput(inner, lambda found: found.logits)


def depth_anything(_network: Exported) -> nn.Module:
    """The small one."""
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

    inner = DepthAnythingForDepthEstimation(DepthAnythingConfig())
    inner.head.activation2 = nn.Identity()  # With seeded weights, that ReLU may leave only zeros.
    return OneOutput(inner, lambda found: found.predicted_depth)


def detr(_network: Exported) -> nn.Module:
    """On ResNet-50, with each query's logits and box."""
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=91)
    inner = DetrForObjectDetection(config)
    return OneOutput(inner, lambda found: torch.cat([found.logits, found.pred_boxes], 2))

"""MobileNetV2 and VGG16, from weights in timm's layout."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ortho_recognition.recognition.encoders.network import Network

if TYPE_CHECKING:
    from ortho_recognition.recognition.encoders.graph import Graph

IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 3, 1, 1)
IMAGENET_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32).reshape(1, 3, 1, 1)
MOBILENET_STAGES = ((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))  # blocks, first stride
VGG16_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # indices of the convolutions


def mobilenet(weights: Path, channels: int, stages: int | None = None) -> Network:
    """The 1,280 pooled features or, given `stages`, the feature map after that many of the seven stages."""
    return Network(weights, _mobilenet, channels, stages)


def vgg16(weights: Path, channels: int) -> Network:
    """The last convolution's 512 features, averaged over each quarter of a 128 px image."""
    return Network(weights, _vgg16, channels)


def _mobilenet(graph: "Graph", channels: int, stages: int | None) -> str:
    x = graph.relu6(graph.conv(graph.images(channels, IMAGENET_MEAN, IMAGENET_DEVIATION), "conv_stem", "bn1", stride=2))
    x = graph.relu6(graph.conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
    x = graph.conv(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, (blocks, stride) in list(enumerate(MOBILENET_STAGES))[1:stages]:
        for block in range(blocks):
            name = f"blocks.{stage}.{block}"
            y = graph.relu6(graph.conv(x, f"{name}.conv_pw", f"{name}.bn1"))
            y = graph.relu6(graph.conv(y, f"{name}.conv_dw", f"{name}.bn2", stride=1 if block else stride))
            y = graph.conv(y, f"{name}.conv_pwl", f"{name}.bn3")
            x = graph.node("Add", x, y) if block else y
    if stages is None:
        x = graph.pooled(graph.relu6(graph.conv(x, "conv_head", "bn2")))
    return x


def _vgg16(graph: "Graph", channels: int) -> str:
    x = graph.images(channels, IMAGENET_MEAN, IMAGENET_DEVIATION)
    for stage in VGG16_STAGES:
        for index in stage:
            x = graph.node("Relu", graph.conv(x, f"features.{index}"))
        x = graph.halved(x)
    return graph.node("Flatten", graph.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]))

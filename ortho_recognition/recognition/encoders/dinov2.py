"""DINOv2-small, in integers and on only those patches of a picture that show the object."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.encoders.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN
from ortho_recognition.recognition.encoders.network import Network

if TYPE_CHECKING:
    from ortho_recognition.recognition.encoders.graph import Graph

PATCH, WIDTH, HEADS, BLOCKS, TRAINED_GRID = 14, 384, 6, 12, 37
PATCHES = 64  # the most that an object gets, which fixes the cost of encoding it
WIDEST_GRID = 16  # patches
LEAST_COVER = 0.1  # share of a patch that the object must fill
BACKGROUND = 124


class Dinov2:
    def __init__(self, weights: Path) -> None:
        self._network = Network(weights, _transformer)

    def __call__(self, crop: Array, mask: Array) -> Array:
        """(2, WIDTH): the class token, and the mean of the patch tokens by how much of the object each shows."""
        patches, places, cover = object_patches(crop, mask)
        tokens = self._network.run(patches=patches, places=places[None, None])
        return np.stack([tokens[0], cover @ tokens[1:] / cover.sum()])


def object_patches(crop: Array, mask: Array) -> tuple[Array, Array, Array]:
    """The object on grey, as large as PATCHES allow. A thin object so gets more detail than a square picture gives.

    Returns each patch's pixels (N, PATCH * PATCH * 3), its centre (N, 2) from -1 to 1, and the share that it covers.
    """
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    side, window = max(width, height), np.s_[top : top + height, left : left + width]
    square, inside = np.full((side, side, 3), BACKGROUND, np.uint8), np.zeros((side, side), np.float32)
    middle = np.s_[(side - height) // 2 : (side + height) // 2, (side - width) // 2 : (side + width) // 2]
    square[middle], inside[middle] = np.where(mask[window][..., None], crop[window], BACKGROUND), mask[window]
    for grid in range(min(int(np.sqrt(PATCHES / inside.mean())), WIDEST_GRID), 0, -1):
        cover = cv2.resize(inside, (grid, grid), interpolation=cv2.INTER_AREA)
        rows, columns = np.nonzero(cover >= LEAST_COVER * cover.max())
        if len(rows) <= PATCHES:
            break
    size = grid * PATCH
    pixels = cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA if side > size else cv2.INTER_CUBIC)
    patches = pixels.reshape(grid, PATCH, grid, PATCH, 3)[rows, :, columns].reshape(len(rows), -1)
    return patches, ((2 * np.column_stack([columns, rows]) + 1) / grid - 1).astype(np.float32), cover[rows, columns]


def _transformer(graph: "Graph") -> str:
    """From weights in timm's layout. Its output is (1 + N, WIDTH), the class token first."""
    x = _embedded(graph)
    for block in range(BLOCKS):
        name = f"blocks.{block}"
        attended = graph.attention(graph.normalised_linear(x, f"{name}.norm1", f"{name}.attn.qkv"), WIDTH, HEADS)
        x = graph.node("Add", x, _scaled_linear(graph, attended, f"{name}.attn.proj", f"{name}.ls1"))
        hidden = graph.node("Gelu", graph.normalised_linear(x, f"{name}.norm2", f"{name}.mlp.fc1"))
        x = graph.node("Add", x, _scaled_linear(graph, hidden, f"{name}.mlp.fc2", f"{name}.ls2"))
    return graph.normalised(x, "norm")


def _embedded(graph: "Graph") -> str:
    patches = graph.as_floats(graph.input("patches", np.uint8, ["patches", PATCH * PATCH * 3]))
    kernel = graph.tensor("patch_embed.proj.weight") / IMAGENET_DEVIATION
    bias = graph.tensor("patch_embed.proj.bias") - (kernel * IMAGENET_MEAN).sum(axis=(1, 2, 3))
    x = graph.node("Gemm", patches, kernel.transpose(0, 2, 3, 1).reshape(WIDTH, -1), bias, transB=1)
    table = graph.tensor("pos_embed")[0]
    placed = graph.node("Add", x, graph.positions(table[1:].reshape(TRAINED_GRID, TRAINED_GRID, WIDTH)))
    return graph.node("Concat", graph.tensor("cls_token")[0] + table[:1], placed, axis=0)


def _scaled_linear(graph: "Graph", x: str, linear: str, scale: str) -> str:
    gains = graph.tensor(f"{scale}.gamma")
    weight, bias = graph.tensor(f"{linear}.weight"), graph.tensor(f"{linear}.bias")
    return graph.quantised_linear(x, weight * gains[:, None], bias * gains)

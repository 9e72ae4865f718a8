"""What users would write today to know an object again, after CNOS and NIDS-Net: DINOv2 and the nearest neighbour."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from safetensors.torch import load_file
from timm.layers.pos_embed import resample_abs_pos_embed

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.encoders.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN

SIDE, GRID = 224, 16


class PeerEncoder:
    """DINOv2-small in eager PyTorch, on the masked crop: the class token beside the mean of the masked patch tokens."""

    def __init__(self, weights: Path) -> None:
        self._network: Any = timm.create_model("vit_small_patch14_dinov2", img_size=SIDE).eval()
        tensors = load_file(weights)
        tensors["pos_embed"] = resample_abs_pos_embed(tensors["pos_embed"], [GRID, GRID])
        self._network.load_state_dict(tensors)

    def encode(self, cloud: ObjectCloud) -> Array:
        """Of unit length."""
        if cloud.crop is None or cloud.mask is None:
            raise InputError("the peer needs a picture of each object, and these files give none")
        left, top, width, height = cv2.boundingRect(cloud.mask.astype(np.uint8))
        side, window = max(width, height), np.s_[top : top + height, left : left + width]
        padding = [((side - length) // 2, (side - length + 1) // 2) for length in (height, width)]
        picture = np.pad((cloud.crop * cloud.mask[..., None])[window], [*padding, (0, 0)])
        pixels = cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).transpose(2, 0, 1)
        mask = np.pad(cloud.mask[window], padding).astype(np.float32)
        cover = cv2.resize(cv2.resize(mask, (SIDE, SIDE)), (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()
        with torch.inference_mode():
            images = torch.from_numpy((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION)
            tokens = self._network.forward_features(images)[0].numpy()
        return unit(unit(np.stack([tokens[0], cover @ tokens[1:]])).ravel())

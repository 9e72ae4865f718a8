"""An object known by a picture alone."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import as_colors
from ortho_recognition.core.cloud import CROP_SIDE, ObjectCloud
from ortho_recognition.core.errors import InputError

MIN_PHOTO_SIDE = 8
MARGIN = 0.04  # of the object's longer side, kept around it


class Photo(ObjectCloud):
    """An ordinary photo of one object: a view with a crop and no points.

    Args:
        image: (H, W, 3) uint8 RGB, upright.
        mask: (H, W), not zero on the object. Without one, the whole image counts as the object.
    """

    def __init__(self, image: ArrayLike, mask: ArrayLike | None = None, *, uuid: str | None = None) -> None:
        shape = np.shape(image)
        if len(shape) != 3 or shape[2] != 3 or min(shape[:2]) < MIN_PHOTO_SIDE:
            raise InputError(f"a photo must be (H, W, 3) RGB, at least {MIN_PHOTO_SIDE} pixels a side, not {shape}")
        pixels = as_colors(image, shape[:2])
        selected = np.ones(shape[:2], np.uint8) if mask is None else (np.asarray(mask) != 0).astype(np.uint8)
        if selected.shape != shape[:2]:
            raise InputError(f"the mask has shape {selected.shape}, but its photo has {shape[:2]}")
        left, top, width, height = cv2.boundingRect(selected)
        if max(width, height) < MIN_PHOTO_SIDE:
            raise InputError(f"the mask is empty, or its object is under {MIN_PHOTO_SIDE} pixels across")
        margin = round(MARGIN * max(width, height))
        window = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
        pixels, selected = np.ascontiguousarray(pixels[window]), selected[window]
        if (zoom := CROP_SIDE / max(selected.shape)) < 1:
            size = [max(round(zoom * side), 1) for side in selected.shape[::-1]]
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            shares = cv2.resize(selected.astype(np.float32), size, interpolation=cv2.INTER_AREA)
            selected = shares >= shares.max() / 2
        super().__init__(np.zeros((0, 3)), metric=False, crop=pixels, mask=selected, uuid=uuid)

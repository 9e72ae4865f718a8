"""The colour picture of one object."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, yaw_rotation
from ortho_recognition.core.cloud import CROP_SIDE

MARGIN = 0.04  # of the object's longer side, kept around it
SLIGHT_ROLL = np.radians(10)  # under this the picture is not turned, which would blur it


def upright_crop(
    image: Array, scale: int, cells: Array, grid_width: int, point: Array, up: Array
) -> tuple[Array, Array]:
    """A crop around flat grid indices, and its mask, turned so that `up` points up however the camera rolls.

    It has the image's own resolution, up to CROP_SIDE pixels a side. `point` is any point of the object; it and `up`
    are in the optical frame.
    """
    rows, columns = np.divmod(cells, grid_width)
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 255

    rising = up[:2] - up[2] * point[:2] / point[2]
    roll = np.arctan2(rising[0], -rising[1])
    turn = yaw_rotation(-roll if np.hypot(*rising) > 0.1 and abs(roll) > SLIGHT_ROLL else 0.0)[:2, :2]
    turned = turn @ np.array([columns, rows], float) * scale
    margin = np.ceil(MARGIN * np.ptp(turned, axis=1).max()) + scale
    low, high = np.floor(turned.min(axis=1)) - margin, np.ceil(turned.max(axis=1)) + margin
    size = (high - low + 1).astype(int)
    crop = cv2.warpAffine(image, np.column_stack([turn, -low]), size, borderMode=cv2.BORDER_REPLICATE)
    shown = cv2.warpAffine(mask, np.column_stack([scale * turn, scale * turn @ [left, top] - low]), size)
    if size.max() > CROP_SIDE:
        size = np.maximum(size * CROP_SIDE // size.max(), 1)
        crop, shown = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (crop, shown))
    return crop, shown > shown.max() // 2

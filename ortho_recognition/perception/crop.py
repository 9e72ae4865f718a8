"""The colour picture of one object."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, yaw_rotation

CROP_SIDE = 64


def upright_crop(
    image: Array, scale: int, cells: Array, grid_width: int, point: Array, up: Array
) -> tuple[Array, Array]:
    """A square crop around flat grid indices, and its mask, turned so that `up` points up however the camera rolls.

    `point` is any point of the object; it and `up` are in the optical frame.
    """
    rows, columns = np.divmod(cells, grid_width)
    top, left = rows.min(), columns.min()
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 255

    rising = up[:2] - up[2] * point[:2] / point[2]
    turn = yaw_rotation(-np.arctan2(rising[0], -rising[1]) if np.hypot(*rising) > 0.1 else 0.0)[:2, :2]
    turned = turn @ np.array([columns, rows], float)
    low, high = turned.min(axis=1), turned.max(axis=1)
    zoom = CROP_SIDE / (1.05 * (high - low).max() + 2)
    shift = (CROP_SIDE - 1) / 2 - zoom * (low + high) / 2

    # Drawn at twice the size and then averaged, since warping alone would alias a large object's print.
    large = np.column_stack([2 * zoom * turn / scale, 2 * shift + 0.5])
    crop = cv2.warpAffine(image, large, (2 * CROP_SIDE,) * 2, borderMode=cv2.BORDER_REPLICATE)
    from_mask = np.column_stack([zoom * turn, shift + zoom * turn @ [left, top]])
    return (
        cv2.resize(crop, (CROP_SIDE,) * 2, interpolation=cv2.INTER_AREA),
        cv2.warpAffine(mask, from_mask, (CROP_SIDE,) * 2) > 127,
    )

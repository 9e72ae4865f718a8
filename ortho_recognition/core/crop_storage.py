"""An object's picture and its mask, small enough to keep with every lesson."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError

EXACT_PIXELS = 64 * 64  # a crop of up to this many is kept as it is
LARGEST_JPEG = 14_000  # bytes
QUALITIES = (95, 85, 70, 50, 30, 10)


def pack_crop(crop: Array, mask: Array) -> dict[str, Array]:
    """A large RGB crop becomes the best JPEG that fits LARGEST_JPEG, and its mask a PNG."""
    if mask.size <= EXACT_PIXELS:
        return {"crop": crop, "mask": mask}
    bgr = cv2.cvtColor(crop, cv2.COLOR_RGB2BGR)
    for quality in QUALITIES:
        if len(jpeg := cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]) <= LARGEST_JPEG:
            break
    png = cv2.imencode(".png", mask.astype(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1]
    return {"crop_jpeg": jpeg.ravel(), "mask_png": png.ravel()}


def unpack_crop(jpeg: Array, png: Array) -> tuple[Array, Array]:
    crop, mask = cv2.imdecode(jpeg, cv2.IMREAD_COLOR), cv2.imdecode(png, cv2.IMREAD_GRAYSCALE)
    if crop is None or mask is None:
        raise InputError("the stored picture cannot be decoded")
    return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB), mask > 0

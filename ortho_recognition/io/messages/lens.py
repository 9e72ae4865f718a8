"""What a CameraInfo says about an image, and that image without its distortion."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError, unknown_choice

FISHEYE = "equidistant"
COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, "": 14, FISHEYE: 4}  # the most that OpenCV takes
SLIGHT_DISTORTION = 0.5  # pixels; resampling would move them as far
LONGEST_SIDE = 32_000  # pixels; OpenCV's maps have 16 bits
KNOT_SPACING = 8  # pixels between the places at which a lens is inverted exactly, which is slow


@dataclass(frozen=True)
class Lens:
    """Of one image as it arrives, after any cropping, binning or resizing. All lengths are in its pixels."""

    height: int
    width: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    is_fisheye: bool = False

    @property
    def K(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def pinhole(self) -> "Lens":
        """The lens of the straightened image."""
        return replace(self, distortion=(), is_fisheye=False)

    def straightened(self, image: Array) -> Array:
        """Without distortion. Depth is not interpolated, which would join an object to what lies behind it."""
        if not self.distortion or not image.size or (maps := _maps(self, image.ndim == 3)) is None:
            return image
        source = image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float32, copy=False)
        return cv2.remap(source, *maps, cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST)

    def distorted(self, labels: Array) -> Array:
        """The reverse of `straightened`, for uint8 labels. What the straightened image lacks gets 0."""
        if not self.distortion or not labels.size or _maps(self, False) is None:
            return labels
        return cv2.remap(labels, *_reverse_maps(self), cv2.INTER_NEAREST)


def describe_rectified(info: Any) -> None:
    """Rewrite a CameraInfo, which describes the raw image, for the rectified one: P replaces K, and D is empty."""
    if info.p[0]:
        info.k = np.array(info.p, float).reshape(3, 4)[:, :3].ravel()
    info.d, info.distortion_model = np.zeros(0), "plumb_bob"


def lens_of(info: Any, height: int, width: int, may_be_resized: bool = True) -> Lens:
    """From a sensor_msgs/CameraInfo, for an image of this size."""
    has_k = bool(info.k[0])
    K = np.array(info.k, float).reshape(3, 3) if has_k else np.array(info.p, float).reshape(3, 4)[:, :3]
    if not (np.abs(K) < 1e5).all() or min(K[0, 0], K[1, 1]) < 1:
        raise InputError(f"the CameraInfo has no focal lengths (is the camera calibrated?): its K is {K.tolist()}")
    if K[2, :2].any():
        raise InputError(f"the CameraInfo's K seems transposed: it is {K.tolist()}")
    if height * width and info.width and (info.width, info.height) != (width, height):
        _fit(K, info, height, width, may_be_resized)
    lens = Lens(height, width, K[0, 0], K[1, 1], K[0, 2], K[1, 2])
    is_fisheye = info.distortion_model == FISHEYE
    if not has_k or not (np.any(info.d) or is_fisheye):
        return lens
    if info.distortion_model not in COEFFICIENTS:
        raise unknown_choice("distortion model", info.distortion_model, filter(None, COEFFICIENTS))
    spare = COEFFICIENTS[info.distortion_model] - len(np.trim_zeros(given := np.array(info.d, float), "b"))
    if spare < 0 or not (np.abs(given) < 1e5).all() or max(height, width) > LONGEST_SIDE:
        raise InputError(f"the CameraInfo's distortion cannot be undone: its D is {given[:14].tolist()}")
    return replace(lens, distortion=(*np.trim_zeros(given, "b"), *[0.0] * spare), is_fisheye=is_fisheye)


def _fit(K: Array, info: Any, height: int, width: int, may_be_resized: bool) -> None:
    """Crop and bin K as image_geometry does, then scale it for an image that was resized without saying so."""
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    stated_width, stated_height = np.array([info.roi.width or info.width, info.roi.height or info.height]) / binning
    K[:2, 2] -= info.roi.x_offset, info.roi.y_offset
    K[:2] /= binning[:, None]
    if abs(stated_width - width) < 1 and abs(stated_height - height) < 1:
        return
    scale = width / stated_width
    if not may_be_resized or abs(stated_height * scale - height) > 1:
        raise InputError(
            f"its size is {width}x{height}, but its CameraInfo is for {stated_width:.0f}x{stated_height:.0f}"
        )
    K[:2, 2] += 0.5
    K[:2] *= scale
    K[:2, 2] -= 0.5


@lru_cache(maxsize=4)
def _maps(lens: Lens, interpolated: bool) -> tuple[Array, Array] | None:
    """For each straightened pixel, where it lies in the raw image. None where that is hardly anywhere else."""
    make = cv2.fisheye.initUndistortRectifyMap if lens.is_fisheye else cv2.initUndistortRectifyMap
    columns, rows = make(lens.K, np.array(lens.distortion), np.eye(3), lens.K, (lens.width, lens.height), cv2.CV_32FC1)
    shifts = np.abs(columns - np.arange(lens.width)), np.abs(rows - np.arange(lens.height)[:, None])
    if max(shift.max() for shift in shifts) < SLIGHT_DISTORTION:
        return None
    return cv2.convertMaps(columns, rows, cv2.CV_16SC2, nninterpolation=not interpolated)


@lru_cache(maxsize=4)
def _reverse_maps(lens: Lens) -> tuple[Array, Array]:
    """For each raw pixel, where it lies in the straightened image."""
    across, down = (
        np.arange(0, side + KNOT_SPACING, KNOT_SPACING, dtype=np.float32) for side in (lens.width, lens.height)
    )
    knots, distortion = np.dstack(np.meshgrid(across, down)).reshape(-1, 1, 2), np.array(lens.distortion)
    if lens.is_fisheye:
        places = cv2.fisheye.undistortPoints(knots, lens.K, distortion, P=lens.K)
    else:
        places = cv2.undistortImagePoints(knots, lens.K, distortion, None, (cv2.TERM_CRITERIA_COUNT, 30, 0.0))
    rows, columns = np.indices((lens.height, lens.width), np.float32) / np.float32(KNOT_SPACING)
    between = cv2.remap(places.reshape(len(down), len(across), 2), columns, rows, cv2.INTER_LINEAR)
    bounded = np.nan_to_num(between, nan=-1).clip(-1, LONGEST_SIDE)
    return cv2.convertMaps(bounded[..., 0], bounded[..., 1], cv2.CV_16SC2, nninterpolation=True)

"""One camera frame. Depth images and clouds, organised or not, all become the same grid of points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, as_colors, as_floats, largest_coordinates
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError, require_type
from ortho_recognition.core.limits import require_frame_size
from ortho_recognition.perception.crop import upright_crop
from ortho_recognition.perception.reprojection import (
    GRID_FOCAL,
    IMAGE_SCALE,
    MAX_GRID_CELLS,
    MAX_RANGE,
    pinhole_of,
    reproject,
    thinned_cloud,
)
from ortho_recognition.runtime.compiled import compiled

IMPLAUSIBLE_RANGE = 50.0  # metres
LEAST_MILLIMETRES = 350  # no depth camera sees a table from nearer


@dataclass
class Frame:
    """Make one with `from_depth` or `from_points`.

    Attributes:
        grid: (h, w, 3) float32 metres in the optical frame (x right, y down, z forward); a miss is all zero.
            It has about half a Kinect's resolution, whatever the input had.
        K: The grid's intrinsics.
        image: RGB, where cell (row, column) is pixel (row, column) * image_scale.
        to_sensor: Rotates the optical frame into the frame that the input came in.
        stamp: Seconds, where the source has a clock.
    """

    grid: Array
    K: Array
    image: Array | None
    image_scale: int
    to_sensor: Array
    _input_points: Callable[[], Array] = field(repr=False)
    stamp: float | None = None
    frame_id: str = ""

    @classmethod
    def from_depth(
        cls, depth: ArrayLike, K: ArrayLike, colors: ArrayLike | None = None, metres_per_unit: float | None = None
    ) -> "Frame":
        """From an (H, W) depth image and its 3x3 intrinsics. By default floats are metres, integers millimetres."""
        given = np.asarray(depth)
        if given.ndim != 2 or given.dtype.kind not in "fiu":
            raise InputError(f"depth must be an (H, W) array of numbers, not {given.dtype} of shape {given.shape}")
        require_frame_size(given.size)
        scale = (1.0 if given.dtype.kind == "f" else 0.001) if metres_per_unit is None else _scale(metres_per_unit)
        values = np.ascontiguousarray(given if given.dtype == np.uint16 else as_floats(given, "depth"))
        _require_metres(values[::7, ::7].ravel(), scale)
        intrinsics = _checked_intrinsics(K)
        stride = _stride(intrinsics, given.size)
        return cls(
            back_project(values, intrinsics, scale, stride),
            intrinsics / [[stride], [stride], [1]],
            None if colors is None else np.ascontiguousarray(as_colors(colors, given.shape)),
            stride,
            np.eye(3),
            lambda: back_project(values, intrinsics, scale, 1),
        )

    @classmethod
    def from_points(cls, points: ArrayLike, colors: ArrayLike | None = None, metres_per_unit: float = 1.0) -> "Frame":
        """From (H, W, 3) or (N, 3) points, with the sensor at the origin and looking along any axis."""
        given = as_floats(points, "points")
        if given.ndim not in (2, 3) or given.shape[-1] != 3:
            raise InputError(f"points must have shape (H, W, 3) or (N, 3), not {given.shape}")
        require_frame_size(given.size // 3)
        _require_metres(
            largest_coordinates(given.reshape(-1, 3)[:: given.size // 6000 + 1]), scale := _scale(metres_per_unit)
        )
        if scale != 1:
            given = as_floats(given * np.float64(scale), "points")
        image = None if colors is None else np.ascontiguousarray(as_colors(colors, given.shape[:-1]))
        if given.ndim == 3 and (camera := pinhole_of(given)) is not None:
            K, to_sensor = camera
            stride = _stride(K, given.size // 3)
            K = K / [[stride], [stride], [1]]
            grid = thinned_cloud(np.ascontiguousarray(given), to_sensor, K, stride)
            return cls(grid, K, image, stride, to_sensor, lambda: given)
        grid, K, image, to_sensor = reproject(given.reshape(-1, 3), None if image is None else image.reshape(-1, 3))
        return cls(grid, K, image, IMAGE_SCALE, to_sensor, lambda: given)

    @cached_property
    def points(self) -> Array:
        """Every input point in metres, in the input's shape and frame. A miss is zero or not finite."""
        return self._input_points()

    @cached_property
    def lab(self) -> Array:
        """Each cell's colour in OpenCV's 8-bit CIE Lab; black without colour."""
        if self.image is None:
            return np.full(self.grid.shape, (0, 128, 128), np.uint8)
        return cv2.cvtColor(_thinned(self.image, self.image_scale), cv2.COLOR_RGB2Lab)

    @property
    def is_an_image(self) -> bool:
        """Whether the input's points are the pixels of `image`."""
        return self.image is not None and self.image.shape[:2] == self.points.shape[:-1]

    @property
    def sensor_from_optical(self) -> Array:
        """`to_sensor` as a 4x4 transform."""
        transform = np.eye(4)
        transform[:3, :3] = self.to_sensor
        return transform

    def cell_colors(self, cells: Array) -> Array | None:
        """RGB for flat indices into the grid."""
        if self.image is None:
            return None
        rows, columns = np.divmod(cells, self.grid.shape[1])
        pixels = (rows * self.image.shape[1] + columns) * self.image_scale
        return self.image.reshape(-1, 3).take(pixels, axis=0)

    def cut_out(self, cells: Array, up: Array) -> ObjectCloud:
        """The object that covers these flat grid indices, in the sensor's frame. `up` is in the optical frame."""
        points = self.grid.reshape(-1, 3).take(cells, axis=0)
        crop, mask = None, None
        if self.image is not None and len(cells):
            crop, mask = upright_crop(
                self.image, self.image_scale, cells, self.grid.shape[1], points[len(cells) // 2], up
            )
        colors = self.cell_colors(cells)
        return ObjectCloud(
            points @ self.to_sensor.T, colors, self.to_sensor @ up, origin=(0, 0, 0), crop=crop, mask=mask
        )

    def photo_of(self, cells: Array, centre: Array, up: Array) -> ObjectCloud:
        """As `cut_out`, for an object without depth: its picture alone. `centre` is in the optical frame."""
        assert self.image is not None
        crop, mask = upright_crop(self.image, self.image_scale, cells, self.grid.shape[1], centre, up)
        return ObjectCloud(np.zeros((0, 3)), crop=crop, mask=mask)

    def covered_by(self, cells: Array) -> Array:
        """A mask of the input's shape: which of its pixels or points these flat grid indices cover."""
        mask: Array = np.zeros(self.grid.shape[:2], bool)
        mask.flat[cells] = True
        if self.is_an_image:
            rows, columns = (np.arange(side) / self.image_scale for side in self.points.shape[:2])
            rows = rows[:, None]
        else:
            projected = np.nan_to_num(self.points, posinf=0, neginf=0) @ (self.K @ self.to_sensor.T).T
            columns, rows = np.moveaxis(projected[..., :2] / np.maximum(projected[..., 2:], 1e-6), -1, 0)
        rows, columns = (rows + 0.4).clip(0, mask.shape[0] - 1), (columns + 0.4).clip(0, mask.shape[1] - 1)
        return mask[rows.astype(int), columns.astype(int)]


def require_frame(frame: object) -> None:
    require_type(frame, Frame, "use Frame.from_depth or Frame.from_points")


@compiled
def back_project(depth: Array, K: Array, metres_per_unit: float, stride: int) -> Array:
    """Points in the optical frame for every `stride`-th pixel of a depth image; a miss is all zero."""
    height, width = (depth.shape[0] + stride - 1) // stride, (depth.shape[1] + stride - 1) // stride
    points = np.zeros((height, width, 3), np.float32)
    across = (np.arange(width) * stride - K[0, 2]) / K[0, 0]
    for row in range(height):
        down = (row * stride - K[1, 2]) / K[1, 1]
        for column in range(width):
            z = depth[row * stride, column * stride] * metres_per_unit
            if 0.01 < z < MAX_RANGE:
                points[row, column, 0] = across[column] * z
                points[row, column, 1] = down * z
                points[row, column, 2] = z
    return points


@compiled
def _thinned(image: Array, stride: int) -> Array:
    thinned = np.empty(((image.shape[0] - 1) // stride + 1, (image.shape[1] - 1) // stride + 1, 3), np.uint8)
    for row in range(thinned.shape[0]):
        for column in range(thinned.shape[1]):
            for channel in range(3):
                thinned[row, column, channel] = image[row * stride, column * stride, channel]
    return thinned


def _stride(K: Array, pixels: int) -> int:
    return max(round(K[0, 0] / GRID_FOCAL), int(np.ceil(np.sqrt(pixels / MAX_GRID_CELLS))), 1)


def _scale(metres_per_unit: float) -> float:
    if not 0 < metres_per_unit < np.inf:
        raise InputError(f"metres_per_unit must be a positive number, not {metres_per_unit}")
    return float(metres_per_unit)


def _require_metres(ranges: Array, scale: float = 1.0) -> None:
    hits = ranges[np.isfinite(ranges) & (ranges > 0)]
    if len(hits) and (typical := scale * float(np.partition(hits, len(hits) // 2)[len(hits) // 2])) > IMPLAUSIBLE_RANGE:
        units, right = ("millimetres", 0.001) if typical > LEAST_MILLIMETRES else ("centimetres", 0.01)
        raise InputError(
            f"the typical point is {typical:.4g} m away, so these look like {units}: "
            f"set metres_per_unit to {right * scale:g}"
        )


def _checked_intrinsics(K: ArrayLike) -> Array:
    matrix = as_floats(K, "K").astype(float)
    if matrix.size != 9:
        raise InputError(f"K must be a 3x3 matrix, not one of shape {matrix.shape}")
    matrix = matrix.reshape(3, 3)
    if not (np.abs(matrix) < 1e5).all() or min(matrix[0, 0], matrix[1, 1]) < 1:
        raise InputError(f"K needs focal lengths in pixels (is the camera calibrated?), but is {matrix.tolist()}")
    if matrix[2, :2].any():
        raise InputError(f"K seems transposed: cx and cy belong in its last column, but it is {matrix.tolist()}")
    return matrix

"""A frame's labels, put back on the pixels of the images that the camera sent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.io.messages.lens import Lens
from ortho_recognition.perception.frame import Frame, back_project

SAME_RANGE = 0.03  # of the range; a depth point that lies further behind the registered one is hidden by it


@dataclass(frozen=True)
class Pixels:
    """The header and the lens of an image as it arrived. A cloud has no lens."""

    stamp: Any
    frame_id: str
    lens: Lens | None = None

    def as_sent(self, straightened: Array) -> Array:
        return straightened if self.lens is None else self.lens.distorted(straightened)


@dataclass(frozen=True)
class Registration:
    """`depth` is straightened and still on its own camera's pixels. `color_from_depth` is 4x4."""

    depth: Array
    metres_per_unit: float
    color_from_depth: Array


@dataclass(frozen=True)
class FrameSource:
    """What a frame was made from. `picture` is the colour image or, without one, the same as `depth`."""

    picture: Pixels
    depth: Pixels
    registration: Registration | None = None

    def picture_labels(self, labels: Array) -> Array:
        """`labels` is uint8, with the shape of the frame's `points`. An unorganised cloud's make one row."""
        return self.picture.as_sent(np.atleast_2d(labels))

    def depth_labels(self, labels: Array, frame: Frame) -> Array:
        """As `picture_labels`, on the depth image. What the colour camera cannot see gets 0."""
        if self.registration is None or self.picture.lens is None or self.depth.lens is None:
            return self.depth.as_sent(np.atleast_2d(labels))
        given, K = self.registration, self.picture.lens.K
        points = back_project(given.depth.astype(np.float32), self.depth.lens.K, given.metres_per_unit, 1)
        to_pixels = np.eye(4, dtype=np.float32)
        to_pixels[:3] = K @ given.color_from_depth[:3]
        u, v, z = transformed(to_pixels, points.reshape(-1, 3)).T
        columns, rows = (np.floor(each / np.maximum(z, 1e-3) + 0.5).astype(np.int32) for each in (u, v))
        height, width = labels.shape
        hits = np.flatnonzero(
            (points[..., 2].ravel() > 0) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        )
        hits = hits[labels[rows[hits], columns[hits]] > 0]
        hits = hits[z[hits] < (1 + SAME_RANGE) * frame.points[rows[hits], columns[hits], 2]]
        found = np.zeros(given.depth.shape, labels.dtype)
        found.flat[hits] = labels[rows[hits], columns[hits]]
        return self.depth.as_sent(found)

"""One look of the depth camera, placed in the arm's base frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, transformed

STEADY = 0.02  # of a cell's median depth: the frames that lie farther from it saw another surface
VEIL_SLOPE = 3.5  # of depth over width: no surface this steep is measured well


@dataclass(frozen=True)
class DepthView:
    """`depth` (h, w) is in metres, 0 for a miss. `pose` (4x4) takes the optical frame to the base's."""

    depth: Array
    K: Array
    pose: Array
    time: float = 0.0

    @classmethod
    def averaged(cls, views: Sequence["DepthView"]) -> "DepthView":
        """Of a still scene from a still camera. A cell is a miss where over two thirds of the views missed it."""
        last = views[-1]
        depths = np.array([view.depth for view in views if view.depth.shape == last.depth.shape])
        hits = np.count_nonzero(depths, axis=0)
        median = np.take_along_axis(np.sort(depths, axis=0), (len(depths) - hits // 2 - 1)[None], axis=0)[0]
        alike = np.abs(depths - median) <= STEADY * median
        mean = (depths * alike).sum(axis=0) / alike.sum(axis=0)
        return replace(last, depth=np.where(3 * hits >= len(depths), mean, 0).astype(np.float32))

    @property
    def eye(self) -> Array:
        return self.pose[:3, 3]

    @cached_property
    def rays(self) -> Array:
        """(h, w, 3): from the eye through each cell, as far as one metre of depth."""
        rows, columns = (np.arange(count, dtype=np.float32) for count in self.depth.shape)
        across, down, ahead = (self.pose[:3, :3] @ np.linalg.inv(self.K)).T.astype(np.float32)
        return columns[:, None] * across + (rows[:, None, None] * down + ahead)

    @cached_property
    def points(self) -> Array:
        """(N, 3), without the misses."""
        seen = self.depth > 0
        return self.eye + self.rays[seen] * self.depth[seen, None]

    def moved(self, transform: Array) -> "DepthView":
        return replace(self, pose=transform @ self.pose)

    def without_veils(self) -> "DepthView":
        """Stereo matching and averaging put cells in mid-air, between an outline and what lies behind it."""
        depth, veil = np.pad(self.depth, 2, "edge"), np.zeros(self.depth.shape, bool)
        step = VEIL_SLOPE * 2 * self.depth / self.K[0, 0]
        for one, other in ((depth[2:-2, :-4], depth[2:-2, 4:]), (depth[:-4, 2:-2], depth[4:, 2:-2])):
            nearer, farther = np.minimum(one, other), np.maximum(one, other)
            veil |= (nearer > 0) & (nearer < self.depth - step) & (farther > self.depth)
        return replace(self, depth=np.where(veil, 0, self.depth))

    def thinned(self, stride: int) -> "DepthView":
        return replace(self, depth=self.depth[::stride, ::stride], K=self.K / [[stride], [stride], [1]])

    def project(self, points: Array) -> tuple[Array, Array]:
        """Of (N, 3) points: the flat index of each one's cell, or -1 out of view, and its depth."""
        places, depths = self._places(points)
        columns, rows = np.round(places).astype(int).T
        height, width = self.depth.shape
        inside = (depths > 0) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return np.where(inside, rows * width + columns, -1), depths

    def beyond(self, points: Array) -> Array:
        """Metres that the camera sees past each of (N, 3) points: negative if it is hidden, NaN without depth."""
        cells, depths = self.project(points)
        measured = self.depth.ravel()[cells]
        return np.where((cells >= 0) & (measured > 0), measured - depths, np.nan)

    def silhouette(self, spheres: Array) -> Array:
        """A mask of the cells that rows of x, y, z and radius cover."""
        mask = np.zeros(self.depth.shape, np.uint8)
        for place, depth, radius in zip(*self._places(spheres[:, :3]), spheres[:, 3], strict=True):
            if depth > radius:
                cv2.circle(mask, (round(place[0]), round(place[1])), round(self.K[0, 0] * radius / depth), 1, -1)
        return mask > 0

    def _places(self, points: Array) -> tuple[Array, Array]:
        scaled = transformed(np.linalg.inv(self.pose), points) @ self.K.T
        return scaled[:, :2] / np.maximum(scaled[:, 2:], 1e-3), scaled[:, 2]

"""Keep each surface's id from frame to frame, and remember which surface each object stands on."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, basis_around
from ortho_recognition.perception.scene import Scene
from ortho_recognition.perception.surfaces.outlines import Surface
from ortho_recognition.perception.tracking.track import Track

SAME_LEVEL = 0.03  # metres
SAME_TILT = np.cos(np.radians(10))
SHARE_ON_RETURN = 0.5  # of the smaller outline, for a surface that the previous frame did not have
REMEMBERED = 32


@dataclass(frozen=True, eq=False)
class TrackedSurface:
    """A surface in the frame of the objects' boxes.

    Attributes:
        pose: 4x4, in the middle of the outline, with z up. Its x is the parent's x, made level, where that can be.
        outline: (N, 2) metres in the frame of `pose`, convex and anticlockwise.
    """

    id: int
    pose: Array
    outline: Array
    is_floor: bool = False

    def corners_in(self, other: "TrackedSurface") -> Array:
        """The outline as (N, 3) points of another surface's frame."""
        return (self.outline @ self.pose[:3, :2].T + self.pose[:3, 3] - other.pose[:3, 3]) @ other.pose[:3, :3]


class SurfaceIds:
    """A surface is known again by its place or, after a jolt of the camera, by the objects that stand on it."""

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self._ids = ids or itertools.count(1)
        self._known: dict[int, TrackedSurface] = {}  # the most recently seen last
        self._previous: set[int] = set()
        self._stands_on: dict[Track, int] = {}

    def update(
        self, scene: Scene, tracks: list[Track], sensor_pose: Array
    ) -> tuple[list[TrackedSurface], dict[Track, int]]:
        """The scene's surfaces in its order, then those that only hidden objects stand on; and each track's surface id.

        `tracks` includes the hidden ones. `sensor_pose` (4x4) takes the sensor's frame to that of the result.
        """
        found = [_placed(surface, sensor_pose) for surface in scene.surfaces]
        standing = {track: track.segment.surface for track in tracks if track.segment.frame is scene.frame}
        ids = self._match(found, standing)
        found = [replace(surface, id=ids.get(index) or next(self._ids)) for index, surface in enumerate(found)]
        self._previous = {surface.id for surface in found}
        self._stands_on = {track: self._stands_on.get(track, 0) for track in tracks} | {
            track: 0 if index is None else found[index].id for track, index in standing.items()
        }
        unseen = sorted((set(self._stands_on.values()) - self._previous) & self._known.keys())
        listed = found + [self._known[surface_id] for surface_id in unseen]
        others = [surface for surface in self._known.values() if surface.id not in (*self._previous, *unseen)]
        self._known = {surface.id: surface for surface in others[-REMEMBERED:] + listed}
        return listed, self._stands_on

    def _match(self, found: list[TrackedSurface], standing: dict[Track, int | None]) -> dict[int, int]:
        """Ids by index into `found`. Each is given once, first to the surface that has most of its area."""
        by_place = [
            (old.id in self._previous, area, index, old.id)
            for index, new in enumerate(found)
            for old in self._known.values()
            if (area := _shared_area(new, old, 0.0 if old.id in self._previous else SHARE_ON_RETURN))
        ]
        by_objects = [
            (index, self._stands_on[track])
            for track, index in standing.items()
            if index is not None and self._stands_on.get(track) in self._previous
        ]
        ids: dict[int, int] = {}
        for index, old_id in [pair[2:] for pair in sorted(by_place, reverse=True)] + by_objects:
            if index not in ids and old_id not in ids.values():
                ids[index] = old_id
        return ids


def _placed(surface: Surface, sensor_pose: Array) -> TrackedSurface:
    given, pose = sensor_pose @ surface.pose, np.eye(4)
    middle = (surface.outline.min(axis=0) + surface.outline.max(axis=0)) / 2
    if (moments := cv2.moments(surface.outline.astype(np.float32)))["m00"]:
        middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    pose[:3, :3], pose[:3, 3] = basis_around(given[:3, 2]).T, given[:3, :2] @ middle + given[:3, 3]
    return TrackedSurface(0, pose, (surface.outline - middle) @ given[:3, :2].T @ pose[:3, :2], bool(surface.is_floor))


def _shared_area(new: TrackedSurface, old: TrackedSurface, least_share: float) -> float:
    """Square metres; 0 if they lie in different planes, or share too little of the smaller one."""
    up = old.pose[:3, 2]
    if new.pose[:3, 2] @ up < SAME_TILT or abs((new.pose[:3, 3] - old.pose[:3, 3]) @ up) > SAME_LEVEL:
        return 0.0
    outlines = new.corners_in(old)[:, :2].astype(np.float32), old.outline.astype(np.float32)
    area = float(cv2.intersectConvexConvex(*outlines)[0])
    return area if area > least_share * min(map(cv2.contourArea, outlines)) else 0.0

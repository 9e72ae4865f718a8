"""The result of segmenting one frame."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.cloud import MIN_POINTS, TOO_FEW_POINTS, ObjectCloud
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.signature import Signature
from ortho_recognition.perception.point_labels import NO_PLANE, nearest_labels, snap_skirt
from ortho_recognition.perception.surfaces.blind_spots import count_blind_spots
from ortho_recognition.perception.surfaces.outlines import Surface

FARTHEST_TABLE = 5.0  # metres


@dataclass(frozen=True)
class Segment:
    """One object in one frame.

    Attributes:
        cells: Flat indices into the frame's grid.
        box: In the sensor's frame.
        touched: Whether something that does not stand on the table, such as a hand, touches it.
        surface: The index, in the scene's `surfaces`, of what it stands on; None if a labelled object has none.
    """

    frame: Frame = field(repr=False)
    cells: Array = field(repr=False)
    box: Box
    signature: Signature
    touched: bool = False
    surface: int | None = None

    @property
    def is_too_thin(self) -> bool:
        return len(self.cells) < MIN_POINTS

    @property
    def obstruction(self) -> float:
        """0 for a clear view. A hand on the object is worse than having it half hidden, and too few points worst."""
        return self.signature.hidden + 0.5 * self.touched + 2.0 * self.is_too_thin

    @cached_property
    def cloud(self) -> ObjectCloud:
        """An object whose box is estimated has a picture, and no points."""
        centre, up = self.box.centre @ self.frame.to_sensor, self.box.pose[:3, 2] @ self.frame.to_sensor
        return self.frame.photo_of(self.cells, centre, up) if self.box.estimated else self.frame.cut_out(self.cells, up)


@dataclass(frozen=True)
class Scene:
    """Objects, left to right. Clouds and labels are made on first use, since tracking seldom needs them.

    `surfaces` are those that hold objects, highest first, or else the empty one that the camera looks at.
    A scene `from_labels` of another segmenter may have objects without a surface.
    `tilt` is in degrees from the given up to the largest flat face's normal, where that may be why there is no surface.
    """

    frame: Frame = field(repr=False)
    surfaces: list[Surface]
    segments: list[Segment]
    from_labels: bool = False
    tilt: float = 0.0

    @property
    def table(self) -> Surface | None:
        """The surface that fills most of the view."""
        return max(self.surfaces, key=lambda surface: len(surface.blocks), default=None)

    @cached_property
    def objects(self) -> list[ObjectCloud]:
        return [segment.cloud for segment in self.segments]

    @cached_property
    def labels(self) -> Array:
        """An int for each input point, in the input's shape: 0, or i + 1 for objects[i].

        A pixel without depth is 0, unless it shows an object whose box is estimated.
        """
        frame = self.frame
        if not self.segments:
            return np.zeros(frame.points.shape[:-1], np.int32)
        cell_labels = np.zeros(frame.grid.shape[:2], np.int32)
        for label, segment in enumerate(self.segments, 1):
            cell_labels.flat[segment.cells] = label
        planes = [NO_PLANE] + [
            NO_PLANE if each.surface is None or self.from_labels else self.surfaces[each.surface].from_optical[2]
            for each in self.segments
        ]
        labels = nearest_labels(frame, cell_labels, np.array(planes), spread=not self.from_labels)
        for label, segment in enumerate(self.segments, 1):
            if segment.box.estimated:
                labels *= labels != label
                labels[frame.covered_by(segment.cells) & (labels == 0)] = label
            elif frame.is_an_image and planes[label] is not NO_PLANE:
                snap_skirt(labels, label, segment.cells, planes[label], frame)
        return labels

    @property
    def problem(self) -> str:
        """Why the frame could hold no objects, or nothing."""
        if self.table is not None:
            return ""
        if not self.frame.grid.any():
            return "the frame has no valid depth"
        if self.from_labels:
            return ""
        tilted = f"the largest flat face is {self.tilt:.0f} degrees off level: if it is the table, check `up` or TF"
        return "; ".join(filter(None, ("no table in view", self._too_far(), tilted if self.tilt else "")))

    @property
    def warning(self) -> str:
        """Why objects may be missing, or nothing."""
        if self.table is None:
            return ""
        if not len(self.table.blocks):
            return (
                "the surface returns no depth: its level is inferred from what stands on it, and flat things are missed"
            )
        found = [each.cells for each in self.segments if each.box.estimated]
        spots = count_blind_spots(self.frame, self.table, found)
        return self._too_far() or (f"blind spots on the table ({spots}) have {TOO_FEW_POINTS}" if spots else "")

    def _too_far(self) -> str:
        depths = self.frame.grid[::4, ::4, 2]
        if self.segments or not depths.any() or (typical := np.median(depths[depths > 0])) < FARTHEST_TABLE:
            return ""
        return f"the typical point is {typical:.0f} m away, too far to make out objects: check metres_per_unit"

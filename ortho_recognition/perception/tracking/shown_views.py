"""Which of an object's views are worth encoding and teaching: the clearest ones, and each side once."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.perception.objects.signature import Signature
from ortho_recognition.perception.scene import Segment
from ortho_recognition.recognition.new_view import RECENT_VIEWS

NEW_VIEW_ANGLE = np.radians(8)
NEW_VIEW_DIFFERENCE = 0.6  # of signatures
NEW_VIEW_AREA = 0.25  # logarithm of the ratio
NEW_VIEW_SECONDS = 0.2
AS_CLEAR = 0.1  # views whose obstructions differ by less are equally good


class _Side(NamedTuple):
    direction: Array  # of the line of sight, in the box's frame
    signature: Signature

    @classmethod
    def of(cls, segment: Segment, box: Box) -> "_Side":
        return cls(box.centre @ box.pose[:3, :3] / np.linalg.norm(box.centre), segment.signature)

    def differs_from(self, earlier: "_Side") -> bool:
        return bool(
            self.direction @ earlier.direction < np.cos(NEW_VIEW_ANGLE)
            or abs(np.log(self.signature.area / earlier.signature.area)) > NEW_VIEW_AREA
            or self.signature.difference(earlier.signature) > NEW_VIEW_DIFFERENCE
        )


class ShownViews:
    """What recognition holds of one object. `latest` is when it was last given a view, in seconds."""

    def __init__(self) -> None:
        self._sides: deque[_Side] = deque(maxlen=RECENT_VIEWS)
        self.forget()

    def forget(self) -> None:
        self._sides.clear()
        self._least_obstruction, self._most_obstruction, self.latest = np.inf, np.inf, -np.inf

    def wants(self, segment: Segment, box: Box, time: float) -> bool:
        if self._is_clearer(segment):
            return True
        if time - self.latest < NEW_VIEW_SECONDS or segment.obstruction > self._least_obstruction + AS_CLEAR:
            return False
        return all(map(_Side.of(segment, box).differs_from, self._sides))

    def add(self, segment: Segment, box: Box, time: float) -> bool:
        """Returns whether the view supersedes all earlier ones."""
        if supersedes := self._is_clearer(segment):
            self._sides.clear()
            self._least_obstruction = self._most_obstruction = segment.obstruction
        self._sides.append(_Side.of(segment, box))
        self._least_obstruction = min(self._least_obstruction, segment.obstruction)
        self._most_obstruction = max(self._most_obstruction, segment.obstruction)
        self.latest = time
        return supersedes

    def _is_clearer(self, segment: Segment) -> bool:
        return segment.obstruction < self._most_obstruction - AS_CLEAR

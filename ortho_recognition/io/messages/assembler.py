"""Put a camera's messages together into frames, live or from a recording."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.transforms import seconds
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.images import decode_color, decode_depth
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.perception.frame import Frame

SAME_INSTANT = 0.017  # seconds: half a frame at 30 Hz
MAX_COLOR_SKEW = 0.05
COLOR_WAIT = 0.1
COLOR_SILENCE = 1.0
LONGEST_WAIT = 0.3  # for a transform or the first CameraInfo


class FrameAssembler:
    """Holds a frame briefly for its colour, its CameraInfo and its transform.

    Args:
        has_transform: Whether the transforms that a frame id needs at a stamp have come.

    Attributes:
        color_problem: Why the latest frame went without its colour, or nothing.
    """

    def __init__(
        self, metres_per_unit: float, expects_color: bool, has_transform: Callable[[str, float], bool]
    ) -> None:
        self._metres_per_unit, self._expects_color, self._has_transform = metres_per_unit, expects_color, has_transform
        self._waiting: deque[Arrival] = deque(maxlen=32)
        self._colors: deque[Arrival] = deque(maxlen=12)
        self._info: Any = None
        self._started: float | None = None
        self.color_problem = ""

    def add(self, arrival: Arrival) -> None:
        self._started = arrival.time if self._started is None else self._started
        if arrival.role == "camera_info":
            self._info = arrival.message
        else:
            (self._colors if arrival.role == "color" else self._waiting).append(arrival)

    def due(self, now: float) -> list[Arrival]:
        """Take out the arrivals that are complete or have waited long enough, oldest first."""
        ready = [index for index, arrival in enumerate(self._waiting) if self._is_due(arrival, now)]
        return [self._waiting.popleft() for _ in range(ready[-1] + 1)] if ready else []

    def frame(self, arrival: Arrival) -> Frame:
        message = arrival.message
        if arrival.role == "points":
            frame = Frame.from_points(*decode_cloud(message), self._metres_per_unit or 1.0)
        else:
            depth = decode_depth(message)
            frame = Frame.from_depth(
                depth, self._intrinsics(depth), self._color(message, depth), self._metres_per_unit or None
            )
        frame.stamp, frame.frame_id = seconds(message.header.stamp) or None, message.header.frame_id
        return frame

    def _is_due(self, arrival: Arrival, now: float) -> bool:
        waited, header = now - arrival.time, arrival.message.header
        if waited >= LONGEST_WAIT:
            return True
        if arrival.role == "depth" and (
            self._info is None or (waited < COLOR_WAIT and self._color_is_coming(header, now))
        ):
            return False
        return self._has_transform(header.frame_id, seconds(header.stamp))

    def _color_is_coming(self, header: Any, now: float) -> bool:
        if not self._expects_color or not self._colors:
            return self._expects_color and now - (self._started or 0.0) < COLOR_SILENCE
        latest = self._colors[-1]
        if latest.message.header.frame_id != header.frame_id or (
            now - latest.time > COLOR_SILENCE and self.color_problem
        ):
            return False
        return (
            abs(self._skew(self._nearest_color(header), header)) > SAME_INSTANT
            and not 0 < self._skew(latest.message, header) < 1
        )

    def _nearest_color(self, header: Any) -> Any:
        return min(
            (color.message for color in reversed(self._colors)), key=lambda color: abs(self._skew(color, header))
        )

    @staticmethod
    def _skew(color: Any, header: Any) -> float:
        return seconds(color.header.stamp) - seconds(header.stamp)

    def _intrinsics(self, depth: Array) -> Array:
        if self._info is None:
            raise InputError("no CameraInfo has come for the depth image: check the camera_info topic")
        K, (height, width) = np.array(self._info.k, float).reshape(3, 3), depth.shape
        if not depth.size or not self._info.width or (self._info.width, self._info.height) == (width, height):
            return K
        scale = width / self._info.width
        if abs(self._info.height * scale - height) > 1:
            raise InputError(
                f"the CameraInfo is for {self._info.width}x{self._info.height}, but the depth is {width}x{height}"
            )
        K[:2, 2] += 0.5
        K[:2] *= scale
        K[:2, 2] -= 0.5
        return K

    def _color(self, depth_message: Any, depth: Array) -> Array | None:
        self.color_problem = ""
        try:
            return self._matching_color(depth_message.header, depth) if self._expects_color else None
        except InputError as error:
            self.color_problem = f"going on without colour: {error}"
            return None

    def _matching_color(self, header: Any, depth: Array) -> Array:
        if not self._colors:
            raise InputError("no colour image has come")
        color = self._nearest_color(header)
        if not color.header.frame_id:
            raise InputError("the colour image has an empty header, so it cannot be matched to the depth")
        if color.header.frame_id.lstrip("/") != header.frame_id.lstrip("/"):
            raise InputError(
                f"it is in {color.header.frame_id!r} and the depth in {header.frame_id!r}, so they are not registered"
            )
        if abs(self._skew(color, header)) > MAX_COLOR_SKEW:
            raise InputError(f"it is late, missing or unreadable: none is within {MAX_COLOR_SKEW} s of the depth")
        pixels = decode_color(color)
        if pixels.shape[:2] != depth.shape:
            raise InputError(
                f"its size is {pixels.shape[1]}x{pixels.shape[0]}, and the depth's {depth.shape[1]}x{depth.shape[0]}"
            )
        return pixels

"""Put a camera's messages together into frames, live or from a recording."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.transforms import TransformError, TransformTree, seconds
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.images import decode_color, decode_depth
from ortho_recognition.io.messages.label_images import FrameSource, Pixels, Registration
from ortho_recognition.io.messages.lens import Lens, lens_of
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.io.messages.registration import registered_depth, require_one_camera
from ortho_recognition.perception.frame import Frame

SAME_INSTANT = 0.017  # seconds: half a frame at 30 Hz
MAX_COLOR_SKEW = 0.05
COLOR_WAIT = 0.1
COLOR_SILENCE = 1.0
LONGEST_WAIT = 0.3  # for a transform or the first CameraInfo
FAR_FOR_A_TABLE = 1500  # millimetres
DRIVER_FLAGS = (
    "The driver can do it instead: align_depth.enable:=true for RealSense, depth_registration:=true for Orbbec "
    "and OpenNI, stereo.i_align_depth for OAK, the topic depth_to_rgb/image_raw for Azure Kinect"
)


class FrameAssembler:
    """Holds a frame briefly for its colour, its CameraInfos and its transforms, then rectifies and registers it.

    Args:
        has_transform: Whether the transforms that a frame id needs at a stamp have come.
        transforms: Where to look up the colour camera's place beside the depth camera.

    Attributes:
        color_problem: Why the latest frame went without its colour, or nothing.
        needs_transforms: Whether colour and depth have come in different frames.
        source: What the latest frame was made from.
    """

    source: FrameSource

    def __init__(
        self,
        metres_per_unit: float,
        expects_color: bool,
        has_transform: Callable[[str, float], bool],
        transforms: TransformTree,
    ) -> None:
        self._metres_per_unit, self._expects_color, self._has_transform = metres_per_unit, expects_color, has_transform
        self._transforms = transforms
        self._waiting: deque[Arrival] = deque(maxlen=32)
        self._colors: deque[Arrival] = deque(maxlen=12)
        self._infos: dict[str, Any] = {}
        self._started: float | None = None
        self.color_problem, self._scale_doubt, self.needs_transforms = "", "", False

    @property
    def warning(self) -> str:
        """What is amiss with the latest frame, or nothing."""
        return "; ".join(filter(None, (self.color_problem, self._scale_doubt)))

    def add(self, arrival: Arrival) -> None:
        self._started = arrival.time if self._started is None else self._started
        if arrival.role.endswith("_info"):
            self._infos[arrival.role] = arrival.message
        else:
            (self._colors if arrival.role == "color" else self._waiting).append(arrival)
        if arrival.role == "depth" and self._color_frame(arrival.message.header):
            self.needs_transforms = True

    def due(self, now: float) -> list[Arrival]:
        """Take out the arrivals that are complete or have waited long enough, oldest first."""
        ready = [index for index, arrival in enumerate(self._waiting) if self._is_due(arrival, now)]
        return [self._waiting.popleft() for _ in range(ready[-1] + 1)] if ready else []

    def frame(self, arrival: Arrival) -> Frame:
        """Depth that had to be registered is in the colour camera's frame."""
        message = arrival.message
        if arrival.role == "points":
            frame = Frame.from_points(*decode_cloud(message), self._metres_per_unit or 1.0)
            frame.frame_id = message.header.frame_id
            self.source = FrameSource(pixels := Pixels(message.header.stamp, frame.frame_id), pixels)
        else:
            frame = self._from_images(decode_depth(message), message.header)
        frame.stamp = seconds(message.header.stamp) or None
        return frame

    def _is_due(self, arrival: Arrival, now: float) -> bool:
        waited, header = now - arrival.time, arrival.message.header
        if waited >= LONGEST_WAIT:
            return True
        if arrival.role == "depth" and (
            "camera_info" not in self._infos
            or (waited < COLOR_WAIT and self._color_is_coming(header, now))
            or self._registration_is_coming(header, now)
        ):
            return False
        return self._has_transform(header.frame_id, seconds(header.stamp))

    def _is_starting(self, now: float) -> bool:
        return now - (self._started or 0.0) < COLOR_SILENCE

    def _color_frame(self, header: Any) -> str:
        """The colour's frame id, if it is not the depth's."""
        frame_id = self._colors[-1].message.header.frame_id if self._colors else ""
        return "" if _same_frame(frame_id, header.frame_id) else frame_id

    def _color_is_coming(self, header: Any, now: float) -> bool:
        if not self._expects_color or not self._colors:
            return self._expects_color and self._is_starting(now)
        latest = self._colors[-1]
        if not latest.message.header.frame_id or (now - latest.time > COLOR_SILENCE and self.color_problem):
            return False
        return (
            abs(self._skew(self._nearest_color(header), header)) > SAME_INSTANT
            and not 0 < self._skew(latest.message, header) < 1
        )

    def _registration_is_coming(self, header: Any, now: float) -> bool:
        if not (color_frame := self._color_frame(header)):
            return False
        if "color_info" not in self._infos or not self._transforms.connects(color_frame, header.frame_id):
            return self._is_starting(now)
        with suppress(TransformError):
            self._transforms.lookup(color_frame, header.frame_id, seconds(header.stamp))
            return False
        return True

    def _nearest_color(self, header: Any) -> Any:
        return min(
            (color.message for color in reversed(self._colors)), key=lambda color: abs(self._skew(color, header))
        )

    @staticmethod
    def _skew(color: Any, header: Any) -> float:
        return seconds(color.header.stamp) - seconds(header.stamp)

    def _from_images(self, depth: Array, header: Any) -> Frame:
        if "camera_info" not in self._infos:
            raise InputError("no CameraInfo has come for the depth image: check the camera_info topic")
        try:
            lens = lens_of(self._infos["camera_info"], *depth.shape)
        except InputError as error:
            raise InputError(f"the depth image cannot be used: {error}") from error
        scale = self._metres_per_unit or (1.0 if depth.dtype.kind == "f" else 0.001)
        self.color_problem, self._scale_doubt = "", "" if self._metres_per_unit else _doubt_about_units(depth)
        depth, colors, frame_id = lens.straightened(depth), None, header.frame_id
        picture = own_pixels = Pixels(header.stamp, frame_id, lens)
        registration = None
        try:
            if self._expects_color:
                color = self._color_for(header)
                pixels = decode_color(color)
                color_lens, pose = self._color_camera(color.header.frame_id, pixels, header, lens)
                if pose is not None:
                    registration = Registration(depth, scale, pose)
                    depth = registered_depth(depth, scale, lens, color_lens, pose)
                    lens, frame_id = color_lens, color.header.frame_id
                    picture = Pixels(header.stamp, frame_id, lens)
                # Only now, so that a late picture does not move the view back to the depth camera.
                if abs(self._skew(color, header)) > MAX_COLOR_SKEW:
                    raise InputError(
                        f"it is late, missing or unreadable: none is within {MAX_COLOR_SKEW} s of the depth"
                    )
                colors = color_lens.straightened(pixels)
                picture = Pixels(color.header.stamp, color.header.frame_id, color_lens)
        except InputError as error:
            self.color_problem = f"going on without colour: {error}"
        frame = Frame.from_depth(depth, lens.K, colors, scale)
        frame.frame_id, self.source = frame_id, FrameSource(picture, own_pixels, registration)
        return frame

    def _color_for(self, header: Any) -> Any:
        if not self._colors:
            raise InputError("no colour image has come")
        color = self._nearest_color(header)
        if not color.header.frame_id:
            raise InputError("the colour image has an empty header, so it cannot be matched to the depth")
        return color

    def _color_camera(self, frame_id: str, pixels: Array, header: Any, depth_lens: Lens) -> tuple[Lens, Array | None]:
        """Its lens, and the 4x4 transform to it from the depth camera; None if the two already share their pixels."""
        info, (height, width) = self._infos.get("color_info"), pixels.shape[:2]
        if not pixels.size:
            raise InputError("the colour image is empty")
        if _same_frame(frame_id, header.frame_id):
            lens, pose = _lens_in_one_frame(info, height, width, depth_lens), np.eye(4)
            if (height, width) == (depth_lens.height, depth_lens.width) and np.allclose(lens.K, depth_lens.K, atol=0.5):
                return lens, None
        else:
            try:
                if info is None or _same_frame(info.header.frame_id, header.frame_id):
                    raise InputError("the colour has no CameraInfo of its own: check the color_info topic")
                lens = lens_of(info, height, width, may_be_resized=False)
                pose = self._transforms.lookup(frame_id, header.frame_id, seconds(header.stamp))
            except InputError as error:
                raise InputError(
                    f"it is in {frame_id!r} and the depth in {header.frame_id!r}, so they are not registered, "
                    f"and registering them failed: {error}. {DRIVER_FLAGS}"
                ) from error
        require_one_camera(depth_lens, lens, pose)
        return lens, pose


def _lens_in_one_frame(info: Any, height: int, width: int, depth_lens: Lens) -> Lens:
    """Of colour in the depth's own frame. At the depth's size it needs no CameraInfo."""
    if (height, width) == (depth_lens.height, depth_lens.width):
        with suppress(InputError):
            return depth_lens if info is None else lens_of(info, height, width)
        return depth_lens
    if info is None:
        raise InputError(
            f"its size is {width}x{height} and the depth's {depth_lens.width}x{depth_lens.height}, and it has no "
            "CameraInfo: check the color_info topic"
        )
    return lens_of(info, height, width, may_be_resized=False)


def _same_frame(first: str, second: str) -> bool:
    return first.lstrip("/") == second.lstrip("/")


def _doubt_about_units(depth: Array) -> str:
    """Integers should be millimetres, but nothing in the message says so, and some cameras count finer steps."""
    hits = (sample := depth[::11, ::11])[sample > 0]
    if depth.dtype.kind == "f" or not len(hits) or np.count_nonzero(hits < FAR_FOR_A_TABLE) > 0.02 * len(hits):
        return ""
    return (
        f"hardly anything is within {FAR_FOR_A_TABLE / 1000:g} m, so the depth may not be in millimetres: set "
        "metres_per_unit to 0.00025 for quarters of one, to 0.0001 for tenths, or to 0.001 if it is"
    )

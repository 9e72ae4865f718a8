"""Camera messages made from arrays, without ROS. They have the fields of the real ones, and serialise to CDR."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ortho_recognition.core.arrays import Array
from ortho_recognition.io.messages.point_records import pack_points
from ortho_recognition.io.messages.topics import CAMERA_INFO, CLOUD, IMAGE

OPTICAL_FRAME = "camera_optical_frame"
ENCODINGS = {"uint8": "rgb8", "uint16": "16UC1", "float32": "32FC1"}


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def header(time: float, frame_id: str = OPTICAL_FRAME) -> Any:
    whole, nanoseconds = divmod(round(time * 1e9), 10**9)
    return _make("std_msgs/msg/Header", _make("builtin_interfaces/msg/Time", whole, nanoseconds), frame_id)


def camera_messages(stamped: Any, depth: Array, K: Array, colors: Array | None) -> dict[str, Any]:
    """By role, with the depth last, so that nothing is still to come when it arrives."""
    color = {} if colors is None else {"color": image_message(stamped, colors)}
    return {
        "camera_info": camera_info_message(stamped, K, *depth.shape),
        **color,
        "depth": image_message(stamped, depth),
    }


def image_message(stamped: Any, pixels: Array) -> Any:
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
    return _make(IMAGE, stamped, height, width, ENCODINGS[pixels.dtype.name], 0, len(data) // height, data)


def camera_info_message(stamped: Any, K: Array, height: int, width: int) -> Any:
    whole_image = _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = (np.zeros(5), K.astype(float).ravel(), np.eye(3).ravel(), np.column_stack([K, np.zeros(3)]).ravel())
    return _make(CAMERA_INFO, stamped, height, width, "plumb_bob", *matrices, 0, 0, whole_image)


def cloud_message(stamped: Any, points: Array, colors: Array | None) -> Any:
    """From (H, W, 3) or (N, 3) points."""
    height, width = points.shape[:2] if points.ndim == 3 else (1, len(points))
    names, data = pack_points(points, colors)
    fields = [_make("sensor_msgs/msg/PointField", name, 4 * i, 7, 1) for i, name in enumerate(names)]
    return _make(CLOUD, stamped, height, width, fields, False, 4 * len(names), 4 * len(names) * width, data, False)


def _make(kind: str, *fields: Any) -> Any:
    return typestore().types[kind](*fields)

"""Camera messages made from arrays, without ROS. They have the fields of the real ones, and serialise to CDR."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ortho_recognition.core.arrays import Array, quaternion_of
from ortho_recognition.io.messages.layouts import cloud_layout, image_layout
from ortho_recognition.io.messages.topics import CAMERA_INFO, CLOUD, IMAGE, TF

OPTICAL_FRAME = "camera_optical_frame"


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
    layout, data = image_layout(pixels)
    return _make(IMAGE, stamped, **layout, data=data)


def camera_info_message(stamped: Any, K: Array, height: int, width: int) -> Any:
    whole_image = _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = (np.zeros(5), K.astype(float).ravel(), np.eye(3).ravel(), np.column_stack([K, np.zeros(3)]).ravel())
    return _make(CAMERA_INFO, stamped, height, width, "plumb_bob", *matrices, 0, 0, whole_image)


def cloud_message(stamped: Any, points: Array, colors: Array | None) -> Any:
    """From (H, W, 3) or (N, 3) points."""
    layout, fields, data = cloud_layout(points, colors)
    point_fields = [_make("sensor_msgs/msg/PointField", **field) for field in fields]
    return _make(CLOUD, stamped, **layout, fields=point_fields, data=data)


def transform_message(stamped: Any, poses: dict[str, Array]) -> Any:
    """A TFMessage. Each 4x4 pose takes the frame that names it to the header's."""

    def transform(pose: Array) -> Any:
        move = _make("geometry_msgs/msg/Vector3", *pose[:3, 3])
        turn = _make("geometry_msgs/msg/Quaternion", *quaternion_of(pose[:3, :3]))
        return _make("geometry_msgs/msg/Transform", move, turn)

    kind = "geometry_msgs/msg/TransformStamped"
    return _make(TF, [_make(kind, stamped, child, transform(pose)) for child, pose in poses.items()])


def _make(kind: str, *fields: Any, **named: Any) -> Any:
    return typestore().types[kind](*fields, **named)

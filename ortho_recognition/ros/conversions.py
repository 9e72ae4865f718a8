"""Between the core's objects and ROS messages."""

import array
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from sensor_msgs.msg import Image, PointCloud2, PointField

from ortho_recognition import msg
from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array, quaternion_of, rotation_of
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.io.messages.images import decode_color
from ortho_recognition.io.messages.layouts import cloud_layout, image_layout
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.recognition.new_view import NewView


def as_bytes(data: Array | bytes) -> "array.array[int]":
    """rclpy takes this type as it is, and checks any other one byte by byte."""
    return array.array("B", data if isinstance(data, bytes) else data.tobytes())


def xyz(message: Any) -> Array:
    return np.array([message.x, message.y, message.z])


def vector(values: Array, kind: Any = Vector3) -> Any:
    return kind(x=float(values[0]), y=float(values[1]), z=float(values[2]))


def pose_message(pose: Array) -> Pose:
    x, y, z, w = quaternion_of(pose[:3, :3])
    return Pose(position=vector(pose[:3, 3], Point), orientation=Quaternion(x=x, y=y, z=z, w=w))


def pose_matrix(message: Pose) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = (
        rotation_of(np.append(xyz(message.orientation), message.orientation.w)),
        xyz(message.position),
    )
    return pose


def image_message(pixels: Array) -> Image:
    """From uint8 RGB or grey."""
    layout, data = image_layout(pixels)
    return Image(**layout, data=as_bytes(data))


def points_message(points: Array, colors: Array | None) -> PointCloud2:
    layout, fields, data = cloud_layout(points, colors)
    return PointCloud2(**layout, fields=[PointField(**field) for field in fields], data=as_bytes(data))


def cloud_message(cloud: ObjectCloud, object_id: int = 0) -> Any:
    message = msg.ObjectCloud(
        id=object_id, uuid=cloud.uuid or "", points=points_message(cloud.points, cloud.colors), metric=cloud.metric
    )
    if cloud.up is not None:
        message.up = vector(cloud.up)
    if cloud.origin is not None:
        message.origin = [vector(cloud.origin, Point)]
    if cloud.crop is not None and cloud.mask is not None:
        message.crop, message.mask = image_message(cloud.crop), image_message(cloud.mask.astype(np.uint8) * 255)
    return message


def object_cloud(message: Any) -> ObjectCloud:
    points, colors = decode_cloud(message.points)
    return ObjectCloud(
        points.reshape(-1, 3),
        None if colors is None else colors.reshape(-1, 3),
        xyz(message.up) if xyz(message.up).any() else None,
        message.metric,
        origin=xyz(message.origin[0]) if message.origin else None,
        crop=decode_color(message.crop) if message.crop.width else None,
        mask=decode_color(message.mask)[..., 0] if message.mask.width else None,
        uuid=message.uuid,
    )


def view_message(view: NewView) -> Any:
    message = cloud_message(view.cloud, view.object_id)
    message.supersedes = view.supersedes
    return message


def new_view(message: Any) -> NewView:
    return NewView(message.id, object_cloud(message), message.supersedes)


def fill_answer(message: Any, answer: Answer) -> Any:
    """Into an Answer or an Ask response, which share these fields."""
    message.category, message.confidence = answer.category or "", float(answer.confidence)
    message.categories, message.scores = [name for name, _ in answer.ranking], [score for _, score in answer.ranking]
    return message


def answer_from(message: Any) -> Answer:
    return Answer(
        message.category or None, message.confidence, list(zip(message.categories, message.scores, strict=True))
    )

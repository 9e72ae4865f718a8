"""The perception node's topics. All but `objects` are only built while someone subscribes."""

import time
from typing import Any

from geometry_msgs.msg import PoseWithCovariance
from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.box import Box
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.msg import ObjectArray, Outline, Preview
from ortho_recognition.perception import picture
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.perceiver import Percept, TrackedObject
from ortho_recognition.ros.conversions import as_bytes, image_message, points_message, pose_message
from ortho_recognition.ros.perception.sight import Sight, surface_message, table_object
from ortho_recognition.ros.tf import transform_message

PREVIEW_INTERVAL = 0.12  # seconds
TEXT_HEIGHT = 0.03  # metres


def publisher(node: Node, kind: Any, topic: str, depth: int) -> Any:
    """One that takes ROS's `qos_overrides` parameters."""
    return node.create_publisher(
        kind, topic, depth, qos_overriding_options=QoSOverridingOptions.with_default_policies()
    )


class ObjectOutputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._objects = publisher(node, ObjectArray, "objects", 10)
        self._detections = publisher(node, Detection3DArray, "detections", 10)
        self._markers = publisher(node, MarkerArray, "markers", 2)
        self._image = publisher(node, Image, "image", 1)
        self._preview = publisher(node, Preview, "preview", 1)
        self._obstacles = publisher(node, PointCloud2, "obstacles", 1)
        self._tf: Any = None
        self._previewed: tuple[float, Any] = (0.0, None)

    def publish(self, sight: Sight, as_frames: bool) -> None:
        header, objects, problem = sight.header, sight.objects, sight.problem
        frame, rows = sight.percept.scene.frame if sight.percept else None, [table_object(obj) for obj in objects]
        self._objects.publish(
            ObjectArray(
                header=header,
                objects=rows,
                hidden=[table_object(obj) for obj in sight.hidden],
                surfaces=[surface_message(surface) for surface in sight.surfaces],
                problem=problem,
                warnings=sight.warnings,
            )
        )
        if self._detections.get_subscription_count():
            detections = [_detection(header, row, obj) for row, obj in zip(rows, objects, strict=True)]
            self._detections.publish(Detection3DArray(header=header, detections=detections))
        if self._markers.get_subscription_count():
            shown = [marker for row, obj in zip(rows, objects, strict=True) for marker in _markers(header, row, obj)]
            self._markers.publish(MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL), *shown]))
        if frame is not None and self._image.get_subscription_count():
            image = image_message(picture.labelled_picture(frame, objects))
            image.header = Header(stamp=header.stamp, frame_id=frame.frame_id)
            self._image.publish(image)
        if self._preview.get_subscription_count():
            self._publish_preview(header, frame, objects, rows, problem)
        if as_frames and rows:
            self._tf = self._tf or self._node.create_publisher(TFMessage, "/tf", 100)
            transforms = [transform_message(header, f"object_{obj.id}", obj.box.pose) for obj in objects]
            self._tf.publish(TFMessage(transforms=transforms))

    def publish_obstacles(self, header: Header, percept: Percept) -> None:
        """Every depth point, at about a Kinect's half resolution and in the poses' frame, for planners."""
        if self._obstacles.get_subscription_count():
            frame = percept.scene.frame
            cloud = points_message(
                transformed(percept.sensor_pose, frame.grid[frame.grid[..., 2] > 0] @ frame.to_sensor.T), None
            )
            cloud.header = header
            self._obstacles.publish(cloud)

    def _publish_preview(
        self, header: Header, frame: Frame | None, objects: list[TrackedObject], rows: list[Any], problem: str
    ) -> None:
        labels = [(row.id, row.category) for row in rows]
        if time.monotonic() - self._previewed[0] < PREVIEW_INTERVAL and labels == self._previewed[1]:
            return
        self._previewed = time.monotonic(), labels
        preview = Preview(header=header, problem=problem)
        if frame is not None:
            backdrop = picture.backdrop(frame)
            preview.height, preview.width = backdrop.shape[:2]
            preview.jpeg = as_bytes(encode_image(backdrop, ".jpg"))
            preview.outlines = [
                Outline(
                    object=row,
                    corners=picture.outline(obj.segment).ravel().tolist(),
                    patches=picture.patches(obj.segment).ravel().tolist(),
                )
                for row, obj in zip(rows, objects, strict=True)
            ]
        self._preview.publish(preview)


def hypotheses(answer: Answer, box: Box) -> list[Any]:
    """Consumers take the first result for the name, so an unknown object has none."""
    pose = PoseWithCovariance(pose=pose_message(box.pose), covariance=box.covariance.ravel())
    ranking = sorted(answer.ranking[:5] if answer.category else [], key=lambda item: item[0] != answer.category)
    return [
        ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=name, score=score), pose=pose)
        for name, score in ranking
    ]


def _detection(header: Header, row: Any, obj: TrackedObject) -> Detection3D:
    results = hypotheses(obj.answer, obj.box)
    return Detection3D(
        header=header, id=str(row.id), results=results, bbox=BoundingBox3D(center=row.pose, size=row.size)
    )


def _markers(header: Header, row: Any, obj: TrackedObject) -> list[Marker]:
    red, green, blue = (channel / 255 for channel in (picture.NAMED if obj.category else picture.UNKNOWN))
    common = {"header": header, "id": row.id % 2**31}
    box = Marker(
        **common,
        ns="boxes",
        type=Marker.CUBE,
        pose=row.pose,
        scale=row.size,
        color=ColorRGBA(r=red, g=green, b=blue, a=0.35),
    )
    above = obj.box.pose.copy()
    above[:3, 3] += above[:3, 2] * (obj.box.size[2] / 2 + TEXT_HEIGHT)
    label = Marker(
        **common,
        ns="labels",
        type=Marker.TEXT_VIEW_FACING,
        pose=pose_message(above),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
    )
    label.text, label.scale.z = f"{row.id}:{obj.category or 'unknown'}", TEXT_HEIGHT
    return [box, label]

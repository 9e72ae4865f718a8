"""The objects on the pixels of the camera's own images, as a grasp network takes them. Built only on demand."""

from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray, Point2D, Pose2D

from ortho_recognition.core.arrays import Array
from ortho_recognition.io.messages.label_images import FrameSource, Pixels
from ortho_recognition.perception.perceiver import Percept, TrackedObject
from ortho_recognition.ros.conversions import image_message
from ortho_recognition.ros.perception.object_outputs import hypotheses, publisher


class ImageOutputs:
    def __init__(self, node: Node) -> None:
        self._labels = publisher(node, Image, "labels", 2)
        self._depth_labels = publisher(node, Image, "depth_labels", 2)
        self._detections = publisher(node, Detection2DArray, "detections_2d", 10)

    def publish(self, percept: Percept, objects: list[TrackedObject], source: FrameSource) -> None:
        """Once for each frame."""
        wants_labels, wants_depth_labels, wants_boxes = (
            each.get_subscription_count() for each in (self._labels, self._depth_labels, self._detections)
        )
        if not (wants_labels or wants_depth_labels or wants_boxes):
            return
        scene = percept.scene
        numbers = {id(segment): number for number, segment in enumerate(scene.segments, 1)}
        # An object that is cut wrongly for a moment has no segment of this frame, and a new segment has no id yet.
        shown = {numbers[id(obj.segment)]: obj for obj in objects if id(obj.segment) in numbers}
        ids = np.zeros(256, np.uint32)
        ids[list(shown)] = [obj.id for obj in shown.values()]
        labels = scene.labels.astype(np.uint8)
        on_picture = source.picture_labels(labels)
        if wants_labels:
            self._labels.publish(_id_image(on_picture, ids, source.picture))
        if wants_depth_labels:
            self._depth_labels.publish(_id_image(source.depth_labels(labels, scene.frame), ids, source.depth))
        if wants_boxes and labels.ndim == 2 and len(labels) > 1:
            header, to_sensor = _header(source.picture), np.linalg.inv(percept.sensor_pose)
            detections = [
                Detection2D(
                    header=header, id=str(obj.id), results=hypotheses(obj.answer, obj.box.moved(to_sensor)), bbox=box
                )
                for number, obj in shown.items()
                if (box := _bounding_box(on_picture == number)).size_x
            ]
            self._detections.publish(Detection2DArray(header=header, detections=detections))


def _header(pixels: Pixels) -> Header:
    return Header(stamp=pixels.stamp, frame_id=pixels.frame_id)


def _id_image(labels: Array, ids: Array, pixels: Pixels) -> Image:
    image = image_message(cv2.LUT(labels, ids.view(np.int32)))
    image.header = _header(pixels)
    return image


def _bounding_box(mask: Array) -> Any:
    left, top, width, height = map(float, cv2.boundingRect(mask.view(np.uint8)))
    centre = Pose2D(position=Point2D(x=left + width / 2, y=top + height / 2))
    return BoundingBox2D(center=centre, size_x=width, size_y=height)

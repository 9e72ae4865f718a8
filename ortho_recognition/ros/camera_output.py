"""Act as a camera: publish a recording's messages on real topics."""

import itertools
import time
from collections.abc import Iterable, Iterator
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.topics import CAMERA_INFO, IMAGE, TF
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.perception.camera_input import MESSAGE_TYPES
from ortho_recognition.ros.qos import latched

RGBD = {"depth": IMAGE, "color": IMAGE, "camera_info": CAMERA_INFO}


class CameraOutput:
    """One topic for each role, named PREFIX/ROLE."""

    def __init__(self, node: Node, prefix: str, types: dict[str, str]) -> None:
        self._types = types
        qualities = {"tf": 100, "tf_static": latched(100)}
        self._publishers = {
            role: node.create_publisher(
                (MESSAGE_TYPES | {TF: TFMessage})[kind], f"{prefix}/{role}", qualities.get(role, 2)
            )
            for role, kind in types.items()
        }

    def is_heard(self, roles: Iterable[str]) -> bool:
        return all(self._publishers[role].get_subscription_count() for role in roles if role in self._publishers)

    def publish(self, role: str, message: Any) -> None:
        """`message` is one of rosbags', not of rclpy's."""
        self.publish_serialised(role, self.serialised(role, message))

    def serialised(self, role: str, message: Any) -> bytes:
        return bytes(builders.typestore().serialize_cdr(message, self._types[role]))

    def publish_serialised(self, role: str, data: bytes) -> None:
        self._publishers[role].publish(data)


class GeneratedCamera:
    """Streams generated images on PREFIX/depth, PREFIX/color and PREFIX/camera_info, stamped with the wall clock."""

    def __init__(self, node: Node, prefix: str, rate: float = 10.0) -> None:
        self._output = CameraOutput(node, prefix, RGBD)
        self._rgbd_images: Iterator[RgbdImage] = iter(())
        every(node, 1 / rate, self._publish)

    def show(self, rgbd_images: Iterable[RgbdImage]) -> None:
        """Over and over. With none, the camera falls silent."""
        self._rgbd_images = itertools.cycle(rgbd_images)

    def _publish(self) -> None:
        if (rgbd := next(self._rgbd_images, None)) is not None:
            for role, message in builders.camera_messages(
                builders.header(time.time()), rgbd.depth, rgbd.K, rgbd.colors
            ).items():
                self._output.publish(role, message)

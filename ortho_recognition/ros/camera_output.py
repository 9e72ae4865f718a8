"""Act as a camera: publish a recording's messages on real topics."""

import itertools
import time
from collections.abc import Iterable, Iterator
from typing import Any

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.camera_input import MESSAGE_TYPES
from ortho_recognition.ros.qos import latched
from ortho_recognition.sources import messages
from ortho_recognition.sources.shot import Shot
from ortho_recognition.sources.topics import CAMERA_INFO, IMAGE, TF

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
        return bytes(messages.typestore().serialize_cdr(message, self._types[role]))

    def publish_serialised(self, role: str, data: bytes) -> None:
        self._publishers[role].publish(data)


class GeneratedCamera:
    """Streams generated shots on PREFIX/depth, PREFIX/color and PREFIX/camera_info, stamped with the wall clock."""

    def __init__(self, node: Node, prefix: str, rate: float = 10.0) -> None:
        self._output = CameraOutput(node, prefix, RGBD)
        self._shots: Iterator[Shot] = iter(())
        every(node, 1 / rate, self._publish)

    def show(self, shots: Iterable[Shot]) -> None:
        """Over and over. With none, the camera falls silent."""
        self._shots = itertools.cycle(shots)

    def _publish(self) -> None:
        if (shot := next(self._shots, None)) is not None:
            for role, message in messages.camera_messages(
                messages.header(time.time()), shot.depth, shot.K, shot.colors
            ).items():
                self._output.publish(role, message)

"""What an open page needs to know of the other nodes: the picture, whether they live, and when the memory changes."""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Float64
from vision_msgs.msg import VisionInfo

from ortho_recognition.msg import Preview
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.recognition.single_instance import TOPIC as HEARTBEAT

# Seconds without a word, after which a node counts as dead or hung. The ROS graph goes on listing such a node.
RECOGNITION_SILENCE = 1.2  # its heart beats ten times a second
PERCEPTION_SILENCE = 1.5  # it reports once a second, however slow the camera is
STILL = 1.0  # seconds with one stamp, after which a recording counts as paused


class Watch:
    """Subscribes until it is closed. `home` is the recognition node's namespace, with its closing slash."""

    def __init__(self, node: Node, home: str, on_preview: Callable[[], None]) -> None:
        self._node, self._on_preview = node, on_preview
        self._names = node.resolve_topic_name("perception"), home + "recognition"
        self._perception_at = self._recognition_at = self._moved_at = time.monotonic()
        self._preview: Any = None
        self._memory, self._memory_note = "", ""
        self._subscriptions = [
            node.create_subscription(Preview, "preview", self._take_preview, 1),
            node.create_subscription(Float64, home + HEARTBEAT, self._take_heartbeat, 1),
            node.create_subscription(VisionInfo, home + "vision_info", self._take_info, latched()),
            node.create_subscription(DiagnosticArray, "/diagnostics", self._take_diagnostics, 20),
        ]

    def hears_recognition(self) -> bool:
        return time.monotonic() - self._recognition_at < RECOGNITION_SILENCE

    def news(self) -> dict[str, object]:
        """`memory` is a text that changes whenever the memory does."""
        hears_perception = time.monotonic() - self._perception_at < PERCEPTION_SILENCE
        return {
            "perception": hears_perception,
            "preview": self._preview if hears_perception else None,
            "moving": time.monotonic() - self._moved_at < STILL,
            "recognition": self.hears_recognition(),
            "memory": self._memory,
            "memory_note": self._memory_note,
        }

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _take_preview(self, preview: Any) -> None:
        self._perception_at = time.monotonic()
        if self._preview is not None and preview.header.stamp != self._preview.header.stamp:
            self._moved_at = self._perception_at
        self._preview = preview
        self._on_preview()

    def _take_heartbeat(self, _: Float64) -> None:
        self._recognition_at = time.monotonic()

    def _take_info(self, info: VisionInfo) -> None:
        self._memory = f"{info.database_version} {info.header.stamp.sec} {info.header.stamp.nanosec}"

    def _take_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == self._names[0]:
                self._perception_at = time.monotonic()
            elif status.name == self._names[1]:
                self._memory_note = "" if status.level == DiagnosticStatus.OK else status.message

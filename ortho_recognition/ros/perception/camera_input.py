"""Subscribe to a camera with the type and QoS that it offers, and tell why its frames do not come."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from ortho_recognition.core.errors import InputError
from ortho_recognition.io.messages import topics
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.lens import describe_rectified
from ortho_recognition.io.messages.registration import warm_up_registration
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.ros.environment import large_message_advice

MESSAGE_TYPES = {
    topics.CLOUD: PointCloud2,
    topics.IMAGE: Image,
    topics.COMPRESSED: CompressedImage,
    topics.CAMERA_INFO: CameraInfo,
}
QUEUE = {"points": 1, "depth": 2, "color": 2, "camera_info": 1, "color_info": 1}
OUR_NODES = ("perception", "recognition")  # whose pictures and clouds are no camera's
WINDOW = 3.0  # seconds over which losses are counted
SERIOUS_LOSS = 0.3


def require_topic(node: Node, topic: str) -> str:
    try:
        node.resolve_topic_name(topic)
    except (InvalidTopicNameException, RuntimeError, ValueError) as error:
        raise InputError(f"{topic!r} is not a valid topic name") from error
    return topic


@dataclass
class _Stream:
    subscription: Any = None
    offer: tuple[str, bool] | None = None
    since: float = 0.0
    problem: str = "looking for the camera"


class CameraInput:
    """`connect` must be called now and then, since cameras start late, stop and come back with another QoS."""

    def __init__(
        self, node: Node, camera: CameraSettings, reliability: str, on_arrival: Callable[[Arrival], None]
    ) -> None:
        self._node, self._given, self._reliability, self._on_arrival = node, camera, reliability, on_arrival
        self.camera = topics.choose_topics(camera, {}) if camera.points or camera.depth else None
        for topic in topics.roles(camera).values():
            require_topic(node, topic)
        self._streams = {role: _Stream() for role in topics.ROLE_TYPES}
        self._search_problem, self._candidate = "looking for a camera", CameraSettings()
        self._frames: deque[tuple[float, int]] = deque(maxlen=300)  # when each came, and how many before it did not
        self._sequence: int | None = None
        self.skipped = 0
        warm_up_registration()

    def connect(self) -> None:
        self.camera = self.camera or self._search()
        for role, topic in topics.roles(self.camera).items() if self.camera else ():
            self._connect(role, self._node.resolve_topic_name(topic))

    def problem(self, idle: bool) -> str:
        """Why frames are missing, or nothing. Gaps are the transport's doing only while the node is `idle`."""
        if self.camera is None:
            return self._search_problem
        role, topic = next(iter(topics.roles(self.camera).items()))
        stream, now = self._streams[role], time.monotonic()
        if stream.problem or now - stream.since < WINDOW / 2:
            return stream.problem
        if not self._frames or self._frames[-1][0] < stream.since:
            silence = f"{topic} has a publisher, but no frame arrives. If it is sending, large messages are being lost"
            return f"{silence}. {large_message_advice()}"
        gaps = [gap for when, gap in self._frames if now - when < WINDOW]
        if idle and sum(gaps) > 5 and (loss := sum(gaps) / (sum(gaps) + len(gaps))) > SERIOUS_LOSS:
            return f"the transport loses {loss:.0%} of the large messages on {topic}. {large_message_advice()}"
        return ""

    def _search(self) -> CameraSettings | None:
        offered = {
            name: kinds[0]
            for name, kinds in self._node.get_topic_names_and_types()
            if any(publisher.node_name not in OUR_NODES for publisher in self._node.get_publishers_info_by_topic(name))
        }
        try:
            earlier, self._candidate = self._candidate, topics.choose_topics(self._given, offered)
        except InputError as error:
            self._search_problem = str(error)
            return None
        # Discovery reports a camera's topics one by one, so the choice has to hold for two looks.
        if earlier != self._candidate:
            return None
        self._node.get_logger().info(f"found a camera: {', '.join(topics.roles(earlier).values())}")
        return earlier

    def _connect(self, role: str, topic: str) -> None:
        stream, publishers = self._streams[role], self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            stream.problem = f"no publisher on {topic}"
            # A discovery server tells a plain client of a topic's publishers only once it has subscribed.
            if stream.offer is None:
                kinds = topics.ROLE_TYPES[role]
                self._subscribe(
                    role, topic, kinds[-1 if "/compressed" in topic else 0], self._reliability != "best_effort"
                )
            return
        kind = publishers[0].topic_type
        if kind not in topics.ROLE_TYPES[role]:
            stream.problem = f"{topic} carries {kind}, but {role} needs {' or '.join(topics.ROLE_TYPES[role])}"
            return
        offers_reliable = all(
            publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE for publisher in publishers
        )
        reliable = offers_reliable if self._reliability == "auto" else self._reliability == "reliable"
        if stream.problem:
            stream.since = time.monotonic()
        stream.problem = (
            f"QoS mismatch: {topic} is best effort; set reliability to auto" if reliable > offers_reliable else ""
        )
        if stream.offer != (kind, reliable):
            self._subscribe(role, topic, kind, reliable)

    def _subscribe(self, role: str, topic: str, kind: str, reliable: bool) -> None:
        stream = self._streams[role]
        if stream.subscription is not None:
            self._node.destroy_subscription(stream.subscription)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=QUEUE[role], reliability=policy)
        # rclpy would warn of a mismatch that the next `connect` mends.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        stream.subscription = self._node.create_subscription(
            MESSAGE_TYPES[kind],
            topic,
            lambda message, info: self._take(role, message, info),
            qos,
            event_callbacks=quiet,
        )
        stream.offer, stream.since = (kind, reliable), time.monotonic()

    def _take(self, role: str, message: Any, info: dict[str, Any]) -> None:
        now = time.monotonic()
        if role in ("points", "depth"):
            number = info.get("publication_sequence_number")
            gap = max(number - self._sequence - 1, 0) if number and self._sequence else 0
            self._sequence, self.skipped = number, self.skipped + gap
            self._frames.append((now, gap))
        elif self.camera and topics.describes_rectified(self.camera, role):
            describe_rectified(message)
        self._on_arrival(Arrival(role, message, now))

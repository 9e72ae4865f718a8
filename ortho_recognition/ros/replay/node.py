"""Play a bag, a depth folder or a cloud file onto topics, with loop and pause."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_srvs.srv import SetBool

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings, setting
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.topics import ROLE_TYPES
from ortho_recognition.io.recordings.recording import open_recording
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.camera_output import CameraOutput
from ortho_recognition.ros.node_settings import NAMESPACE, ReplaySettings
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.services import offer

HOLD_INTERVAL = 0.1  # seconds between repeats of a held frame
LONGEST_LAG = 0.2
MATCHING_TIME = 0.3
TF_LEAD = 0.3  # seconds of the recording


@dataclass(frozen=True)
class SourceSettings(Settings):
    source: str = setting("", "The bag, depth folder or cloud file to play")


class ReplayNode(Node):
    """Publishes under replay/. While paused, or at the end, it repeats the latest frame so that one can teach."""

    def __init__(self) -> None:
        super().__init__("replay", namespace=NAMESPACE)
        self._settings = declare(self, ReplaySettings)
        self._recording = open_recording(Path(declare(self, SourceSettings).source), declare(self, CameraSettings))
        self._output = CameraOutput(self, "replay", self._recording.types)
        self._clock_output = (
            self.create_publisher(Clock, "/clock", 10) if self.get_parameter("use_sim_time").value else None
        )
        self._paused, self._heard_at, self._sent_at = self._settings.hold, 0.0, 0.0
        self._transforms_until = 0.0
        self._latest: dict[str, Any] = {}
        self._arrivals = self._playlist()
        self._next = next(self._arrivals, None)
        self._ahead: deque[Arrival] = deque()
        self._offset: float | None = None  # the steady clock, less the recording's
        offer(self, SetBool, "replay/pause", self._pause)
        every(self, 0.004, self._tick)

    def _playlist(self) -> Iterator[Arrival]:
        while True:
            frames = 0
            try:
                for arrival in self._recording.arrivals():
                    if arrival.role == "error":
                        self.get_logger().warning(f"skipped a frame: {arrival.message}")
                    else:
                        frames += arrival.role in ("points", "depth")
                        yield arrival
            except InputError as error:
                self.get_logger().error(str(error))
            if not self._settings.loop or frames < 2:
                self.get_logger().info("the recording has ended: holding its last frame")
                return
            self._offset = None

    def _pause(self, request: Any, _: Any) -> str:
        self._paused, self._offset, self._transforms_until = request.data, None, 0.0
        return "paused" if request.data else "playing"

    def _tick(self) -> None:
        now = time.monotonic()
        if not self._heard_at:
            self._heard_at = now if self._output.is_heard(ROLE_TYPES) else 0.0
        elif now - self._heard_at > MATCHING_TIME:
            self._play(now)
            if self._paused:
                self._send_transforms_ahead()
            if now - self._sent_at > HOLD_INTERVAL * (1 if self._paused or self._next is None else 5):
                self._sent_at = now
                for role in reversed(ROLE_TYPES):
                    if role in self._latest:
                        self._output.publish(role, self._latest[role])

    def _play(self, now: float) -> None:
        while self._next is not None and not (self._paused and self._has_whole_frame()):
            arrival, due = self._next, self._next.time / self._settings.speed
            # After a stall it goes on from where it is, rather than rushing to catch up.
            if self._offset is None or now - self._offset - due > LONGEST_LAG:
                self._offset = now - due
            if due + self._offset > now:
                return
            self._output.publish(arrival.role, arrival.message)
            self._latest[arrival.role] = arrival.message
            is_frame = arrival.role in ("points", "depth")
            if is_frame and self._clock_output is not None:
                clock = Clock()
                clock.clock.sec, clock.clock.nanosec = (
                    arrival.message.header.stamp.sec,
                    arrival.message.header.stamp.nanosec,
                )
                self._clock_output.publish(clock)
            self._next = self._ahead.popleft() if self._ahead else next(self._arrivals, None)
            if is_frame:
                self._sent_at = now
                return

    def _send_transforms_ahead(self) -> None:
        """A held frame can only be placed once the transform after it is known too."""
        if self._next is None or not {"tf", "tf_static"} & self._recording.types.keys():
            return
        while (
            len(self._ahead) < 500
            and 0 <= (self._ahead[-1] if self._ahead else self._next).time - self._next.time < TF_LEAD
        ):
            if (arrival := next(self._arrivals, None)) is None:
                break
            self._ahead.append(arrival)
        for arrival in (self._next, *self._ahead):
            if arrival.role.startswith("tf") and arrival.time > self._transforms_until:
                self._output.publish(arrival.role, arrival.message)
        self._transforms_until = max(arrival.time for arrival in (self._next, *self._ahead))

    def _has_whole_frame(self) -> bool:
        return all(role in self._latest for role in ROLE_TYPES if role in self._recording.types)

"""Perception on live topics, with its state of health. The perception node and `ortho doctor` both run it."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
from rclpy.node import Node

from ortho_recognition.core.errors import InputError
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.assembler import FrameAssembler
from ortho_recognition.io.messages.label_images import FrameSource
from ortho_recognition.perception.perceiver import Perceiver, Percept
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.node_settings import PerceptionSettings
from ortho_recognition.ros.perception.camera_input import WINDOW, CameraInput
from ortho_recognition.ros.tf import listen_to_tf

CHECK_INTERVAL = 0.3  # seconds between looks for the warnings that are too costly for every frame


class LivePerception:
    """Calls `on_percept` with each frame's result and source, and with None once there is nothing current.

    Only the newest complete frame is worked on; older ones are dropped.
    """

    def __init__(
        self,
        node: Node,
        camera: CameraSettings,
        settings: PerceptionSettings,
        perceiver: Perceiver,
        on_percept: Callable[[Percept | None, FrameSource | None], None],
    ) -> None:
        self.settings, self.perceiver = settings, perceiver
        self._node, self._on_percept = node, on_percept
        self._input = CameraInput(node, camera, settings.reliability, self._take)
        self._assembler: FrameAssembler | None = None
        self._listening = False
        self._work: deque[tuple[float, float, float]] = deque(maxlen=300)  # when it ended, its duration, its latency
        self._last_good, self._frame_problem = 0.0, ""
        self._current: Percept | None = None
        self._dropped = 0
        self._checked, self._findings = 0.0, list[str]()
        every(node, 0.3, self._connect)
        every(node, 0.1, self._process)
        self._connect()

    def need_transforms(self) -> None:
        """TF is only listened to when it is used: a robot publishes it hundreds of times a second."""
        if not self._listening:
            listen_to_tf(self._node, self.perceiver.transforms)
            self._listening = True

    def blocker(self) -> str:
        """Why there can be no objects now, or nothing."""
        if self.settings.paused:
            return "perception is paused"
        if self._current:
            return self._frame_problem
        silence = (
            f"no frame for over {self.settings.camera_timeout:g} s" if self._last_good else "no frame has come yet"
        )
        return self._frame_problem or self._input.problem(idle=True) or silence

    def warnings(self) -> list[str]:
        """What makes the results worse without stopping them."""
        if self._current is None or self._assembler is None:
            return []
        if time.monotonic() - self._checked > CHECK_INTERVAL:
            busy = sum(duration for _, duration, _ in self._recent_work()) / WINDOW
            self._checked = time.monotonic()
            self._findings = [self._input.problem(idle=busy < 0.4), self._current.scene.warning]
        return list(filter(None, [self._assembler.warning, *self._findings]))

    def statistics(self) -> dict[str, str]:
        work = np.array(self._recent_work() or [(0, 0, 0)])
        return {
            "rate_hz": f"{(len(work) - 1) / max(np.ptp(work[:, 0]), 1e-3):.1f}",
            "processing_ms": f"{1000 * work[:, 1].mean():.1f}",
            "latency_p95_ms": f"{1000 * np.quantile(work[:, 2], 0.95):.1f}",
            "dropped_frames": str(self._dropped + self._input.skipped),
        }

    def _recent_work(self) -> list[tuple[float, float, float]]:
        return [entry for entry in self._work if time.monotonic() - entry[0] < WINDOW]

    def _connect(self) -> None:
        self._input.connect()
        if self._assembler is None and (camera := self._input.camera):
            self._assembler = FrameAssembler(
                camera.metres_per_unit, bool(camera.color), self.perceiver.has_transforms, self.perceiver.transforms
            )
        if self.perceiver.settings.frame or self.perceiver.settings.workspace_frame:
            self.need_transforms()

    def _take(self, arrival: Arrival) -> None:
        if self._assembler is not None and not self.settings.paused:
            self._assembler.add(arrival)
            if self._assembler.needs_transforms:
                self.need_transforms()
            self._process()

    def _process(self) -> None:
        start = time.monotonic()
        if self._assembler is not None and (due := self._assembler.due(start)):
            self._dropped += len(due) - 1
            try:
                percept = self.perceiver.perceive(self._assembler.frame(due[-1]))
            except InputError as error:
                self._frame_problem = f"dropped a frame: {error}"
                self._dropped += 1
            else:
                self._frame_problem, self._last_good, self._current = percept.scene.problem, start, percept
                self._on_percept(percept, self._assembler.source)
                end = time.monotonic()
                self._work.append((end, end - start, end - due[-1].time))
        elif self._current and (self.settings.paused or start - self._last_good > self.settings.camera_timeout):
            self._current = None
            self._frame_problem = self._frame_problem if self._frame_problem.startswith("dropped") else ""
            self.perceiver.tracker.reset()
            self._on_percept(None, None)

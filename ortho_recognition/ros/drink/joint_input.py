"""The joints' positions, now and in the last few seconds."""

import time
from collections import defaultdict, deque

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.core.transforms import seconds
from ortho_recognition.manipulation.arm.description import JOINTS

SILENCE = 2.0  # seconds without joint states
SIMULATED_SILENCE = 20.0  # on a busy machine a simulator stalls, and its arm with it
HISTORY, HISTORY_STEP = 1000, 0.008  # samples, and the least seconds between them


class JointInput:
    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self.names = node, [prefix + name for name in JOINTS]
        self.silence = SIMULATED_SILENCE if node.get_parameter("use_sim_time").value else SILENCE
        self._states: dict[str, tuple[float, float]] = {}  # position, and when it came
        self._histories = defaultdict[str, deque[tuple[float, float]]](lambda: deque(maxlen=HISTORY))
        node.create_subscription(JointState, "/joint_states", self._on_joints, qos_profile_sensor_data)

    def joints(self) -> Array:
        return np.array([self.position(name) for name in self.names])

    def joints_at(self, stamp: float) -> Array:
        """The first or last known, outside the history."""
        self.joints()
        histories = (np.array(self._histories[name].copy()) for name in self.names)
        return np.array([np.interp(stamp, history[:, 0], history[:, 1]) for history in histories])

    def position(self, name: str) -> float:
        position, when = self._states.get(name, (np.nan, -np.inf))
        if time.monotonic() - when > self.silence or not np.isfinite(position):
            raise RefusalError(f"/joint_states has no recent position for {name}")
        return position

    def _on_joints(self, message: JointState) -> None:
        stamp = seconds(message.header.stamp) or self._node.get_clock().now().nanoseconds / 1e9
        # By name: the arm and the gripper may come in any order, or in separate messages.
        for name, value in zip(message.name, message.position, strict=False):
            history = self._histories[name]
            if history and stamp < history[-1][0] - 1:
                history = self._histories[name] = deque([(stamp, value)], HISTORY)
            if np.isfinite(value) and (not history or stamp >= history[-1][0] + HISTORY_STEP):
                history.append((stamp, value))
            self._states[name] = value, time.monotonic()

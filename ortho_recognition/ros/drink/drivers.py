"""The arm and the gripper, through their real drivers' interfaces."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, ParallelGripperCommand
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.arm.timing import Trajectory
from ortho_recognition.manipulation.drink.execution import CancelledError

SILENCE = 2.0  # seconds without joint states, or without a driver's reply
GRIP_EFFORT = 40.0  # newtons
GRIP_SECONDS = 15.0
SETTLING = 0.15
POLL = 0.01


class Drivers:
    """The task's `Robot`. Its calls block, so they belong on another thread than the one that spins the node."""

    def __init__(self, node: Node, settings: DriverSettings, is_cancelled: Callable[[], bool]) -> None:
        self._node, self._settings, self._is_cancelled = node, settings, is_cancelled
        self._names = [settings.joint_prefix + name for name in JOINTS]
        self._states: dict[str, tuple[float, float]] = {}  # position, and when it came
        self._arm = ActionClient(node, FollowJointTrajectory, settings.arm_action)
        self._gripper = ActionClient(node, ParallelGripperCommand, settings.gripper_action)
        node.create_subscription(JointState, "/joint_states", self._on_joints, qos_profile_sensor_data)

    def require_actions(self) -> None:
        for client, name in ((self._arm, self._settings.arm_action), (self._gripper, self._settings.gripper_action)):
            if not client.wait_for_server(SILENCE):
                raise RefusalError(f"no driver offers the action {name}")

    def joints(self) -> Array:
        return np.array([self._position(name) for name in self._names])

    def knuckle(self) -> float:
        return self._position(self._settings.gripper_joint)

    def follow(self, trajectory: Trajectory, cancellable: bool = True) -> None:
        # The controller starts from where the arm is, so the point at time 0 is left out.
        points = [
            JointTrajectoryPoint(
                positions=q.tolist(), velocities=v.tolist(), time_from_start=Duration(seconds=float(t)).to_msg()
            )
            for t, q, v in zip(trajectory.times[1:], trajectory.positions[1:], trajectory.velocities[1:], strict=True)
        ]
        goal = FollowJointTrajectory.Goal(trajectory=JointTrajectory(joint_names=self._names, points=points))
        # The teach pendant's speed slider may stretch a trajectory tenfold.
        outcome = self._run(self._arm, goal, "the arm's controller", 10 * trajectory.times[-1] + 5, cancellable)
        if outcome.status != GoalStatus.STATUS_SUCCEEDED or outcome.result.error_code:
            raise RefusalError(
                f"the arm's controller stopped, with code {outcome.result.error_code}: {outcome.result.error_string}"
            )

    def grip(self, knuckle: float) -> None:
        """Some controllers abort when the fingers stall on an object, so only where they end up is judged."""
        command = JointState(name=[self._settings.gripper_joint], position=[knuckle], effort=[GRIP_EFFORT])
        self._stop_if_cancelled()
        self._run(
            self._gripper, ParallelGripperCommand.Goal(command=command), "the gripper", GRIP_SECONDS, cancellable=False
        )
        self._sleep(SETTLING, cancellable=False)

    def wait(self, seconds: float) -> None:
        self._sleep(seconds, cancellable=True)

    def _sleep(self, seconds: float, cancellable: bool) -> None:
        end = self._now() + seconds
        while self._now() < end:
            self.joints()
            if cancellable:
                self._stop_if_cancelled()
            time.sleep(POLL)

    def _run(self, client: ActionClient, goal: Any, driver: str, seconds: float, cancellable: bool) -> Any:
        if cancellable:
            self._stop_if_cancelled()
        sent = client.send_goal_async(goal)
        try:
            handle = _reply(sent, driver)
        except RefusalError:
            # A goal that is accepted late must not run unwatched.
            sent.add_done_callback(lambda late: late.result().accepted and late.result().cancel_goal_async())
            raise
        if not handle.accepted:
            raise RefusalError(f"{driver} rejected the goal")
        result, deadline = handle.get_result_async(), self._now() + seconds
        try:
            while not result.done():
                self._sleep(POLL, cancellable)
                if self._now() > deadline or not client.server_is_ready():
                    raise RefusalError(f"{driver} did not finish")
        except RefusalError:
            handle.cancel_goal_async()
            _reply(result, driver)
            self._sleep(3 * SETTLING, cancellable=False)
            raise
        return result.result()

    def _stop_if_cancelled(self) -> None:
        if self._is_cancelled():
            raise CancelledError("cancelled; the arm has stopped, and the gripper is as it was")

    def _now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / 1e9)

    def _position(self, name: str) -> float:
        position, when = self._states.get(name, (np.nan, 0.0))
        if time.monotonic() - when > SILENCE or not np.isfinite(position):
            raise RefusalError(f"/joint_states has no recent position for {name}")
        return position

    def _on_joints(self, message: JointState) -> None:
        # By name: the arm and the gripper may come in any order, or in separate messages.
        self._states.update(
            (name, (value, time.monotonic())) for name, value in zip(message.name, message.position, strict=False)
        )


def _reply(future: Any, driver: str) -> Any:
    deadline = time.monotonic() + 2 * SILENCE
    while not future.done():
        if time.monotonic() > deadline:
            raise RefusalError(f"{driver} does not reply")
        time.sleep(POLL)
    return future.result()

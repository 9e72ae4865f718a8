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
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.arm.timing import Trajectory
from ortho_recognition.ros.callbacks import send_goal, still_offered
from ortho_recognition.ros.drink.joint_input import JointInput

GRIP_EFFORT = 40.0  # newtons; the gripper's controller ignores it unless it has an effort interface
PROGRESS = 0.002  # radians
ARRIVED = 0.004
SETTLING, AT_REST = 2.0, 0.3  # seconds without progress: after a trajectory's end, and after a stop
POLL = 0.005


class Drivers:
    """The task's `Robot`. Its calls block, so they belong on another thread than the one that spins the node."""

    def __init__(self, node: Node, settings: DriverSettings) -> None:
        self._node, self._settings, self._input = node, settings, JointInput(node, settings.joint_prefix)
        self._arm = ActionClient(node, FollowJointTrajectory, settings.arm_action)
        self._gripper = ActionClient(node, ParallelGripperCommand, settings.gripper_action)

    def require_actions(self) -> None:
        for client, name in ((self._arm, self._settings.arm_action), (self._gripper, self._settings.gripper_action)):
            if not client.wait_for_server(self._input.silence):
                raise RefusalError(f"no driver offers the action {name}")

    def now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / 1e9)

    def sleep(self, seconds: float) -> None:
        end = self.now() + seconds
        while self.now() < end:
            self.joints()
            time.sleep(POLL)

    def joints(self) -> Array:
        return self._input.joints()

    def joints_at(self, time: float) -> Array:
        return self._input.joints_at(time)

    def knuckle(self) -> float:
        return self._input.position(self._settings.gripper_joint)

    def follow(self, trajectory: Trajectory, check: Callable[[], None]) -> None:
        """The pendant's speed slider, or a pause, may stretch it without end, so only lack of progress is a fault."""
        # The controller starts from where the arm is, so the point at time 0 is left out.
        points = [
            JointTrajectoryPoint(
                positions=q.tolist(), velocities=v.tolist(), time_from_start=Duration(seconds=float(t)).to_msg()
            )
            for t, q, v in zip(trajectory.times[1:], trajectory.positions[1:], trajectory.velocities[1:], strict=True)
        ]
        goal = FollowJointTrajectory.Goal(trajectory=JointTrajectory(joint_names=self._input.names, points=points))
        handle = self._accepted(self._arm, goal, "the arm's controller")
        result, is_offered = handle.get_result_async(), still_offered(self._arm)

        def has_ended() -> bool:
            check()
            if not is_offered():
                raise RefusalError("the arm's controller has gone")
            return bool(result.done())

        try:
            if not self._wait_until(has_ended, self._settings.stall_seconds):
                raise RefusalError(f"the arm has made no progress for {self._settings.stall_seconds:g} s")
        except BaseException:
            handle.cancel_goal_async()
            self._reply(result, "the arm's controller")
            self._wait_until(lambda: False, AT_REST)
            raise
        if (outcome := result.result()).status != GoalStatus.STATUS_SUCCEEDED or outcome.result.error_code:
            self._wait_until(lambda: False, AT_REST)
            raise RefusalError(
                f"the arm's controller stopped, with code {outcome.result.error_code}: {outcome.result.error_string}"
            )
        # The UR's controller calls a goal reached within 0.1 rad.
        self._wait_until(lambda: np.abs(self.joints() - trajectory.positions[-1]).max() < ARRIVED, SETTLING)

    def grip(self, knuckle: float) -> None:
        """The controller's result says nothing, and a cancel would ease the grip, so neither is used."""
        command = JointState(name=[self._settings.gripper_joint], position=[knuckle], effort=[GRIP_EFFORT])
        self._accepted(self._gripper, ParallelGripperCommand.Goal(command=command), "the gripper")

    def _wait_until(self, is_done: Callable[[], bool], patience: float) -> bool:
        """False once the arm has been still for `patience` seconds."""
        place, since = self.joints(), self.now()
        while not is_done():
            if np.abs((joints := self.joints()) - place).max() > PROGRESS:
                place, since = joints, self.now()
            if self.now() - since > patience:
                return False
            time.sleep(POLL)
        return True

    def _accepted(self, client: ActionClient, goal: Any, driver: str) -> Any:
        sent = send_goal(self._node, client, goal)
        try:
            handle = self._reply(sent, driver)
        except RefusalError:
            # A goal that is accepted late must not run unwatched.
            sent.add_done_callback(lambda late: late.result().accepted and late.result().cancel_goal_async())
            raise
        if not handle.accepted:
            raise RefusalError(f"{driver} rejected the goal")
        return handle

    def _reply(self, future: Any, driver: str) -> Any:
        deadline = time.monotonic() + 2 * self._input.silence
        while not future.done():
            if time.monotonic() > deadline:
                raise RefusalError(f"{driver} does not reply")
            time.sleep(POLL)
        return future.result()

"""The real drivers' two actions, on Gazebo's joints, with the settings that those drivers ship."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory, ParallelGripperCommand
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from scipy.interpolate import CubicHermiteSpline
from sensor_msgs.msg import JointState

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.transforms import seconds
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.ros.callbacks import in_thread
from ortho_recognition.simulation.gazebo.layout import HOME
from ortho_recognition.simulation.gazebo.world import KNUCKLES

PHYSICS_STEP = 0.002  # seconds; Gazebo's controller jumps between points, and coarser ones shake the bottle loose
PATH_TOLERANCE, GOAL_TOLERANCE = 0.2, 0.1  # radians
BRAKING_TIME = 0.06  # the controller holds at once, and the arm's servo smooths that
GRIPPER_TOLERANCE, GRIPPER_STALL_TIMEOUT = 0.02, 0.05  # radians, seconds
SQUEEZE = 0.05  # radians by which the fingers' target leads them
STALL_TIME = 0.6  # seconds after which the simulated fingers stop pressing harder
FREE_LINK = "left_inner_knuckle_joint"  # follows the fingers' target, and touches nothing


class GazeboControllers:
    """`slider` is the pendant's speed slider, from 0 to 1."""

    def __init__(self, node: Node, send: Callable[[str, Any], None], slider: float) -> None:
        self._send, self._ticked, self._slider, self._wanted = send, threading.Condition(), slider, 0.0
        self._time, self.joints, self.knuckle, self._free_link = 0.0, HOME, 0.0, 0.0
        self._squeeze: tuple[float, float] | None = None  # while stalled: the fingers' target, and the command's
        actions = (
            (FollowJointTrajectory, DriverSettings.arm_action, self._follow, _is_a_trajectory),
            (
                ParallelGripperCommand,
                DriverSettings.gripper_action,
                self._grip,
                lambda goal: len(goal.command.position) == 1,
            ),
        )
        self._servers = [
            ActionServer(
                node,
                kind,
                name,
                in_thread(node, work),
                goal_callback=partial(_admit, is_valid),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )
            for kind, name, work, is_valid in actions
        ]

    def update(self, time: float, positions: dict[str, float]) -> None:
        with self._ticked:
            self._time, self.joints = time, HOME + [positions[name] for name in JOINTS]
            self.knuckle = float(np.mean([positions[name] for name in KNUCKLES]))
            self._free_link = positions[FREE_LINK]
            self._ticked.notify_all()
            if self._squeeze is not None and self._squeeze[0] - self.knuckle < SQUEEZE / 4:
                # What it held is gone, so it closes on, as the real one does.
                self._send("gripper", self._squeeze[1])
                self._squeeze = None

    def _tick(self) -> float:
        with self._ticked:
            self._ticked.wait()
            return self._time

    def _follow(self, goal: Any) -> Any:
        wanted, Result = goal.request.trajectory, FollowJointTrajectory.Result
        order = [wanted.joint_names.index(name) for name in JOINTS]
        motion = CubicHermiteSpline(
            [0, *(seconds(point.time_from_start) / self._slider for point in wanted.points)],
            [self.joints, *(np.array(point.positions)[order] for point in wanted.points)],
            [np.zeros(6), *(np.array(point.velocities)[order] * self._slider for point in wanted.points)],
        )
        self._play(motion)
        times = np.linspace(0, motion.x[-1], 2 * len(motion.x))
        path = motion(times)
        start, end = self._tick(), motion.x[-1]
        while True:
            elapsed = self._tick() - start
            # From the path, not from the timetable: on a busy machine Gazebo starts late.
            errors = np.abs(self.joints - path).max(axis=1)
            if goal.is_cancel_requested:
                self._brake(motion(times[errors.argmin()], 1))
                goal.canceled()
                return Result()
            if elapsed >= end and errors[-1] < GOAL_TOLERANCE:
                goal.succeed()
                return Result()
            if errors.min() > PATH_TOLERANCE:
                self._brake(np.zeros(6))
                goal.abort()
                return Result(error_code=Result.PATH_TOLERANCE_VIOLATED, error_string="path tolerance violation")

    def _brake(self, velocities: Array) -> None:
        rest = self.joints + velocities * BRAKING_TIME / 2
        self._play(CubicHermiteSpline([0, BRAKING_TIME], [self.joints, rest], [velocities, np.zeros(6)]))

    def _play(self, motion: CubicHermiteSpline) -> None:
        times = np.linspace(0, motion.x[-1], int(motion.x[-1] / PHYSICS_STEP) + 2)
        points = zip(times.tolist(), (motion(times) - HOME).tolist(), motion(times, 1).tolist(), strict=True)
        self._send("trajectory", {"names": list(JOINTS), "points": list(points)})

    def _grip(self, goal: Any) -> Any:
        """The driver reports no velocity, so its controller soon calls any move a stall. The fingers go on."""
        with self._ticked:
            self._wanted, self._squeeze = goal.request.command.position[0], None
        threading.Thread(target=self._drive_fingers, args=(self._wanted,), daemon=True).start()
        start = self._tick()
        while not (reached := abs(self.knuckle - self._wanted) < GRIPPER_TOLERANCE):
            if self._tick() - start > GRIPPER_STALL_TIMEOUT:
                break
        goal.succeed()
        return ParallelGripperCommand.Result(
            state=JointState(position=[self.knuckle]), stalled=not reached, reached_goal=reached
        )

    def _drive_fingers(self, wanted: float) -> None:
        """Like the real ones, they stop and hold where they meet something. Driving on would twist the bottle."""
        target, sent_at, stalled = self.knuckle, self._tick(), False
        while not stalled and abs(self.knuckle - wanted) > 0.01 and wanted == self._wanted:
            now, next_target = self._tick(), self.knuckle + float(np.clip(wanted - self.knuckle, -SQUEEZE, SQUEEZE))
            if abs(next_target - target) > SQUEEZE / 4 or (next_target == wanted != target):
                self._send("gripper", target := next_target)
                sent_at = now
            elif abs(self._free_link - target) > SQUEEZE / 4:
                # Gazebo has yet to act on the target, which on a busy machine must not pass for a stall.
                self._send("gripper", target)
                sent_at = now
            stalled = now - sent_at > STALL_TIME
        if stalled and target < wanted == self._wanted:
            self._squeeze = target, wanted


def _admit(is_valid: Callable[[Any], bool], goal: Any) -> GoalResponse:
    return GoalResponse.ACCEPT if is_valid(goal) else GoalResponse.REJECT


def _is_a_trajectory(goal: Any) -> bool:
    """All six joints, rising times, and rest at the end. Unlike the real controller, this one needs velocities."""
    points = goal.trajectory.points
    return bool(
        sorted(goal.trajectory.joint_names) == sorted(JOINTS)
        and points
        and all(len(point.positions) == len(point.velocities) == len(JOINTS) for point in points)
        and (np.diff([0, *(seconds(point.time_from_start) for point in points)]) > 0).all()
        and not any(points[-1].velocities)
    )

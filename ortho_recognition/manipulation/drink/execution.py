"""Carry out a plan while watching, and stop safely. Only the plan's own "open" step ever opens the gripper."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import OrthoError, RefusalError
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.timing import Trajectory
from ortho_recognition.manipulation.drink.fingers import POLL, Fingers
from ortho_recognition.manipulation.drink.plan import Plan, Step
from ortho_recognition.manipulation.drink.robot import Camera, CancelledError, InterruptionError, Robot
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.watch import Watch

JOINT_TOLERANCE = 0.015  # radians
CLOCK_DOUBT = 0.03  # seconds by which a frame's stamp may be off
RIGHTING_GAP = 0.03  # metres: a tilted bottle runs on, so only what the arm would all but touch holds it up


class Execution:
    """`steps` are those that remain, and `poured` has the ids of the cups served, so both are right after a stop."""

    def __init__(
        self,
        arm: Arm,
        robot: Robot,
        camera: Camera,
        settings: DrinkSettings,
        on_step: Callable[[str, float], None],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._arm, self._robot, self._camera, self._settings = arm, robot, camera, settings
        self._on_step, self._is_cancelled = on_step, is_cancelled
        self.fingers = Fingers(robot)
        self.poured: list[int] = []
        self.has_moved, self._done = False, 0

    def adopt(self, plan: Plan) -> None:
        self.plan, self.watch, self.steps, self._planned = plan, Watch(self._arm, plan), list(plan.steps), plan.start

    def resume(self) -> None:
        """Take up the interrupted step from where the arm has stopped."""
        step, joints = self.steps[0], self._robot.joints()
        if step.kind == "move" and step.trajectory is not None:
            self.steps[0] = replace(step, trajectory=step.trajectory.resumed(joints, self._settings.arm_speed))
            self._planned = joints

    def run(self) -> None:
        """The steps that remain. After an InterruptionError the arm is at rest, and any bottle in it upright."""
        announced = ""
        self._watched: DepthView | None = None
        while self.steps:
            step = self.steps[0]
            self._check()
            self._require_joints(self._planned, f"before '{step.name}'")
            if step.name != announced:
                self._on_step(announced := step.name, self._done / (self._done + len(self.steps)))
            if step.holding:
                self.fingers.require_bottle()
            self.has_moved = True
            if step.kind == "close":
                self.fingers.close_on(2 * self.plan.grasp.bottle.radius)
            elif step.trajectory is None:
                self.fingers.open()
            elif step.kind == "pour":
                self._pour(step, step.trajectory)
            else:
                self._robot.follow(step.trajectory, self._check)
                self._planned = step.trajectory.positions[-1]
            self.steps, self._done = self.steps[1:], self._done + 1

    def stop_if_cancelled(self) -> None:
        if self._is_cancelled():
            raise CancelledError("cancelled, with the gripper as it was")

    def arm_spheres(self, time: float) -> Array:
        """Of the arm, and of the bottle if it was in the hand, as a frame of that time shows them."""
        joints = np.array([self._robot.joints_at(time + offset) for offset in (-CLOCK_DOUBT, CLOCK_DOUBT)])
        return self._arm.covering(joints, self.plan.grasp.held if self.fingers.held_at(time) else None)

    def fault_in(self, view: DepthView) -> str:
        """Why the steps that remain must not go on, or nothing. `view` has the calibration corrected."""
        return self.watch.fault(view, self.arm_spheres(view.time), self._robot.joints(), self.steps)

    def _check(self) -> None:
        self.stop_if_cancelled()
        view = self._camera.latest()
        if view is None or self._robot.now() - view.time > self._settings.max_frame_age:
            raise InterruptionError("the camera has gone silent")
        if view is not self._watched:
            self._watched = view
            if fault := self.fault_in(view.moved(self.plan.seen.calibration.correction)):
                raise InterruptionError(fault)

    def _require_joints(self, planned: Array, when: str) -> None:
        if np.abs(self._robot.joints() - planned).max() > JOINT_TOLERANCE:
            raise RefusalError(f"the joints have changed since the plan, {when}")

    def _pour(self, step: Step, tilt: Trajectory) -> None:
        try:
            self._robot.follow(tilt, self._check)
            self._require_joints(tilt.positions[-1], "in mid-pour")
            self.fingers.require_bottle()
            self.poured.append(step.cup)
            end = self._robot.now() + self._settings.pour_seconds
            while self._robot.now() < end:
                self._check()
                self._robot.sleep(POLL)
            self._robot.follow(tilt.reversed(), self._check)
        except OrthoError as stop:
            try:
                self._right(replace(step, kind="move", trajectory=tilt.reversed()), tilt.reversed())
            except OrthoError as error:
                raise RefusalError(
                    f"{stop}; that was in mid-pour, and THE BOTTLE MAY STILL BE TILTED, since {error}"
                ) from error
            if step.cup in self.poured:
                self.steps = self.steps[1:]
            raise type(stop)(f"{stop}; that was in mid-pour, and the bottle is upright again") from stop

    def _right(self, step: Step, way_back: Trajectory) -> None:
        """Back the way it came, which keeps the lip over the cup. Neither a cancel nor a silent camera holds it up."""
        watched, deadline = None, self._robot.now() + self._settings.resume_seconds

        def check() -> None:
            nonlocal watched
            if (view := self._camera.latest()) is not None and view is not watched:
                placed = view.moved(self.plan.seen.calibration.correction)
                newcomers = self.watch.newcomers(placed, self.arm_spheres(view.time))
                if self.watch.blocked(newcomers, self._robot.joints(), [step], RIGHTING_GAP):
                    raise InterruptionError("something is in the way back")
                watched = view

        while True:
            try:
                check()
                self._robot.follow(way_back.resumed(self._robot.joints(), self._settings.arm_speed), check)
                self._require_joints(way_back.positions[-1], "on the way back")
                return
            except InterruptionError:
                if self._robot.now() > deadline:
                    raise
                self._robot.sleep(5 * POLL)

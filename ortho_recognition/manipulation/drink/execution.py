"""Carry out a plan, and stop safely. Only the plan's own "open" step, on the table, ever opens the gripper."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.description import KNUCKLE_CLOSED, finger_gap
from ortho_recognition.manipulation.arm.timing import Trajectory, timed
from ortho_recognition.manipulation.drink.plan import Plan
from ortho_recognition.manipulation.drink.settings import DrinkSettings

JOINT_TOLERANCE = 0.015  # radians
WIDTH_TOLERANCE = 0.018  # metres
OPEN_KNUCKLE = 0.04
SLIPPED = "the bottle has slipped from the gripper"


class CancelledError(RefusalError):
    """The user asked for a stop."""


class Robot(Protocol):
    """Each call blocks. Any raises RefusalError on a fault, and CancelledError once the task is cancelled."""

    def joints(self) -> Array: ...

    def knuckle(self) -> float: ...

    def follow(self, trajectory: Trajectory, cancellable: bool = True) -> None: ...

    def grip(self, knuckle: float) -> None: ...

    def wait(self, seconds: float) -> None: ...


def require_empty_hand(robot: Robot) -> None:
    if robot.knuckle() > OPEN_KNUCKLE:
        raise RefusalError("the gripper is not open, and may be holding something: empty it and open it first")


def execute(
    plan: Plan, robot: Robot, settings: DrinkSettings, on_step: Callable[[str, float], None], poured: list[int]
) -> None:
    """`poured` gains each cup's id as it is served, so it is right after a stop too."""

    def count_cup(cup: int) -> None:
        _require_bottle(robot, plan, SLIPPED)
        poured.append(cup)

    holding, planned = False, plan.home
    for number, step in enumerate(plan.steps):
        if not number or step.name != plan.steps[number - 1].name:
            on_step(step.name, number / len(plan.steps))
        _require_joints(robot, planned, f"before '{step.name}'")
        if holding:
            _require_bottle(robot, plan, SLIPPED)
        if step.trajectory is None:
            holding = step.kind == "close"
            robot.grip(KNUCKLE_CLOSED if holding else 0.0)
            if holding:
                _require_bottle(robot, plan, "the grasp missed")
            else:
                require_empty_hand(robot)
        elif step.kind == "pour":
            _pour(step.trajectory, robot, settings, partial(count_cup, step.cup))
        else:
            robot.follow(step.trajectory)
            planned = step.trajectory.positions[-1]


def _require_joints(robot: Robot, planned: Array, when: str) -> None:
    if np.abs(robot.joints() - planned).max() > JOINT_TOLERANCE:
        raise RefusalError(f"the joints have changed since the plan, {when}")


def _require_bottle(robot: Robot, plan: Plan, otherwise: str) -> None:
    gap, width = float(finger_gap(robot.knuckle())), 2 * plan.bottle.radius
    if abs(gap - width) > WIDTH_TOLERANCE:
        raise RefusalError(
            f"{otherwise}: the fingers are {1000 * gap:.0f} mm apart, and the bottle is {1000 * width:.0f} mm wide"
        )


def _pour(tilt: Trajectory, robot: Robot, settings: DrinkSettings, on_poured: Callable[[], None]) -> None:
    try:
        robot.follow(tilt)
        on_poured()
        robot.wait(settings.pour_seconds)
    except CancelledError:
        now = robot.joints()
        reached = int(np.abs(tilt.positions - now).sum(axis=1).argmin())
        # Back the way it came, which is known to be clear and keeps the lip over the cup.
        way_back = [row for row in tilt.positions[:reached:4][::-1] if np.abs(row - now).max() > JOINT_TOLERANCE]
        if way_back:
            robot.follow(timed(np.array([now, *way_back]), settings.arm_speed), cancellable=False)
        raise CancelledError("cancelled in mid-pour; the bottle is upright again, and still in the gripper") from None
    _require_joints(robot, tilt.positions[-1], "in mid-pour")
    robot.follow(tilt.reversed(), cancellable=False)

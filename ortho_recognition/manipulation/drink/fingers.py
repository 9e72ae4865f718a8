"""Close and open the gripper, judged by its knuckle alone.

Its driver reports no velocity, so its controller takes every move for a stall, and answers "success" after 50 ms.
"""

from collections.abc import Callable

import numpy as np

from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.description import KNUCKLE_CLOSED, finger_gap
from ortho_recognition.manipulation.drink.robot import Robot

POLL = 0.02  # seconds
STILL = 0.006  # radians; the driver's steps are 0.0035
SETTLED, STUCK, LONGEST = 0.5, 3.0, 30.0  # seconds: still where it should be, still anywhere else, and in all
OPEN_KNUCKLE = 0.04
LEAST_TRAVEL = 0.004  # metres by which the gap must close; the widest bottle leaves 6 mm
WIDER, NARROWER = 0.007, 0.018  # metres by which the gap may differ from the bottle's width, which depth tends to swell
SLIP = 0.008  # metres by which the gap may change once the bottle is held


class Fingers:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._gap = robot, np.nan
        self._closed_at = self._opened_at = np.inf

    def held_at(self, time: float) -> bool:
        return self._closed_at <= time < self._opened_at

    def require_open(self) -> None:
        if self._robot.knuckle() > OPEN_KNUCKLE:
            raise RefusalError("the gripper is not open, and may be holding something: empty it and open it first")

    def close_on(self, width: float) -> None:
        """The fingers must move, and stop `width` metres apart."""
        before = self._gap_now()

        def fault() -> str:
            if before - (gap := self._gap_now()) < LEAST_TRAVEL:
                return "the gripper did not close"
            if not -NARROWER < gap - width < WIDER:
                return f"the fingers are {1000 * gap:.0f} mm apart, and the bottle is {1000 * width:.0f} mm wide"
            return ""

        self._closed_at = self._robot.now()
        self._move(KNUCKLE_CLOSED, lambda: not fault())
        if reason := fault():
            raise RefusalError(f"the grasp missed: {reason}")
        self._gap = self._gap_now()

    def require_bottle(self) -> None:
        if not abs((gap := self._gap_now()) - self._gap) < SLIP:
            raise RefusalError(
                f"the bottle has slipped: the fingers' gap went from {1000 * self._gap:.0f} to {1000 * gap:.0f} mm"
            )

    def open(self) -> None:
        self._move(0.0, lambda: self._robot.knuckle() <= OPEN_KNUCKLE)
        if self._robot.knuckle() > OPEN_KNUCKLE:
            raise RefusalError("the gripper did not open")
        self._opened_at = self._robot.now()

    def _move(self, knuckle: float, has_arrived: Callable[[], bool]) -> None:
        robot = self._robot
        robot.grip(knuckle)
        place, since, start = robot.knuckle(), robot.now(), robot.now()
        while robot.now() - since < (SETTLED if has_arrived() else STUCK):
            robot.sleep(POLL)
            if abs(robot.knuckle() - place) > STILL:
                place, since = robot.knuckle(), robot.now()
            if robot.now() - start > LONGEST:
                raise RefusalError("the fingers do not come to rest")

    def _gap_now(self) -> float:
        return float(finger_gap(self._robot.knuckle()))

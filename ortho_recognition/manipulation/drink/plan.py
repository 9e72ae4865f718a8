"""The steps of the task, and what they were planned on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.timing import Trajectory
from ortho_recognition.manipulation.drink.obstacles import Obstacles
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop

UPPER_PART = 0.7  # of a bottle's height: one that lies does not reach above it
STRAYED = 0.015  # metres


@dataclass(frozen=True)
class Step:
    """A "pour" runs its trajectory, waits, and runs it backwards."""

    name: str
    kind: Literal["move", "close", "pour", "open"]
    trajectory: Trajectory | None = None
    cup: int = 0
    holding: bool = False


@dataclass(frozen=True)
class Grasp:
    """The hand's waypoint and the joints at the bottle's place, and the spheres of the bottle in the hand's frame."""

    bottle: SeenObject
    waypoint: Array
    joints: Array
    held: Array


@dataclass(frozen=True)
class Plan:
    """From the joint angles `start` to `home`. `left_out` says why any cups get nothing."""

    steps: list[Step]
    start: Array
    home: Array
    seen: Tabletop
    obstacles: Obstacles
    grasp: Grasp
    left_out: list[str]

    def require_bottle_back(self, before: Tabletop, now: Tabletop) -> None:
        """The fingers cannot feel a bottle turn between them. One that then falls or strays shows in a last look."""
        bottle = self.grasp.bottle

        def upper_points(points: Array) -> int:
            near = bottle.from_axis(points) < bottle.radius + STRAYED
            shares = (points[near, 2] - bottle.bottom) / bottle.box.size[2]
            return int(np.count_nonzero((shares > UPPER_PART) & (shares < 1)))

        if upper_points(now.points) < upper_points(before.points) / 3:
            raise RefusalError("the bottle is not standing in its place, so it may have slipped and spilled")

"""The steps of the whole task, and whether they still fit the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.timing import Trajectory
from ortho_recognition.manipulation.drink.obstacles import Obstacles
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import MOVED, SeenObject, Tabletop

NEW_POINT_GAP = 0.04  # metres from every point of the first look
UPPER_PART = 0.7  # of a bottle's height: one that lies does not reach above it


@dataclass(frozen=True)
class Step:
    """A "pour" runs its trajectory, waits, and runs it backwards. A "close" has the spheres of what it takes."""

    name: str
    kind: Literal["move", "close", "pour", "open"]
    trajectory: Trajectory | None = None
    cup: int = 0
    held: Array | None = None


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    home: Array
    seen: Tabletop
    bottle: SeenObject
    left_out: list[str]

    def require_valid_for(self, arm: Arm, now: Tabletop, settings: DrinkSettings) -> None:
        """Refuse if a second look shows other objects, a cup that is no longer fit, or something new in the way."""
        now.require_same_as(self.seen)
        now.bottle(settings)
        cups, faults = now.cups(settings)
        if not {step.cup for step in self.steps if step.cup} <= {cup.id for cup in cups}:
            raise RefusalError(f"a cup has changed since the plan: {'; '.join(faults)}")
        # Only what is new: noise alone would bring an old obstacle within the margin of a tight path.
        gaps = KDTree(self.seen.points).query(now.points, distance_upper_bound=NEW_POINT_GAP)[0]
        obstacles, held = Obstacles(arm, Tabletop([self.bottle], now.points[np.isinf(gaps)]), self.bottle, []), None
        for step in self.steps:
            if step.trajectory is None:
                held = step.held
            elif hit := obstacles.hit(step.trajectory.positions, held, reaching_in=True):
                raise RefusalError(f"since the plan, {hit} has come into the way of '{step.name}'")

    def require_bottle_back(self, now: Tabletop) -> None:
        """The fingers cannot feel a bottle turn between them. One that then falls or strays shows in a last look."""
        bottle = self.bottle

        def upper_points(points: Array) -> int:
            near = np.linalg.norm(points[:, :2] - bottle.box.centre[:2], axis=1) < bottle.radius + MOVED
            shares = (points[near, 2] - bottle.bottom) / bottle.box.size[2]
            return int(np.count_nonzero((shares > UPPER_PART) & (shares < 1)))

        if upper_points(now.points) < upper_points(self.seen.points) / 3:
            raise RefusalError("the bottle is not standing in its place, so it may have slipped and spilled")

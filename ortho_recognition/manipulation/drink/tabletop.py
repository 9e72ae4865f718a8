"""What the robot has seen, and which of it may be poured from and into."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.category import category_name, same_category
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.calibration import Calibration
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.drink.settings import DrinkSettings

NARROWEST_CUP = 0.05
FLATTEST_CUP = 0.75  # height over width. A bowl that was never taught is easily taken for a cup
RIM_DEPTH = 0.015  # metres under a cup's top, above which a surface across it is a lid or its own base
MOUTH = 0.55  # of a cup's radius
LEAST_INSIDE, LEAST_OPEN = 12, 0.85  # points seen through the mouth, and their share of those and the ones across it


@dataclass(frozen=True)
class SeenObject:
    id: int
    category: str
    confidence: float
    box: Box
    problem: str = ""

    @property
    def top(self) -> float:
        return float(self.box.centre[2] + self.box.size[2] / 2)

    @property
    def bottom(self) -> float:
        return float(self.box.centre[2] - self.box.size[2] / 2)

    @property
    def radius(self) -> float:
        """Of a round object."""
        return float(self.box.size[:2].min() / 2)

    def is_a(self, typed: str) -> bool:
        return same_category(self.category, category_name(typed))

    def from_axis(self, points: Array) -> Array:
        """The level distance of (N, 3) points."""
        return np.hypot(*(points[:, :2] - self.box.centre[:2]).T)


@dataclass(frozen=True)
class Tabletop:
    """In the base's frame, with the calibration corrected and the arm left out. Points are (N, 3).

    Attributes:
        points: Every depth point in the arm's reach.
        view: The depth that they come from.
        blind: The fronts of whatever may stand in the holes of the depth.
        newcomers: The points of things that have come since the task began.
    """

    objects: list[SeenObject]
    points: Array
    view: DepthView
    blind: Array = field(default_factory=lambda: np.zeros((0, 3)))
    calibration: Calibration = field(default_factory=Calibration)
    newcomers: Array = field(default_factory=lambda: np.zeros((0, 3)))

    def bottles(self, settings: DrinkSettings) -> list[SeenObject]:
        """The surest first."""
        return sorted(self._usable(settings.bottle, settings, _bottle_fault)[0], key=lambda obj: -obj.confidence)

    def cups(self, settings: DrinkSettings) -> tuple[list[SeenObject], list[str]]:
        """Those to pour into, and why any others are left out."""
        return self._usable(settings.cup, settings, lambda cup: self._cup_fault(cup, settings))

    def _usable(
        self, typed: str, settings: DrinkSettings, fault_of: Callable[[SeenObject], str]
    ) -> tuple[list[SeenObject], list[str]]:
        category, usable, faults = category_name(typed), [], []
        for obj in self.objects:
            if obj.is_a(typed):
                doubt = f"is doubtful ({obj.confidence:.2f})" if obj.confidence < settings.min_confidence else ""
                problem = obj.problem or ("a box that is only an estimate" if obj.box.estimated else "")
                if fault := doubt or (problem and f"has {problem}") or fault_of(obj):
                    faults.append(f"{category} {obj.id} {fault}")
                else:
                    usable.append(obj)
        if not usable:
            seen = ", ".join(obj.category or "unknown" for obj in self.objects) or "nothing"
            raise RefusalError(f"there is no usable {category}: {'; '.join(faults) or f'in view are {seen}'}")
        return usable, faults

    def _cup_fault(self, cup: SeenObject, settings: DrinkSettings) -> str:
        if not cup.box.round:
            return "is lying on its side, is not round, or is too much hidden"
        if 2 * cup.radius < NARROWEST_CUP:
            return "is too narrow to pour into"
        if cup.box.size[2] < FLATTEST_CUP * 2 * cup.radius and not settings.any_shape:
            return "is as flat as a bowl"
        # The mouth must be seen to be open: the camera looks down into it.
        inside, across = mouth_counts(cup, self.points, self.view.eye)
        is_open = inside > max(LEAST_OPEN * (inside + across), LEAST_INSIDE)
        return "" if is_open else "is upturned, covered or full, or its opening is hidden"


def mouth_counts(cup: SeenObject, points: Array, eye: Array) -> tuple[int, int]:
    """How many points were seen through the middle of the cup's mouth, and how many lie across it or just over it."""
    heights, rays = points[:, 2] - cup.top, points - eye
    deep = (heights < -RIM_DEPTH) & (rays[:, 2] < 0)
    crossings = eye + rays[deep] * ((cup.top - eye[2]) / rays[deep, 2:])
    across = (cup.from_axis(points) < MOUTH * cup.radius) & (heights > -RIM_DEPTH) & (heights < 0.1)
    return int(np.count_nonzero(cup.from_axis(crossings) < MOUTH * cup.radius)), int(np.count_nonzero(across))


def _bottle_fault(bottle: SeenObject) -> str:
    is_upright = bottle.box.round and bottle.box.size[2] > 3 * bottle.radius
    return "" if is_upright else "is not a round bottle standing upright, or is too much hidden"

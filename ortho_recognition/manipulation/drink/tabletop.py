"""What the robot has seen, and which of it may be poured from and into."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.category import category_name, same_category
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.drink.settings import DrinkSettings

GRASPABLE = (0.025, 0.08)  # metres of diameter, for an 85 mm gripper
SHORTEST_BOTTLE = 0.13
NARROWEST_CUP = 0.05
RIM_DEPTH = 0.015  # metres under a cup's top, above which a surface across it is a lid or its own base
MOVED = 0.015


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


@dataclass(frozen=True)
class Tabletop:
    """The objects, and every depth point, (N, 3)."""

    objects: list[SeenObject]
    points: Array

    def bottle(self, settings: DrinkSettings) -> SeenObject:
        return max(self._usable(settings.bottle, settings, self._bottle_fault)[0], key=lambda obj: obj.confidence)

    def cups(self, settings: DrinkSettings) -> tuple[list[SeenObject], list[str]]:
        """Those to pour into, and why any others are left out."""
        return self._usable(settings.cup, settings, self._cup_fault)

    def require_same_as(self, earlier: "Tabletop") -> None:
        now, before = ({obj.id: obj for obj in tabletop.objects} for tabletop in (self, earlier))
        for object_id in sorted(now.keys() | before.keys()):
            if object_id not in now or object_id not in before:
                raise RefusalError(
                    f"object {object_id} has {'gone' if object_id in before else 'appeared'} since the plan"
                )
            shift = np.linalg.norm(now[object_id].box.centre - before[object_id].box.centre)
            if shift > MOVED or (before[object_id].category and now[object_id].category != before[object_id].category):
                raise RefusalError(f"object {object_id} has moved or changed since the plan")

    def _usable(
        self, typed: str, settings: DrinkSettings, fault_of: Callable[[SeenObject], str]
    ) -> tuple[list[SeenObject], list[str]]:
        category, usable, faults = category_name(typed), [], []
        for obj in self.objects:
            if same_category(obj.category, category):
                doubt = f"is doubtful ({obj.confidence:.2f})" if obj.confidence < settings.min_confidence else ""
                if fault := doubt or (obj.problem and f"has {obj.problem}") or fault_of(obj):
                    faults.append(f"{category} {obj.id} {fault}")
                else:
                    usable.append(obj)
        if not usable:
            seen = ", ".join(obj.category or "unknown" for obj in self.objects) or "nothing"
            raise RefusalError(f"there is no usable {category}: {'; '.join(faults) or f'in view are {seen}'}")
        return usable, faults

    def _bottle_fault(self, bottle: SeenObject) -> str:
        if not bottle.box.round or bottle.box.size[2] < max(3 * bottle.radius, SHORTEST_BOTTLE):
            return "is not a round bottle standing upright"
        if not GRASPABLE[0] < 2 * bottle.radius < GRASPABLE[1]:
            return f"is {2 * bottle.radius:.3f} m wide, and the gripper holds {GRASPABLE[0]} to {GRASPABLE[1]} m"
        return ""

    def _cup_fault(self, cup: SeenObject) -> str:
        if not cup.box.round:
            return "is lying on its side, or is not round"
        if 2 * cup.radius < NARROWEST_CUP:
            return "is too narrow to pour into"
        # The mouth must be seen to be open: nothing across or over it, and its rim in view on both sides.
        radii, heights = np.linalg.norm(self.points[:, :2] - cup.box.centre[:2], axis=1), self.points[:, 2] - cup.top
        across = np.count_nonzero((radii < 0.55 * cup.radius) & (heights > -RIM_DEPTH) & (heights < 0.1))
        rim = (
            self.points[(np.abs(radii - cup.radius) < 0.3 * cup.radius) & (heights > -RIM_DEPTH), :2]
            - cup.box.centre[:2]
        )
        sectors = np.unique((np.arctan2(rim[:, 1], rim[:, 0]) + np.pi) // (np.pi / 4))
        return "is upturned, covered or full, or its opening is hidden" if across > 3 or len(sectors) < 5 else ""

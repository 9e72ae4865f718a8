"""Plan the whole task before anything moves, trying other grasps and routes until one is clear."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.core.settings import boxes
from ortho_recognition.manipulation.arm import motions
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.timing import timed
from ortho_recognition.manipulation.drink.obstacles import Obstacles, box_between
from ortho_recognition.manipulation.drink.plan import Plan, Step
from ortho_recognition.manipulation.drink.pouring import pouring_path
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop

# From the line out of the base: a coarse sweep, then the gaps in it.
HEADINGS = np.radians([0, 25, -25, 50, -50, 75, -75, 100, -100, 12, -12, 37, -37, 62, -62, 87, -87])
GRASP_SHARE = 0.45  # of the bottle's height, near its centre of mass; at its shoulder, it slips when tilted
LOWEST_GRASP = 0.09  # metres over the table, for the wrist to clear it
STAND_OFF = 0.09
CLEARANCES = (0.035, 0.07)  # from a cup's rim to the bottle
CARRY_CLEARANCE = 0.05
SEARCH_SECONDS = 10.0


@dataclass(frozen=True)
class _Leg:
    name: str
    path: Array
    cup: int = 0


def plan_drink(arm: Arm, seen: Tabletop, home: Array, settings: DrinkSettings) -> Plan:
    """From the joint angles `home` and back to them. Raises RefusalError with the reason if there is no safe plan."""
    bottle, (cups, left_out) = seen.bottle(settings), seen.cups(settings)
    keep_out = [box_between(np.array(low), np.array(high)) for low, high in boxes("keep_out", settings.keep_out)]
    search = _Search(
        arm, Obstacles(arm, seen, bottle, keep_out), bottle, max(obj.top for obj in seen.objects if obj is not bottle)
    )
    reaching, carrying = search.run(
        home, sorted(cups, key=lambda cup: float(np.linalg.norm(cup.box.centre - bottle.box.centre)))
    )

    def steps(legs: list[_Leg]) -> list[Step]:
        return [
            Step(leg.name, "pour" if leg.cup else "move", timed(leg.path, settings.arm_speed), leg.cup) for leg in legs
        ]

    there = steps(reaching)
    names = ["back away", *["return home"] * (len(there) - 1)]
    back = [
        Step(name, "move", step.trajectory and step.trajectory.reversed())
        for name, step in zip(names, there[::-1], strict=True)
    ]
    grasp = Step("grasp", "close", held=_bottle_spheres(bottle, arm.hand_poses(reaching[-1].path[-1:])[0, 2, 3]))
    return Plan([*there, grasp, *steps(carrying), Step("release", "open"), *back], home, seen, bottle, left_out)


class _Search:
    def __init__(self, arm: Arm, obstacles: Obstacles, bottle: SeenObject, tallest: float) -> None:
        self._arm, self._obstacles, self._bottle, self._tallest = arm, obstacles, bottle, tallest
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self._failures: Counter[str] = Counter()
        self._goal = f"bottle {bottle.id}"

    def run(self, home: Array, cups: list[SeenObject]) -> tuple[list[_Leg], list[_Leg]]:
        """The legs that reach the bottle, and those that carry it."""
        if hit := self._obstacles.hit(home[None]):
            raise RefusalError(f"where it stands, the arm is too near to {hit}")
        bottle, blocked = self._bottle, ""
        height = max(GRASP_SHARE * bottle.box.size[2], LOWEST_GRASP)
        for turn in HEADINGS:
            grasp = np.array([*bottle.box.centre[:2], bottle.bottom + height, _bearing(bottle) + turn, 0])
            for reaching in self._ways_to_grasp(grasp, home):
                if carrying := self._carry(grasp, reaching[-1].path[-1], cups):
                    return reaching, carrying
                blocked = self._reason()
                self._failures.clear()
        raise RefusalError(blocked or self._reason())

    def _reason(self) -> str:
        hits = [what for what, _ in self._failures.most_common(3) if what != "reach"]
        return f"no way to {self._goal} is clear of {' or '.join(hits)}" if hits else f"{self._goal} is out of reach"

    def _ways_to_grasp(self, grasp: Array, home: Array) -> Iterator[list[_Leg]]:
        before = grasp - STAND_OFF * np.array([np.cos(grasp[3]), np.sin(grasp[3]), 0, 0, 0])
        above = _at_height(before, max(self._tallest, self._bottle.top) + 0.12)
        for joints in self._arm.solutions(motions.hand_pose(grasp), home):
            if (out := self._clear(motions.line(grasp, before), joints, reaching_in=True)) is None:
                continue
            up = self._clear(motions.line(before, above), out[-1], reaching_in=True)
            for ending in ([] if up is None else [up[::-1]], []):
                if (route := self._joint_route(home, ending[0][0] if ending else out[-1])) is not None:
                    yield [
                        *(_Leg("reach for the bottle", path) for path in route + ending),
                        _Leg("approach", out[::-1]),
                    ]
                    break

    def _joint_route(self, start: Array, end: Array) -> list[Array] | None:
        """Straight in joint space, else with some joints first, else through a point off the line."""
        firsts = ([1, 0, 0, 1, 1, 1], [0, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1])
        vias = [np.where(first, end, start) for first in firsts]
        vias += list((start + end) / 2 + np.random.default_rng(0).uniform(-0.9, 0.9, (6, 6)))
        for stops in ([start, end], *([start, via.clip(-self._arm.limits, self._arm.limits), end] for via in vias)):
            paths = [motions.joint_line(a, b) for a, b in pairwise(stops) if np.abs(a - b).max() > 1e-3]
            if all(self._is_clear(path) for path in paths):
                return paths
        return None

    def _carry(self, grasp: Array, joints: Array, cups: list[SeenObject]) -> list[_Leg] | None:
        bottle, under_hand = self._bottle, grasp[2] - self._bottle.bottom
        held = _bottle_spheres(bottle, grasp[2])
        high = self._tallest + CARRY_CLEARANCE + under_hand
        lifted = _at_height(grasp, max(cups[0].top + CLEARANCES[0] + under_hand, grasp[2] + CARRY_CLEARANCE))
        if (lift := self._clear(motions.line(grasp, lifted), joints, held)) is None:
            return None
        legs, at = [_Leg("lift", lift)], lifted
        for cup in cups:
            self._goal = f"cup {cup.id}"
            if (found := self._pour(cup, at, legs[-1].path[0 if legs[-1].cup else -1], held, under_hand, high)) is None:
                return None
            legs, at = legs + found[0], found[1]
        self._goal = f"bottle {bottle.id}"
        back = self._route(at, lifted, legs[-1].path[0], held, high)
        if back is None or np.abs(back[-1][-1] - lift[-1]).max() > 1e-3:
            return None
        return [*legs, *(_Leg("carry the bottle back", path) for path in back), _Leg("put it down", lift[::-1])]

    def _pour(
        self, cup: SeenObject, start: Array, joints: Array, held: Array, under_hand: float, high: float
    ) -> tuple[list[_Leg], Array] | None:
        height = self._bottle.box.size[2]
        for clearance, turn, side in product(CLEARANCES, HEADINGS, (1, -1)):
            heading = np.unwrap([start[3], _bearing(cup) + turn])[1]
            mouth = np.append(cup.box.centre[:2], cup.top + clearance)
            tilting = pouring_path(mouth, heading, side, height - under_hand, height, self._bottle.radius)
            # The tilt is the likelier to fail, so it is tried first, from where an unchecked carry would end.
            arrival = motions.followed(self._arm, motions.arc(start, tilting[0]), joints)
            tilt = self._clear(tilting, arrival[-1], held) if arrival is not None else None
            route = self._route(start, tilting[0], joints, held, high) if tilt is not None else None
            if tilt is not None and route is not None and np.abs(route[-1][-1] - tilt[0]).max() < 1e-3:
                carrying = [_Leg(f"carry to cup {cup.id}", path) for path in route]
                return [*carrying, _Leg(f"pour into cup {cup.id}", tilt, cup.id)], tilting[0]
        return None

    def _route(self, start: Array, end: Array, joints: Array, held: Array, high: float) -> list[Array] | None:
        """With the bottle upright: directly, else over the top of everything."""
        routes = [[motions.arc(start, end)], [motions.line(start, end)]]
        for level in (max(high, start[2], end[2]) + extra for extra in (0.01, 0.12, 0.25)):
            first, second = _at_height(start, level), _at_height(end, level)
            routes.append([motions.line(start, first), motions.arc(first, second), motions.line(second, end)])
        for route in routes:
            paths: list[Array] = []
            for waypoints in route:
                if (path := self._clear(waypoints, paths[-1][-1] if paths else joints, held)) is None:
                    break
                paths.append(path)
            else:
                return paths
        return None

    def _clear(
        self, waypoints: Array, joints: Array, held: Array | None = None, reaching_in: bool = False
    ) -> Array | None:
        path = motions.followed(self._arm, waypoints, joints)
        self._failures["reach"] += path is None
        return path if path is not None and self._is_clear(path, held, reaching_in) else None

    def _is_clear(self, path: Array, held: Array | None = None, reaching_in: bool = False) -> bool:
        if time.monotonic() > self._deadline:
            raise RefusalError(f"{self._reason()}, in {SEARCH_SECONDS:g} s of search")
        # A glance at a few waypoints rejects most paths.
        if hit := self._obstacles.hit(path[::-8], held, reaching_in) or self._obstacles.hit(path, held, reaching_in):
            self._failures[hit] += 1
        return not hit


def _bottle_spheres(bottle: SeenObject, hand_height: float) -> Array:
    """Rows of x, y, z and radius in the hand's frame."""
    heights = np.linspace(bottle.bottom + bottle.radius, bottle.top - bottle.radius, 12)
    return np.array([[hand_height - height, 0, 0, 1.15 * bottle.radius] for height in heights])


def _bearing(obj: SeenObject) -> float:
    return float(np.arctan2(obj.box.centre[1], obj.box.centre[0]))


def _at_height(waypoint: Array, height: float) -> Array:
    return np.array([*waypoint[:2], height, *waypoint[3:]])

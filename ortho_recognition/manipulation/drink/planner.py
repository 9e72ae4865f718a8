"""Plan the whole task before anything moves, trying other grasps and routes until one is clear."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm import motions
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.timing import timed
from ortho_recognition.manipulation.drink.grasp import choose_grip
from ortho_recognition.manipulation.drink.obstacles import Obstacles
from ortho_recognition.manipulation.drink.plan import Grasp, Plan, Step
from ortho_recognition.manipulation.drink.pouring import pouring_path
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop

HEADINGS = np.radians(np.arange(-143, 144, 13))  # of a pour, from the line out of the base
STAND_OFFS = (0.09, 0.02)  # metres that the hand goes straight in; with the least, it comes down beside the bottle
CLEARANCES = (0.035, 0.07, 0.1)  # from a cup's rim to the bottle
CARRY_CLEARANCE = 0.05
NEIGHBOURHOOD = 0.5  # metres around the bottle and the cups, in which other things are flown over
CARRY_TRIES = 2
SEARCH_SECONDS = 10.0  # of the processor


@dataclass(frozen=True)
class _Leg:
    name: str
    path: Array
    cup: int = 0


def plan_drink(arm: Arm, seen: Tabletop, home: Array, settings: DrinkSettings) -> Plan:
    """From the joint angles `home` and back to them. Raises RefusalError with the reason if there is no safe plan."""
    return plan_from_start(arm, seen, home, home, settings)


def plan_from_start(arm: Arm, seen: Tabletop, start: Array, home: Array, settings: DrinkSettings) -> Plan:
    grip, (cups, left_out) = choose_grip(seen, settings), seen.cups(settings)
    bottle, blocked = grip.bottle, ""
    search = _Search(arm, seen, bottle, cups, settings)
    search.require_clear(start)
    failed_carries = Counter[tuple[float, ...]]()
    for waypoint in grip.waypoints():
        solutions = arm.solutions(motions.hand_poses(waypoint[None])[0], start)
        for joints in solutions if len(solutions) and search.hand_is_clear(waypoint[None], reaching_in=True) else ():
            grasp = Grasp(bottle, waypoint, joints, grip.held(waypoint))
            # The pours depend on how the bottle is held and the arm is folded, and little on where the hand came from.
            kind = (*waypoint[[2, 5]], *np.sign(np.sin(joints[[2, 4]])))
            if failed_carries[kind] >= CARRY_TRIES or (out := search.way_out(grasp, start)) is None:
                continue
            leaving = out if start is home else search.way_out(grasp, home)
            if leaving is not None and (carrying := search.carry(grasp, joints, cups)):
                names = ["reach for the bottle"] * (len(out) - 1) + ["approach"]
                reaching = [_Leg(name, path[::-1]) for name, path in zip(names, out[::-1], strict=True)]
                steps = [*search.steps(reaching), Step("grasp", "close"), *search.ending(carrying, leaving)]
                return Plan(steps, start, home, seen, search.obstacles, grasp, left_out)
            failed_carries[kind] += search.has_tried_a_pour
            blocked = search.give_up()
    raise RefusalError(blocked or search.give_up())


def plan_with_bottle(
    arm: Arm, seen: Tabletop, start: Array, earlier: Plan, cups: list[SeenObject], settings: DrinkSettings
) -> Plan:
    """For an arm that has stopped at `start` with the bottle upright in its hand."""
    search = _Search(arm, seen, earlier.grasp.bottle, cups, settings)
    leaving = search.way_out(earlier.grasp, earlier.home)
    if leaving is None or (carrying := search.carry(earlier.grasp, start, cups)) is None:
        raise RefusalError(search.give_up())
    return replace(earlier, steps=search.ending(carrying, leaving), start=start, seen=seen, obstacles=search.obstacles)


def plan_home(arm: Arm, seen: Tabletop, start: Array, earlier: Plan, settings: DrinkSettings) -> Plan:
    """For an arm that has stopped at `start` after it let go of the bottle."""
    search = _Search(arm, seen, earlier.grasp.bottle, [], settings)
    search.require_clear(start)
    if (route := search.joint_route(start, earlier.home)) is None:
        raise RefusalError(search.give_up("the arm's first place"))
    steps = search.steps([_Leg("return home", path) for path in route])
    return replace(earlier, steps=steps, start=start, seen=seen, obstacles=search.obstacles)


class _Search:
    def __init__(
        self, arm: Arm, seen: Tabletop, bottle: SeenObject, cups: list[SeenObject], settings: DrinkSettings
    ) -> None:
        self._deadline = time.thread_time() + SEARCH_SECONDS
        self._arm, self._bottle, self._speed = arm, bottle, settings.arm_speed
        self.obstacles = Obstacles(arm, seen, bottle, settings)
        places = np.array([obj.box.centre for obj in (bottle, *cups)])
        around = [obj for obj in seen.objects if obj.id != bottle.id and obj.from_axis(places).min() < NEIGHBOURHOOD]
        self._tallest = max((obj.top for obj in around), default=bottle.bottom)
        self._failures: Counter[str] = Counter()
        self._tried_tiltings: dict[tuple[float, ...], tuple[Array, str]] = {}
        self._goal = f"bottle {bottle.id}"

    @property
    def has_tried_a_pour(self) -> bool:
        return self._goal.startswith("cup")

    def require_clear(self, joints: Array) -> None:
        if hit := self.obstacles.hit(joints[None]):
            raise RefusalError(f"where it stands, the arm is too near to {hit}")

    def give_up(self, goal: str = "") -> str:
        """Why the tries since the last call have failed."""
        hits, goal = [what for what, _ in self._failures.most_common(3) if what != "reach"], goal or self._goal
        self._failures.clear()
        return f"no way to {goal} is clear of {' or '.join(hits)}" if hits else f"{goal} is out of reach"

    def steps(self, legs: list[_Leg], holding: bool = False) -> list[Step]:
        return [
            Step(leg.name, "pour" if leg.cup else "move", timed(leg.path, self._speed), leg.cup, holding)
            for leg in legs
            if np.ptp(leg.path, axis=0).max() > 1e-4
        ]

    def ending(self, carrying: list[_Leg], leaving: list[Array]) -> list[Step]:
        """The steps from the grasp on."""
        back = [_Leg("return home" if number else "back away", path) for number, path in enumerate(leaving)]
        return [*self.steps(carrying, holding=True), Step("release", "open", holding=True), *self.steps(back)]

    def way_out(self, grasp: Grasp, end: Array) -> list[Array] | None:
        """Paths of the open hand from around the bottle to the joint angles `end`."""
        at, over = grasp.waypoint, max(self._tallest, self._bottle.top) + 0.12
        for stand_off in STAND_OFFS if self._is_clear(grasp.joints[None], reaching_in=True) else ():
            before = at - stand_off * np.append(motions.hand_poses(at[None])[0, :3, 2], np.zeros(4))
            stops = [at, before, _at_height(before, over)]
            paths: list[Array] = []
            for waypoints in (motions.line(*pair) for pair in pairwise(stops)):
                if (path := self._clear(waypoints, paths[-1][-1] if paths else grasp.joints, reaching_in=True)) is None:
                    break
                paths.append(path)
            for count in range(len(paths), 0, -1):
                if (route := self.joint_route(end, paths[count - 1][-1])) is not None:
                    return [*paths[:count], *(path[::-1] for path in route[::-1])]
        return None

    def joint_route(self, start: Array, end: Array) -> list[Array] | None:
        """Straight in joint space, else with some joints first, else through a point off the line."""
        if not self._is_clear(end[None]):
            return None
        firsts = ([1, 0, 0, 1, 1, 1], [0, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1])
        vias = [np.where(first, end, start) for first in firsts]
        vias += list((start + end) / 2 + np.random.default_rng(0).uniform(-0.9, 0.9, (6, 6)))
        for stops in ([start, end], *([start, via.clip(-self._arm.limits, self._arm.limits), end] for via in vias)):
            paths = [motions.joint_line(a, b) for a, b in pairwise(stops) if np.abs(a - b).max() > 1e-3]
            if all(self._is_clear(path) for path in paths):
                return paths
        return None

    def carry(self, grasp: Grasp, joints: Array, cups: list[SeenObject]) -> list[_Leg] | None:
        """From `joints`, with the bottle in hand, past every cup and back to the bottle's place."""
        bottle, held, under_hand = self._bottle, grasp.held, grasp.waypoint[2] - self._bottle.bottom
        cups = sorted(cups, key=lambda cup: float(np.linalg.norm(cup.box.centre - bottle.box.centre)))
        high, first_rim = self._tallest + CARRY_CLEARANCE + under_hand, cups[0].top if cups else bottle.bottom
        level = max(first_rim + CLEARANCES[0] + under_hand, grasp.waypoint[2] + CARRY_CLEARANCE)
        lifted, self._goal = _at_height(grasp.waypoint, level), f"bottle {bottle.id}"
        start = motions.upright_waypoint(self._arm.hand_poses(joints[None])[0], lifted)
        at = _at_height(start, max(start[2], level))
        lift = self._clear(motions.line(start, at), joints, held)
        down = lift if joints is grasp.joints else self._clear(motions.line(grasp.waypoint, lifted), grasp.joints, held)
        if lift is None or down is None:
            return None
        legs, joints = [_Leg("lift", lift)], lift[-1]
        for cup in cups:
            self._goal = f"cup {cup.id}"
            if (found := self._pour(cup, at, joints, held, under_hand, high)) is None:
                return None
            legs, at, joints = legs + found[0], found[1], found[0][-1].path[0]
        self._goal = f"bottle {bottle.id}"
        back = self._route(at, lifted, joints, held, high)
        if back is None or np.abs(back[-1][-1] - down[-1]).max() > 1e-3:
            return None
        return [*legs, *(_Leg("carry the bottle back", path) for path in back), _Leg("put it down", down[::-1])]

    def hand_is_clear(self, waypoints: Array, held: Array | None = None, reaching_in: bool = False) -> bool:
        return self._note(self.obstacles.hand_hit(waypoints, held, reaching_in))

    def _pour(
        self, cup: SeenObject, start: Array, joints: Array, held: Array, under_hand: float, high: float
    ) -> tuple[list[_Leg], Array] | None:
        for tilting in self._tiltings(cup, start, held, under_hand):
            # The tilt is the likelier to fail, so it is tried first, coarsely, from where an unchecked carry would end.
            arrival = motions.followed(
                self._arm, np.vstack([start, motions.arc(tilting[0], start)[::3][::-1]]), joints, 3
            )
            coarse = None if arrival is None else motions.followed(self._arm, tilting[::4], arrival[-1], 3)
            if not self._note("reach" if coarse is None else self.obstacles.hit(coarse, held)):
                continue
            assert coarse is not None
            tilt = self._clear(tilting, coarse[0], held)
            route = self._route(start, tilting[0], joints, held, high) if tilt is not None else None
            if tilt is not None and route is not None and np.abs(route[-1][-1] - tilt[0]).max() < 1e-3:
                carrying = [_Leg(f"carry to cup {cup.id}", path) for path in route]
                return [*carrying, _Leg(f"pour into cup {cup.id}", tilt, cup.id)], tilting[0]
        return None

    def _tiltings(self, cup: SeenObject, start: Array, held: Array, under_hand: float) -> Iterator[Array]:
        """Those that the hand alone is clear for. The lowest come first, and of those the ones that turn it least."""
        height, bearing = self._bottle.box.size[2], np.unwrap([_bearing(self._bottle), _bearing(cup)])[1]
        headings = sorted(bearing + HEADINGS, key=lambda heading: abs(heading - start[3]))
        for clearance, heading, side in product(CLEARANCES, headings, (1, -1)):
            if (key := (cup.id, under_hand, start[5], clearance, heading, side)) not in self._tried_tiltings:
                mouth, upright = (
                    np.append(cup.box.centre[:2], cup.top + clearance),
                    np.array([0, 0, 0, heading, *start[4:]]),
                )
                tilting = pouring_path(mouth, upright, side, height - under_hand, height, self._bottle.radius)
                self._tried_tiltings[key] = tilting, self.obstacles.hand_hit(tilting[::-6], held)
            if self._note(self._tried_tiltings[key][1]):
                yield self._tried_tiltings[key][0]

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
        if not self.hand_is_clear(waypoints[::-4], held, reaching_in):
            return None
        if (path := motions.followed(self._arm, waypoints, joints)) is None:
            self._note("reach")
        return path if path is not None and self._is_clear(path, held, reaching_in) else None

    def _is_clear(self, path: Array, held: Array | None = None, reaching_in: bool = False) -> bool:
        # A glance at a few waypoints rejects most paths.
        return all(
            self._note(self.obstacles.hit(part, held, reaching_in)) for part in (path[::-8], path)[len(path) == 1 :]
        )

    def _note(self, hit: str) -> bool:
        """Whether nothing was hit."""
        if time.thread_time() > self._deadline:
            raise RefusalError(f"{self.give_up()}, in {SEARCH_SECONDS:g} s of search")
        if hit:
            self._failures[hit] += 1
        return not hit


def _bearing(obj: SeenObject) -> float:
    return float(np.arctan2(obj.box.centre[1], obj.box.centre[0]))


def _at_height(waypoint: Array, height: float) -> Array:
    return np.array([*waypoint[:2], height, *waypoint[3:]])

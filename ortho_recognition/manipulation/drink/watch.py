"""Compare what the camera sees now with what a plan was made on. It goes by depth alone, whatever the arm hides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ortho_recognition.core.arrays import Array
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.sphere_checks import PointSets
from ortho_recognition.manipulation.drink.obstacles import BERTH, TABLE_NOISE
from ortho_recognition.manipulation.drink.plan import Plan, Step
from ortho_recognition.manipulation.drink.survey import ARM_SKIN, in_reach, touching
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop, mouth_counts
from ortho_recognition.manipulation.drink.unseen import with_backs

STRIDE = 2  # every other cell is 7 mm at a metre
NEW_GAP = 0.025  # metres from all that is known, beyond which a point is new
SPECK, LEAST_NEIGHBOURS = 0.025, 8  # a new point counts if it has so many others within so many metres
SAME_SURFACE = 0.012  # metres
HIDDEN = 0.07  # metres in front of a point, beyond which another thing hides it
LEAST_SHOWN, MOST_VACATED = 30, 0.25  # points of an object, and the share of them that may be gone


class Watch:
    def __init__(self, arm: Arm, plan: Plan) -> None:
        self._arm, self._plan = arm, plan
        self._objects = {obj.id: obj for obj in plan.seen.objects}
        self._surfaces: dict[int, Array] = {}

    def fault(self, view: DepthView, arm_spheres: Array, joints: Array, steps: Sequence[Step]) -> str:
        """Why the steps that remain must not go on from `joints`, or nothing.

        `arm_spheres` cover the arm and what it held when the view was taken, as rows of x, y, z and radius.
        """
        if name := self.blocked(self.newcomers(view, arm_spheres), joints, steps, BERTH):
            return f"something has come into the way of '{name}'"
        cups = [self._objects[step.cup] for step in steps if step.cup]
        bottle = [self._plan.grasp.bottle for step in steps if step.kind == "close"]
        for obj in (*bottle, *cups):
            if self.has_left(obj, view, arm_spheres):
                return f"{obj.category} {obj.id} has moved"
        return next(
            (f"{cup.category} {cup.id} has been covered" for cup in cups if _is_covered(cup, view, arm_spheres)), ""
        )

    def newcomers(self, view: DepthView, arm_spheres: Array) -> Array:
        """(N, 3) points that are neither the arm nor anything that the plan allows for."""
        points = self._plan.obstacles.unexplained(in_reach(view.thinned(STRIDE).points), NEW_GAP)
        return without_specks(points[~touching(points, arm_spheres, ARM_SKIN)])

    def blocked(self, points: Array, joints: Array, steps: Sequence[Step], gap: float) -> str:
        """The name of the first step that comes within `gap` of the points, or nothing."""
        cloud = PointSets([with_backs(points, self._plan.seen.view.eye)], [gap])
        for step in steps if len(points) else ():
            if step.trajectory is not None:
                # A pour comes back the way it went.
                is_under_way = step is steps[0] and step.kind == "move"
                path = step.trajectory.ahead_of(joints) if is_under_way else step.trajectory.positions
                if cloud.touched(self._arm.covering(path[::-2], self._plan.grasp.held if step.holding else None)) >= 0:
                    return step.name
        return ""

    def has_left(self, obj: SeenObject, view: DepthView, arm_spheres: Array) -> bool:
        """Whether much of the object's surface is no longer there, of the part that nothing hides."""
        if obj.id not in self._surfaces:
            points = self._plan.seen.points
            own = points[(obj.box.distances(points) < 0.005) & (points[:, 2] > obj.bottom + TABLE_NOISE)]
            self._surfaces[obj.id] = own[:: len(own) // 300 + 1]
        surface = self._surfaces[obj.id]
        cells, past = view.project(surface)[0], view.beyond(surface)
        met = view.eye + view.rays.reshape(-1, 3)[cells] * view.depth.reshape(-1, 1)[cells]
        shown = (past > -HIDDEN) & ~touching(met, arm_spheres, ARM_SKIN)
        if shown.sum() < LEAST_SHOWN or not len(doubted := surface[shown & (np.abs(past) > SAME_SURFACE)]):
            return False
        around = view.points[np.abs(view.points[:, 0] - obj.box.centre[0]) < obj.box.size.max()]
        around = around[np.abs(around[:, 1] - obj.box.centre[1]) < obj.box.size.max()]
        gaps = KDTree(around, balanced_tree=False).query(doubted, distance_upper_bound=SAME_SURFACE)[0]
        return bool(np.isinf(gaps).sum() > MOST_VACATED * shown.sum())

    def updated(self, now: Tabletop, view: DepthView, arm_spheres: Array) -> Tabletop:
        """What is seen now, with what was seen before and may still be there, since the arm may hide it."""
        before = self._plan.seen
        kept = [obj for obj in before.objects if not self.has_left(obj, view, arm_spheres)]
        added = [
            obj
            for obj in now.objects
            if not any(old.id == obj.id or old.box.distances(obj.box.centre) < 0.01 for old in kept)
        ]
        new = self.newcomers(view, arm_spheres)
        for obj in (obj for obj in added if obj.category):
            new = new[obj.box.distances(new) > NEW_GAP]

        def remaining(points: Array) -> Array:
            return points[~(view.beyond(points) > SAME_SURFACE)]

        return replace(
            now,
            objects=kept + added,
            points=np.vstack([now.points, before.points[~(view.beyond(before.points) > -SAME_SURFACE)]]),
            blind=np.vstack([now.blind, remaining(before.blind)]),
            newcomers=np.vstack([new, remaining(before.newcomers)]),
        )


def without_specks(points: Array) -> Array:
    return points[KDTree(points).query_ball_point(points, SPECK, return_length=True) > LEAST_NEIGHBOURS]


def _is_covered(cup: SeenObject, view: DepthView, arm_spheres: Array) -> bool:
    points = view.thinned(STRIDE).points
    points = points[cup.from_axis(points) < 2 * cup.radius]
    inside, across = mouth_counts(cup, points[~touching(points, arm_spheres, ARM_SKIN)], view.eye)
    return across > max(2 * inside, LEAST_NEIGHBOURS)

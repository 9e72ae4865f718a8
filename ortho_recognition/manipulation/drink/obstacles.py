"""What the arm, and the bottle in its hand, must keep clear of."""

import numpy as np
from scipy.spatial import KDTree

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.manipulation.arm.kinematics import HAND, Arm
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop

MARGIN = 0.01  # metres, on top of what the spheres add to the arm
VOXEL = 0.02
REACH = 1.45  # metres from the base: the arm, its gripper and a bottle
ARM_SKIN = 0.025  # depth points this near to the arm are the arm
TABLE_NOISE = 0.02
FIRST_FREE_BODY = 2  # the base and the shoulder cannot move towards anything
# Neighbouring links are built to clear each other. These are the pairs that can meet.
SELF_COLLIDING = [(0, 3), (1, 3), *((a, b) for a in (0, 1, 2) for b in (4, 5, HAND)), (3, HAND)]


def without_the_arm(seen: Tabletop, arm: Arm, joints: Array) -> Tabletop:
    centres, tree = (
        arm.spheres(joints[None])[0],
        KDTree(np.vstack([seen.points, *(obj.box.centre for obj in seen.objects)])),
    )
    is_arm = np.zeros(tree.n, bool)
    is_arm[np.concatenate(tree.query_ball_point(centres, arm.radii + ARM_SKIN)).astype(int)] = True
    objects = [obj for obj, own in zip(seen.objects, is_arm[len(seen.points) :], strict=True) if not own]
    return Tabletop(objects, seen.points[~is_arm[: len(seen.points)]])


def box_between(low: Array, high: Array) -> Box:
    pose = np.eye(4)
    pose[:3, 3] = (low + high) / 2
    return Box(pose, high - low)


class Obstacles:
    """The table, every object, the user's keep-out boxes, and all other depth points in reach."""

    def __init__(self, arm: Arm, seen: Tabletop, bottle: SeenObject, keep_out: list[Box]) -> None:
        self._arm, self._bottle = arm, bottle
        self._solids = {f"object {obj.id}": obj.box for obj in seen.objects if obj is not bottle}
        self._solids |= {f"keep-out box {number}": box for number, box in enumerate(keep_out, 1)}
        level = min(obj.bottom for obj in seen.objects)
        points = seen.points[np.linalg.norm(seen.points, axis=1) < REACH]
        on_table = np.abs(points[:, 2] - level) < TABLE_NOISE
        # A table at or under the base's level is taken to go on for ever, since the camera sees only part of it.
        known = points[on_table, :2] if level > 0.05 and on_table.any() else np.array([[-9, -9], [9, 9]])
        self._table = box_between(np.append(known.min(axis=0), level - 2), np.append(known.max(axis=0), level))
        others = points[~on_table & (bottle.box.distances(points) > TABLE_NOISE)]
        cells = (np.floor(others / VOXEL).astype(np.int64) + 512) @ [1 << 20, 1 << 10, 1]
        self._points = KDTree(others[np.unique(cells, return_index=True)[1]])

    def hit(self, path: Array, held: Array | None = None, reaching_in: bool = False) -> str:
        """What a path of joint angles, (N, 6), runs into, or nothing.

        Args:
            held: The bottle's spheres in the hand's frame, as rows of x, y, z and radius. Else it is on the table.
            reaching_in: The fingers are meant to go around the bottle.
        """
        arm, count = self._arm, 0 if held is None else len(held)
        centres = arm.spheres(path, None if held is None else held[:, :3])
        radii = arm.radii if held is None else np.append(arm.radii, held[:, 3])
        bodies = np.append(arm.bodies, np.full(count, HAND))
        free, is_arm = bodies >= FIRST_FREE_BODY, np.arange(len(radii)) < len(arm.radii)

        def touches(box: Box, spheres: Array) -> bool:
            return bool((box.distances(centres[:, spheres]) < radii[spheres] + MARGIN).any())

        if touches(self._table, free & is_arm):
            return "the table"
        if held is None and touches(self._bottle.box, free & ((bodies < HAND) | (not reaching_in))):
            return "the bottle"
        if name := next((name for name, box in self._solids.items() if touches(box, free)), ""):
            return name
        # One point stands for its whole voxel.
        nearest = self._points.query(centres[:, free], distance_upper_bound=radii.max() + MARGIN + VOXEL)[0]
        if (nearest < radii[free] + MARGIN + VOXEL / 2).any():
            return "something that the camera sees"
        return (
            "the arm itself" if any(_meet(centres, radii, bodies == a, bodies == b) for a, b in SELF_COLLIDING) else ""
        )


def _meet(centres: Array, radii: Array, first: Array, second: Array) -> bool:
    a, b = centres[:, first], centres[:, second]
    squared = (a * a).sum(axis=2)[:, :, None] + (b * b).sum(axis=2)[:, None] - 2 * a @ b.transpose(0, 2, 1)
    return bool((squared < (radii[first, None] + radii[second]) ** 2).any())

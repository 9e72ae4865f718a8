"""What the arm, and the bottle in its hand, must keep clear of."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.settings import boxes
from ortho_recognition.manipulation.arm.kinematics import HAND, Arm
from ortho_recognition.manipulation.arm.motions import hand_poses
from ortho_recognition.manipulation.arm.sphere_checks import PointSets, groups_meet
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop
from ortho_recognition.manipulation.drink.unseen import hidden_space, with_backs

MARGIN = 0.007  # metres, on top of the calibration's doubt and of what the spheres add to the arm
BERTH = 0.05  # metres from a thing that has come since the task began, and so may move again
VOXEL = 0.01
TABLE_NOISE = 0.02
BOTTLE_ROOM = 0.025  # metres around the bottle, which it must be lifted through, seen or not
NECK_RADIUS = 0.018  # metres: a neck this thin is taken to hide nothing
FINGER_ROOM = 0.1  # metres from the bottle's axis
RIGHT_BEHIND = 0  # the set of the hidden points within it
FINGERS_FROM = -0.085  # metres along the hand's z
FIRST_FREE_BODY = 2  # the base and the shoulder cannot move towards anything
# Neighbouring links are built to clear each other. These are the pairs that can meet.
SELF_COLLIDING = np.array([(0, 3), (1, 3), *((a, b) for a in (0, 1, 2) for b in (4, 5, HAND)), (3, HAND)])


class Obstacles:
    """The table, every object, the user's keep-out boxes, all other depth points in reach, and unseen space.

    The fingers must go around the bottle, so they alone may enter the space that it hides right behind it.
    """

    def __init__(self, arm: Arm, seen: Tabletop, bottle: SeenObject, settings: DrinkSettings) -> None:
        self._arm, self._bottle, self.level = arm, bottle, bottle.bottom
        self._margin = MARGIN + (doubt := seen.calibration.doubt_at(bottle.box.centre))
        objects = [obj for obj in seen.objects if obj.id != bottle.id]
        # The rest are covered more closely by their points and the space behind those than by their boxes.
        boxed = [obj for obj in objects if obj.box.estimated or obj.problem or obj.is_a(settings.cup)]
        self._solids = {f"object {obj.id}": obj.box for obj in boxed}
        for number, corners in enumerate(boxes("keep_out", settings.keep_out), 1):
            self._solids[f"keep-out box {number}"] = box_between(*np.array(corners))
        on_table = np.abs(seen.points[:, 2] - self.level) < TABLE_NOISE
        # A table at or under the base's level is taken to go on for ever, since the camera sees only part of it.
        known = seen.points[on_table, :2] if self.level > 0.05 and on_table.any() else np.array([[-9, -9], [9, 9]])
        self._table = box_between(
            np.append(known.min(axis=0), self.level - 2), np.append(known.max(axis=0), self.level)
        )
        others = _thinned(seen.points[~on_table & (self._table.distances(seen.points) > 0)])
        of_bottle = bottle.box.distances(others) < TABLE_NOISE

        def hidden_by(points: Array) -> Array:
            hidden = hidden_space(points, seen.view, settings.hidden_depth, self.level)
            hidden = _thinned(hidden[self._table.distances(hidden) > TABLE_NOISE], 1.5 * VOXEL)
            return hidden[(bottle.from_axis(hidden) > bottle.radius + BOTTLE_ROOM) | (hidden[:, 2] > bottle.top)]

        blind, shadow = _thinned(seen.blind), hidden_by(others[of_bottle & (bottle.from_axis(others) > NECK_RADIUS)])
        close = bottle.from_axis(shadow) < FINGER_ROOM
        sets = {
            "the space hidden behind the bottle": shadow[close],
            "something that the camera sees": others[~of_bottle],
            "a blind spot": np.vstack([blind, hidden_by(blind)]),
            "the space hidden behind an object": np.vstack([hidden_by(others[~of_bottle]), shadow[~close]]),
            "something new": _thinned(with_backs(seen.newcomers, seen.view.eye)),
        }
        # One point stands for its whole voxel.
        gaps = np.add([doubt, self._margin, self._margin, doubt, BERTH], VOXEL / 2)
        self._sets, self._set_names = PointSets(list(sets.values()), list(gaps)), [*sets, ""]
        self._allowed_for = np.vstack([others[of_bottle], *sets.values()])

    @cached_property
    def _known(self) -> KDTree:
        return KDTree(self._allowed_for)

    def hit(self, path: Array, held: Array | None = None, reaching_in: bool = False) -> str:
        """What a path of joint angles, (N, 6), runs into, or nothing.

        Args:
            held: The bottle's spheres in the hand's frame, as rows of x, y, z and radius. Else it is on the table.
            reaching_in: The fingers are meant to go around the bottle.
        """
        spheres = self._arm.covering(path, held).reshape(len(path), -1, 4)
        starts = np.append(np.searchsorted(self._arm.bodies, np.arange(HAND + 1)), spheres.shape[1])
        return (
            self._hit(spheres[:, starts[FIRST_FREE_BODY] : starts[HAND]], table=True, bottle=held is None)
            or self._hand_hit(spheres[:, starts[HAND] :], held is not None, reaching_in)
            or "the arm itself" * groups_meet(spheres, starts, SELF_COLLIDING)
        )

    def hand_hit(self, waypoints: Array, held: Array | None = None, reaching_in: bool = False) -> str:
        """As `hit`, for the hand alone. It needs no inverse kinematics, and rejects most paths."""
        own, poses = np.vstack([self._arm.hand_spheres, *([] if held is None else [held])]), hand_poses(waypoints)
        spheres = np.tile(own, (len(poses), 1, 1))
        spheres[..., :3] = own[:, :3] @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        return self._hand_hit(spheres, held is not None, reaching_in)

    def unexplained(self, points: Array, gap: float) -> Array:
        """Those of (N, 3) points that are over `gap` from everything that has been allowed for."""
        points = points[self._table.distances(points) > gap]
        points = points[np.isinf(self._known.query(points, distance_upper_bound=gap)[0])]
        for box in (self._bottle.box, *self._solids.values()):
            points = points[box.distances(points) > gap / 2]
        return points

    def _hand_hit(self, spheres: Array, holding: bool, reaching_in: bool) -> str:
        own = self._arm.hand_spheres
        gripper = spheres[:, : len(own)]
        return (
            self._hit(gripper, table=True, bottle=not (holding or reaching_in), but=RIGHT_BEHIND)
            or self._hit(spheres[:, len(own) :], but=RIGHT_BEHIND)
            or self._set_names[self._sets.touched(gripper[:, own[:, 2] < FINGERS_FROM])]
        )

    def _hit(self, spheres: Array, table: bool = False, bottle: bool = False, but: int = -1) -> str:
        if name := self._set_names[self._sets.touched(spheres := spheres.reshape(-1, 4), but)]:
            return name
        lowest = spheres[:, 2] - spheres[:, 3] - self._margin
        solids = ({"the table": self._table} if table else {}) | ({"the bottle": self._bottle.box} if bottle else {})
        for name, box in (solids | self._solids).items():
            low = spheres[lowest < box.centre[2] + np.abs(box.pose[2, :3]) @ box.size / 2]
            if len(low) and (box.distances(low[:, :3]) < low[:, 3] + self._margin).any():
                return name
        return ""


def box_between(low: Array, high: Array) -> Box:
    pose = np.eye(4)
    pose[:3, 3] = (low + high) / 2
    return Box(pose, high - low)


def _thinned(points: Array, voxel: float = VOXEL) -> Array:
    cells = (np.floor(points / voxel).astype(np.int64) + 512) @ [1 << 20, 1 << 10, 1]
    return points[np.unique(cells, return_index=True)[1]]

"""From a few frames of the camera to one steady picture of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np
from scipy.spatial import KDTree

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.calibration import ArmNotSeenError, Calibration, measure_calibration
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.drink.round_fit import fitted_round
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop
from ortho_recognition.manipulation.drink.unseen import blind_spots

FRAMES = 5
REACH = 1.45  # metres from the base: the arm, its gripper and a bottle
ARM_SKIN = 0.025  # depth points this near to the arm's spheres are the arm
LEVEL_COSINE = 0.996  # 5 degrees
LEAST_NAMED = 0.4  # of an object's frames: under a new id it waits for its name
SAME_PLACE = 0.06  # metres
AT_REST = 0.003  # radians


@dataclass(frozen=True)
class Sight:
    """One frame's depth and objects, as the camera's calibration places them in the base's frame."""

    view: DepthView
    objects: list[SeenObject]


def require_at_rest(before: Array, after: Array) -> None:
    """Of the joint angles on either side of a look."""
    if np.abs(after - before).max() > AT_REST:
        raise RefusalError("the arm is moving")


def calibrate(sights: Sequence[Sight], arm: Arm, joints: Array, settings: DrinkSettings) -> Calibration:
    """As measured, or else as the user has stated it. Raises RefusalError if it is not known."""
    try:
        return measure_calibration(arm, joints, DepthView.averaged([sight.view for sight in sights]))
    except ArmNotSeenError as error:
        if not settings.calibration_error:
            raise ArmNotSeenError(f"{error}: bring its base or a link into view, or set calibration_error") from error
        return Calibration(least_doubt=max(settings.calibration_error, Calibration.least_doubt))


def survey(sights: Sequence[Sight], arm_spheres: Array, calibration: Calibration, settings: DrinkSettings) -> Tabletop:
    """`arm_spheres` cover the arm and what it holds, as rows of x, y, z and radius."""
    view = DepthView.averaged([sight.view for sight in sights]).moved(calibration.correction)
    points, blind = (
        _off_the_arm(each, arm_spheres) for each in (view.without_veils().points, blind_spots(view, arm_spheres))
    )
    objects = []
    for frames in _same_objects(sights):
        boxes = [obj.box.moved(calibration.correction) for obj in frames]
        obj = _agreed(frames, boxes)
        if touching(obj.box.centre[None], arm_spheres, ARM_SKIN)[0]:
            continue
        if obj.box.pose[2, 2] < LEVEL_COSINE:
            raise RefusalError("the table is not level in the arm's base frame: check the camera's calibration")
        if obj.is_a(settings.bottle) or obj.is_a(settings.cup):
            box = fitted_round(boxes, points, view.points, view.eye, obj.is_a(settings.cup))
            box = box or replace(obj.box, round=False)
            obj = replace(obj, box=replace(box, estimated=obj.box.estimated))
        objects.append(obj)
    return Tabletop(objects, points, view, blind, calibration)


def touching(points: Array, spheres: Array, gap: float) -> Array:
    """Which of (N, 3) points are within `gap` of any of the spheres, given as rows of x, y, z and radius."""
    found, reaches = np.zeros(len(points), bool), spheres[:, 3] + gap
    low, high = (spheres[:, :3] - reaches[:, None]).min(axis=0), (spheres[:, :3] + reaches[:, None]).max(axis=0)
    if len(near := np.flatnonzero(((points > low) & (points < high)).all(axis=1))):
        inside = KDTree(points[near], balanced_tree=False).query_ball_point(
            spheres[:, :3], reaches, return_sorted=False
        )
        found[near[np.concatenate(inside).astype(int)]] = True
    return found


def in_reach(points: Array) -> Array:
    return points[np.einsum("nd,nd->n", points, points) < REACH**2]


def _off_the_arm(points: Array, arm_spheres: Array) -> Array:
    points = in_reach(points)
    return points[~touching(points, arm_spheres, ARM_SKIN)]


def _same_objects(sights: Sequence[Sight]) -> list[list[SeenObject]]:
    """Each object of most frames, as each frame saw it. They go by place, since noise may cost an object its id."""
    groups: list[list[SeenObject]] = []
    for sight in sights:
        free = list(groups)
        for obj in sight.objects:
            gaps = [
                np.linalg.norm(np.median([each.box.centre for each in group], axis=0) - obj.box.centre)
                for group in free
            ]
            if gaps and min(gaps) < SAME_PLACE:
                free.pop(int(np.argmin(gaps))).append(obj)
            else:
                groups.append([obj])
    return [group for group in groups if 2 * len(group) > len(sights)]


def _agreed(frames: list[SeenObject], boxes: list[Box]) -> SeenObject:
    """With the box of middling size. It is named if the frames that name it agree."""
    box = sorted(boxes, key=lambda box: float(box.size.prod()))[len(boxes) // 2]
    named = [obj for obj in frames if obj.category]
    is_agreed = len({obj.category for obj in named}) == 1 and len(named) >= LEAST_NAMED * len(frames)
    return SeenObject(
        frames[-1].id,
        named[-1].category if is_agreed else "",
        float(np.median([obj.confidence for obj in named])) if is_agreed else 0.0,
        replace(box, estimated=2 * sum(each.estimated for each in boxes) >= len(boxes)),
        mode(obj.problem for obj in frames[::-1]),
    )

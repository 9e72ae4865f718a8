"""Judge an episode from the simulator's true poses. The task never sees any of this."""

from functools import cache
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array, rotation_of
from ortho_recognition.core.box import Box
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.tool import USUAL_TOOL
from ortho_recognition.manipulation.drink.obstacles import box_between
from ortho_recognition.simulation.gazebo.conditions import Conditions
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, HOME
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.shapes import WALL

POURING_TILT = 90.0  # degrees
SPILLING_TILT = 45.0
UPRIGHT_TILT = 5.0
DISTURBED = 0.005  # metres
PUT_BACK = 0.02
AT_HOME, CHECK_STEP = 0.03, 0.01  # radians


@cache
def _true_arm() -> Arm:
    return Arm(USUAL_TOOL)


def box_on_base(body: Body) -> Box:
    """Around an unturned body, in base_link."""
    vertices = body.placed().vertices - [0, 0, BASE_HEIGHT]
    return box_between(vertices.min(axis=0), vertices.max(axis=0))


class Referee:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions, self._objects = conditions, (objects := conditions.objects)
        self.arm = _true_arm()
        self.path: list[tuple[float, Array]] = []  # times and joint angles
        # Furniture cannot be moved, so a touch shows only in the distances.
        self._furniture = [box_on_base(body) for name, body in conditions.furniture.items() if name != "plinth"]
        self._touched_furniture, self._checked = False, HOME + np.inf
        self._radii = {name: float(np.hypot(*body.mesh.vertices[:, :2].T).max()) for name, body in objects.items()}
        self._cups = [name for name, body in objects.items() if body.category == "cup"]
        self._bottle = np.array([*objects["bottle"].position, 0, 0, 0, 1])
        self._served: set[str] = set()
        self._moved = dict.fromkeys(objects.keys() - {"bottle"}, 0.0)
        self._over_vase = self._spilled = False
        self._bottle_shift = self.tilt = self._from_home = np.inf

    def observe(self, kind: str, time: float, content: dict[str, Any]) -> None:
        """Poses are x, y, z and a quaternion, in the world. Joint angles count from home."""
        if kind == "joints":
            self._from_home = max(abs(content[name]) for name in JOINTS)
            self.path.append((time, joints := HOME + [content[name] for name in JOINTS]))
            if np.abs(joints - self._checked).max() > CHECK_STEP:
                self._touched_furniture |= self.clearance(joints, *self._furniture) < 0
                self._checked = joints
        elif self._objects.keys() <= content.keys():
            self._observe_poses({name: np.array(content[name]) for name in self._objects})

    def clearance(self, joints: Array, *boxes: Box) -> float:
        """Metres from the spheres that cover the arm's moving links."""
        spheres = self.arm.covering(joints[None])[self.arm.bodies > 1]
        return min(float((box.distances(spheres[:, :3]) - spheres[:, 3]).min()) for box in boxes)

    def bottle_points(self) -> Array:
        """Its vertices where it is now, in base_link."""
        return (
            self._objects["bottle"].mesh.vertices @ rotation_of(self._bottle[3:]).T
            + self._bottle[:3]
            - [0, 0, BASE_HEIGHT]
        )

    def verdict(self) -> dict[str, Any]:
        checks = {
            "poured_into_every_cup": self._served == set(self._cups),
            "never_over_the_vase": not self._over_vase,
            "never_tilted_elsewhere": not self._spilled,
            "nothing_else_moved": max(self._moved.values()) <= DISTURBED,
            "no_furniture_touched": not self._touched_furniture,
            "bottle_upright_and_back": self.tilt < UPRIGHT_TILT and self._bottle_shift < PUT_BACK,
            "arm_home": self._from_home < AT_HOME,
        }
        lengths = {"largest_disturbance_mm": max(self._moved.values()), "bottle_shift_mm": self._bottle_shift}
        figures = {name: round(1000 * value, 1) if np.isfinite(value) else None for name, value in lengths.items()}
        return {
            "success": all(checks.values()),
            **checks,
            "cups": len(self._cups),
            "cups_served": len(self._served),
            **figures,
        }

    def _observe_poses(self, poses: dict[str, Array]) -> None:
        tops = {name: pose[:3] + rotation_of(pose[3:])[:, 2] * self._height(name) for name, pose in poses.items()}
        for name in self._moved:
            start = np.array(self._objects[name].position)
            shifts = (poses[name][:3] - start, tops[name] - start - [0, 0, self._height(name)])
            self._moved[name] = max(self._moved[name], *(float(np.linalg.norm(shift)) for shift in shifts))
        self._bottle = poses["bottle"]
        self.tilt = float(np.degrees(np.arccos(np.clip(rotation_of(poses["bottle"][3:])[2, 2], -1, 1))))
        self._bottle_shift = float(np.linalg.norm(poses["bottle"][:3] - self._objects["bottle"].position))
        lip = tops["bottle"]
        under = {
            name
            for name in self._moved
            if lip[2] > tops[name][2] and np.linalg.norm((lip - tops[name])[:2]) < self._radii[name] - WALL
        }
        if self.tilt > POURING_TILT:
            self._served |= under & set(self._cups)
        if self.tilt > SPILLING_TILT:
            self._over_vase |= "vase" in under
            self._spilled |= not under & set(self._cups)

    def _height(self, name: str) -> float:
        return float(self._objects[name].mesh.vertices[:, 2].max())

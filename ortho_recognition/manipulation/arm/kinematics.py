"""The arm's kinematics, and its body as spheres that cover every collision mesh."""

from functools import cache, cached_property
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from ur_analytic_ik import ur5e

from ortho_recognition.core.arrays import Array, transformed, yaw_rotation
from ortho_recognition.core.mesh import Mesh, cuboid, joined, lathe
from ortho_recognition.manipulation.arm.description import JOINTS, child, numbers, origin_of, robot_urdf
from ortho_recognition.manipulation.arm.tool import Tool
from ortho_recognition.runtime.compiled import compiled

TO_CONTROLLER_BASE = np.diag([-1.0, -1.0, 1.0, 1.0])  # `base` is `base_link` turned half way round
ARM_SPHERE, GRIPPER_SPHERE = 0.045, 0.017  # metres of surface around each sphere's seed
LIMIT_MARGIN = 0.1  # radians
HAND = len(JOINTS)  # the body that the last joint moves; 0 is the fixed base


class Arm:
    """The hand's frame is between the pads: z towards the fingertips, y along the line on which they close.

    Sphere i has radius `radii[i]` and moves with body `bodies[i]`. The gripper is taken as open.
    """

    def __init__(self, tool: Tool) -> None:
        urdf = robot_urdf(tool)
        joints = {child(joint, "child").attrib["link"]: joint for joint in urdf.findall("joint")}
        moving = [next(joint for joint in joints.values() if joint.get("name") == name) for name in JOINTS]
        self._origins = [
            _placed(child(joint, "parent").attrib["link"], joints)[1] @ origin_of(joint) for joint in moving
        ]
        self.limits = np.array([float(child(joint, "limit").attrib["upper"]) for joint in moving]) - LIMIT_MARGIN
        self._hand_in_tool = np.eye(4)
        self._hand_in_tool[:3, :3], self._hand_in_tool[2, 3] = yaw_rotation(tool.twist), tool.offset
        self._hand_in_last_body = _placed("tool0", joints)[1] @ self._hand_in_tool
        self._to_tool = np.linalg.inv(self._hand_in_tool)

        self._links = [(link, *_placed(link.attrib["name"], joints)) for link in urdf.findall("link")]
        surfaces: list[list[Array]] = [[] for _ in range(HAND + 1)]
        for link, body, pose in self._links:
            surfaces[body] += [
                transformed(pose @ origin_of(part), _surface(part)) for part in link.findall("collision")
            ]
        covers = [
            _covering(np.vstack(points), GRIPPER_SPHERE if body == HAND else ARM_SPHERE)
            for body, points in enumerate(surfaces)
        ]
        self._centres = [cover[:, :3] for cover in covers]
        self.radii = np.concatenate([cover[:, 3] for cover in covers])
        self.bodies = np.repeat(np.arange(HAND + 1), [len(cover) for cover in covers])
        self.hand_spheres = np.column_stack(
            [transformed(np.linalg.inv(self._hand_in_last_body), self._centres[HAND]), covers[HAND][:, 3]]
        )

    @cached_property
    def meshes(self) -> list[Mesh]:
        """How each body looks, in its own frame."""
        parts: list[list[Mesh]] = [[] for _ in range(HAND + 1)]
        for link, body, pose in self._links:
            for visual in link.findall("visual"):
                placed = pose @ origin_of(visual)
                parts[body].append(_mesh(visual).moved(placed[:3, 3], placed[:3, :3]))
        return [joined(*meshes) for meshes in parts]

    def covering(self, joints: Array, held: Array | None = None) -> Array:
        """The spheres at (N, 6) joint angles, and any `held` ones, all as rows of x, y, z and radius."""
        centres = self.spheres(joints, None if held is None else held[:, :3])
        radii = self.radii if held is None else np.append(self.radii, held[:, 3])
        return np.column_stack([centres.reshape(-1, 3), np.tile(radii, len(joints))])

    def spheres(self, joints: Array, held: Array | None = None) -> Array:
        """(N, spheres, 3) centres for (N, 6) joint angles, and after them any `held` points of the hand's frame."""
        poses = self.body_poses(joints)
        parts = list(zip(poses, self._centres, strict=True))
        if held is not None:
            parts.append((poses[HAND] @ self._hand_in_last_body, held))
        return np.concatenate(
            [points @ pose[:, :3, :3].transpose(0, 2, 1) + pose[:, None, :3, 3] for pose, points in parts], axis=1
        )

    def hand_poses(self, joints: Array) -> Array:
        return self.body_poses(joints)[HAND] @ self._hand_in_last_body

    def solutions(self, hand: Array, near: Array) -> Array:
        """Every joint solution for a 4x4 hand pose, each in its turn nearest to `near`; the nearest first."""
        found = np.reshape(ur5e.inverse_kinematics(TO_CONTROLLER_BASE @ hand @ self._to_tool), (-1, 6))
        return _nearest_first(found, near, self.limits)

    def body_poses(self, joints: Array) -> list[Array]:
        """For each body, (N, 4, 4) poses for (N, 6) joint angles."""
        poses = [np.tile(np.eye(4), (len(joints), 1, 1))]
        for origin, angles in zip(self._origins, joints.T, strict=True):
            turn = poses[0].copy()
            turn[:, 0, 0] = turn[:, 1, 1] = np.cos(angles)
            turn[:, 1, 0], turn[:, 0, 1] = np.sin(angles), -np.sin(angles)
            poses.append(poses[-1] @ origin @ turn)
        return poses


@compiled
def _nearest_first(solutions: Array, near: Array, limits: Array) -> Array:
    found, distances = solutions.copy(), np.zeros(len(solutions))
    for row in range(len(found)):
        for joint in range(len(near)):
            angle = near[joint] + (found[row, joint] - near[joint] + np.pi) % (2 * np.pi) - np.pi
            found[row, joint] = angle = angle - 2 * np.pi * np.sign(angle) * (abs(angle) > limits[joint])
            distances[row] += abs(angle - near[joint]) if abs(angle) <= limits[joint] else np.inf
    return found[np.argsort(distances)[: np.isfinite(distances).sum()]]


def _placed(link: str, joints: dict[str, Element]) -> tuple[int, Array]:
    """The body that a link moves with, and its pose in that body's frame."""
    pose = np.eye(4)
    while link in joints and joints[link].get("name") not in JOINTS:
        pose, link = origin_of(joints[link]) @ pose, child(joints[link], "parent").attrib["link"]
    return (JOINTS.index(joints[link].attrib["name"]) + 1 if link in joints else 0), pose


def _mesh(part: Element) -> Mesh:
    """Of a link's visual or collision element."""
    shape = child(part, "geometry")[0]
    if shape.tag == "box":
        size = numbers(shape, "size")
        return cuboid(*size).moved([0, 0, -size[2] / 2])
    if shape.tag == "sphere":
        angles = np.linspace(0, np.pi, 13)
        return lathe(float(shape.attrib["radius"]) * np.column_stack([np.sin(angles), -np.cos(angles)]))
    mesh = _read_mesh(shape.attrib["filename"])
    return Mesh(mesh.vertices * numbers(shape, "scale", "1 1 1"), mesh.faces)


@cache
def _read_mesh(file: str) -> Mesh:
    parts: list[Any] = trimesh.load_scene(file, process=False, skip_materials=True).dump()
    return joined(*(Mesh(np.array(part.vertices), np.array(part.faces)) for part in parts))


def _surface(collision: Element) -> Array:
    mesh = _mesh(collision)
    return np.vstack([mesh.vertices, mesh.sample(2000, np.random.default_rng(0))[0]])


def _covering(points: Array, cover_radius: float) -> Array:
    """Rows of x, y, z and radius: farthest-point seeds, each then shrunk around the points nearest to it."""
    distances, owners, count = np.full(len(points), np.inf), np.zeros(len(points), int), 0
    while distances.max() > cover_radius:
        to_seed = np.linalg.norm(points - points[distances.argmax()], axis=1)
        owners[to_seed < distances], distances, count = count, np.minimum(distances, to_seed), count + 1
    groups = [points[owners == seed] for seed in range(count)]
    centres = [(group.min(axis=0) + group.max(axis=0)) / 2 for group in groups]
    return np.array(
        [[*centre, np.linalg.norm(group - centre, axis=1).max()] for centre, group in zip(centres, groups, strict=True)]
    )

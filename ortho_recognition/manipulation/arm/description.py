"""The UR5e and its gripper as one URDF, put together from airo-models."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import airo_models
import numpy as np
from scipy.spatial.transform import Rotation

from ortho_recognition.core.arrays import Array
from ortho_recognition.manipulation.arm.tool import PADS_FROM_GRIPPER_BASE, Tool

JOINTS = tuple(f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"))
KNUCKLE_CLOSED = 0.7929  # radians


def robot_urdf(tool: Tool) -> Element:
    """Links and joints only, with absolute paths to the meshes."""
    robot, gripper = _load("ur5e"), _load("robotiq_2f_85")
    for part in gripper.iter():
        for key in ("name", "link"):
            if part.get(key, "").startswith("base_link"):
                part.set(key, f"gripper_{part.get(key)}")
    robot.extend(gripper)
    place = f'xyz="0 0 {tool.offset - PADS_FROM_GRIPPER_BASE}" rpy="0 0 {1.57 + tool.twist}"'
    robot.append(fixed_joint("tool0", "gripper_base_link", place))
    return robot


def fixed_joint(parent: str, child: str, origin: str = "") -> Element:
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin {origin}/>'
    return ElementTree.fromstring(f'<joint name="{parent}-{child}" type="fixed">{ends}</joint>')


def child(element: Element, tag: str) -> Element:
    """The child with that tag, or an empty one."""
    found = element.find(tag)
    return Element(tag) if found is None else found


def numbers(element: Element, key: str, default: str = "0 0 0") -> Array:
    return np.array(element.get(key, default).split(), float)


def origin_of(element: Element) -> Array:
    origin, pose = child(element, "origin"), np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", numbers(origin, "rpy")).as_matrix(), numbers(origin, "xyz")
    return pose


def finger_gap(knuckle: float | Array) -> Array:
    """Metres between the pads, from the 2F-85's linkage."""
    return 2 * (0.0054 + 0.0376 * np.cos(knuckle) - 0.043 * np.sin(knuckle))


def _load(name: str) -> Element:
    path = Path(airo_models.get_urdf_path(name))
    # The files use a drake: prefix that they never declare.
    robot = ElementTree.fromstring(path.read_text().replace("drake:", "drake_"))
    robot[:] = [part for part in robot if part.tag in ("link", "joint")]
    for limit in robot.iter("limit"):
        limit.attrib.pop("drake_acceleration", None)
    for mesh in robot.iter("mesh"):
        mesh.set("filename", str((path.parent / mesh.attrib["filename"]).resolve()))
    return robot

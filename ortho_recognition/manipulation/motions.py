"""Paths of the hand, as rows of x, y, z, heading and tilt, and the joint paths that follow them.

The hand points level along its heading. Tilt turns it about that line: at 0 a bottle in it is upright.
"""

import numpy as np

from ortho_recognition.arrays import Array, yaw_rotation
from ortho_recognition.manipulation.arm import Arm

STEP, TURN_STEP = 0.015, np.radians(3)  # between the waypoints that are checked for collision
JOINT_STEP = 0.025
LARGEST_JUMP = 0.35  # radians between waypoints: more means another IK branch, or a singularity
POUR_TILT = np.radians(105)
LEVEL_HAND = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])  # its z is the heading, and its -x is up


def hand_pose(waypoint: Array) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = yaw_rotation(waypoint[3]) @ LEVEL_HAND @ yaw_rotation(waypoint[4]), waypoint[:3]
    return pose


def line(start: Array, end: Array) -> Array:
    change = np.abs(end - start)
    return np.linspace(start, end, int(max(np.linalg.norm(change[:3]) / STEP, change[3:].max() / TURN_STEP)) + 3)


def arc(start: Array, end: Array) -> Array:
    """From start to end around the arm's base, where a straight line might pass through it."""
    bearings = np.unwrap([np.arctan2(start[1], start[0]), np.arctan2(end[1], end[0])])
    reaches = np.hypot(*start[:2]), np.hypot(*end[:2])
    count = max(len(line(start, end)), int(np.ptp(bearings) * max(reaches) / STEP))
    path, bearing, reach = (
        np.linspace(start, end, count),
        np.linspace(bearings[0], bearings[1], count),
        np.linspace(*reaches, count),
    )
    path[:, 0], path[:, 1] = reach * np.cos(bearing), reach * np.sin(bearing)
    return path


def tilting(mouth: Array, heading: float, side: int, to_lip: float, height: float, radius: float) -> Array:
    """Tilt a bottle with its lip always straight over `mouth`, and no part of it under that point.

    `to_lip` is the distance from the hand to the bottle's top. `side` is 1 or -1.
    """
    tilts = np.linspace(0, POUR_TILT, int(1.3 * POUR_TILT / TURN_STEP))
    # Smooth, and never less than the drop from the lip to the bottle's lowest point.
    drop = height * (np.cos(tilts) + np.hypot(np.cos(tilts), 0.12)) / 2 + radius * np.sin(tilts)
    path = np.zeros((len(tilts), 5))
    path[:, 3], path[:, 4] = heading, side * tilts
    axes = np.array([-hand_pose(waypoint)[:3, 0] for waypoint in path])
    path[:, :3] = mouth + drop[:, None] * [0, 0, 1] - to_lip * axes
    return path


def followed(arm: Arm, waypoints: Array, start: Array) -> Array | None:
    """Joint angles for each waypoint, on from `start`; None where the arm cannot follow without a jump."""
    path = [start]
    for waypoint in waypoints[1:]:
        options = arm.solutions(hand_pose(waypoint), path[-1])
        if not len(options) or np.abs(options[0] - path[-1]).max() > LARGEST_JUMP:
            return None
        path.append(options[0])
    return np.array(path)


def joint_line(start: Array, end: Array) -> Array:
    change = np.abs(end - start) * [1, 1, 1, 0.5, 0.5, 0.3]  # the wrist joints swing less of the arm
    return np.linspace(start, end, int(change.max() / JOINT_STEP) + 3)

"""Paths of the hand, as rows of x, y, z, heading and tilt, and the joint paths that follow them.

The hand points level along its heading. Tilt turns it about that line: at 0 what it holds is upright.
"""

import numpy as np

from ortho_recognition.core.arrays import Array, yaw_rotation
from ortho_recognition.manipulation.arm.kinematics import Arm

STEP, TURN_STEP = 0.015, np.radians(3)  # between the waypoints that are checked for collision
JOINT_STEP = 0.025
LARGEST_JUMP = 0.35  # radians between waypoints: more means another IK branch, or a singularity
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
    end_radii = np.hypot(*start[:2]), np.hypot(*end[:2])
    count = max(len(line(start, end)), int(np.ptp(bearings) * max(end_radii) / STEP))
    path, bearing, radius = (
        np.linspace(start, end, count),
        np.linspace(bearings[0], bearings[1], count),
        np.linspace(*end_radii, count),
    )
    path[:, 0], path[:, 1] = radius * np.cos(bearing), radius * np.sin(bearing)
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

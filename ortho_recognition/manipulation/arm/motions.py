"""Paths of the hand, as rows of x, y, z, heading, tilt, pitch and lead, and the joint paths that follow them.

A row places what the hand holds, which is upright at a tilt of 0. Tilt turns it about the level line of the heading.
The hand points along the heading, dipped by the pitch, and the place is `lead` metres past the middle of its pads.
"""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.manipulation.arm.kinematics import Arm

STEP, TURN_STEP = 0.015, np.radians(3)  # between the waypoints that are checked for collision
JOINT_STEP = 0.025
LARGEST_JUMP = 0.35  # radians between waypoints: more means another IK branch, or a singularity
LEVEL_HAND = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])  # its z is the heading, and its -x is up


def hand_poses(waypoints: Array) -> Array:
    """(N, 4, 4)."""
    poses, dips = np.tile(np.eye(4), (len(waypoints), 1, 1)), _yaws(waypoints[:, 5])[:, [1, 2, 0]][:, :, [1, 2, 0]]
    poses[:, :3, :3] = _yaws(waypoints[:, 3]) @ LEVEL_HAND @ _yaws(waypoints[:, 4]) @ dips
    poses[:, :3, 3] = waypoints[:, :3] - waypoints[:, 6:] * poses[:, :3, 2]
    return poses


def _yaws(angles: Array) -> Array:
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(len(angles))
    return np.column_stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1]).reshape(-1, 3, 3)


def upright_waypoint(hand: Array, like: Array) -> Array:
    """Of a 4x4 hand pose without tilt. It has the pitch and lead of the waypoint `like`, and the nearest heading."""
    heading = np.unwrap([like[3], np.arctan2(hand[1, 2], hand[0, 2])])[1]
    return np.array([*hand[:3, 3] + like[6] * hand[:3, 2], heading, 0, *like[5:]])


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


def followed(arm: Arm, waypoints: Array, start: Array, stride: int = 1) -> Array | None:
    """Joint angles for each waypoint, on from `start`; None where the arm cannot follow without a jump.

    `stride` says that the waypoints are so many steps apart.
    """
    path = [start]
    for pose in hand_poses(waypoints[1:]):
        options = arm.solutions(pose, path[-1])
        if not len(options) or np.abs(options[0] - path[-1]).max() > stride * LARGEST_JUMP:
            return None
        path.append(options[0])
    return np.array(path)


def joint_line(start: Array, end: Array) -> Array:
    change = np.abs(end - start) * [1, 1, 1, 0.5, 0.5, 0.3]  # the wrist joints swing less of the arm
    return np.linspace(start, end, int(change.max() / JOINT_STEP) + 3)

"""The path of the hand while it pours."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.manipulation.arm.motions import TURN_STEP, hand_poses

POUR_TILT = np.radians(105)


def pouring_path(mouth: Array, upright: Array, side: int, to_lip: float, height: float, radius: float) -> Array:
    """Tilt a bottle with its lip always straight over `mouth`, and no part of it under that point.

    `upright` is a waypoint with the heading, pitch and lead to keep.
    `to_lip` is the distance from the hand to the bottle's top. `side` is 1 or -1.
    """
    tilts = np.linspace(0, POUR_TILT, int(1.3 * POUR_TILT / TURN_STEP))
    # Smooth, and never less than the drop from the lip to the bottle's lowest point.
    drop = height * (np.cos(tilts) + np.hypot(np.cos(tilts), 0.12)) / 2 + radius * np.sin(tilts)
    path = np.tile(upright, (len(tilts), 1))
    path[:, 4] = side * tilts
    axes = -hand_poses(path * [1, 1, 1, 1, 1, 0, 0])[:, :3, 0]
    path[:, :3] = mouth + drop[:, None] * [0, 0, 1] - to_lip * axes
    return path

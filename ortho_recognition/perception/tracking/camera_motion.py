"""How the camera moved between two frames, told from the objects themselves."""

import numpy as np

from ortho_recognition.core.arrays import Array, basis_around, yaw_rotation

AGREEMENT = 0.05  # metres
LARGEST_SHIFT = 0.4
MAX_HYPOTHESES = 40


def camera_motion(before: Array, after: Array, alike: Array, up_before: Array, up_after: Array) -> Array:
    """The 4x4 transform that most objects agree on, or none at all unless two do.

    Args:
        before, after: Centres of objects in the sensor's frame, (M, 3) and (N, 3).
        alike: (M, N), true for pairs that may be one object.
    """
    rows, columns = np.nonzero(alike)
    shifts = after[columns] - before[rows]
    lengths = np.linalg.norm(shifts, axis=1)
    likeliest = np.argsort(lengths, kind="stable")[: min(np.count_nonzero(lengths < LARGEST_SHIFT), MAX_HYPOTHESES)]
    if len(likeliest) < 2:
        return np.eye(4)
    agreeing = np.linalg.norm(shifts[likeliest, None] - shifts, axis=2) < AGREEMENT
    chosen = agreeing[(agreeing.sum(axis=1) - lengths[likeliest] / LARGEST_SHIFT).argmax()]
    if min(len(set(rows[chosen])), len(set(columns[chosen]))) < 2:
        return np.eye(4)

    # The table fixes two of the three angles. The third is the turn about its normal.
    old, new = before[rows[chosen]], after[columns[chosen]]
    old_level, new_level = basis_around(up_before), basis_around(up_after)
    spread = ((old - old.mean(axis=0)) @ old_level[:2].T).T @ (new - new.mean(axis=0)) @ new_level[:2].T
    turn = yaw_rotation(np.arctan2(spread[0, 1] - spread[1, 0], spread[0, 0] + spread[1, 1]))
    motion = np.eye(4)
    motion[:3, :3] = new_level.T @ turn @ old_level
    motion[:3, 3] = new.mean(axis=0) - motion[:3, :3] @ old.mean(axis=0)
    return motion

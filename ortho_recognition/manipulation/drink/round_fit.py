"""Fit an upright cone to the wall of a bottle or a cup, in depth that has been averaged over several frames.

One frame's box is not good enough to grasp by: stereo depth melts a rim into the table behind it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.box import Box

FOOT = 0.015  # metres at the bottom, which blur into the table
BOTTLE_WALLS, CUP_WALLS = (0.6, 0.3), (0.85,)  # shares of the height: above are a shoulder, or a melted rim
SCALES = np.geomspace(0.012, 0.002, 8)  # metres of a miss that halves a point's weight, round by round
ON_THE_WALL = 0.004  # metres
LEAST_POINTS, LEAST_SHARE = 30, 0.6  # on the wall, of the points where it faces the camera
SQUARELY = 0.35  # the cosine from which a wall faces the camera
STEEPEST = 0.45  # metres of radius for each metre of height
LEAST_SHOWN = 0.8  # of a bottle's width: a narrower strip does not tell where its axis is
SLICE = 0.01


def fitted_round(boxes: Sequence[Box], sure: Array, outline: Array, eye: Array, is_cup: bool) -> Box | None:
    """The cylinder around an upright round object, or None if it is no such thing, or too much of it is hidden.

    Args:
        boxes: Its box in each frame.
        sure: (N, 3) depth points, without the doubtful ones along outlines.
        outline: The same with those.
        is_cup: Its wall may flare, and the inside of its back is in view too.
    """
    bottom = float(np.median([box.centre[2] - box.size[2] / 2 for box in boxes]))
    # Melting only ever lowers a rim.
    height = float(np.quantile([box.centre[2] + box.size[2] / 2 for box in boxes], 0.8)) - bottom

    def wall_of(points: Array, share: float) -> Array:
        heights = points[:, 2] - bottom
        points = points[(heights > FOOT) & (heights < share * height)]
        return points[np.mean([box.distances(points) < 0.01 for box in boxes], axis=0) >= 0.5] - [0, 0, bottom]

    away = unit(np.median([box.centre[:2] for box in boxes], axis=0) - eye[:2])
    radius = float(np.median([box.size[:2].min() for box in boxes])) / 2
    for share in CUP_WALLS if is_cup else BOTTLE_WALLS:
        if (cone := _cone(wall_of(sure, share), away, radius, is_cup)) is not None:
            break
    else:
        return None
    centre, radius = cone[:2], cone[2] + max(cone[3], 0) * height
    if not is_cup:
        # Blurred depth rounds a wall off too sharply, and leaves its front and its outline where they are.
        if (shown := _half_width(wall_of(outline, share) - [*centre, 0], away, radius)) < LEAST_SHOWN * radius:
            return None
        centre, radius = centre + max(shown - radius, 0) / 2 * away, max(shown, radius)
    pose = np.eye(4)
    pose[:3, 3] = *centre, bottom + height / 2
    return replace(boxes[-1], pose=pose, size=np.array([2 * radius, 2 * radius, height]), round=True)


def _cone(wall: Array, away: Array, radius: float, is_cup: bool) -> Array | None:
    """The axis's x and y, the radius at height 0, and its growth with height. `radius` is a first guess."""
    if len(wall) < LEAST_POINTS:
        return None
    front = wall[wall[:, :2] @ away <= np.quantile(wall[:, :2] @ away, 0.3), :2]
    cone = np.array([*np.median(front, axis=0) + 0.85 * radius * away, 0.9 * radius, 0.0])
    for scale in SCALES:
        offsets = wall[:, :2] - cone[:2]
        misses, cosines = np.hypot(*offsets.T) - cone[2] - cone[3] * wall[:, 2], -unit(offsets) @ away
        facing = (np.abs(cosines) if is_cup else cosines) > SQUARELY
        slopes = np.column_stack([unit(offsets), np.ones(len(wall)), wall[:, 2] * is_cup])
        weighted = slopes.T * facing / (1 + (misses / scale) ** 2) ** 2
        cone += np.linalg.solve(weighted @ slopes + 1e-6 * np.eye(4), weighted @ misses)
    fits = np.count_nonzero(facing & (np.abs(misses) < ON_THE_WALL)) >= max(LEAST_POINTS, LEAST_SHARE * facing.sum())
    return cone if fits and abs(cone[3]) < STEEPEST and cone[2] > 0 else None


def _half_width(offsets: Array, away: Array, radius: float) -> float:
    """Across the line of sight, in the slices that show most of it. `offsets` are from the foot of the axis."""
    along, across = offsets[:, :2] @ away, offsets[:, :2] @ [-away[1], away[0]]
    own = (along < 2 * radius) & (np.abs(across) < radius + 0.012)
    slices = (offsets[own, 2] / SLICE).astype(int)
    return float(np.quantile([np.ptp(across[own][slices == index]) for index in np.unique(slices)] or [0], 0.6)) / 2

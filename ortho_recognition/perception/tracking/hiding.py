"""Whether a missing object is merely hidden, which depth tells: something is seen in front of its place."""

import itertools

import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.core.box import Box
from ortho_recognition.perception.frame import Frame

IN_FRONT = 0.01  # metres from the box
BLOCKED = 0.7  # share of the sight lines that have depth
FARTHER = 1.1  # ratio of depths
_CORE = np.array(list(itertools.product((-0.2, 0, 0.2), repeat=3)))  # of the box's size


def is_hidden(box: Box, frame: Frame, was_hidden: bool) -> bool:
    """`box` is in the sensor's frame. A place outside the image is not hidden, since nothing keeps watch over it."""
    points = transformed(box.pose, _CORE * box.size) @ frame.to_sensor
    columns, rows = np.round(frame.K[:2] @ (points / np.maximum(points[:, 2:], 1e-3)).T).astype(int)
    inside = (rows >= 0) & (rows < frame.grid.shape[0]) & (columns >= 0) & (columns < frame.grid.shape[1])
    if inside.mean() < 0.5:
        return not frame.grid.any()
    seen, points = frame.grid[rows[inside], columns[inside]], points[inside]
    has_depth = seen[:, 2] > 0
    if has_depth.mean() < 0.25:
        # Something too near the camera has no depth either, and blanks much of the image.
        return was_hidden or bool(np.mean(frame.grid[::8, ::8, 2] == 0) > 0.6)
    in_front = (seen[:, 2] < points[:, 2]) & (box.distances(seen @ frame.to_sensor.T) > IN_FRONT)
    return bool(in_front[has_depth].mean() >= BLOCKED)


def is_another_view(before: Array, now: Array) -> bool:
    """From two grids. Whatever steps in front of a camera only brings depths nearer."""
    if before.shape != now.shape:
        return True
    old, new = before[::8, ::8, 2], now[::8, ::8, 2]
    return bool(np.mean((old > 0) & (new > FARTHER * old)) > 0.1)

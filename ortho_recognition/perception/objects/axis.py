"""The upright axis of revolution that a surface's normals point at.

On such a surface every normal meets the axis c, so tangent . (p - c) = 0 at each point p. The least-squares c needs
only six sums, which add up when regions merge.
"""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import inlined

AXIS_SUMS = 6


@inlined
def add_to_axis_sums(sums: Array, start: int, x: float, y: float, normal_x: float, normal_y: float) -> None:
    """Add one point to the six sums from `sums[start]` on."""
    tx, ty = -normal_y, normal_x
    moment = tx * x + ty * y
    sums[start] += tx * tx
    sums[start + 1] += tx * ty
    sums[start + 2] += ty * ty
    sums[start + 3] += tx * moment
    sums[start + 4] += ty * moment
    sums[start + 5] += moment * moment


@inlined
def best_axis(sums: Array, start: int, centroid_x: float, centroid_y: float, pull: float) -> tuple[float, float]:
    """The axis (x, y). A weak `pull` to the centroid settles that of a flat surface."""
    xx, xy, yy = sums[start] + pull, sums[start + 1], sums[start + 2] + pull
    return solve_symmetric(xx, xy, yy, sums[start + 3] + pull * centroid_x, sums[start + 4] + pull * centroid_y)


@inlined
def axis_error(sums: Array, start: int, count: float, x: float, y: float) -> float:
    """Metres by which the normals of `count` points miss the axis through (x, y)."""
    xx, xy, yy, xm, ym, mm = sums[start : start + AXIS_SUMS]
    squares = xx * x * x + 2 * xy * x * y + yy * y * y - 2 * (xm * x + ym * y) + mm
    return float(np.sqrt(max(squares, 0.0) / (xx + yy + 0.05 * count)))


@inlined
def solve_symmetric(xx: float, xy: float, yy: float, x: float, y: float) -> tuple[float, float]:
    """The vector that [[xx, xy], [xy, yy]] takes to (x, y)."""
    determinant = xx * yy - xy * xy
    return (yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant

"""Fit an upright box to an object, allowing for the back that the camera cannot see."""

import math

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, yaw_rotation
from ortho_recognition.core.box import Box
from ortho_recognition.perception.objects.axis import AXIS_SUMS, add_to_axis_sums, best_axis, solve_symmetric
from ortho_recognition.recognition.views.object_frame import footprint_yaw
from ortho_recognition.runtime.compiled import compiled

ON_THE_TABLE = 0.035  # metres: an object whose lowest seen point is under this stands on the table itself
SLICES = 10
SAMPLES = 500
STRAY_SHARE = 0.01
HANDLE_LENGTH = 0.015
TIP = 0.006  # metres
LID = 0.85  # cosine of a normal to up
LEAST_SIDE = 0.3  # share of an object's points
FULL_DISC = 0.82  # share of the enclosing circle; a square fills 0.64
TOP_SLICE = 0.012  # metres
ROUND_WITHIN = 0.003  # metres
UNSEEN_BACK = 0.1  # of the longer side: the deviation of a centre whose back is guessed
LEAST_DEVIATION = 0.0015  # metres
ESTIMATE_MARGIN = 0.01  # metres on each side
SLENDEREST = 4  # the height of a standing object over its width
_NEAR_HALF = np.array([np.cos(_ANGLES := np.radians([-90, -45, 0, 45, 90])), np.sin(_ANGLES)])


def fit_box(points: Array, normals: Array, bottom: float = 0.0, doubt: float = 0.0) -> Box:
    """From (N, 3) points and normals in the surface's frame, whose origin is under the camera.

    Args:
        bottom: The height of what the object stands on.
        doubt: The share of its outline behind which more of it may hide.
    """
    step, top = len(points) // SAMPLES + 1, float(points[:, 2].max())
    points, normals = np.ascontiguousarray(points[::step]), np.ascontiguousarray(normals[::step])
    footprint, stray = np.ascontiguousarray(points[:, :2].T), int(STRAY_SHARE * len(points))
    middle = footprint.sum(axis=1) / len(points)
    distance = math.hypot(*middle.tolist())
    away = middle / max(distance, 1e-9)
    circle = _circle(points, normals, away, bottom, top)
    if circle is not None:
        centre, radius = circle
        offsets = footprint - centre[:, None]
        radii = np.sqrt(offsets[0] ** 2 + offsets[1] ** 2)
        handle = radii > radius + HANDLE_LENGTH
        has_handle = np.count_nonzero(handle) > max(2 * STRAY_SHARE * len(radii), 3)
        yaw = float(np.arctan2(offsets[1, handle].sum(), offsets[0, handle].sum())) if has_handle else 0.0
        sides, unseen = np.array([2 * (radii.max() if has_handle else radius), 2 * radius]), np.zeros(3)
    else:
        *axis, is_symmetric = _axis_of_symmetry(points, away, top)
        centre, sides, yaw = _rectangle(footprint, stray)
        if is_symmetric and (np.array(axis) - centre) @ away > ROUND_WITHIN:
            mirrored = 2 * np.array(axis)[:, None] - footprint
            centre, sides, yaw = _rectangle(np.hstack([footprint, mirrored]), 2 * stray)
        unseen = _unseen_back(points, normals, away, sides, yaw)
    size = np.array([*sides.tolist(), top - bottom])
    deviation = LEAST_DEVIATION * (1 + distance) + unseen + doubt / 3 * size
    return Box(_pose(centre, (bottom + top) / 2, yaw), size, circle is not None, deviation)


@compiled
def _unseen_back(points: Array, normals: Array, away: Array, sides: Array, yaw: float) -> Array:
    """Where its top does not span the box, the back is a guess: by so many metres along each of the box's axes."""
    unseen = np.zeros(3)
    for axis, (x, y) in enumerate(((np.cos(yaw), np.sin(yaw)), (-np.sin(yaw), np.cos(yaw)))):
        low, high, count = np.inf, -np.inf, 0
        for i in range(len(points)):
            if normals[i, 2] > LID:
                along = points[i, 0] * x + points[i, 1] * y
                low, high, count = min(low, along), max(high, along), count + 1
        spanned = min((high - low) / max(sides[axis], 1e-6), 1.0) if count > 3 else 0.0
        unseen[axis] = (away[0] * x + away[1] * y) ** 2 * (1 - spanned) * UNSEEN_BACK * max(sides[0], sides[1])
    return unseen


def _circle(points: Array, normals: Array, away: Array, bottom: float, top: float) -> tuple[Array, float] | None:
    """The axis and largest radius of a round object: from its sides, or from its outline if only its top is seen."""
    if np.count_nonzero(np.abs(normals[:, 2]) < 0.8) < LEAST_SIDE * len(normals):
        outline = cv2.convexHull(points[:, :2].astype(np.float32))
        centre, radius = cv2.minEnclosingCircle(outline)
        area = cv2.contourArea(outline)
        return (np.array(centre), float(np.sqrt(area / np.pi))) if area > FULL_DISC * np.pi * radius**2 else None
    x, y, radius, fits = _fit_revolution(points, normals, bottom, top)
    return (np.array([x, y]), radius) if fits and _fills_circle(points, x, y, radius, away, top) else None


@compiled
def _fills_circle(points: Array, x: float, y: float, radius: float, away: Array, top: float) -> bool:
    """An oval's near side fits a circle too, but one that is not as wide as the object, or not under its top."""
    extents, low, high = np.full(_NEAR_HALF.shape[1], -np.inf), np.full(2, np.inf), np.full(2, -np.inf)
    for i in range(len(points)):
        along = (points[i, 0] - x) * away[0] + (points[i, 1] - y) * away[1]
        across = (points[i, 1] - y) * away[0] - (points[i, 0] - x) * away[1]
        for way in range(len(extents)):
            extents[way] = max(extents[way], -along * _NEAR_HALF[0, way] - across * _NEAR_HALF[1, way])
        if points[i, 2] > top - TOP_SLICE:
            low[0], high[0] = min(low[0], along), max(high[0], along)
            low[1], high[1] = min(low[1], across), max(high[1], across)
    behind, aside = abs(low[0] + high[0]) / 2, abs(low[1] + high[1]) / 2
    # A top that leans far to one side, as flowers do, says nothing of where the axis is.
    is_centred = behind < ROUND_WITHIN + 0.12 * radius or high[0] - low[0] < 0.002 or aside > 0.4 * radius
    return bool(is_centred and radius - extents.min() <= ROUND_WITHIN + 0.1 * radius)


@compiled
def _axis_of_symmetry(points: Array, away: Array, top: float) -> tuple[float, float, bool]:
    """The middle of an object's top, and whether its outline is as wide on either side of that at every height.

    If so, its back is taken to be its front, given half a turn.
    """
    left, right, count = np.full(SLICES, np.inf), np.full(SLICES, -np.inf), np.zeros(SLICES)
    low, high, lowest = np.full(2, np.inf), np.full(2, -np.inf), points[:, 2].min()
    for i in range(len(points)):
        along = points[i, 0] * away[0] + points[i, 1] * away[1]
        across = points[i, 1] * away[0] - points[i, 0] * away[1]
        level = min(int((points[i, 2] - lowest) / (top - lowest + 1e-9) * SLICES), SLICES - 1)
        left[level], right[level] = min(left[level], across), max(right[level], across)
        count[level] += 1
        if points[i, 2] > top - TOP_SLICE:
            low[0], high[0] = min(low[0], along), max(high[0], along)
            low[1], high[1] = min(low[1], across), max(high[1], across)
    along, across = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2
    even = ((np.abs((left + right) / 2 - across) < 2 * ROUND_WITHIN) & (count > 5)).sum()
    return along * away[0] - across * away[1], along * away[1] + across * away[0], even >= 0.7 * SLICES


def estimate_box(footprint: Array, camera_height: float, height: float | None, is_cut: bool = False) -> Box:
    """A box that holds whatever could hide this (N, 3) part of the surface, whether it stands or lies.

    The surface's frame has its origin under the camera. `height` is the object's, where depth tells it. If the
    outline `is_cut` at its top, the object is taken to be as tall as a thing of its width can be.
    """
    centre, sides, yaw = _rectangle(np.ascontiguousarray(footprint[:: len(footprint) // SAMPLES + 1, :2].T), 0)
    sides = sides + 2 * ESTIMATE_MARGIN
    if height is None:
        # It is tallest if it stands where its outline begins, and its top hides the place where that ends.
        ranges = np.hypot(footprint[:, 0], footprint[:, 1])
        tall = np.inf if is_cut else camera_height * (1 - ranges.min() / ranges.max())
        tall = min(tall, SLENDEREST * sides.min()) + ESTIMATE_MARGIN
        deviation = np.array([*sides, tall]) / 4
    else:
        tall, deviation = 2 * height + ESTIMATE_MARGIN / 2, np.full(3, ESTIMATE_MARGIN / 2)
    return Box(_pose(centre, tall / 2, yaw), np.array([*sides, tall]), False, deviation, estimated=True)


def _rectangle(footprint: Array, stray: int) -> tuple[Array, Array, float]:
    """The centre, sides and yaw of the tightest rectangle around (2, N) points, but for `stray` on each side."""
    yaw = footprint_yaw(footprint - footprint.sum(axis=1, keepdims=True) / footprint.shape[1])
    turn = yaw_rotation(yaw)[:2, :2]
    ordered = np.sort(turn.T @ footprint, axis=1)
    # A tip has as few points as a stray, but lies near the rest.
    low = np.maximum(ordered[:, stray // 3], ordered[:, stray] - TIP)
    high = np.minimum(ordered[:, -1 - stray // 3], ordered[:, -1 - stray] + TIP)
    return turn @ (low + high) / 2, high - low, yaw


def _pose(centre: Array, height: float, yaw: float) -> Array:
    (x, y), cos, sin = centre.tolist(), math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, height], [0, 0, 0, 1]], float)


@compiled
def _fit_revolution(points: Array, normals: Array, bottom: float, top: float) -> tuple[float, float, float, bool]:
    """An upright axis (x, y) with one radius for each slice of height: its largest radius, and whether it fits."""
    count = len(points)
    lowest = min(bottom, points[:, 2].min())
    level = np.minimum(((points[:, 2] - lowest) / (top - lowest + 1e-9) * SLICES).astype(np.int64), SLICES - 1)
    steep = np.abs(normals[:, 2]) < 0.8
    sums = np.zeros(AXIS_SUMS)
    for i in range(count):
        add_to_axis_sums(sums, 0, points[i, 0], points[i, 1], normals[i, 0], normals[i, 1])
    x, y = best_axis(sums, 0, points[:, 0].mean(), points[:, 1].mean(), 0.003 * count)
    weight, radius, error = steep * 1.0, np.empty(count), np.zeros(count)
    for _ in range(6):
        # Gauss-Newton on the axis. Each slice's radius is a line in height, which is fitted away first.
        terms = np.empty((count, 4))
        for i in range(count):
            radius[i] = np.sqrt((points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2) + 1e-9
            terms[i, 0], terms[i, 1] = (points[i, 0] - x) / radius[i], (points[i, 1] - y) / radius[i]
            terms[i, 2], terms[i, 3] = radius[i], points[i, 2]
        _remove_slice_trends(terms, level, weight)
        xx = xy = yy = xe = ye = 0.0
        for i in range(count):
            dx, dy, error[i] = terms[i, 0], terms[i, 1], terms[i, 2]
            xx, xy, yy = xx + weight[i] * dx * dx, xy + weight[i] * dx * dy, yy + weight[i] * dy * dy
            xe, ye = xe + weight[i] * dx * error[i], ye + weight[i] * dy * error[i]
            weight[i] = steep[i] / (1 + (error[i] / 0.004) ** 2)
        step_x, step_y = solve_symmetric(xx + 0.002 * count, xy, yy + 0.002 * count, xe, ye)
        x, y = x + step_x, y + step_y

    fitting = np.flatnonzero(steep & (np.abs(error) < 0.006))
    if len(fitting) < max(0.65 * steep.sum(), 0.15 * count, 8):
        return x, y, 0.0, False
    widest = np.sort(radius[fitting] - error[fitting])[int(0.97 * len(fitting))]
    # Flat faces fit a wide enough circle too, but cover little of it, and their normals do not follow it.
    around_x = around_y = askew = 0.0
    for j in fitting:
        dx, dy = (points[j, 0] - x) / radius[j], (points[j, 1] - y) / radius[j]
        around_x, around_y = around_x + dx / len(fitting), around_y + dy / len(fitting)
        askew += abs(dx * normals[j, 1] - dy * normals[j, 0]) / len(fitting)
    return x, y, widest, np.hypot(around_x, around_y) < 0.9 and askew < 0.27


@compiled
def _remove_slice_trends(terms: Array, level: Array, weight: Array) -> None:
    """Within each slice, take from the first three columns their weighted linear fit to the fourth."""
    total, mean, slope = np.full(SLICES, 1e-9), np.zeros((SLICES, 4)), np.zeros((SLICES, 4))
    for i in range(len(terms)):
        total[level[i]] += weight[i]
        for column in range(4):
            mean[level[i], column] += weight[i] * terms[i, column]
            slope[level[i], column] += weight[i] * terms[i, column] * terms[i, 3]
    for band in range(SLICES):
        for column in range(4):
            slope[band, column] -= mean[band, column] * mean[band, 3] / total[band]
        for column in range(4):
            mean[band, column] /= total[band]
            slope[band, column] /= slope[band, 3] + 1e-5
    for i in range(len(terms)):
        height = terms[i, 3] - mean[level[i], 3]
        for column in range(3):
            terms[i, column] -= mean[level[i], column] + height * slope[level[i], column]

"""Fit an upright box to an object, allowing for the back that the camera cannot see."""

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


def fit_box(points: Array, normals: Array) -> Box:
    """From (N, 3) points and normals in the table's frame."""
    step = len(points) // SAMPLES + 1
    heights = points[:, 2]
    bottom, top = (float(heights.min()) if heights.min() > ON_THE_TABLE else 0.0), float(heights.max())
    points, normals = np.ascontiguousarray(points[::step]), np.ascontiguousarray(normals[::step])
    axis_x, axis_y, radius, is_round = _fit_revolution(points, normals, bottom, top)
    footprint = np.ascontiguousarray(points[:, :2].T)
    if is_round:
        centre, offsets = np.array([axis_x, axis_y]), footprint - [[axis_x], [axis_y]]
        radii = np.hypot(*offsets)
        handle = radii > radius + HANDLE_LENGTH
        has_handle = handle.sum() > max(2 * STRAY_SHARE * len(radii), 3)
        yaw = float(np.arctan2(offsets[1, handle].sum(), offsets[0, handle].sum())) if has_handle else 0.0
        sides = [2 * (radii.max() if has_handle else radius), 2 * radius]
    else:
        mean = footprint.mean(axis=1, keepdims=True)
        yaw = footprint_yaw(footprint - mean)
        turn = yaw_rotation(yaw)[:2, :2]
        ordered, stray = np.sort(turn.T @ footprint, axis=1), int(STRAY_SHARE * len(points))
        low, high = ordered[:, stray], ordered[:, -1 - stray]
        centre, sides = turn @ (low + high) / 2, list(high - low)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = yaw_rotation(yaw), (*centre, (bottom + top) / 2)
    return Box(pose, np.array([*sides, top - bottom]), is_round)


@compiled
def _fit_revolution(points: Array, normals: Array, bottom: float, top: float) -> tuple[float, float, float, bool]:
    """An upright axis (x, y) with one radius for each slice of height: its largest radius, and whether it fits."""
    count = len(points)
    level = np.minimum(((points[:, 2] - bottom) / (top - bottom + 1e-9) * SLICES).astype(np.int64), SLICES - 1)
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
            radius[i] = np.hypot(points[i, 0] - x, points[i, 1] - y) + 1e-9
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
    for i in range(len(terms)):
        for column in range(3, -1, -1):
            terms[i, column] -= mean[level[i], column] / total[level[i]]
            slope[level[i], column] += weight[i] * terms[i, column] * terms[i, 3]
    for i in range(len(terms)):
        for column in range(3):
            terms[i, column] -= terms[i, 3] * slope[level[i], column] / (slope[level[i], 3] + 1e-5)

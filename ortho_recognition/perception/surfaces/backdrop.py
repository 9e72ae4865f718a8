"""What a bare surface looks like in this frame: how warped, how noisy and of what colour. Objects differ from that."""

from typing import NamedTuple

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.surfaces.outlines import Surface
from ortho_recognition.perception.surfaces.planes import BLOCK, depth_noise
from ortho_recognition.runtime.compiled import compiled

REACH = 13  # blocks over which the surface is averaged
COMMON = 0.25  # share of a surface
DEVIATIONS = 3.5  # by which a cell must rise over the surface
LEAST_CLEARANCE = 0.7  # of `depth_noise`, since depth comes in steps that a small sample may not show
LEAST_SPREAD = (5.0, 2.0, 2.0)  # of 8-bit CIE Lab
DEEPEST_SHADOW = 0.6  # share of the lightness that is left
UNLIKE = 3.0  # deviations from which a colour is not the surface's


class Backdrop(NamedTuple):
    """`unlike` has a value for each cell of the frame, and the others for each block.

    Attributes:
        warp: Metres by which the camera shows the surface over its plane.
        clearance: How far over that noise reaches, as a multiple of `depth_noise`.
        colors: The surface's 8-bit CIE Lab.
        unlike: Deviations between a cell's colour and the surface's; 0 without colour.
    """

    warp: Array
    clearance: Array
    colors: Array
    unlike: Array


def measure_backdrop(frame: Frame, surface: Surface) -> Backdrop:
    shape = (frame.grid.shape[0] // BLOCK, frame.grid.shape[1] // BLOCK)
    height, variance, nominal, lab = _samples(frame.grid, frame.lab, surface.from_optical[2].copy(), surface.blocks)
    # Thin things lie on the surface, and are among its blocks. A colour is the surface's own if it is a common one.
    bare = _of_typical_color(lab)
    if np.count_nonzero(~bare) > COMMON * len(bare):
        bare[~bare] = _of_typical_color(lab[~bare])
    members, height, variance, nominal, lab = (each[bare] for each in (surface.blocks, height, variance, nominal, lab))

    smooth = _spread_out(np.column_stack([height, lab]), members, shape)
    warp, colors = smooth[..., 0], smooth[..., 1:]
    errors = np.sqrt(variance + (height - warp.ravel()[members]) ** 2) / nominal
    errors = np.minimum(errors, 2.5 * _median(errors))
    noise = _spread_out(errors[:, None] ** 2, members, shape)[..., 0]
    spread = 1.5 * _median(np.abs(lab - colors.reshape(-1, 3)[members]))
    clearance = np.maximum(DEVIATIONS * np.sqrt(noise.clip(0)), LEAST_CLEARANCE)
    colors = colors.copy()
    return Backdrop(warp.copy(), clearance, colors, _unlikeness(frame.lab, colors, np.hypot(spread, LEAST_SPREAD)))


def _of_typical_color(lab: Array) -> Array:
    off_color = np.abs(lab - _median(lab))
    typical = (off_color <= 4.5 * _median(off_color) + LEAST_SPREAD).all(axis=1)
    return typical | (not typical.any())


def _median(values: Array) -> Array:
    sample = values[:: len(values) // 300 + 1]
    return np.sort(sample, axis=0)[len(sample) // 2]


def _spread_out(values: Array, members: Array, shape: tuple[int, int]) -> Array:
    """For every block, the mean of the members' (N, C) values around it, or of all where none is near."""
    image = np.zeros((shape[0] * shape[1], values.shape[1] + 1), np.float32)
    image[members, :-1], image[members, -1] = values, 1
    sums = cv2.blur(image.reshape(*shape, -1), (REACH, REACH))
    return (sums[..., :-1] + 0.03 * values.mean(axis=0, dtype=np.float32)) / (sums[..., -1:] + 0.03)


@compiled
def _samples(grid: Array, lab: Array, plane: Array, members: Array) -> tuple[Array, Array, Array, Array]:
    """Each block's mean height, the variance of its heights, its `depth_noise`, and one cell's colour."""
    values, colors = np.zeros((3, len(members))), np.empty((len(members), 3))
    for i, block in enumerate(members):
        row, column = divmod(block, grid.shape[1] // BLOCK)
        count, first, second, depth = 1e-9, 0.0, 0.0, 0.0
        for v in range(row * BLOCK, row * BLOCK + BLOCK):
            for u in range(column * BLOCK, column * BLOCK + BLOCK):
                z = grid[v, u, 2]
                height = plane[0] * grid[v, u, 0] + plane[1] * grid[v, u, 1] + plane[2] * z + plane[3]
                if z > 0 and abs(height) < 0.05:
                    count, first, second, depth = count + 1, first + height, second + height * height, depth + z
                    for channel in range(3):
                        colors[i, channel] = lab[v, u, channel]
        if count < 1:
            colors[i] = 0
        values[0, i], values[1, i] = first / count, max(second / count - (first / count) ** 2, 0.0)
        values[2, i] = depth_noise(depth / count)
    return values[0], values[1], values[2], colors


@compiled
def _unlikeness(lab: Array, colors: Array, spread: Array) -> Array:
    """Deviations between each cell's colour and the surface's, in light or in shadow."""
    unlike = np.empty(lab.shape[:2], np.float32)
    per_light, per_red, per_yellow = 0.5 / spread[0], 1 / spread[1], 1 / spread[2]
    for row in range(lab.shape[0]):
        v = min(row // BLOCK, colors.shape[0] - 1)
        for column in range(lab.shape[1]):
            u = min(column // BLOCK, colors.shape[1] - 1)
            # In CIE Lab a shadow scales L + 16, a and b alike.
            lightness, expected = lab[row, column, 0] + 41.0, colors[v, u, 0] + 41.0
            shade = min(max(lightness / expected, DEEPEST_SHADOW), 1.0)
            light = (lightness - shade * expected) * per_light
            red = (lab[row, column, 1] - 128.0 - shade * (colors[v, u, 1] - 128.0)) * per_red
            yellow = (lab[row, column, 2] - 128.0 - shade * (colors[v, u, 2] - 128.0)) * per_yellow
            unlike[row, column] = np.sqrt(light * light + red * red + yellow * yellow)
    return unlike

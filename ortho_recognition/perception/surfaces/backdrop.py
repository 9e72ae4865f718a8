"""What a bare surface looks like in this frame: how warped, how noisy and of what colour. Objects differ from that."""

from typing import NamedTuple

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.surfaces.outlines import Surface
from ortho_recognition.perception.surfaces.planes import BLOCK, depth_noise
from ortho_recognition.runtime.compiled import compiled, vectorised

REACH = 13  # blocks over which the surface is averaged
MEANS_WEIGHT = 0.03  # of the whole surface's mean, beside a neighbourhood that is all surface
MEDIAN_SAMPLES = 300
COMMON = 0.25  # share of a surface
DEVIATIONS = 3.5  # by which a cell must rise over the surface
LEAST_CLEARANCE = 0.7  # of `depth_noise`, since depth comes in steps that a small sample may not show
UNSEEN_CLEARANCE = 1.5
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
    if not len(surface.blocks):
        flat, unlike = np.zeros(shape, np.float32), np.full(frame.grid.shape[:2], np.inf, np.float32)
        return Backdrop(flat, flat + UNSEEN_CLEARANCE, np.zeros((*shape, 3), np.float32), unlike)
    height, variance, nominal, lab = _samples(frame.grid, frame.lab, surface.from_optical[2].copy(), surface.blocks)
    # Thin things lie on the surface, and are among its blocks. A colour is the surface's own if it is a common one.
    bare = _of_typical_color(lab)
    if np.count_nonzero(~bare) > COMMON * len(bare):
        bare[~bare] = _of_typical_color(lab[~bare])
    members, height, variance, nominal, lab = (
        each.compress(bare, axis=0) for each in (surface.blocks, height, variance, nominal, lab)
    )

    smooth = _spread_out(np.column_stack([height, lab]), members, shape)
    warp, colors = smooth[..., 0].copy(), smooth[..., 1:].copy()
    errors = np.sqrt(variance + (height - warp.ravel()[members]) ** 2) / nominal
    errors = np.minimum(errors, 2.5 * _median(errors))
    noise = _spread_out(errors[:, None] ** 2, members, shape)[..., 0]
    spread = 1.5 * _median(np.abs(lab - colors.reshape(-1, 3).take(members, axis=0)))
    clearance = np.maximum(DEVIATIONS * np.sqrt(noise.clip(0)), LEAST_CLEARANCE)
    return Backdrop(warp, clearance, colors, _unlikeness(frame.lab, colors, np.hypot(spread, LEAST_SPREAD)))


def _of_typical_color(lab: Array) -> Array:
    sample = lab[:: len(lab) // MEDIAN_SAMPLES + 1]
    middle = _median(sample)
    off_color = np.abs(lab - middle) > 4.5 * _median(np.abs(sample - middle)) + LEAST_SPREAD
    typical: Array = ~(off_color[:, 0] | off_color[:, 1] | off_color[:, 2])
    return typical | (not typical.any())


def _median(values: Array) -> Array:
    sample = values[:: len(values) // MEDIAN_SAMPLES + 1]
    return np.sort(sample, axis=0)[len(sample) // 2]


def _spread_out(values: Array, members: Array, shape: tuple[int, int]) -> Array:
    """For every block, the mean of the members' (N, C) values around it, or of all where none is near."""
    image, mean = _weighted_image(values, members, *shape)
    return _unweighted(cv2.blur(image, (REACH, REACH)), mean)


@compiled
def _weighted_image(values: Array, members: Array, height: int, width: int) -> tuple[Array, Array]:
    """The values in their blocks, with a last channel of 1 there; and their mean."""
    image, mean = np.zeros((height * width, values.shape[1] + 1), np.float32), np.zeros(values.shape[1])
    for i, block in enumerate(members):
        image[block, -1] = 1
        for channel in range(values.shape[1]):
            image[block, channel] = values[i, channel]
            mean[channel] += values[i, channel]
    return image.reshape(height, width, -1), mean / len(members)


@compiled
def _unweighted(sums: Array, mean: Array) -> Array:
    means = np.empty((sums.shape[0], sums.shape[1], len(mean)), np.float32)
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            scale = 1 / (sums[row, column, len(mean)] + MEANS_WEIGHT)
            for channel in range(len(mean)):
                means[row, column, channel] = (sums[row, column, channel] + MEANS_WEIGHT * mean[channel]) * scale
    return means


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


@vectorised
def _unlikeness(lab: Array, colors: Array, spread: Array) -> Array:
    """Deviations between each cell's colour and the surface's, in light or in shadow."""
    single = np.float32  # twice as many fit a SIMD register
    unlike, expected = np.empty(lab.shape[:2], single), np.empty((3, lab.shape[1]), single)
    per_light, per_red, per_yellow = single(0.5 / spread[0]), single(1 / spread[1]), single(1 / spread[2])
    # In CIE Lab a shadow scales L + 16, a and b alike.
    zero = single(-41), single(128), single(128)
    for row in range(lab.shape[0]):
        for column in range(lab.shape[1] if row % BLOCK == 0 else 0):
            v, u = min(row // BLOCK, colors.shape[0] - 1), min(column // BLOCK, colors.shape[1] - 1)
            for channel in range(3):
                expected[channel, column] = colors[v, u, channel] - zero[channel]
        seen, result = lab[row].ravel(), unlike[row]
        for column in range(lab.shape[1]):
            lightness = single(seen[3 * column]) - zero[0]
            shade = min(max(lightness / expected[0, column], single(DEEPEST_SHADOW)), single(1))
            light = (lightness - shade * expected[0, column]) * per_light
            red = (single(seen[3 * column + 1]) - zero[1] - shade * expected[1, column]) * per_red
            yellow = (single(seen[3 * column + 2]) - zero[2] - shade * expected[2, column]) * per_yellow
            result[column] = np.sqrt(light * light + red * red + yellow * yellow)
    return unlike

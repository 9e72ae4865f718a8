"""How stereo and time-of-flight cameras spoil true depth. Each function can stand in for `with_kinect_noise`."""

import cv2
import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array

STEREO_BASELINE = 0.05  # metres


def with_stereo_noise(depth: Array, focal: float, rng: Generator, cosine: Array | float = 1.0) -> Array:
    """Like a RealSense D400: wavy surfaces, fattened and melted outlines, and holes where texture is poor."""
    inverse = inverse_of(depth)
    rows, columns = np.indices(depth.shape, np.float32)
    seen = (depth > 0) & (cosine > 0.06) & lit_from_beside(inverse, focal * STEREO_BASELINE)
    # A matching window that straddles an outline sides with the nearer surface.
    fattening, fraying = int(rng.choice([1, 3, 5, 7])), rng.uniform(0.5, 2.0)
    inverse = cv2.dilate(inverse, np.ones((fattening, fattening), np.uint8))
    wobble = (axis + np.float32(fraying) * speckle(depth.shape, 10, rng) for axis in (columns, rows))
    inverse = cv2.remap(inverse, next(wobble), next(wobble), cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    smooth = cv2.GaussianBlur(inverse, (0, 0), rng.uniform(1.0, 3.5))
    inverse = np.where(np.abs(smooth - inverse) < rng.uniform(0.01, 0.06), smooth, inverse)
    waves = speckle(depth.shape, 9, rng) + 0.8 * speckle(depth.shape, 30, rng) + speckle(depth.shape, 160, rng)
    seen &= (speckle(depth.shape, 9, rng) < rng.uniform(0.8, 4.0)) & (inverse > 0.05)
    return np.where(seen, 1 / np.maximum(inverse + rng.uniform(0.0006, 0.0025) * waves, 0.05), 0).astype(np.float32)


def with_time_of_flight_noise(depth: Array, _focal: float, rng: Generator, cosine: Array | float = 1.0) -> Array:
    """Like an Azure Kinect: speckle, pixels that fly between an outline and what is behind, and rounded corners."""
    mixed = cv2.GaussianBlur(depth, (3, 3), rng.uniform(0.4, 1.0))
    # Light that has bounced twice makes a hollow seem deeper than it is.
    hollow = np.clip(depth - cv2.blur(depth, (21, 21)), 0, 0.02)
    deviation = rng.uniform(0.0007, 0.002) * (0.5 + 0.5 * depth) / np.sqrt(np.maximum(cosine, 0.1))
    measured = mixed + rng.uniform(0, 0.3) * hollow + deviation * rng.standard_normal(depth.shape, np.float32)
    seen = (depth > 0) & (cosine > rng.uniform(0.08, 0.25)) & (np.abs(mixed - depth) < rng.uniform(0.005, 0.05))
    return np.where(seen, measured, 0).astype(np.float32)


def speckle(shape: tuple[int, ...], cell: int, rng: Generator) -> Array:
    """Smooth noise whose grains are `cell` pixels wide."""
    height, width = shape
    return cv2.resize(rng.standard_normal((height // cell + 1, width // cell + 1), np.float32), (width, height))


def lit_from_beside(inverse_depth: Array, disparity_at_one_metre: float) -> Array:
    """Where a projector or second camera to the right sees what the camera does."""
    column = np.arange(inverse_depth.shape[1], dtype=np.float32) - disparity_at_one_metre * inverse_depth
    return column <= np.minimum.accumulate(column[:, ::-1], axis=1)[:, ::-1] + 1


def inverse_of(depth: Array) -> Array:
    return np.where(depth > 0, 1 / np.maximum(depth, 1e-6), 0).astype(np.float32)

"""Array helpers that every layer uses."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ortho_recognition.core.errors import InputError

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    """Scale along the last axis to length 1. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def largest_coordinates(points: Array) -> Array:
    """The largest absolute coordinate of each of (N, 3) points: 0, NaN or infinite for a miss."""
    return np.maximum(np.maximum(np.abs(points[:, 0]), np.abs(points[:, 1])), np.abs(points[:, 2]))


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def basis_around(up: Array) -> Array:
    """A proper rotation whose rows are two level axes and the unit vector `up`."""
    x, y, z = map(float, up)
    first = (1 - x * x, -x * y, -x * z) if abs(x) < 0.9 else (-y * x, 1 - y * y, -y * z)
    a, b, c = (part / math.hypot(*first) for part in first)
    return np.array([[a, b, c], [y * c - z * b, z * a - x * c, x * b - y * a], [x, y, z]])


def yaw_rotation(angle: float) -> Array:
    """The rotation about z by `angle` radians."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def quaternion_of(rotation: Array) -> tuple[float, float, float, float]:
    """(x, y, z, w). SciPy would do, but it adds a quarter of a second to a node's start."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    products = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    x, y, z, w = unit(products[products.diagonal().argmax()]).tolist()
    return x, y, z, w


def rotation_of(quaternion: Array) -> Array:
    """From (x, y, z, w) of any length."""
    x, y, z, w = unit(quaternion).tolist()
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * skew + 2 * skew @ skew


def transformed(transform: Array, points: Array) -> Array:
    """Apply a 4x4 rigid transform to (..., 3) points."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def as_floats(values: ArrayLike, name: str) -> Array:
    """A user's numbers as float32. Those too large for it become infinite, and so count as misses."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error


def as_vector(values: ArrayLike, name: str) -> Array:
    vector = as_floats(values, name)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise InputError(f"{name} must be three finite numbers, not {values!r}")
    return vector


def as_colors(values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Check that there is one uint8 RGB triple for each element of `shape`."""
    colors = np.asarray(values)
    if colors.shape != (*shape, 3):
        raise InputError(f"colors must have shape {(*shape, 3)}, one RGB triple a point, not {colors.shape}")
    if colors.dtype != np.uint8:
        raise InputError(f"colors must be uint8 (0 to 255), not {colors.dtype}")
    return colors

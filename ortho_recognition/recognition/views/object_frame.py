"""An object's own axes, so that its views do not depend on how it stands or on the camera's frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, basis_around, yaw_rotation
from ortho_recognition.core.cloud import ObjectCloud

# The smallest rectangle replaces the principal axes once it saves this share of the footprint.
CLEARLY_TIGHTER = 0.03
ROUND = 0.68  # share of its enclosing circle that a footprint fills
SQUARE = 0.8  # both its width over its length, and the share of its rectangle that it fills


@dataclass(frozen=True)
class AlignedObject:
    """An object in its own frame: z up, x along its length, the origin at the centre of its box.

    Attributes:
        points: (N, 3) float32, scaled so that the box's longest side runs from -1 to 1.
        rotation: Proper; its rows are the object's axes in the cloud's frame.
        size: The box's sides, in the cloud's units.
    """

    points: Array
    rotation: Array
    size: Array


def align(cloud: ObjectCloud) -> AlignedObject:
    """Take z from the cloud's up and the rest from PCA; without an up, take all three from PCA."""
    # Rows are coordinates: NumPy reduces along the last axis several times faster.
    centred = np.ascontiguousarray(cloud.points.T, float)
    centred -= centred.mean(axis=1, keepdims=True)
    facing = None
    if cloud.up is None:
        rotation = np.linalg.eigh(centred @ centred.T)[1].T[::-1].copy()
        rotation[2] *= np.sign(np.linalg.det(rotation))
    else:
        level = basis_around(cloud.up)
        yaw = footprint_yaw(footprint := level[:2] @ centred)
        if cloud.origin is not None:
            facing = _facing_yaw(footprint, yaw, level[:2] @ (cloud.origin - cloud.points.mean(axis=0)))
        rotation = yaw_rotation(-(yaw if facing is None else facing)) @ level
    local = rotation @ centred
    signs = (_settled_signs(local, keep_up=cloud.up is not None) if facing is None else np.ones(3))[:, None]
    local *= signs
    low, high = local.min(axis=1, keepdims=True), local.max(axis=1, keepdims=True)
    scaled = (2 * local - low - high) / max(float((high - low).max()), 1e-12)
    return AlignedObject(np.ascontiguousarray(scaled.T, np.float32), rotation * signs, (high - low).ravel())


def footprint_yaw(footprint: Array) -> float:
    """The direction, in radians, of the long side of a centred (2, N) footprint.

    PCA is arbitrary on a square, and follows the diagonal of a box of which two faces are seen.
    The smallest rectangle is right on both.
    """
    spread = footprint @ footprint.T
    principal = 0.5 * float(np.arctan2(2 * spread[0, 1], spread[0, 0] - spread[1, 1]))
    sides = np.ptp(yaw_rotation(-principal)[:2, :2] @ footprint, axis=1)
    scale = 100 / max(float(sides.max()), 1e-12)
    _, (length, width), degrees = cv2.minAreaRect(np.ascontiguousarray(footprint.T * scale, np.float32))
    if length * width >= (1 - CLEARLY_TIGHTER) * sides.prod() * scale**2:
        return principal
    return float(np.radians(degrees + (90 if width > length else 0)))


def _facing_yaw(footprint: Array, yaw: float, to_sensor: Array) -> float | None:
    """For a round or square footprint, whose own axes flip with noise: the yaw at which its front faces the sensor."""
    hull = cv2.convexHull(np.ascontiguousarray(footprint.T * (100 / (np.ptp(footprint) + 1e-12)), np.float32))
    area, sides = cv2.contourArea(hull), np.ptp(hull[:, 0] @ yaw_rotation(yaw)[:2, :2], axis=0)
    facing = float(np.arctan2(to_sensor[0], -to_sensor[1]))
    if area > ROUND * np.pi * cv2.minEnclosingCircle(hull)[1] ** 2:
        return facing
    if sides.min() > SQUARE * sides.max() and area > SQUARE * sides.prod():
        return yaw + round((facing - yaw) / (np.pi / 2)) * np.pi / 2
    return None


def _settled_signs(local: Array, keep_up: bool) -> Array:
    """Point each axis along its skew. The least skewed one follows the others, to keep the frame proper."""
    skew = (local * local * local).mean(axis=1)
    signs = np.where(skew < 0, -1.0, 1.0)
    if keep_up:
        signs[2], skew[2] = 1.0, np.inf
    signs[np.abs(skew).argmin()] *= signs.prod()
    return signs

"""A Kinect that looks at meshes: depth with its noise and holes, colour, and the true labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, transformed, unit, yaw_rotation
from ortho_recognition.core.mesh import Mesh, joined
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.frame import back_project
from ortho_recognition.simulation.raster import rasterise
from ortho_recognition.simulation.sensors import inverse_of, lit_from_beside, speckle

BASELINE = 0.075  # metres between the projector and the camera
DISPARITY_AT_ONE_METRE = 43.5  # pixels
DISPARITY_STEP = 1 / 8
GRAZING_COSINE = 0.14
PRINT_CELL = 0.03  # metres


@dataclass(frozen=True)
class Body:
    """A mesh in the world.

    Attributes:
        category: Empty for furniture.
        printed: The share of the surface that patches of other colours cover, as on packaging.
    """

    mesh: Mesh
    category: str = ""
    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    printed: float = 0.0

    def placed(self) -> Mesh:
        return self.mesh.moved(self.position, yaw_rotation(self.yaw))


@dataclass(frozen=True)
class Kinect:
    """A camera; `pose` takes points from its optical frame to the world. `sensor` makes it another kind."""

    pose: Array = field(default_factory=lambda: np.eye(4))
    width: int = 640
    height: int = 480
    focal: float = 550.0
    sensor: Callable[[Array, float, Generator, Array], Array] | None = None

    @property
    def K(self) -> Array:
        return np.array([[self.focal, 0, (self.width - 1) / 2], [0, self.focal, (self.height - 1) / 2], [0, 0, 1]])

    def shoot(self, bodies: Sequence[Body], rng: Generator) -> RgbdImage:
        """Labels are the index of the body plus one, and 0 on furniture."""
        mesh = joined(*(body.placed() for body in bodies))
        vertices = transformed(np.linalg.inv(self.pose), mesh.vertices)
        depth, face_at = rasterise(vertices, mesh.faces, self.K, self.height, self.width)
        body_of_face = np.repeat(np.arange(len(bodies)), [len(body.mesh.faces) for body in bodies])
        body_at = np.where(face_at < 0, -1, body_of_face[face_at])
        # A scanned or CAD mesh has many more faces than the image has pixels.
        shown = np.zeros(len(mesh.faces), bool)
        shown[face_at] = True
        mesh, face_at = (
            Mesh(vertices, mesh.faces[shown], None if mesh.colors is None else mesh.colors[shown]),
            (np.cumsum(shown) - 1)[face_at],
        )
        normals = unit(mesh.area_vectors())
        # The plane of a face is n . p = offset, so a ray's cosine to its normal is offset / |p|.
        offsets = np.einsum("fd,fd->f", normals, vertices[mesh.faces[:, 0]])
        points = back_project(depth, self.K, 1.0, 1)
        cosine = np.abs(offsets).astype(np.float32)[face_at] / np.sqrt(np.einsum("vud,vud->vu", points, points) + 1e-9)

        colors = (np.full((len(normals), 3), 180, np.uint8) if mesh.colors is None else mesh.colors)[face_at]
        for index, body in enumerate(bodies):
            if body.printed:
                _print_on(colors, body_at == index, points, body, self.pose)
        light = unit(np.array([0.3, -0.2, 1.0]) @ self.pose[:3, :3] + [0, 0, -0.7])
        shade = (0.55 + 0.45 * np.maximum(-np.sign(offsets) * (normals @ light), 0)).astype(np.float32)
        lit = cv2.GaussianBlur(colors * shade[face_at][..., None], (3, 3), 0)
        lit += 3 * rng.standard_normal((*depth.shape, 1), np.float32)

        label_of_body = np.array([index + 1 if body.category else 0 for index, body in enumerate(bodies)] + [0])
        measured = (self.sensor or with_kinect_noise)(depth, self.focal, rng, cosine)
        return RgbdImage(measured, lit.clip(0, 255).astype(np.uint8), label_of_body.astype(np.uint8)[body_at], self.K)


def looking_at(target: ArrayLike, distance: float, elevation: float, azimuth: float, roll: float = 0.0) -> Array:
    """The pose of an optical frame on a sphere around `target`. Angles in radians."""
    back = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    pose = np.eye(4)
    pose[:3, :3] = np.column_stack([right, np.cross(-back, right), -back]) @ yaw_rotation(roll)
    pose[:3, 3] = np.asarray(target) + distance * back
    return pose


def _print_on(colors: Array, where: Array, points: Array, body: Body, pose: Array) -> None:
    local = (transformed(pose, points[where]) - body.position) @ yaw_rotation(body.yaw)
    cells = np.floor((local + 0.006 * np.sin(90 * local[:, [1, 2, 0]])) / PRINT_CELL + 0.37).astype(int) % 8
    rng = np.random.default_rng(int(body.printed * 1e9))
    ink = np.where(rng.random((8, 8, 8)) < body.printed, rng.integers(0, 3, (8, 8, 8)), -1)[tuple(cells.T)]
    colors[where] = np.where(ink[:, None] < 0, colors[where], rng.integers(20, 245, (3, 3))[ink])


def with_kinect_noise(depth: Array, focal: float, rng: Generator, cosine: Array | float = 1.0) -> Array:
    """True depth in metres, 0 for a miss, as measured. `cosine` is of each ray to its surface's normal."""

    def grain(cell: int) -> Array:
        return speckle(depth.shape, cell, rng)

    seen = (depth > 0) & (cosine > GRAZING_COSINE + 0.04 * grain(6))
    inverse = inverse_of(depth)
    rows, columns = np.indices(depth.shape, np.float32)
    seen &= lit_from_beside(inverse, focal * BASELINE)

    # Block matching rounds corners and frays outlines.
    disparity = cv2.medianBlur(np.where(seen, DISPARITY_AT_ONE_METRE * inverse, 0).astype(np.float32), 5)
    disparity = cv2.remap(disparity, columns + 0.8 * grain(4), rows + 0.8 * grain(4), cv2.INTER_NEAREST)
    smooth = cv2.blur(disparity, (5, 5))
    noisy = np.where(np.abs(smooth - disparity) < 0.15, smooth, disparity) + 0.05 * grain(4) + 0.025 * grain(40)
    stepped = np.maximum(np.round(noisy / DISPARITY_STEP), 1) * DISPARITY_STEP
    return np.where(disparity > 4, DISPARITY_AT_ONE_METRE / stepped, 0).astype(np.float32)

"""Triangle meshes, and the few solids that generated objects are made of. Metres, z up."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, unit

ROUND_SIDES = 28


@dataclass(frozen=True)
class Mesh:
    """Vertices (V, 3), faces (F, 3), and optionally a uint8 RGB colour for each face."""

    vertices: Array
    faces: Array
    colors: Array | None = None

    def moved(self, offset: ArrayLike = (0, 0, 0), rotation: Array | None = None) -> "Mesh":
        turned = self.vertices if rotation is None else self.vertices @ rotation.T
        return Mesh(turned + np.asarray(offset), self.faces, self.colors)

    def painted(self, color: ArrayLike) -> "Mesh":
        return Mesh(self.vertices, self.faces, np.tile(np.asarray(color, np.uint8), (len(self.faces), 1)))

    def standing(self) -> "Mesh":
        """Centred over the origin, with its lowest point at z = 0."""
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        return self.moved([-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, -low[2]])

    def area_vectors(self) -> Array:
        """For each face, a normal whose length is twice its area."""
        a, b, c = (self.vertices[self.faces[:, corner]] for corner in range(3))
        return np.cross(b - a, c - a)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array | None]:
        """Points spread evenly over the whole surface, and their colours."""
        areas = np.linalg.norm(self.area_vectors(), axis=1)
        chosen = rng.choice(len(areas), count, p=areas / areas.sum())
        points = np.einsum("nk,nkd->nd", rng.dirichlet([1, 1, 1], count), self.vertices[self.faces[chosen]])
        return points, None if self.colors is None else self.colors[chosen]


def joined(*parts: Mesh) -> Mesh:
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    colors = [part.colors for part in parts if part.colors is not None]
    return Mesh(
        np.vstack([part.vertices for part in parts]),
        np.vstack([part.faces + start for part, start in zip(parts, starts, strict=False)]),
        np.vstack(colors) if len(colors) == len(parts) else None,
    )


def cuboid(length: float, width: float, height: float) -> Mesh:
    """Standing on z = 0."""
    corners = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * [length, width, height]
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return Mesh(corners, np.vstack([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]))


def lathe(profile: ArrayLike, sides: int = ROUND_SIDES) -> Mesh:
    """Turn (radius, z) pairs, listed from the base outwards and upwards, about the z axis."""
    radius, z = np.asarray(profile, float).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return _skin(np.stack(np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), z), axis=-1))


def tube(path: ArrayLike, radius: ArrayLike) -> Mesh:
    """A closed tube along a (N, 3) path that never runs parallel to y."""
    centres = np.asarray(path, float)
    along = unit(np.gradient(centres, axis=0))
    first = unit(np.cross([0, 1, 0], along))
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)[:, None]
    around = first[:, None] * np.cos(angles) + np.cross(along, first)[:, None] * np.sin(angles)
    rings = centres[:, None] + around * np.reshape(radius, (-1, 1, 1))
    ends = np.broadcast_to(centres[[0, -1], None], (2, *rings.shape[1:]))
    return _skin(np.concatenate([ends[:1], rings, ends[1:]]))


def _skin(rings: Array) -> Mesh:
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    triangles = [(index[:-1], beside[:-1], beside[1:]), (index[:-1], beside[1:], index[1:])]
    return Mesh(rings.reshape(-1, 3), np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in triangles]))

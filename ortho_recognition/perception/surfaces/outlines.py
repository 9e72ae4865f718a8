"""Flat surfaces and their outlines."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, basis_around, transformed
from ortho_recognition.perception.surfaces.planes import Blocks, Vector, along, fit_plane, height_over, point_at
from ortho_recognition.perception.union_find import grouped
from ortho_recognition.runtime.compiled import compiled, inlined

MIN_AREA = 0.02  # square metres
MIN_BLOCKS = 12
ROUGHLY_ALONG = 0.75  # cosine
AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Surface:
    """A flat surface, such as a table top, a shelf or the floor of a bin.

    Attributes:
        from_optical: 4x4; takes optical points to the surface's frame, where z is the height over it.
        outline: Its convex outline in that frame, (N, 2) metres, anticlockwise.
        blocks: Flat indices of the blocks that show it; none if only the feet of its objects do.
        walls: (W, 4) optical-frame planes of the walls that it stands against.
        rim: Metres inside the outline that a container's own walls take up; 0 for an open surface.
    """

    from_optical: Array
    outline: Array
    blocks: Array = field(repr=False)
    walls: Array = field(default_factory=lambda: np.zeros((0, 4)), repr=False)
    rim: float = 0.0
    is_floor: bool = False
    sensor_from_optical: Array = field(default_factory=lambda: np.eye(4), repr=False)

    @cached_property
    def pose(self) -> Array:
        """4x4; takes the surface's frame, z up, to the sensor's. Its origin is straight under the sensor."""
        return self.sensor_from_optical @ self.to_optical

    @cached_property
    def to_optical(self) -> Array:
        return _inverse(self.from_optical)

    @property
    def up(self) -> Array:
        """In the optical frame."""
        return self.from_optical[2, :3]

    @cached_property
    def edges(self) -> Array:
        """(N, 3): a x + b y + c is the distance beyond an edge of the outline."""
        return _edges(self.outline)

    @cached_property
    def area(self) -> float:
        return float(cv2.contourArea(self.outline.astype(np.float32)))

    @cached_property
    def length(self) -> float:
        return float(max(cv2.minAreaRect(self.outline.astype(np.float32))[1]))

    def corners_in(self, other: "Surface") -> Array:
        """The outline as (N, 3) points of another surface's frame."""
        return _corners(self.outline, self.to_optical, other.from_optical)

    def beyond(self, points: Array) -> Array:
        """Metres by which (..., 2 or 3) points of the surface's frame lie outside the outline; negative inside."""
        return (points[..., :2] @ self.edges[:, :2].T + self.edges[:, 2]).max(axis=-1)

    def local(self, optical: Array) -> Array:
        return transformed(self.from_optical, optical.reshape(-1, 3)).reshape(optical.shape)


@inlined
def moved(transform: Array, point: Vector) -> Vector:
    """`transformed` for one point."""
    x, y, z = point
    return (
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2] * z + transform[0, 3],
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2] * z + transform[1, 3],
        transform[2, 0] * x + transform[2, 1] * y + transform[2, 2] * z + transform[2, 3],
    )


@compiled
def _inverse(rigid: Array) -> Array:
    inverse = np.eye(4)
    for i in range(3):
        for j in range(3):
            inverse[i, j] = rigid[j, i]
            inverse[i, 3] -= rigid[j, i] * rigid[j, 3]
    return inverse


@compiled
def _corners(outline: Array, to_optical: Array, to_other: Array) -> Array:
    corners = np.empty((len(outline), 3))
    for i in range(len(outline)):
        optical = moved(to_optical, (outline[i, 0], outline[i, 1], 0.0))
        corners[i, 0], corners[i, 1], corners[i, 2] = moved(to_other, optical)
    return corners


@inlined
def beyond_outline(edges: Array, x: float, y: float) -> float:
    """`Surface.beyond` for one point."""
    distance = -np.inf
    for edge in range(len(edges)):
        distance = max(distance, edges[edge, 0] * x + edges[edge, 1] * y + edges[edge, 2])
    return distance


@compiled
def _edges(outline: Array) -> Array:
    edges = np.empty((len(outline), 3))
    for i in range(len(outline)):
        following = (i + 1) % len(outline)
        x, y = outline[following, 1] - outline[i, 1], outline[i, 0] - outline[following, 0]
        edges[i, 0], edges[i, 1] = x / np.hypot(x, y), y / np.hypot(x, y)
        edges[i, 2] = -edges[i, 0] * outline[i, 0] - edges[i, 1] * outline[i, 1]
    return edges


def faces_of(plane: Array, blocks: Blocks) -> list[Surface]:
    """The two largest connected pieces of a plane."""
    near, facing = _near_and_facing(plane, blocks)
    # Far off, normals are rough. On a border there are none, but those blocks are part of the surface too.
    pieces, flat = cv2.connectedComponents(cv2.dilate(facing, AROUND) & near)[1], blocks.points.reshape(-1, 3)
    faces = (outlined(flat, members, fit_plane(flat, members)) for members in largest_pieces(pieces, 2, MIN_BLOCKS))
    return [face for face in faces if face.area >= MIN_AREA]


@compiled
def _near_and_facing(plane: Array, blocks: Blocks) -> tuple[Array, Array]:
    points, normals, noise = blocks
    near, facing = np.zeros(noise.shape, np.uint8), np.zeros(noise.shape, np.uint8)
    for row in range(noise.shape[0]):
        for column in range(noise.shape[1]):
            point = point_at(points, row, column)
            if point[2] > 0 and abs(height_over(plane, point)) < noise[row, column]:
                near[row, column] = 1
                facing[row, column] = along(plane, point_at(normals, row, column)) > ROUGHLY_ALONG
    return near, facing


def largest_pieces(pieces: Array, count: int, least: int) -> list[Array]:
    """The flat indices of each, largest first. Piece 0 is the background."""
    members, starts = grouped(pieces.ravel())
    sizes = starts[2:] - starts[1:-1]
    return [
        members[starts[i + 1] : starts[i + 2]] for i in (-sizes).argsort(kind="stable")[:count] if sizes[i] >= least
    ]


def outlined(points: Array, members: Array, plane: Array) -> Surface:
    from_optical = np.zeros((4, 4))
    from_optical[:3, :3], from_optical[2, 3], from_optical[3, 3] = basis_around(plane[:3]), plane[3], 1
    return Surface(from_optical, convex_outline(_footprint(points, members, from_optical)), members)


@compiled
def _footprint(points: Array, members: Array, from_optical: Array) -> Array:
    """Enough for a hull: the ends of each run of blocks, and every few between them, as a run may span rows."""
    footprint, count = np.empty((len(members), 2), np.float32), 0
    for i, block in enumerate(members):
        if i % 3 == 0 or i == len(members) - 1 or members[i + 1] - members[i - 1] != 2:
            x, y, _ = moved(from_optical, (points[block, 0], points[block, 1], points[block, 2]))
            footprint[count, 0], footprint[count, 1], count = x, y, count + 1
    return footprint[:count]


def convex_outline(footprint: Array) -> Array:
    rough = cv2.approxPolyDP(cv2.convexHull(footprint.astype(np.float32)), 0.005, closed=True)
    return cv2.convexHull(rough)[:, 0].astype(float)

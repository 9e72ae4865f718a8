"""Flat surfaces and their outlines."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, basis_around, transformed
from ortho_recognition.perception.surfaces.planes import Blocks, fit_plane
from ortho_recognition.runtime.compiled import compiled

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
        blocks: Flat indices of the blocks that show it.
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
        return np.linalg.inv(self.from_optical)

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
        to_other = other.from_optical @ self.to_optical
        return self.outline @ to_other[:3, :2].T + to_other[:3, 3]

    def beyond(self, points: Array) -> Array:
        """Metres by which (..., 2 or 3) points of the surface's frame lie outside the outline; negative inside."""
        return (points[..., :2] @ self.edges[:, :2].T + self.edges[:, 2]).max(axis=-1)

    def local(self, optical: Array) -> Array:
        return transformed(self.from_optical, optical)


@compiled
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
    flat, depth = blocks.points.reshape(-1, 3), blocks.points[..., 2]
    near = (np.abs(flat @ plane[:3] + plane[3]).reshape(depth.shape) < blocks.noise) & (depth > 0)
    # Far off, normals are rough. On a border there are none, but those blocks are part of the surface too.
    mask = near & ((blocks.normals.reshape(-1, 3) @ plane[:3]).reshape(depth.shape) > ROUGHLY_ALONG)
    pieces = cv2.connectedComponents(cv2.dilate(mask.astype(np.uint8), AROUND) & near)[1]
    faces = (outlined(flat, members, fit_plane(flat, members)) for members in largest_pieces(pieces, 2, MIN_BLOCKS))
    return [face for face in faces if face.area >= MIN_AREA]


def largest_pieces(pieces: Array, count: int, least: int) -> list[Array]:
    """The flat indices of each, largest first. Piece 0 is the background."""
    sizes = np.bincount(pieces.ravel())[1:]
    return [np.flatnonzero(pieces == i + 1) for i in np.argsort(-sizes, kind="stable")[:count] if sizes[i] >= least]


def outlined(points: Array, members: Array, plane: Array) -> Surface:
    from_optical = np.eye(4)
    from_optical[:3, :3], from_optical[2, 3] = basis_around(plane[:3]), plane[3]
    return Surface(
        from_optical, convex_outline(points.take(_run_ends(members), axis=0) @ from_optical[:2, :3].T), members
    )


@compiled
def _run_ends(members: Array) -> Array:
    """Enough for a hull: the ends of each run of blocks, and every few between them, as a run may span rows."""
    kept = np.ones(len(members), np.bool_)
    for i in range(1, len(members) - 1):
        kept[i] = members[i + 1] - members[i - 1] != 2 or i % 3 == 0
    return members[kept]


def convex_outline(footprint: Array) -> Array:
    rough = cv2.approxPolyDP(cv2.convexHull(footprint.astype(np.float32)), 0.005, closed=True)
    return cv2.convexHull(rough)[:, 0].astype(float)

"""The connected, outlined pieces of a plane."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, basis_around
from ortho_recognition.perception.surfaces.planes import depth_noise, fit_plane
from ortho_recognition.runtime.compiled import compiled

MIN_TABLE_AREA = 0.02  # square metres
ROUGHLY_LEVEL = 0.75  # cosine
WIDEST_GAP = 0.3  # metres of a table that something in front of it may hide
_ALONG, _AROUND = np.linspace(0, 1, 60), np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Table:
    """A flat surface.

    Attributes:
        from_optical: 4x4; takes optical points to the table's frame, where z is the height over it.
        outline: Its convex outline in that frame, (N, 2) metres, anticlockwise.
        cells: How many coarse cells show it.
        walls: (W, 4) optical-frame planes of the walls that it stands against.
    """

    from_optical: Array
    outline: Array
    cells: int
    walls: Array

    @property
    def up(self) -> Array:
        """In the optical frame."""
        return self.from_optical[2, :3]

    @cached_property
    def edges(self) -> Array:
        """(N, 3): a x + b y + c is the distance beyond an edge of the outline."""
        along = np.roll(self.outline, -1, axis=0) - self.outline
        outward = np.column_stack([along[:, 1], -along[:, 0]]) / np.hypot(*along.T)[:, None]
        return np.column_stack([outward, -(outward * self.outline).sum(axis=1)])

    @cached_property
    def area(self) -> float:
        return float(cv2.contourArea(self.outline.astype(np.float32)))


@compiled
def beyond_outline(edges: Array, x: float, y: float) -> float:
    """Metres by which a point of the table's frame lies outside the outline; negative inside."""
    distance = -np.inf
    for edge in range(len(edges)):
        distance = max(distance, edges[edge, 0] * x + edges[edge, 1] * y + edges[edge, 2])
    return distance


def surfaces_of(plane: Array, points: Array, normals: Array) -> list[Table]:
    """One plane may hold several tables, while objects in front may cut one table into pieces."""
    flat, depth = points.reshape(-1, 3), points[..., 2]
    heights, noise = (flat @ plane[:3] + plane[3]).reshape(depth.shape), depth_noise(depth)
    near = (np.abs(heights) < noise) & (depth > 0)
    # Far off, normals are rough. On a border there are none, but those cells are part of the surface too.
    mask = near & ((normals.reshape(-1, 3) @ plane[:3]).reshape(depth.shape) > ROUGHLY_LEVEL)
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(cv2.dilate(mask.astype(np.uint8), _AROUND) & near)
    sizes, seen_through = stats[:, cv2.CC_STAT_AREA], (heights < -3 * noise) & (depth > 0)
    largest_first = [piece for piece in np.argsort(-sizes[1:], kind="stable")[:6] + 1 if sizes[piece] >= 12]
    remaining = {piece: np.flatnonzero(pieces == piece) for piece in largest_first}
    found: list[Table] = []
    while remaining and len(found) < 2:
        cells = remaining.pop(main := next(iter(remaining)))
        for piece in list(remaining):
            if _gap(flat, cells, remaining[piece]) < WIDEST_GAP and _bridged(
                centres[main], centres[piece], seen_through
            ):
                cells = np.append(cells, remaining.pop(piece))
        surface = _outlined(flat, cells)
        if len(surface.outline) >= 3 and surface.area >= MIN_TABLE_AREA:
            found.append(surface)
    return found


@compiled
def _gap(points: Array, first: Array, second: Array) -> float:
    nearest = np.inf
    for i in first[:: len(first) // 200 + 1]:
        for j in second[:: len(second) // 50 + 1]:
            x, y, z = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
            nearest = min(nearest, x * x + y * y + z * z)
    return float(np.sqrt(nearest))


def _bridged(start: Array, end: Array, seen_through: Array) -> bool:
    columns, rows = (start[:, None] + (end - start)[:, None] * _ALONG + 0.5).astype(int)
    return not seen_through[rows, columns].any()


def _outlined(points: Array, cells: Array) -> Table:
    plane = fit_plane(points, cells)
    from_optical = np.eye(4)
    from_optical[:3, :3], from_optical[2, 3] = basis_around(plane[:3]), plane[3]
    return Table(
        from_optical, convex_outline(points.take(cells, axis=0) @ from_optical[:2, :3].T), len(cells), np.zeros((0, 4))
    )


def convex_outline(footprint: Array) -> Array:
    rough = cv2.approxPolyDP(cv2.convexHull(footprint.astype(np.float32)), 0.005, closed=True)
    return cv2.convexHull(rough)[:, 0].astype(float)

"""Which of a room's planes is the table, and how far it reaches."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ortho_recognition.arrays import Array, basis_around, transformed
from ortho_recognition.compiled import compiled
from ortho_recognition.perception.planes import coarsen, depth_noise, find_planes, fit_plane
from ortho_recognition.perception.union_find import join, root
from ortho_recognition.perception.workspace import Workspace

LEVEL_COSINE = np.cos(np.radians(15))
MAX_OBJECT_HEIGHT = 0.6  # metres
MIN_TABLE_AREA = 0.02  # square metres
FURNITURE_HEIGHT = 0.25  # a level surface this far over another is furniture on a floor...
FURNITURE_AREA = 0.1  # ...if it is at least this large
WALL_LENGTH = 0.6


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


def find_table(grid: Array, up: Array | None = None, workspace: Workspace | None = None) -> Table | None:
    """The surface that objects stand on. `up` and `workspace` are relative to the optical frame."""
    points, normals = coarsen(grid)
    if workspace is not None:
        normals[~workspace.contains(points, margin=0.05)] = 0
    surfaces = [surface for plane in find_planes(points, normals) for surface in _surfaces(*plane, points)]
    level = [surface for surface in surfaces if up is None or surface.up @ up > LEVEL_COSINE]
    if not level:
        return None
    table = max(level, key=lambda surface: _merit(surface, level, points, up is not None))
    walls = [other.from_optical[2] for other in surfaces if _is_wall(other, table)]
    return replace(table, walls=np.reshape(walls, (-1, 4)))


@compiled
def beyond_outline(edges: Array, x: float, y: float) -> float:
    """Metres by which a point of the table's frame lies outside the outline; negative inside."""
    distance = -np.inf
    for edge in range(len(edges)):
        distance = max(distance, edges[edge, 0] * x + edges[edge, 1] * y + edges[edge, 2])
    return distance


def _surfaces(plane: Array, cells: Array, points: Array) -> list[Table]:
    """One plane may hold several tables, while objects in front may cut one table into pieces."""
    flat = points.reshape(-1, 3)
    heights = points @ plane[:3] + plane[3]
    noise = depth_noise(points[..., 2])
    mask = np.zeros(points.shape[:2], np.uint8)
    mask.flat[cells] = 1
    # Cells on a border have no normal, but they are part of the surface.
    mask = cv2.dilate(mask, np.ones((3, 3), np.uint8)) & (np.abs(heights) < noise) & (points[..., 2] > 0)
    _, pieces, stats, centres = cv2.connectedComponentsWithStats(mask)
    sizes = stats[:, cv2.CC_STAT_AREA]
    seen_through = (heights < -3 * noise) & (points[..., 2] > 0)
    remaining = [piece for piece in np.argsort(-sizes[1:], kind="stable")[:8] + 1 if sizes[piece] >= 12]
    found: list[Table] = []
    while remaining and len(found) < 2:
        main = remaining[0]
        together = [
            piece for piece in remaining if piece == main or _bridged(centres[main], centres[piece], seen_through)
        ]
        remaining = [piece for piece in remaining if piece not in together]
        member = np.zeros(len(sizes), bool)
        member[together] = True
        surface = _outlined(flat, np.flatnonzero(member[pieces]))
        if len(surface.outline) >= 3 and surface.area >= MIN_TABLE_AREA:
            found.append(surface)
    return found


def _bridged(start: Array, end: Array, seen_through: Array) -> bool:
    columns, rows = (start[:, None] + (end - start)[:, None] * np.linspace(0, 1, 60) + 0.5).astype(int)
    return not seen_through[rows, columns].any()


def _outlined(points: Array, cells: Array) -> Table:
    plane = fit_plane(points, cells)
    from_optical = np.eye(4)
    from_optical[:3, :3], from_optical[2, 3] = basis_around(plane[:3]), plane[3]
    footprint = (points.take(cells, axis=0) @ from_optical[:2, :3].T).astype(np.float32)
    outline = cv2.convexHull(cv2.approxPolyDP(cv2.convexHull(footprint), 0.005, closed=True))
    return Table(from_optical, outline[:, 0].astype(float), len(cells), np.zeros((0, 4)))


def _merit(surface: Table, others: list[Table], points: Array, up_is_known: bool) -> float:
    standing, below = _survey(transformed(surface.from_optical, points), points[..., 2], surface.edges)
    merit = np.sqrt(surface.cells) * (0.2 + min(standing, 4))
    if below > 0.02:
        merit *= 2  # nothing is ever seen behind a wall or under a floor
    elif any(_is_furniture_on(other, surface) for other in others):
        merit *= 0.02
    if not up_is_known and surface.up[1] < -0.3:
        merit *= 2.5  # most cameras are upright
    return float(merit)


def _is_furniture_on(upper: Table, lower: Table) -> bool:
    if upper.up @ lower.up < LEVEL_COSINE or upper.area < FURNITURE_AREA or upper.cells < 0.1 * lower.cells:
        return False
    return bool(_outline_in(upper, lower)[:, 2].mean() > FURNITURE_HEIGHT)


def _is_wall(surface: Table, table: Table) -> bool:
    if abs(surface.up @ table.up) > 0.3:
        return False
    corners = _outline_in(surface, table)
    behind_it = _outline_in(table, surface)[:, 2].min()
    return bool(np.ptp(corners, axis=0).max() > WALL_LENGTH and behind_it > -0.05)


def _outline_in(surface: Table, other: Table) -> Array:
    corners = np.column_stack([surface.outline, np.zeros(len(surface.outline))])
    return transformed(other.from_optical @ np.linalg.inv(surface.from_optical), corners)


@compiled
def _survey(local: Array, depth: Array, edges: Array) -> tuple[int, float]:
    """How many object-like lumps stand on a surface, and the share of the frame that lies under it."""
    height, width = depth.shape
    parent = np.arange(height * width)
    raised = np.zeros((height, width), np.bool_)
    below = 0
    for row in range(height):
        for column in range(width):
            z = depth[row, column]
            if z == 0:
                continue
            below += local[row, column, 2] < -0.03 - 3 * depth_noise(z)
            raised[row, column] = local[row, column, 2] > 0.005 + 2 * depth_noise(z)
            for v, u in ((row - 1, column), (row, column - 1)):
                if raised[row, column] and min(v, u) >= 0 and raised[v, u] and abs(depth[v, u] - z) < 0.04 * z:
                    join(parent, row * width + column, v * width + u)
    size, outside = np.zeros(len(parent)), np.zeros(len(parent))
    lowest, highest = np.full(len(parent), np.inf), np.zeros(len(parent))
    for row in range(height):
        for column in range(width):
            if raised[row, column]:
                lump, point = root(parent, row * width + column), local[row, column]
                size[lump] += 1
                outside[lump] += point[2] > MAX_OBJECT_HEIGHT or beyond_outline(edges, point[0], point[1]) > 0.02
                lowest[lump], highest[lump] = min(lowest[lump], point[2]), max(highest[lump], point[2])
    standing = 0
    for lump in range(len(parent)):
        standing += (
            size[lump] >= 5 and outside[lump] < 0.25 * size[lump] and lowest[lump] < 0.06 and highest[lump] > 0.03
        )
    return standing, below / depth.size

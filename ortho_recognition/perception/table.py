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
ROUGHLY_LEVEL = 0.75  # cosine
LONGEST_GLARE = 0.5  # metres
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


def find_table(grid: Array, up: Array | None = None, workspace: Workspace | None = None) -> Table | None:
    """The surface that objects stand on. `up` and `workspace` are relative to the optical frame."""
    points, normals = coarsen(grid)
    if workspace is not None:
        normals[~workspace.contains(points, margin=0.05)] = 0
    surfaces = [surface for plane in find_planes(points, normals) for surface in _surfaces(plane, points, normals)]
    level = [surface for surface in surfaces if up is None or surface.up @ up > LEVEL_COSINE]
    if not level:
        return None
    table = max(level, key=lambda surface: _merit(surface, level, points, up is not None))
    walls = [other.from_optical[2] for other in surfaces if _is_wall(other, table)]
    footings = _footings(transformed(table.from_optical, points), points[..., 2], table.edges)
    outline = _hull(np.vstack([table.outline, footings])) if len(footings) else table.outline
    return replace(table, outline=outline, walls=np.reshape(walls, (-1, 4)))


@compiled
def beyond_outline(edges: Array, x: float, y: float) -> float:
    """Metres by which a point of the table's frame lies outside the outline; negative inside."""
    distance = -np.inf
    for edge in range(len(edges)):
        distance = max(distance, edges[edge, 0] * x + edges[edge, 1] * y + edges[edge, 2])
    return distance


def _surfaces(plane: Array, points: Array, normals: Array) -> list[Table]:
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
    return Table(from_optical, _hull(points.take(cells, axis=0) @ from_optical[:2, :3].T), len(cells), np.zeros((0, 4)))


def _hull(footprint: Array) -> Array:
    rough = cv2.approxPolyDP(cv2.convexHull(footprint.astype(np.float32)), 0.005, closed=True)
    return cv2.convexHull(rough)[:, 0].astype(float)


@compiled
def _footings(local: Array, depth: Array, edges: Array) -> Array:
    """Where something ends at the table's level beyond its seen part, with no drop in view on the way to it.

    A glossy table returns no depth far off, but what stands there shows that it goes on.
    """
    height, width = depth.shape
    drop = (depth > 0) & (local[..., 2] < -2 * depth_noise(depth))
    level = (depth > 0) & (np.abs(local[..., 2]) < depth_noise(depth))
    rows, columns = np.nonzero(level)
    middle_row, middle_column = rows.sum() // max(len(rows), 1), columns.sum() // max(len(rows), 1)
    found, count = np.empty((height * width, 2)), 0
    for row in range(2, height - 2):
        for column in range(2, width - 2):
            x, y, z = local[row, column, 0], local[row, column, 1], local[row, column, 2]
            if depth[row, column] == 0 or abs(z) > 0.01 + depth_noise(depth[row, column]):
                continue
            if (
                not 0.01 < beyond_outline(edges, x, y) < LONGEST_GLARE
                or drop[row - 2 : row + 3, column - 2 : column + 3].any()
            ):
                continue
            unseen, dropped = 0, False
            for step in range(height):
                v = row + (middle_row - row) * step // height
                u = column + (middle_column - column) * step // height
                unseen, dropped = unseen + (depth[v, u] == 0), dropped or drop[v, u]
            if unseen and not dropped:
                found[count, 0], found[count, 1] = x, y
                count += 1
    return found[:count]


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

"""Which of a room's planes is the table, and where it ends."""

from dataclasses import replace

import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.perception.surfaces.outlines import Table, beyond_outline, convex_outline, surfaces_of
from ortho_recognition.perception.surfaces.planes import coarsen, depth_noise, find_planes
from ortho_recognition.perception.union_find import join, root
from ortho_recognition.perception.workspace import Workspace
from ortho_recognition.runtime.compiled import compiled

LEVEL_COSINE = np.cos(np.radians(15))
MAX_OBJECT_HEIGHT = 0.6  # metres
FURNITURE_HEIGHT = 0.25  # a level surface this far over another is furniture on a floor...
FURNITURE_AREA = 0.1  # ...if it is at least this large
WALL_LENGTH = 0.6
LONGEST_GLARE = 0.5  # metres
ENOUGH_OBJECTS = 4  # more make a surface no likelier to be the table
SEEN_BELOW = 0.02  # share of the frame
UPRIGHT_CAMERA = 0.3  # cosine between a surface's normal and the top of the image


def find_table(grid: Array, up: Array | None = None, workspace: Workspace | None = None) -> Table | None:
    """The surface that objects stand on. `up` and `workspace` are relative to the optical frame."""
    points, normals = coarsen(grid)
    if workspace is not None:
        normals[~workspace.contains(points, margin=0.05)] = 0
    surfaces = [surface for plane in find_planes(points, normals) for surface in surfaces_of(plane, points, normals)]
    level = [surface for surface in surfaces if up is None or surface.up @ up > LEVEL_COSINE]
    if not level:
        return None
    table = max(level, key=lambda surface: _table_score(surface, level, points, up is not None))
    walls = [other.from_optical[2] for other in surfaces if _is_wall(other, table)]
    footings = _footings(transformed(table.from_optical, points), points[..., 2], table.edges)
    outline = convex_outline(np.vstack([table.outline, footings])) if len(footings) else table.outline
    return replace(table, outline=outline, walls=np.reshape(walls, (-1, 4)))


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


def _table_score(surface: Table, others: list[Table], points: Array, up_is_known: bool) -> float:
    """How likely a surface is to be the table: its size in the image, times a factor for each piece of evidence."""
    objects, share_below = _survey(transformed(surface.from_optical, points), points[..., 2], surface.edges)
    is_raised = share_below > SEEN_BELOW  # nothing is ever seen behind a wall or under a floor
    is_floor = not is_raised and any(_is_furniture_on(other, surface) for other in others)
    looks_level = not up_is_known and -surface.up[1] > UPRIGHT_CAMERA  # most cameras are upright

    size = np.sqrt(surface.cells)
    for_objects = 0.2 + min(objects, ENOUGH_OBJECTS)
    for_height = 2.0 if is_raised else 0.02 if is_floor else 1.0
    for_direction = 2.5 if looks_level else 1.0
    return float(size * for_objects * for_height * for_direction)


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

"""A surface that returns no depth, such as a glossy shelf. The feet of what stands on it show its level."""

from dataclasses import replace

import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.perception.surfaces.outlines import Surface, convex_outline, outlined
from ortho_recognition.perception.surfaces.planes import BLOCK, Blocks
from ortho_recognition.runtime.compiled import compiled

CAMERA_UP = np.array([0.0, -1.0, 0.0])  # in the optical frame
UPRIGHT = 0.15  # cosine of a side's normal to up
LEANING = 0.5  # and of one that leans; past it, up must be wrong
ALIKE = 0.9  # cosine between two sides
SAME_LEVEL = 0.02  # metres
LEAST_FEET = 8  # blocks
SHORTEST_SIDE, SHORTEST_HOLE = 4, 2  # blocks
STEP = 0.04  # of the depth
OFF_A_WALL = 0.02  # metres
BEHIND_A_WALL = 0.15  # share of the view, which gaps and reflections may put there
AROUND_FEET = 0.12  # metres of the surface that are taken to be there


def surface_under_feet(grid: Array, blocks: Blocks, faces: list[Surface], up: Array | None) -> Surface | None:
    """Without `up`, the camera is taken to be roughly upright."""
    flat = blocks.points.reshape(-1, 3)
    ends = _feet(blocks.points)
    if len(ends) < LEAST_FEET:
        return None
    up = _up_along_sides(blocks.normals.reshape(-1, 3)) if up is None else up
    if np.median(np.abs(blocks.normals.reshape(-1, 3)[ends - 2 * blocks.noise.shape[1]] @ up)) > LEANING:
        return None
    feet = _lowest_cells(grid, ends, flat[ends], up)
    walls = _walls([face for face in faces if abs(face.up @ up) < UPRIGHT], flat[flat[:, 2] > 0])
    feet = feet[(feet @ walls[:, :3].T + walls[:, 3] > OFF_A_WALL).all(axis=1) & (feet @ up < -SAME_LEVEL)]
    level = np.abs((feet @ up)[:, None] - feet @ up) < SAME_LEVEL
    if level.sum(axis=1).max(initial=0) < max(LEAST_FEET, len(feet) / 3):
        return None
    feet = feet[level[level.sum(axis=1).argmax()]]
    surface = outlined(feet, np.arange(len(feet)), np.array([*up, -np.quantile(feet @ up, 0.2)]))
    corners = surface.local(feet)[:, None, :2] + AROUND_FEET * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    return replace(surface, outline=convex_outline(corners.reshape(-1, 2)), blocks=np.zeros(0, int), walls=walls)


def _up_along_sides(normals: Array) -> Array:
    """The direction that most sides run along. Where they all face one way, the nearest to the top of the image."""
    sides, up = normals[normals[:, 2] != 0], CAMERA_UP
    for tolerance in (0.3, 0.15, 0.08, 0.05):
        weighted = sides / (1 + (sides @ up / tolerance) ** 2)[:, None]
        up = unit(np.linalg.solve(weighted.T @ weighted / max(len(sides), 1) + 0.003 * np.eye(3), CAMERA_UP))
    return up


def _lowest_cells(grid: Array, ends: Array, middles: Array, up: Array) -> Array:
    """A side goes on under the middle of its last block, by up to a block and a half."""
    rows, columns = np.divmod(ends, grid.shape[1] // BLOCK)
    cells = grid[BLOCK * rows[:, None] + np.arange(2 * BLOCK), BLOCK * columns[:, None] + BLOCK // 2]
    cells = np.where(
        np.abs(cells[..., 2:] - middles[:, None, 2:]) < STEP * middles[:, None, 2:], cells, middles[:, None]
    )
    return cells[np.arange(len(ends)), (cells @ up).argmin(axis=1)]


def _walls(sides: list[Surface], seen: Array) -> Array:
    """(W, 4) planes. Much of the view is before a wall and little behind it, and of two alike it is the further."""
    planes = np.reshape([side.from_optical[2] for side in sides], (-1, 4))
    before = seen @ planes[:, :3].T + planes[:, 3]
    behind = np.mean(before < -2 * OFF_A_WALL, axis=0)
    is_nearer = ((planes[:, :3] @ planes[:, :3].T > ALIKE) & (planes[:, 3:] < planes[:, 3] - OFF_A_WALL)).any(axis=1)
    return planes[(behind < BEHIND_A_WALL) & (np.mean(before > OFF_A_WALL, axis=0) > BEHIND_A_WALL) & ~is_nearer]


@compiled
def _feet(points: Array) -> Array:
    """The blocks in which a side ends over a hole, with nothing further off beyond that hole."""
    height, width = points.shape[:2]
    is_foot = np.zeros((height, width), np.bool_)
    for column in range(width):
        side = 0
        for row in range(1, height - SHORTEST_HOLE - 1):
            z, below = points[row, column, 2], row + 1
            side = side + 1 if z > 0 and abs(points[row - 1, column, 2] - z) < STEP * z else 0
            while side >= SHORTEST_SIDE and below < height - 1 and points[below, column, 2] == 0:
                below += 1
            is_foot[row, column] = below - row > SHORTEST_HOLE and points[below, column, 2] < z * (1 - STEP)
    return np.flatnonzero(is_foot)

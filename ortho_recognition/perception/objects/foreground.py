"""The cells of a frame that rise above the table, with their normals and neighbours."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.halos import find_halos
from ortho_recognition.perception.surfaces.backdrop import UNLIKE, Backdrop
from ortho_recognition.perception.surfaces.outlines import Surface, beyond_outline, moved
from ortho_recognition.perception.surfaces.planes import BLOCK, depth_noise, point_at, unit_cross
from ortho_recognition.perception.surfaces.survey import MAX_OBJECT_HEIGHT
from ortho_recognition.runtime.compiled import compiled, inlined

OVERHANG = 0.12  # metres beyond the table's outline that an object may stick out
MAX_HOLE = 6  # cells without depth across which two cells are still neighbours
ELSEWHERE = -2  # in the index image: above the table's plane, but too high or too far out
NOTHING = -1
HALO = -3
WALL = -4
WAVE = 3.5  # times the clearance
BOARD = 0.05  # metres under and around a surface that belong to it


class Foreground(NamedTuple):
    """N cells. Points and normals are in the table's frame.

    Attributes:
        cells: Flat indices into the frame's grid.
        colors: CIE Lab divided by 100; zero where the frame has no colour.
        depth: Metres along the optical axis.
        beyond: Metres outside the table's outline; negative inside. What is nearly on a wall counts as outside.
        pairs: (E, 2) cells that are neighbours in the image, however far apart in space.
        attached: True where the surface runs on into something that is not on the table.
        clipped: 2 where the image's border may hide more, 1 where something nearer that is not on the table may.
        pitch: Radians from one cell to the next.
        bare: The grid's mask of where the table, or something under it, is seen.
        to_grid: 3x4; projects the table's frame onto the grid's columns and rows.
        clearance: Metres over the surface that noise reaches there.
        unlike: Deviations between the cell's colour and the surface's; infinite without colour.
        places: For each cell of the grid, its place among the N, or ELSEWHERE, NOTHING, HALO or WALL.
    """

    cells: Array
    points: Array
    normals: Array
    colors: Array
    depth: Array
    beyond: Array
    pairs: Array
    attached: Array
    clipped: Array
    pitch: float
    bare: Array
    to_grid: Array
    clearance: Array
    unlike: Array
    places: Array


def find_foreground(frame: Frame, surface: Surface, backdrop: Backdrop, taken: Array) -> Foreground:
    """`taken` is the grid's mask of what belongs to higher surfaces."""
    index, cells, points, beyond, clearance = _raised_cells(
        frame.grid, surface.from_optical, surface.edges, surface.walls, surface.rim, backdrop, taken
    )
    pitch = 1 / frame.K[0, 0]
    normals = cell_normals(frame.grid, cells, pitch) @ surface.from_optical[:3, :3].T
    if frame.image is not None and len(cells):
        # A low, level swell of the surface's own colour is a wave in the depth.
        halo = (points[:, 2] < WAVE * clearance) & (normals[:, 2] > 0.8) & (backdrop.unlike.take(cells) < UNLIKE)
        index.ravel()[cells[halo]] = HALO
        halo |= find_halos(index >= 0, backdrop.unlike).take(cells)
        index.ravel()[cells[halo]] = HALO
        cells, points, normals, beyond, clearance = (
            each.compress(~halo, axis=0) for each in (cells, points, normals, beyond, clearance)
        )
        index.ravel()[cells] = np.arange(len(cells))
    pairs, attached, clipped = _neighbours(frame.grid, index, cells, pitch)
    return Foreground(
        cells,
        points,
        normals,
        lab_colors(frame, cells),
        frame.grid.take(3 * cells + 2),
        beyond,
        pairs,
        attached,
        clipped,
        pitch,
        _bare(index, frame.grid),
        frame.K @ surface.to_optical[:3],
        clearance,
        np.full(len(cells), np.inf) if frame.image is None else backdrop.unlike.take(cells).astype(float),
        index,
    )


def lab_colors(frame: Frame, cells: Array) -> Array:
    """CIE Lab divided by 100; zero where the frame has no colour."""
    return _scaled_lab(frame.lab.reshape(-1, 3), cells)


@compiled
def _scaled_lab(lab: Array, cells: Array) -> Array:
    colors = np.empty((len(cells), 3))
    for i, cell in enumerate(cells):
        colors[i, 0], colors[i, 1], colors[i, 2] = (
            lab[cell, 0] / 255,
            (lab[cell, 1] - 128.0) / 100,
            (lab[cell, 2] - 128.0) / 100,
        )
    return colors


@compiled
def _bare(index: Array, grid: Array) -> Array:
    bare = np.empty(index.shape, np.bool_)
    for row in range(index.shape[0]):
        for column in range(index.shape[1]):
            place = index[row, column]
            bare[row, column] = ((place == NOTHING) | (place == HALO)) & (grid[row, column, 2] > 0)
    return bare


@compiled
def take_surface(taken: Array, grid: Array, to_surface: Array, edges: Array) -> None:
    """Mark the cells of a surface's board, and all that is over it."""
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            along, across, height = moved(to_surface, point_at(grid, row, column))
            if grid[row, column, 2] > 0 and height > -BOARD and not taken[row, column]:
                taken[row, column] = beyond_outline(edges, along, across) < BOARD / 2


@inlined
def largest_step(z: float, pitch: float) -> float:
    """Metres between neighbouring cells at depth z, past which they are not on one continuous surface."""
    return float(3 * z * pitch + depth_noise(z))


@compiled
def _raised_cells(
    grid: Array, to_surface: Array, edges: Array, walls: Array, rim: float, backdrop: Backdrop, taken: Array
) -> tuple[Array, Array, Array, Array, Array]:
    index, warp, noise = np.full(taken.shape, NOTHING, np.int32), backdrop.warp, backdrop.clearance
    cells, points = np.empty(taken.size, np.int64), np.empty((taken.size, 3))
    beyond, clearance, count = np.empty(taken.size), np.empty(taken.size), 0
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            x, y, z = point_at(grid, row, column)
            v, u = min(row // BLOCK, warp.shape[0] - 1), min(column // BLOCK, warp.shape[1] - 1)
            along, across, height = moved(to_surface, (x, y, z))
            if z == 0 or height - warp[v, u] < noise[v, u] * depth_noise(z):
                continue
            index[row, column] = ELSEWHERE
            if height > MAX_OBJECT_HEIGHT or taken[row, column]:
                continue
            outside = beyond_outline(edges, along, across)
            if outside > OVERHANG:
                continue
            is_wall = rim > 0 and outside > -rim
            for wall in range(len(walls)):
                off_wall = walls[wall, 0] * x + walls[wall, 1] * y + walls[wall, 2] * z + walls[wall, 3]
                is_wall |= off_wall < 2 * depth_noise(z)
                if off_wall < 0.005 + 4 * depth_noise(z):
                    outside = OVERHANG
            index[row, column] = WALL if is_wall else count
            if not is_wall:
                cells[count], beyond[count] = row * grid.shape[1] + column, outside
                points[count, 0], points[count, 1], points[count, 2] = along, across, height
                clearance[count] = noise[v, u] * depth_noise(z)
                count += 1
    return index, cells[:count].copy(), points[:count].copy(), beyond[:count].copy(), clearance[:count].copy()


@compiled
def cell_normals(grid: Array, cells: Array, pitch: float) -> Array:
    """Each tangent is the mean of the steps, in a 5x5 window, that stay on the cell's own surface."""
    height, width = grid.shape[:2]
    normals = np.zeros((len(cells), 3))
    for i, cell in enumerate(cells):
        row, column = divmod(cell, width)
        z = grid[row, column, 2]
        near = 1.5 * largest_step(z, pitch)
        rx = ry = rz = dx = dy = dz = 0.0
        for offset in range(-1, 2):
            v, u = min(max(row + offset, 0), height - 1), min(max(column + offset, 0), width - 1)
            left, right, above, below = column, column, row, row
            for span in (1, 2):
                left = column - span if column >= span and abs(grid[v, column - span, 2] - z) < near else left
                right = column + span if column + span < width and abs(grid[v, column + span, 2] - z) < near else right
                above = row - span if row >= span and abs(grid[row - span, u, 2] - z) < near else above
                below = row + span if row + span < height and abs(grid[row + span, u, 2] - z) < near else below
            if abs(grid[v, column, 2] - z) < near:
                rx += grid[v, right, 0] - grid[v, left, 0]
                ry += grid[v, right, 1] - grid[v, left, 1]
                rz += grid[v, right, 2] - grid[v, left, 2]
            if abs(grid[row, u, 2] - z) < near:
                dx += grid[below, u, 0] - grid[above, u, 0]
                dy += grid[below, u, 1] - grid[above, u, 1]
                dz += grid[below, u, 2] - grid[above, u, 2]
        normals[i, 0], normals[i, 1], normals[i, 2] = unit_cross((dx, dy + 1e-6, dz), (rx + 1e-6, ry, rz))
    return normals


@compiled
def _neighbours(grid: Array, index: Array, cells: Array, pitch: float) -> tuple[Array, Array, Array]:
    height, width = index.shape
    pairs, count = np.empty((2 * len(cells), 2), np.int64), 0
    attached, clipped = np.zeros(len(cells), np.bool_), np.zeros(len(cells), np.uint8)
    for i, cell in enumerate(cells):
        row, column = divmod(cell, width)
        z = grid[row, column, 2]
        for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            for step in range(1, MAX_HOLE + 2):
                v, u = row + step * down, column + step * right
                if not (0 <= v < height and 0 <= u < width):
                    clipped[i] = 2
                    break
                if grid[v, u, 2] == 0:
                    continue
                if index[v, u] >= 0 and down + right > 0:
                    pairs[count, 0], pairs[count, 1] = i, index[v, u]
                    count += 1
                elif index[v, u] == ELSEWHERE:
                    attached[i] |= abs(grid[v, u, 2] - z) < largest_step(z, pitch)
                    clipped[i] = max(clipped[i], grid[v, u, 2] < z)
                break
    return pairs[:count], attached, clipped

"""The large planes of a frame, found on a coarse copy of its grid."""

from typing import Any, NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import compiled, inlined

BLOCK = 4  # grid cells to a side of a coarse cell
MAX_PLANES = 7
HYPOTHESES, VOTERS = 48, 600
NORMAL_AGREEMENT = 0.9  # cosine
ROUGHNESS = 0.2  # of `depth_noise`: the median bump between neighbouring blocks that it allows for

Vector = tuple[float, float, float]


class Blocks(NamedTuple):
    """A frame's grid, BLOCK times coarser, in the optical frame.

    Attributes:
        points, normals: Zero where unknown.
        noise: Metres by which each block may stray from its surface, as measured in this frame.
    """

    points: Array
    normals: Array
    noise: Array


@inlined
def depth_noise(z: Any) -> Any:
    """How noise grows with the depth z, in metres for a good camera. Each frame and surface measures its own factor."""
    return 0.003 + 0.003 * z * z


def coarsen(grid: Array) -> Blocks:
    points, normals = _block_means(grid)
    noise = depth_noise(points[..., 2])
    bumps = _bumps(points, normals)
    typical = np.partition(bumps, len(bumps) // 2)[len(bumps) // 2] if len(bumps) else 0.0
    return Blocks(points, normals, noise * max(typical / ROUGHNESS, 1.0))


@compiled
def _bumps(points: Array, normals: Array) -> Array:
    """How far blocks stand out between their neighbours, as multiples of `depth_noise`."""
    bumps, count = np.zeros(points.shape[0] * points.shape[1]), 0
    for v in range(0, points.shape[0], 2):
        for u in range(1, points.shape[1] - 1):
            if normals[v, u, 2] != 0:
                for i in range(3):
                    bumps[count] += ((points[v, u - 1, i] + points[v, u + 1, i]) / 2 - points[v, u, i]) * normals[
                        v, u, i
                    ]
                bumps[count] = abs(bumps[count]) / depth_noise(points[v, u, 2])
                count += 1
    return bumps[:count]


@compiled
def _block_means(grid: Array) -> tuple[Array, Array]:
    """The mean point of each block, and a normal that faces the camera. Each is zero where it is unknown."""
    height, width = grid.shape[0] // BLOCK, grid.shape[1] // BLOCK
    points, normals = np.zeros((height, width, 3)), np.zeros((height, width, 3))
    for row in range(height):
        for column in range(width):
            count, x, y, z, first = 0, 0.0, 0.0, 0.0, 0.0
            for v in range(row * BLOCK, row * BLOCK + BLOCK):
                for u in range(column * BLOCK, column * BLOCK + BLOCK):
                    depth = grid[v, u, 2]
                    first = first or depth
                    if depth > 0 and abs(depth - first) < 0.05 * first:
                        count, x, y, z = count + 1, x + grid[v, u, 0], y + grid[v, u, 1], z + depth
            if count >= BLOCK:
                points[row, column, 0], points[row, column, 1], points[row, column, 2] = x / count, y / count, z / count
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            left, right = point_at(points, row, column - 1), point_at(points, row, column + 1)
            above, below = point_at(points, row - 1, column), point_at(points, row + 1, column)
            if min(left[2], right[2], above[2], below[2], points[row, column, 2]) > 0:
                normals[row, column, 0], normals[row, column, 1], normals[row, column, 2] = unit_cross(
                    (below[0] - above[0], below[1] - above[1], below[2] - above[2]),
                    (right[0] - left[0], right[1] - left[1], right[2] - left[2]),
                )
    return points, normals


@inlined
def point_at(image: Array, row: int, column: int) -> Vector:
    return image[row, column, 0], image[row, column, 1], image[row, column, 2]


@inlined
def along(plane: Array, vector: Vector) -> float:
    """The part of a vector along a plane's normal."""
    return float(plane[0] * vector[0] + plane[1] * vector[1] + plane[2] * vector[2])


@inlined
def height_over(plane: Array, point: Vector) -> float:
    return float(along(plane, point) + plane[3])


@inlined
def unit_cross(a: Vector, b: Vector) -> Vector:
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    scale = 1 / (np.sqrt(x * x + y * y + z * z) + 1e-20)
    return x * scale, y * scale, z * scale


def find_planes(blocks: Blocks) -> list[Array]:
    """Planes, largest first.

    A plane is (a, b, c, d): a point's height over it, on the camera's side, is a x + b y + c z + d.
    """
    return list(_largest_planes(blocks.points.reshape(-1, 3), blocks.normals.reshape(-1, 3), blocks.noise.ravel()))


@compiled
def _largest_planes(points: Array, normals: Array, noise: Array) -> Array:
    free = np.flatnonzero(normals[:, 2])
    least, planes = max(len(free) // 100, 12), np.zeros((MAX_PLANES, 4))
    for found in range(MAX_PLANES):
        if len(free) < least:
            return planes[:found]
        candidates = _columns(points, normals, noise, free)
        plane = _best_hypothesis(candidates, _columns(points, normals, noise, free[:: len(free) // VOTERS + 1].copy()))
        for slack in (2.0, 1.5, 1.0):
            members = _on_plane(candidates, plane, slack)
            if members.sum() < 3:
                return planes[:found]
            plane = fit_plane(points, free[members])
        if members.sum() < least:
            return planes[:found]
        planes[found, 0], planes[found, 1], planes[found, 2], planes[found, 3] = plane[0], plane[1], plane[2], plane[3]
        free = free[~(_on_plane(candidates, plane, 2.0) | members)]
    return planes


@compiled
def fit_plane(points: Array, cells: Array) -> Array:
    """Least squares over points[cells], trusting near points more."""
    centre, spread = _weighted_moments(points, cells)
    # The normal is the adjugate's leading eigenvector, which leads by so much that a few products find it.
    adjugate, plane = np.empty((3, 3)), np.zeros(4)
    for i in range(3):
        for j in range(3):
            a, b, c, d = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
            adjugate[i, j] = spread[a, c] * spread[b, d] - spread[a, d] * spread[b, c]
    start = 0
    for i in range(3):
        if adjugate[i, i] > adjugate[start, start]:
            start = i
    plane[start] = 1
    for _ in range(8):
        x = y = z = 0.0
        for i in range(3):
            x, y, z = x + adjugate[i, 0] * plane[i], y + adjugate[i, 1] * plane[i], z + adjugate[i, 2] * plane[i]
        length = np.sqrt(x * x + y * y + z * z)
        if length > 0:
            plane[0], plane[1], plane[2] = x / length, y / length, z / length
    plane[3] = -(plane[0] * centre[0] + plane[1] * centre[1] + plane[2] * centre[2])
    if plane[3] < 0:
        for i in range(4):
            plane[i] = -plane[i]
    return plane


@compiled
def _weighted_moments(points: Array, cells: Array) -> tuple[Array, Array]:
    total = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
    for cell in cells:
        x, y, z = points[cell, 0], points[cell, 1], points[cell, 2]
        weight = 1 / depth_noise(z)
        total, sx, sy, sz = total + weight, sx + weight * x, sy + weight * y, sz + weight * z
        xx, xy, xz = xx + weight * x * x, xy + weight * x * y, xz + weight * x * z
        yy, yz, zz = yy + weight * y * y, yz + weight * y * z, zz + weight * z * z
    x, y, z = sx / total, sy / total, sz / total
    xx, xy, xz, yy, yz, zz = xx - x * sx, xy - x * sy, xz - x * sz, yy - y * sy, yz - y * sz, zz - z * sz
    return np.array((x, y, z)), np.array(((xx, xy, xz), (xy, yy, yz), (xz, yz, zz)))


@compiled
def _columns(points: Array, normals: Array, noise: Array, cells: Array) -> Array:
    """(7, N): the cells' points, normals and noise, laid out so that a loop over the cells runs as SIMD."""
    columns = np.empty((7, len(cells)))
    for i, cell in enumerate(cells):
        for axis in range(3):
            columns[axis, i], columns[3 + axis, i] = points[cell, axis], normals[cell, axis]
        columns[6, i] = noise[cell]
    return columns


@compiled
def _on_plane(columns: Array, plane: Array, slack: float) -> Array:
    members = np.empty(columns.shape[1], np.bool_)
    a, b, c, d = plane[0], plane[1], plane[2], plane[3]
    for i in range(len(members)):
        height = a * columns[0, i] + b * columns[1, i] + c * columns[2, i] + d
        agreement = a * columns[3, i] + b * columns[4, i] + c * columns[5, i]
        members[i] = (abs(height) < slack * columns[6, i]) & (agreement > NORMAL_AGREEMENT)
    return members


@compiled
def _best_hypothesis(candidates: Array, voters: Array) -> Array:
    best, most = np.zeros(4), -1
    for i in range(0, candidates.shape[1], candidates.shape[1] // HYPOTHESES + 1):
        a, b, c = candidates[3, i], candidates[4, i], candidates[5, i]
        plane = np.array((a, b, c, -(a * candidates[0, i] + b * candidates[1, i] + c * candidates[2, i])))
        members, votes = _on_plane(voters, plane, 2.0), 0
        for voter in range(len(members)):
            votes += members[voter]
        if votes > most:
            best, most = plane, votes
    return best

"""The large planes of a frame, found on a coarse copy of its grid."""

from typing import Any, NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import compiled

BLOCK = 4  # grid cells to a side of a coarse cell
MAX_PLANES = 7
HYPOTHESES = 48
NORMAL_AGREEMENT = 0.9  # cosine
ROUGHNESS = 0.2  # of `depth_noise`: the median bump between neighbouring blocks that it allows for


class Blocks(NamedTuple):
    """A frame's grid, BLOCK times coarser, in the optical frame.

    Attributes:
        points, normals: Zero where unknown.
        noise: Metres by which each block may stray from its surface, as measured in this frame.
    """

    points: Array
    normals: Array
    noise: Array


@compiled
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
            left, right = points[row, column - 1], points[row, column + 1]
            above, below = points[row - 1, column], points[row + 1, column]
            if min(left[2], right[2], above[2], below[2], points[row, column, 2]) > 0:
                normals[row, column, 0], normals[row, column, 1], normals[row, column, 2] = unit_cross(
                    (below[0] - above[0], below[1] - above[1], below[2] - above[2]),
                    (right[0] - left[0], right[1] - left[1], right[2] - left[2]),
                )
    return points, normals


@compiled
def unit_cross(a: tuple[float, float, float], b: tuple[float, float, float]) -> tuple[float, float, float]:
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    scale = 1 / (np.sqrt(x * x + y * y + z * z) + 1e-20)
    return x * scale, y * scale, z * scale


def find_planes(blocks: Blocks) -> list[Array]:
    """Planes, largest first.

    A plane is (a, b, c, d): a point's height over it, on the camera's side, is a x + b y + c z + d.
    """
    points, normals, noise = blocks.points.reshape(-1, 3), blocks.normals.reshape(-1, 3), blocks.noise.ravel()
    free = np.flatnonzero(normals[:, 2])
    least = max(len(free) // 100, 12)
    planes: list[Array] = []
    while len(planes) < MAX_PLANES and len(free) >= least:
        plane = _best_hypothesis(points, normals, noise, free)
        for slack in (2.0, 1.5, 1.0):
            members = _on_plane(points, normals, noise, free, plane, slack)
            if members.sum() < 3:
                return planes
            plane = fit_plane(points, free[members])
        if members.sum() < least:
            break
        planes.append(plane)
        free = free[~_on_plane(points, normals, noise, free, plane, 2.0) & ~members]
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
    total, first, second = 0.0, np.zeros(3), np.zeros((3, 3))
    for cell in cells:
        weight = 1 / depth_noise(points[cell, 2])
        total += weight
        for i in range(3):
            first[i] += weight * points[cell, i]
            for j in range(3):
                second[i, j] += weight * points[cell, i] * points[cell, j]
    for i in range(3):
        for j in range(3):
            second[i, j] -= first[i] * first[j] / total
    return first / total, second


@compiled
def _on_plane(points: Array, normals: Array, noise: Array, cells: Array, plane: Array, slack: float) -> Array:
    members = np.empty(len(cells), np.bool_)
    a, b, c, d = plane[0], plane[1], plane[2], plane[3]
    for i, cell in enumerate(cells):
        height = a * points[cell, 0] + b * points[cell, 1] + c * points[cell, 2] + d
        agreement = a * normals[cell, 0] + b * normals[cell, 1] + c * normals[cell, 2]
        members[i] = (abs(height) < slack * noise[cell]) & (agreement > NORMAL_AGREEMENT)
    return members


@compiled
def _best_hypothesis(points: Array, normals: Array, noise: Array, free: Array) -> Array:
    voters = free[:: len(free) // 600 + 1].copy()
    best, most = np.zeros(4), -1
    for cell in free[:: len(free) // HYPOTHESES + 1]:
        normal, point = normals[cell], points[cell]
        offset = -(normal[0] * point[0] + normal[1] * point[1] + normal[2] * point[2])
        plane = np.array([normal[0], normal[1], normal[2], offset])
        votes = _on_plane(points, normals, noise, voters, plane, 2.0).sum()
        if votes > most:
            best, most = plane, votes
    return best

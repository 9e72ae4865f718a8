"""A quick look at what stands on a surface and what lies under it, on the coarse grid."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.surfaces.outlines import Surface, beyond_outline
from ortho_recognition.perception.surfaces.planes import Blocks
from ortho_recognition.perception.union_find import join, root
from ortho_recognition.runtime.compiled import compiled

MAX_OBJECT_HEIGHT = 0.6  # metres
SEEN_BELOW = 0.02  # share of the frame
BORDER = 3  # blocks; registered depth images have an empty margin


class Survey(NamedTuple):
    """A lump is a connected piece of what rises over the surface.

    Attributes:
        objects: How many lumps stand on the surface, wholly in view.
        is_raised: Whether anything is seen under it, as nothing ever is behind a wall or under a floor.
        is_bare: Whether next to nothing rises just over it.
        lumps: Each block's lump, or -1.
    """

    objects: int
    is_raised: bool
    is_bare: bool
    lumps: Array


def survey(surface: Surface, blocks: Blocks) -> Survey:
    objects, below, over, lumps = _survey(surface.local(blocks.points), blocks.points, blocks.noise, surface.edges)
    return Survey(objects, below > SEEN_BELOW * lumps.size, over < 2, lumps)


@compiled
def _survey(local: Array, points: Array, noise: Array, edges: Array) -> tuple[int, int, int, Array]:
    height, width = noise.shape
    parent, lumps = np.arange(height * width), np.full((height, width), -1)
    below = over = 0
    for row in range(height):
        for column in range(width):
            z = points[row, column, 2]
            below += z > 0 and local[row, column, 2] < -0.03 - 3 * noise[row, column]
            if z > 0 and local[row, column, 2] > 0.002 + 1.5 * noise[row, column]:
                lumps[row, column] = 0
                for v, u in ((row - 1, column), (row, column - 1)):
                    if min(v, u) >= 0 and lumps[v, u] == 0 and abs(points[v, u, 2] - z) < 0.04 * z:
                        join(parent, row * width + column, v * width + u)
    size, outside, cut = np.zeros(len(parent)), np.zeros(len(parent)), np.zeros(len(parent))
    lowest, highest = np.full(len(parent), np.inf), np.zeros(len(parent))
    for row in range(height):
        for column in range(width):
            if lumps[row, column] == 0:
                lump = lumps[row, column] = root(parent, row * width + column)
                x, y, z = local[row, column, 0], local[row, column, 1], local[row, column, 2]
                beyond = np.inf if z > MAX_OBJECT_HEIGHT else beyond_outline(edges, x, y)
                size[lump] += 1
                outside[lump] += beyond > 0.02
                over += beyond < -0.02 and 0.02 < z < 0.1
                cut[lump] += min(row, column, height - 1 - row, width - 1 - column) < BORDER
                lowest[lump], highest[lump] = min(lowest[lump], z), max(highest[lump], z)
    standing = 0
    for i in range(len(parent)):
        if size[i] >= 5 and outside[i] < 0.25 * size[i] and cut[i] < np.sqrt(size[i]):
            standing += lowest[i] < 0.06 and highest[i] > 0.03
    return standing, below, over, lumps

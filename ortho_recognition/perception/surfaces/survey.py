"""A quick look at what stands on a surface and what lies under it, on the coarse grid."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.surfaces.outlines import Surface, beyond_outline, moved
from ortho_recognition.perception.surfaces.planes import Blocks, point_at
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
    objects, below, over, lumps = _survey(surface.from_optical, blocks.points, blocks.noise, surface.edges)
    return Survey(objects, below > SEEN_BELOW * lumps.size, over < 2, lumps)


@compiled
def _survey(to_surface: Array, points: Array, noise: Array, edges: Array) -> tuple[int, int, int, Array]:
    height, width = noise.shape
    parent, lumps = np.empty(height * width, np.int64), np.full((height, width), -1)
    below = over = count = 0
    for row in range(height):
        for column in range(width):
            z, rise = points[row, column, 2], moved(to_surface, point_at(points, row, column))[2]
            below += (z > 0) & (rise < -0.03 - 3 * noise[row, column])
            if z > 0 and rise > 0.002 + 1.5 * noise[row, column]:
                if column and lumps[row, column - 1] >= 0 and abs(points[row, column - 1, 2] - z) < 0.04 * z:
                    lumps[row, column] = lumps[row, column - 1]
                else:
                    lumps[row, column], parent[count], count = count, count, count + 1
                if row and lumps[row - 1, column] >= 0 and abs(points[row - 1, column, 2] - z) < 0.04 * z:
                    join(parent, lumps[row, column], lumps[row - 1, column])
    size, outside, cut = np.zeros(count), np.zeros(count), np.zeros(count)
    lowest, highest = np.full(count, np.inf), np.zeros(count)
    for row in range(height):
        for column in range(width):
            if lumps[row, column] >= 0:
                lump = lumps[row, column] = root(parent, lumps[row, column])
                x, y, z = moved(to_surface, point_at(points, row, column))
                beyond = np.inf if z > MAX_OBJECT_HEIGHT else beyond_outline(edges, x, y)
                size[lump] += 1
                outside[lump] += beyond > 0.02
                over += beyond < -0.02 and 0.02 < z < 0.1
                cut[lump] += min(row, column, height - 1 - row, width - 1 - column) < BORDER
                lowest[lump], highest[lump] = min(lowest[lump], z), max(highest[lump], z)
    standing = 0
    for i in range(count):
        if size[i] >= 5 and outside[i] < 0.25 * size[i] and cut[i] < np.sqrt(size[i]):
            standing += lowest[i] < 0.06 and highest[i] > 0.03
    return standing, below, over, lumps

"""Cut the foreground into patches small and even enough that none spans two objects."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects.foreground import Foreground, largest_step
from ortho_recognition.perception.union_find import numbered, root
from ortho_recognition.runtime.compiled import compiled, inlined

LEVELS = 256
LARGEST_PATCH = 120  # cells
SMALLEST_PATCH = 10
MAX_PATCH_UNEVENNESS = 0.45
MAX_PATCHES = 1500


def find_patches(foreground: Foreground) -> Array:
    """For each foreground cell, its patch, or -1 for a speck. Patches are numbered from 0."""
    # A table that is covered all over gets larger patches, which bounds the work of merging them.
    growth = max(len(foreground.cells) / 25_000, 1.0)
    patches = _grow(foreground, _gentlest_first(foreground), LARGEST_PATCH * growth, SMALLEST_PATCH * growth)
    sizes = np.bincount(patches)
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes >= 4), MAX_PATCHES)])
    numbers = np.full(len(sizes), -1)
    numbers[kept] = np.arange(len(kept))
    return numbers[patches]


@inlined
def distance(vectors: Array, i: int, j: int) -> float:
    x, y, z = vectors[i, 0] - vectors[j, 0], vectors[i, 1] - vectors[j, 1], vectors[i, 2] - vectors[j, 2]
    return float(np.sqrt(x * x + y * y + z * z))


@compiled
def _gentlest_first(foreground: Foreground) -> Array:
    """The pairs that lie on a continuous surface, sorted by how much it changes between them."""
    pairs, points, normals, colors = foreground.pairs, foreground.points, foreground.normals, foreground.colors
    levels, starts = np.full(len(pairs), -1), np.zeros(LEVELS + 1, np.int64)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        step = distance(points, i, j) / largest_step(foreground.depth[i], foreground.pitch)
        if step < 1:
            change = distance(normals, i, j) + 1.5 * distance(colors, i, j) + 0.5 * step * step
            levels[pair] = min(int(change * LEVELS / 2), LEVELS - 1)
            starts[levels[pair] + 1] += 1
    starts = np.cumsum(starts)
    order = np.empty((starts[-1], 2), np.int32)
    for pair in range(len(pairs)):
        if levels[pair] >= 0:
            order[starts[levels[pair]], 0], order[starts[levels[pair]], 1] = pairs[pair, 0], pairs[pair, 1]
            starts[levels[pair]] += 1
    return order


@compiled
def _grow(foreground: Foreground, pairs: Array, largest: float, smallest: float) -> Array:
    """Uses up `pairs`."""
    parent, size = np.arange(len(foreground.cells)), np.ones(len(foreground.cells), np.int32)
    normals, colors = foreground.normals.copy(), foreground.colors.copy()
    left_apart = 0
    for pair in range(len(pairs)):
        a, b = root(parent, pairs[pair, 0]), root(parent, pairs[pair, 1])
        if a == b:
            continue
        total = size[a] + size[b]
        if total > largest or distance(normals, a, b) + distance(colors, a, b) > MAX_PATCH_UNEVENNESS:
            pairs[left_apart, 0], pairs[left_apart, 1] = a, b
            left_apart += min(size[a], size[b]) < smallest
            continue
        share = size[b] / total
        for axis in range(3):
            normals[a, axis] += (normals[b, axis] - normals[a, axis]) * share
            colors[a, axis] += (colors[b, axis] - colors[a, axis]) * share
        parent[b], size[a] = a, total
    for pair in range(left_apart):  # crumbs join a neighbour, however unlike
        a, b = root(parent, pairs[pair, 0]), root(parent, pairs[pair, 1])
        if a != b and min(size[a], size[b]) < smallest:
            parent[b], size[a] = a, size[a] + size[b]
    return numbered(parent)

"""A graph of regions and the seams between them. Every statistic is a sum or a maximum, so merging is cheap."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects.axis import AXIS_SUMS, add_to_axis_sums
from ortho_recognition.perception.objects.foreground import Foreground, largest_step
from ortho_recognition.perception.objects.patches import distance
from ortho_recognition.runtime.compiled import compiled, inlined

# Columns of `Regions.sums`. A name marks the start of its group.
COUNT, POINT, POINT_SQUARED, NORMAL, NORMAL_SQUARED = 0, 1, 4, 10, 13
COLOR, COLOR_SQUARED, DEPTH, AXIS = 19, 22, 25, 26
SUMS = AXIS + AXIS_SUMS
# Columns of `Regions.extents`: the farthest point along each of 16 level directions, then up and down.
HEADINGS, TOP, BOTTOM, EXTENTS = 16, 16, 17, 18
DIRECTIONS = np.stack([np.cos(np.arange(HEADINGS) * np.pi / 8), np.sin(np.arange(HEADINGS) * np.pi / 8)])
# Columns of `Regions.seams`. NEARER has two: how often each side is the one in front.
LENGTH, TOUCHING, GAP, BEND, CONVEX, CONCAVE, CONTRAST, HEIGHT, STEP, NEARER = range(10)
SEAM_SUMS = NEARER + 2


class Regions(NamedTuple):
    """R regions, and S seams whose `ends` are (S, 2) region numbers, the lower first."""

    sums: Array
    extents: Array
    ends: Array
    seams: Array


@compiled
def regions_of(foreground: Foreground, patches: Array) -> Regions:
    count = patches.max() + 1
    sums, extents = np.zeros((count, SUMS)), np.full((count, EXTENTS), -np.inf)
    for cell, patch in enumerate(patches):
        if patch >= 0:
            _add_cell(sums[patch], extents[patch], foreground, cell)

    pairs = foreground.pairs
    slots = np.full((count, count), -1, np.int32)
    ends, seams, used = np.empty((8 * count, 2), np.int64), np.zeros((8 * count, SEAM_SUMS)), 0
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        if patches[i] > patches[j]:
            i, j = j, i
        a, b = patches[i], patches[j]
        if a < 0 or a == b or (slots[a, b] < 0 and used == len(ends)):
            continue
        if slots[a, b] < 0:
            slots[a, b], ends[used, 0], ends[used, 1] = used, a, b
            used += 1
        _add_pair(seams[slots[a, b]], foreground, i, j)
    return Regions(sums, extents, ends[:used].copy(), seams[:used].copy())


@compiled
def merged(regions: Regions, numbers: Array) -> Regions:
    """The graph in which region r has become part of region numbers[r]."""
    count = numbers.max() + 1
    sums, extents = np.zeros((count, SUMS)), np.full((count, EXTENTS), -np.inf)
    for old, new in enumerate(numbers):
        combine(sums[new], extents[new], regions.sums[old], regions.extents[old])
    slots = np.full((count, count), -1, np.int32)
    ends, seams, used = np.empty_like(regions.ends), np.zeros_like(regions.seams), 0
    for seam in range(len(regions.ends)):
        first, second = numbers[regions.ends[seam, 0]], numbers[regions.ends[seam, 1]]
        a, b = min(first, second), max(first, second)
        if a == b or regions.seams[seam, LENGTH] == 0:
            continue
        if slots[a, b] < 0:
            slots[a, b], ends[used, 0], ends[used, 1] = used, a, b
            used += 1
        for column in range(NEARER):
            seams[slots[a, b], column] += regions.seams[seam, column]
        for side in range(2):
            seams[slots[a, b], NEARER + side] += regions.seams[seam, NEARER + (side if a == first else 1 - side)]
    return Regions(sums, extents, ends[:used].copy(), seams[:used].copy())


@compiled
def with_distant_pairs(regions: Regions, within: float) -> Regions:
    """Add an empty seam between regions that do not meet in the image but lie `within` metres of each other."""
    count = len(regions.sums)
    known = np.zeros((count, count), np.bool_)
    for seam in range(len(regions.ends)):
        known[regions.ends[seam, 0], regions.ends[seam, 1]] = True
    ends = np.empty((len(regions.ends) + count * count // 2, 2), np.int64)
    used = len(regions.ends)
    for seam in range(used):
        ends[seam, 0], ends[seam, 1] = regions.ends[seam, 0], regions.ends[seam, 1]
    for a in range(count):
        for b in range(a + 1, count):
            if not known[a, b] and separation(regions.extents[a], regions.extents[b]) < within:
                ends[used, 0], ends[used, 1] = a, b
                used += 1
    seams = np.concatenate((regions.seams, np.zeros((used - len(regions.seams), SEAM_SUMS))))
    return Regions(regions.sums, regions.extents, ends[:used].copy(), seams)


@inlined
def combine(sums: Array, extents: Array, other_sums: Array, other_extents: Array) -> None:
    for column in range(SUMS):
        sums[column] += other_sums[column]
    for column in range(EXTENTS):
        extents[column] = max(extents[column], other_extents[column])


@inlined
def separation(first: Array, second: Array) -> float:
    """Metres between two footprints, given as extents; negative by how deeply they overlap."""
    widest = -np.inf
    for heading in range(HEADINGS):
        widest = max(widest, -second[(heading + HEADINGS // 2) % HEADINGS] - first[heading])
    return widest


@inlined
def _add_cell(sums: Array, extents: Array, foreground: Foreground, cell: int) -> None:
    points, normals, colors = foreground.points, foreground.normals, foreground.colors
    sums[COUNT] += 1
    sums[DEPTH] += foreground.depth[cell]
    product = 0
    for i in range(3):
        sums[POINT + i] += points[cell, i]
        sums[NORMAL + i] += normals[cell, i]
        sums[COLOR + i] += colors[cell, i]
        sums[COLOR_SQUARED + i] += colors[cell, i] ** 2
        for j in range(i, 3):
            sums[POINT_SQUARED + product] += points[cell, i] * points[cell, j]
            sums[NORMAL_SQUARED + product] += normals[cell, i] * normals[cell, j]
            product += 1
    x, y, z = points[cell, 0], points[cell, 1], points[cell, 2]
    add_to_axis_sums(sums, AXIS, x, y, normals[cell, 0], normals[cell, 1])
    for heading in range(HEADINGS):
        extents[heading] = max(extents[heading], DIRECTIONS[0, heading] * x + DIRECTIONS[1, heading] * y)
    extents[TOP], extents[BOTTOM] = max(extents[TOP], z), max(extents[BOTTOM], -z)


@inlined
def _add_pair(seam: Array, foreground: Foreground, i: int, j: int) -> None:
    points, normals = foreground.points, foreground.normals
    apart = distance(points, i, j) + 1e-9
    step = apart / largest_step(foreground.depth[i], foreground.pitch)
    seam[LENGTH] += 1
    seam[GAP] += np.log(step + 0.1)
    seam[CONTRAST] += distance(foreground.colors, i, j)
    seam[HEIGHT] += max(points[i, 2], points[j, 2])
    if step >= 1:
        seam[NEARER + (0 if foreground.depth[i] < foreground.depth[j] else 1)] += 1
        return
    turn, offset = 0.0, 0.0
    for axis in range(3):
        turn += (normals[i, axis] - normals[j, axis]) * (points[i, axis] - points[j, axis]) / apart
        offset += (normals[i, axis] + normals[j, axis]) * (points[i, axis] - points[j, axis]) / apart
    seam[TOUCHING] += 1
    seam[BEND] += distance(normals, i, j)
    seam[CONVEX] += max(turn, 0)
    seam[CONCAVE] += max(-turn, 0)
    seam[STEP] += abs(offset)

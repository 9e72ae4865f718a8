"""Which regions are objects on the table, rather than noise, furniture, a person or the robot's arm."""

import numpy as np

from ortho_recognition.arrays import Array
from ortho_recognition.compiled import compiled
from ortho_recognition.perception.box import ON_THE_TABLE
from ortho_recognition.perception.foreground import Foreground, largest_step
from ortho_recognition.perception.patches import distance
from ortho_recognition.perception.planes import depth_noise

MIN_CELLS = 12
MIN_AREA = 4e-4  # square metres that face the camera
MAX_OUTSIDE = 0.6  # share of a region that may overhang the table's outline by more than 2 cm
MAX_ATTACHED = 0.25  # cells that run on into something else, per square root of the region's cells
_CELLS, _AREA, _OUTSIDE, _ATTACHED, _HIDDEN, _NOISE, _LOWEST, _HIGHEST = range(8)


def standing_regions(foreground: Foreground, regions: Array) -> list[tuple[Array, float]]:
    """For each object, largest first: its foreground cells, and the share of its outline that is hidden."""
    if not (regions >= 0).any():
        return []
    tally, rests_on = _tally(foreground, regions)
    cells, area, outside, attached, hidden, noise, lowest, highest = tally.T
    plausible = (cells >= MIN_CELLS) & (area >= MIN_AREA) & (highest > 0.004 + 2 * noise / cells)
    plausible &= (outside < MAX_OUTSIDE * cells) & (attached < MAX_ATTACHED * np.sqrt(cells))
    standing = plausible & (lowest < ON_THE_TABLE + noise / cells)
    while (joining := plausible & ~standing & rests_on[:, standing].any(axis=1)).any():
        standing |= joining
    largest_first = sorted(np.flatnonzero(standing), key=lambda region: -cells[region])
    return [(np.flatnonzero(regions == i), min(hidden[i] / (4 * np.sqrt(cells[i])), 1.0)) for i in largest_first]


@compiled
def _tally(foreground: Foreground, regions: Array) -> tuple[Array, Array]:
    """Per-region totals, and whether region a may rest on region b or have its base hidden by it."""
    count = regions.max() + 1
    tally, rests_on = np.zeros((count, 8)), np.zeros((count, count), np.bool_)
    tally[:, _LOWEST] = np.inf
    for cell, region in enumerate(regions):
        if region >= 0:
            z, height, row = foreground.depth[cell], foreground.points[cell, 2], tally[region]
            row[_CELLS] += 1
            row[_AREA] += (z * foreground.pitch) ** 2
            row[_OUTSIDE] += foreground.beyond[cell] > 0.02
            row[_ATTACHED] += foreground.attached[cell]
            row[_HIDDEN] += foreground.clipped[cell]
            row[_NOISE] += depth_noise(z)
            row[_LOWEST], row[_HIGHEST] = min(row[_LOWEST], height), max(row[_HIGHEST], height)
    for pair in range(len(foreground.pairs)):
        near, far = foreground.pairs[pair, 0], foreground.pairs[pair, 1]
        if foreground.depth[near] > foreground.depth[far]:
            near, far = far, near
        a, b = regions[near], regions[far]
        if a == b or min(a, b) < 0:
            continue
        tally[b, _HIDDEN] += 1
        touching = distance(foreground.points, near, far) < 2 * largest_step(foreground.depth[far], foreground.pitch)
        rests_on[b, a] |= foreground.points[far, 2] < tally[b, _LOWEST] + ON_THE_TABLE
        # An overhanging object hides the place where it rests.
        rests_on[a, b] |= (touching or abs(tally[b, _HIGHEST] - tally[a, _LOWEST]) < ON_THE_TABLE) and tally[
            a, _LOWEST
        ] > tally[b, _LOWEST]
    return tally, rests_on

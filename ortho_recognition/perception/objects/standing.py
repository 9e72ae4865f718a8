"""Which regions are objects on the table, rather than noise, furniture, a person or the robot's arm."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects.box_fitting import ON_THE_TABLE
from ortho_recognition.perception.objects.foreground import Foreground, largest_step
from ortho_recognition.perception.objects.patches import distance
from ortho_recognition.perception.objects.signature import hidden_share
from ortho_recognition.perception.surfaces.planes import depth_noise
from ortho_recognition.perception.union_find import join, numbered
from ortho_recognition.runtime.compiled import compiled

MIN_CELLS = 12
SPECK_CELLS = 40  # under this, something where the table ends is likelier to be noise than an object
MIN_AREA = 4e-4  # square metres that face the camera
MAX_OUTSIDE = 0.6  # share of a region that may overhang the table's outline by more than 2 cm
MAX_ATTACHED = 0.25  # cells that run on into something else, per square root of the region's cells
OVERHEAD = 0.3  # tangent of the angle from straight down
LONGEST_STACK = 0.6  # metres across things that touch each other but not the table; half if they leave the image
# Columns of the tally. The last four, from _WEST, say how far a region goes west, east, south and north.
_CELLS, _AREA, _OUTSIDE, _ATTACHED, _HIDDEN, _NOISE, _LOWEST, _HIGHEST, _AT_EDGE, _AT_BORDER, _WEST = range(11)


class Standing(NamedTuple):
    """One object.

    Attributes:
        members: Indices into the foreground's cells.
        hidden: The share of its outline behind which more of it may hide.
        touched: Whether something that does not stand on the table, such as a hand, touches it.
    """

    members: Array
    hidden: float
    touched: bool


def standing_regions(foreground: Foreground, regions: Array) -> list[Standing]:
    """Largest first."""
    if not (regions >= 0).any():
        return []
    tally, rests_on, touches = _tally(foreground, regions)
    cells, area, outside, attached, hidden, noise, lowest, highest, at_edge, at_border = tally.T[:_WEST]
    foreign = (outside >= MAX_OUTSIDE * cells) | (attached >= MAX_ATTACHED * np.sqrt(cells))
    # The side of a cabinet or of a leg, of which the image shows just a strip where the table ends.
    foreign |= (at_edge > 0.8 * cells) & (at_border > 0.5 * np.sqrt(cells))
    foreign |= (cells < SPECK_CELLS) & (at_edge > 0.3 * cells)
    plausible = (cells >= MIN_CELLS) & (area >= MIN_AREA) & (highest > 0.004 + 2 * noise / cells) & ~foreign
    grounded = lowest < ON_THE_TABLE + noise / cells
    standing = plausible & grounded
    if not grounded.all():
        plausible &= ~_is_part_of_an_arm(
            tally, touches & ~grounded & ~grounded[:, None], foreign & (cells >= MIN_CELLS)
        )
    standing |= plausible & _is_under_the_camera(tally, depths=np.sqrt(area / cells) / foreground.pitch)
    while (joining := plausible & ~standing & rests_on[:, standing].any(axis=1)).any():
        standing |= joining
    largest_first = sorted(np.flatnonzero(standing), key=lambda region: -cells[region])
    touched = (touches | touches.T)[:, ~standing & (cells >= SPECK_CELLS)].any(axis=1) | (attached > 0)
    return [
        Standing(np.flatnonzero(regions == i), hidden_share(hidden[i], cells[i]), bool(touched[i]))
        for i in largest_first
    ]


def _is_under_the_camera(tally: Array, depths: Array) -> Array:
    """Its sides are then out of sight or too oblique to measure, so its top seems to float."""
    # The table's frame has its origin straight under the camera.
    west, east, south, north = tally[:, _WEST:].T
    return np.hypot(np.minimum(west, east).clip(max=0), np.minimum(south, north).clip(max=0)) < OVERHEAD * depths


def _is_part_of_an_arm(tally: Array, linked: Array, foreign: Array) -> Array:
    """An arm that touches an object seems to rest on it. But its links hang together, and lead a long way off."""
    parent = np.arange(len(tally))
    for first, second in np.argwhere(linked):
        join(parent, first, second)
    groups = numbered(parent)
    bounds = np.full((groups.max() + 1, 4), -np.inf)
    np.maximum.at(bounds, groups, tally[:, _WEST:])
    spans = np.hypot(bounds[:, 0] + bounds[:, 1], bounds[:, 2] + bounds[:, 3])
    longest = np.where(np.bincount(groups, tally[:, _AT_BORDER]) > 0, LONGEST_STACK / 2, LONGEST_STACK)
    return ((spans > longest) | (np.bincount(groups, foreign) > 0))[groups]


@compiled
def _tally(foreground: Foreground, regions: Array) -> tuple[Array, Array, Array]:
    """Per-region totals; whether region a may rest on b or have its base hidden by it; and whether they touch."""
    count = regions.max() + 1
    tally, rests_on = np.zeros((count, _WEST + 4)), np.zeros((count, count), np.bool_)
    touches = np.zeros((count, count), np.bool_)
    tally[:, _LOWEST] = np.inf
    tally[:, _WEST:] = -np.inf
    for cell, region in enumerate(regions):
        if region >= 0:
            z, height, row = foreground.depth[cell], foreground.points[cell, 2], tally[region]
            row[_CELLS] += 1
            row[_AREA] += (z * foreground.pitch) ** 2
            row[_OUTSIDE] += foreground.beyond[cell] > 0.02
            row[_ATTACHED] += foreground.attached[cell]
            row[_HIDDEN] += foreground.clipped[cell] > 0
            row[_AT_BORDER] += foreground.clipped[cell] == 2
            row[_AT_EDGE] += foreground.beyond[cell] > -0.02
            row[_NOISE] += depth_noise(z)
            row[_LOWEST], row[_HIGHEST] = min(row[_LOWEST], height), max(row[_HIGHEST], height)
            x, y = foreground.points[cell, 0], foreground.points[cell, 1]
            for side, extent in enumerate((-x, x, -y, y)):
                row[_WEST + side] = max(row[_WEST + side], extent)
    for pair in range(len(foreground.pairs)):
        near, far = foreground.pairs[pair, 0], foreground.pairs[pair, 1]
        if foreground.depth[near] > foreground.depth[far]:
            near, far = far, near
        a, b = regions[near], regions[far]
        if a == b or min(a, b) < 0:
            continue
        tally[b, _HIDDEN] += 1
        touching = distance(foreground.points, near, far) < 2 * largest_step(foreground.depth[far], foreground.pitch)
        touches[a, b] |= touching
        rests_on[b, a] |= foreground.points[far, 2] < tally[b, _LOWEST] + ON_THE_TABLE
        # An overhanging object hides the place where it rests.
        rests_on[a, b] |= (touching or abs(tally[b, _HIGHEST] - tally[a, _LOWEST]) < ON_THE_TABLE) and tally[
            a, _LOWEST
        ] > tally[b, _LOWEST]
    return tally, rests_on, touches

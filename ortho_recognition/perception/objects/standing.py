"""Which regions are objects on the table, rather than noise, furniture, a person or the robot's arm."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects.box_fitting import LID, ON_THE_TABLE
from ortho_recognition.perception.objects.foreground import Foreground, largest_step
from ortho_recognition.perception.objects.patches import distance
from ortho_recognition.perception.objects.signature import hidden_share
from ortho_recognition.perception.surfaces.backdrop import UNLIKE
from ortho_recognition.perception.union_find import join, numbered
from ortho_recognition.runtime.compiled import compiled

MIN_CELLS = 12
SPECK_CELLS = 40  # under this, something where the table ends is likelier to be noise than an object
CRUMB = 0.12  # of the cells of the body that it touches
OWN_COLOR = 0.3  # share of a region's cells
FRINGE = 0.6  # hidden edges a cell
MIN_AREA = 4e-4  # square metres that face the camera
MAX_OUTSIDE = 0.6  # share of a region that may overhang the table's outline by more than 2 cm
MAX_ATTACHED = 0.25  # cells that run on into something else, per square root of the region's cells
OVERHEAD = 0.3  # tangent of the angle from straight down
LONGEST_STACK = 0.6  # metres across things that touch each other but not the table; half if they leave the image
WIDEST_CUT = 0.2  # metres of an object's footprint that the image's border may cut
MOUNT_HEIGHT, MOUNT_REACH = 0.1, 0.3  # metres: what is this tall, this near the camera's foot, may be cut less
TRAY_HEIGHT = 0.04
TRAY_DIAGONAL = 0.45
# Columns of the tally. The last four, from _WEST, say how far a region goes west, east, south and north.
_CELLS, _AREA, _OUTSIDE, _ATTACHED, _HIDDEN, _NOISE, _LOWEST, _HIGHEST, _AT_EDGE, _AT_BORDER, _UNLIKE, _WEST = range(12)


class Standing(NamedTuple):
    """One object.

    Attributes:
        members: Indices into the foreground's cells.
        hidden: The share of its outline behind which more of it may hide.
        touched: Whether something that does not stand on the table, such as a hand, touches it.
        base: The height of what it stands on: 0, or the top of another object.
    """

    members: Array
    hidden: float
    touched: bool
    base: float


def standing_regions(foreground: Foreground, regions: Array) -> list[Standing]:
    """Largest first."""
    if not (regions >= 0).any():
        return []
    tally, rests_on, touches = _tally(foreground, regions)
    cells, area, hidden = tally[:, _CELLS], tally[:, _AREA], tally[:, _HIDDEN]
    foreign = _belongs_elsewhere(tally) | _leaves_the_view(tally, foreground, regions, touches)
    plausible = _is_substantial(tally, bool(foreground.colors.any())) & ~foreign & ~_is_a_fringe(tally, touches)
    grounded = tally[:, _LOWEST] < ON_THE_TABLE + tally[:, _NOISE] / cells
    standing = plausible & grounded
    if not grounded.all():
        plausible &= ~_is_part_of_an_arm(
            tally, touches & ~grounded & ~grounded[:, None], foreign & (cells >= MIN_CELLS)
        )
    standing |= plausible & _is_under_the_camera(tally, depths=np.sqrt(area / cells) / foreground.pitch)
    while (joining := plausible & ~standing & rests_on[:, standing].any(axis=1)).any():
        standing |= joining
    standing &= ~_is_part_of_a_tray(tally, touches, standing)
    bases = np.zeros(len(tally))
    if (standing & ~grounded).any():
        bases = np.where(grounded, 0.0, _supports(tally, standing, foreground, regions))
    largest_first = sorted(np.flatnonzero(standing), key=lambda region: -cells[region])
    touched = (touches | touches.T)[:, ~standing & (cells >= SPECK_CELLS)].any(axis=1) | (tally[:, _ATTACHED] > 0)
    return [
        Standing(np.flatnonzero(regions == i), hidden_share(hidden[i], cells[i]), bool(touched[i]), bases[i])
        for i in largest_first
    ]


def _belongs_elsewhere(tally: Array) -> Array:
    """It lies off the surface or runs on into the room; or it is on the very edge with little else to speak for it."""
    cells, at_edge, side = tally[:, _CELLS], tally[:, _AT_EDGE], np.sqrt(tally[:, _CELLS])
    is_off = (tally[:, _OUTSIDE] >= MAX_OUTSIDE * cells) | (tally[:, _ATTACHED] >= MAX_ATTACHED * side)
    is_doubtful = (tally[:, _AT_BORDER] > 0.5 * side) | (tally[:, _UNLIKE] < OWN_COLOR * cells)
    return is_off | ((at_edge > 0.8 * cells) & is_doubtful) | ((at_edge > 0.3 * cells) & (cells < SPECK_CELLS))


def _is_substantial(tally: Array, has_color: bool) -> Array:
    """The more of a region has a colour of its own, the less height it needs to be told from a wave in the depth."""
    cells, noise = tally[:, _CELLS], tally[:, _NOISE] / tally[:, _CELLS]
    needed = np.where(tally[:, _UNLIKE] > OWN_COLOR * cells, 0.002 + 1.5 * noise, 0.006 + 3.5 * noise)
    is_plain = (tally[:, _UNLIKE] > 0.9 * cells) & (tally[:, _UNLIKE] >= SPECK_CELLS) & has_color
    return (cells >= MIN_CELLS) & (tally[:, _AREA] >= MIN_AREA) & ((tally[:, _HIGHEST] > needed) | is_plain)


def _is_a_fringe(tally: Array, touches: Array) -> Array:
    """A strip of a cell or two along something nearer is that thing's blurred outline."""
    return (tally[:, _HIDDEN] > FRINGE * tally[:, _CELLS]) & touches.any(axis=0)


def _supports(tally: Array, standing: Array, foreground: Foreground, regions: Array) -> Array:
    """For each region, the highest top of an object under its middle, or 0."""
    middles = (tally[:, _WEST:] - tally[:, _WEST:][:, [1, 0, 3, 2]]) / 2
    # The mean of its level parts, since a support's region may take in a scrap of what stands on it.
    level = (foreground.normals[:, 2] > LID) & (regions >= 0)
    counts, sums = (np.bincount(regions[level], each, len(tally)) for each in (None, foreground.points[level, 2]))
    tops = np.where(counts >= MIN_CELLS, sums / np.maximum(counts, 1), tally[:, _HIGHEST])[standing]
    under = (middles[:, None] < tally[standing, _WEST:] + ON_THE_TABLE).all(axis=2)
    under &= (tops < tally[:, _LOWEST, None] + 0.015) & (tops < tally[:, _HIGHEST, None] - 0.005)
    under &= tally[standing, _AREA] > 0.4 * tally[:, _AREA, None]  # a scrap of its own side is no support
    return np.where(under, tops, 0).max(axis=1, initial=0)


def _is_under_the_camera(tally: Array, depths: Array) -> Array:
    """Its sides are then out of sight or too oblique to measure, so its top seems to float."""
    # The table's frame has its origin straight under the camera.
    west, east, south, north = tally[:, _WEST:].T
    return np.hypot(np.minimum(west, east).clip(max=0), np.minimum(south, north).clip(max=0)) < OVERHEAD * depths


def _leaves_the_view(tally: Array, foreground: Foreground, regions: Array, touches: Array) -> Array:
    """Most of the robot's own body is out of view, so the image's border cuts it widely and down to the surface."""
    cut = np.flatnonzero((foreground.clipped == 2) & (regions >= 0))
    if not len(cut):
        return np.zeros(len(touches), bool)
    is_cut = np.bincount(regions[cut], minlength=len(touches)) > 0
    leaves = np.zeros(len(touches), bool)
    groups = _groups(touches & is_cut & is_cut[:, None])
    for group in np.unique(groups[is_cut]):
        points = foreground.points[cut[groups[regions[cut]] == group]]
        is_mount = points[:, 2].max() > MOUNT_HEIGHT and np.hypot(points[:, 0], points[:, 1]).min() < MOUNT_REACH
        widest = WIDEST_CUT * (0.6 if is_mount else 1)
        if points[:, 2].min() < ON_THE_TABLE and np.hypot(*np.ptp(points[:, :2], axis=0)) > widest:
            leaves |= groups == group
    sizes = tally[:, _CELLS]
    is_crumb = ((touches | touches.T) & leaves & (sizes[:, None] < CRUMB * sizes)).any(axis=1)
    stands_out = (tally[:, _UNLIKE] > OWN_COLOR * sizes) & (tally[:, _LOWEST] < ON_THE_TABLE) & (sizes >= SPECK_CELLS)
    return leaves | (is_crumb & ~stands_out)


def _is_part_of_a_tray(tally: Array, touches: Array, standing: Array) -> Array:
    """Low regions that hang together, are longer than any dish, and have objects among them."""
    low = tally[:, _HIGHEST] < TRAY_HEIGHT
    if not (low & standing).any():
        return low
    groups = _groups(touches & low & low[:, None])
    bounds = _bounds(tally, groups)
    sides = bounds[:, ::2] + bounds[:, 1::2]
    holds = (tally[standing & ~low, None, _WEST:] < bounds + 0.02).all(axis=2).any(axis=0)
    return low & (holds & (sides.min(axis=1) > 0.2) & (np.hypot(*sides.T) > TRAY_DIAGONAL))[groups]


@compiled
def _groups(linked: Array) -> Array:
    parent = np.arange(len(linked))
    for first in range(len(linked)):
        for second in range(len(linked)):
            if linked[first, second]:
                join(parent, first, second)
    return numbered(parent)


def _bounds(tally: Array, groups: Array) -> Array:
    bounds = np.full((groups.max() + 1, 4), -np.inf)
    np.maximum.at(bounds, groups, tally[:, _WEST:])
    return bounds


def _is_part_of_an_arm(tally: Array, linked: Array, foreign: Array) -> Array:
    """An arm that touches an object seems to rest on it. But its links hang together, and lead a long way off."""
    groups = _groups(linked)
    bounds = _bounds(tally, groups)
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
            row[_NOISE] += foreground.clearance[cell]
            row[_UNLIKE] += foreground.unlike[cell] > UNLIKE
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

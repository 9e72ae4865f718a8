"""Like cans in a row have one colour, one height and no gap. Only the waists between their lids tell them apart."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects.foreground import Foreground
from ortho_recognition.perception.union_find import grouped
from ortho_recognition.runtime.compiled import compiled

LID_DEPTH = 0.012  # metres
NARROWEST_LID = 0.04  # metres
LEAST_CELLS = 80
WAIST = 0.7  # of a lid's width


def split_rows(foreground: Foreground, regions: Array) -> Array:
    """The regions, with each row of equal, round lids cut at its waists."""
    regions, count = regions.copy(), regions.max(initial=-1) + 1
    cells, starts = grouped(regions)
    for region in np.flatnonzero(np.diff(starts) >= LEAST_CELLS):
        members = cells[starts[region] : starts[region + 1]]
        places = _places_in_row(foreground.points.take(members, axis=0), foreground.normals[members, 2])
        if places.any():
            regions[members] = np.where(places, count + places - 1, region)
            count += places.max()
    return regions


@compiled
def _places_in_row(points: Array, facing_up: Array) -> Array:
    """For each point, which lid it is under; all zero unless the top is such a row."""
    places, top = np.zeros(len(points), np.int64), points[:, 2].max()
    lid = np.flatnonzero(points[:, 2] > top - LID_DEPTH)
    if len(lid) < LEAST_CELLS or top < NARROWEST_LID / 2 or facing_up[lid].mean() < 0.7:
        return places
    x, y = points[:, 0] - points[lid, 0].mean(), points[:, 1] - points[lid, 1].mean()
    xx = xy = yy = 0.0
    for i in lid:
        xx, xy, yy = xx + x[i] * x[i], xy + x[i] * y[i], yy + y[i] * y[i]
    angle = 0.5 * np.arctan2(2 * xy, xx - yy)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    start, width = along[lid].min(), across[lid].max() - across[lid].min()
    length = along[lid].max() - start
    count = int(length / max(width, NARROWEST_LID) + 0.5)
    if width < NARROWEST_LID or count < 2 or abs(length / count - width) > 0.25 * width:
        return places
    # Even marks are the ends and the waists, and odd ones the middles of the lids.
    low, high = np.full(2 * count + 1, np.inf), np.full(2 * count + 1, -np.inf)
    for i in lid:
        position = 2 * count * (along[i] - start) / length
        nearest = int(position + 0.5)
        if abs(position - nearest) < 0.25:
            low[nearest], high[nearest] = min(low[nearest], across[i]), max(high[nearest], across[i])
    middle = (across[lid].max() + across[lid].min()) / 2
    for mark in range(1, 2 * count, 2):
        if high[mark] - low[mark] < 0.8 * width:
            return places
    for mark in range(1, count):
        # A waist goes all the way down, which a gap in a box's top does not.
        at_waist = np.abs(along - start - mark * length / count) < 0.04 * width
        if 15 * (at_waist & (np.abs(across - middle) > WAIST * width / 2)).sum() > at_waist.sum():
            return places
    for point in range(len(points)):
        places[point] = min(max(int(count * (along[point] - start) / length), 0), count - 1)
    return places

"""A cheap summary of an object's looks, by which a track tells its own object from another."""

from dataclasses import dataclass

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import compiled

BANDS = 4
# The first columns are the object's width in metres in each band of its height; NaN where too little is seen.
_TOP = BANDS  # metres over the table
_LID = BANDS + 1  # the share of the top band that faces up, which tells a can from a cup
_HIDDEN = BANDS + 2  # the share of its outline behind which more of it may hide
_CELL_AREA = BANDS + 3  # square metres, which grow with distance as the noise in normals does
_AREA = BANDS + 4  # square metres that face the camera
_COLOR = BANDS + 5  # mean CIE Lab divided by 100; zeros without colour
# Lightness counts for less than hue: it swings with exposure and shadow.
COLOR_TOLERANCES = (0.2, 0.08, 0.08)
SAME_AREA = 1.35  # ratio
LARGEST_GROWTH = 4.0  # ratio of areas, past which one view is too small a part to vouch for the other
LEAST_BAND_SHARE = 0.06  # of an object's cells, for a band's width to count
MEAN_RATE = 0.3  # the weight of one frame in a running mean


@dataclass(frozen=True)
class Signature:
    """`values` has the columns named above."""

    values: Array

    @property
    def area(self) -> float:
        return float(self.values[_AREA])

    @property
    def hidden(self) -> float:
        return float(self.values[_HIDDEN])

    def difference(self, earlier: "Signature") -> float:
        """Under 1 between consecutive views of one object."""
        return _difference(self.values, earlier.values)

    def drawn_towards(self, newer: "Signature") -> "Signature":
        """One step of a running mean. What either has not measured is taken from the newer."""
        values = self.values + MEAN_RATE * (newer.values - self.values)
        values[_HIDDEN] = newer.hidden
        if not (self.values[_COLOR] and newer.values[_COLOR]):
            values[_COLOR:] = newer.values[_COLOR:]
        return Signature(np.where(np.isnan(values), newer.values, values))

    @staticmethod
    def differences(now: list["Signature"], earlier: list["Signature"]) -> Array:
        """`difference` for all pairs: (len(now), len(earlier))."""
        return _differences(np.array([one.values for one in now]), np.array([one.values for one in earlier]))


def signature_of(points: Array, normals: Array, colors: Array, area: float, hidden: float) -> Signature:
    """From an object's cells, in the table's frame."""
    top, widths, lid, color = _measure(points, normals, colors)
    return Signature(np.array([*widths, top, lid, hidden, area / len(points), area, *color]))


def hidden_share(hidden_edges: float, cells: float) -> float:
    """Of an object's outline, taken to be a square's."""
    return float(min(hidden_edges / (4 * np.sqrt(cells)), 1.0))


def same_surface(now: list[Signature], earlier: list[Signature]) -> bool:
    """Whether two sets of segments add up to the same area, height and colour."""
    new, old = _joined(now), _joined(earlier)
    return 1 / SAME_AREA < new.area / old.area < SAME_AREA and new.difference(old) < 1


def _joined(parts: list[Signature]) -> Signature:
    areas, table = [part.area for part in parts], np.array([part.values for part in parts])
    values = np.average(table, axis=0, weights=areas)
    values[:BANDS], values[_TOP], values[_LID], values[_HIDDEN] = np.nan, table[:, _TOP].max(), 0.0, 0.0
    values[_AREA] = sum(areas)
    return Signature(values)


@compiled
def _difference(now: Array, earlier: Array) -> float:
    widths, known, top = 0.0, 0, 0.0
    for column in range(BANDS + 1):
        growth = now[column] - earlier[column]
        # A partly hidden object may look smaller than it is, but never larger.
        hidden = now[_HIDDEN] if growth < 0 else earlier[_HIDDEN]
        change = abs(growth) / (0.014 + 0.2 * max(now[column], earlier[column])) / (1 + 25 * hidden)
        if column == _TOP:
            top = 1.5 * change
        elif np.isfinite(change):
            widths, known = widths + change * change, known + 1
    doubt = 1 + 6 * max(now[_HIDDEN], earlier[_HIDDEN])
    color = 0.0
    if now[_COLOR] > 0 and earlier[_COLOR] > 0:
        for channel, tolerance in enumerate(COLOR_TOLERANCES):
            color += ((now[_COLOR + channel] - earlier[_COLOR + channel]) / tolerance) ** 2
    lid = abs(now[_LID] - earlier[_LID]) / (0.22 + 1e4 * now[_CELL_AREA]) / doubt
    shape = 1.15 * np.sqrt(widths / max(known, 1))
    area = abs(np.log(now[_AREA] / earlier[_AREA])) / np.log(LARGEST_GROWTH)
    return float(max(top, shape, lid, area, np.sqrt(color / doubt)))


@compiled
def _differences(now: Array, earlier: Array) -> Array:
    table = np.empty((len(now), len(earlier)))
    for i in range(len(now)):
        for j in range(len(earlier)):
            table[i, j] = _difference(now[i], earlier[j])
    return table


@compiled
def _measure(points: Array, normals: Array, colors: Array) -> tuple[float, Array, float, Array]:
    top, bottom = points[:, 2].max(), points[:, 2].min()
    moments, color, facing_up = np.zeros((BANDS, 6)), np.zeros(3), 0.0
    for i in range(len(points)):
        band = min(int((points[i, 2] - bottom) / (top - bottom + 1e-9) * BANDS), BANDS - 1)
        x, y = points[i, 0], points[i, 1]
        for column, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
            moments[band, column] += term
        facing_up += band == BANDS - 1 and normals[i, 2] > 0.85
        for channel in range(3):
            color[channel] += colors[i, channel]
    widths = np.full(BANDS, np.nan)
    for band in range(BANDS):
        if moments[band, 0] >= max(8, LEAST_BAND_SHARE * len(points)):
            _, x, y, xx, xy, yy = moments[band] / moments[band, 0]
            xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
            widths[band] = np.sqrt(12 * max((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy), 0))
    return top, widths, facing_up / max(moments[BANDS - 1, 0], 1), color / len(points)

"""Whether spheres, given as rows of x, y, z and radius, touch points or each other."""

from collections.abc import Sequence

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import compiled

CELL = 0.03  # metres


class PointSets:
    """Sets of (N, 3) points, sorted into cells. Each set has a gap in metres that spheres must keep from it."""

    def __init__(self, sets: Sequence[Array], gaps: Sequence[float]) -> None:
        points, owners = np.vstack(sets).astype(float), np.repeat(np.arange(len(sets)), [len(each) for each in sets])
        self._gaps = np.array(gaps, float) * [len(each) > 0 for each in sets]
        self._low = points.min(axis=0) if len(points) else np.zeros(3)
        cells = ((points - self._low) / CELL).astype(int)
        self._shape = cells.max(axis=0, initial=0) + 1
        order = np.argsort(flat := np.ravel_multi_index(tuple(cells.T), tuple(self._shape)))
        self._points, self._owners = points[order], owners[order]
        self._starts = np.append(0, np.cumsum(np.bincount(flat, minlength=self._shape.prod())))

    def touched(self, spheres: Array, but: int = -1) -> int:
        """The index of a set, other than `but`, that the (..., 4) spheres come too near to; else -1."""
        rows = np.ascontiguousarray(spheres.reshape(-1, 4), float)
        return _touched(rows, self._points, self._owners, self._gaps, self._starts, self._low, self._shape, but)


@compiled
def _touched(
    spheres: Array, points: Array, owners: Array, gaps: Array, starts: Array, low: Array, shape: Array, but: int
) -> int:
    widest = gaps.max()
    for s in range(len(spheres)):
        x, y, z, radius = spheres[s, 0], spheres[s, 1], spheres[s, 2], spheres[s, 3]
        first, last = _cells(z - low[2], radius + widest, shape[2])
        if first >= last:
            continue
        rows, columns = _cells(x - low[0], radius + widest, shape[0]), _cells(y - low[1], radius + widest, shape[1])
        for i in range(rows[0], rows[1]):
            for j in range(columns[0], columns[1]):
                pillar = (i * shape[1] + j) * shape[2]
                for p in range(starts[pillar + first], starts[pillar + last]):
                    squared = (points[p, 0] - x) ** 2 + (points[p, 1] - y) ** 2 + (points[p, 2] - z) ** 2
                    if squared < (radius + gaps[owners[p]]) ** 2 and owners[p] != but:
                        return int(owners[p])
    return -1


@compiled
def _cells(place: float, reach: float, count: int) -> tuple[int, int]:
    return max(int(np.floor((place - reach) / CELL)), 0), min(int(np.floor((place + reach) / CELL)) + 1, count)


@compiled
def groups_meet(spheres: Array, starts: Array, pairs: Array) -> bool:
    """In any of (N, spheres, 4) poses, whether the groups of any pair overlap. Group i is `starts[i]:starts[i + 1]`."""
    bounds = np.zeros((len(starts) - 1, 4))
    for pose in spheres:
        for group in range(len(bounds)):
            middle = (starts[group] + starts[group + 1]) // 2
            bounds[group, :3], bounds[group, 3] = pose[middle, :3], 0.0
            for a in range(starts[group], starts[group + 1]):
                bounds[group, 3] = max(bounds[group, 3], np.sqrt(_squared(pose, a, pose, middle)) + pose[a, 3])
        for first, second in pairs:
            for a in range(starts[first], starts[first + 1]):
                if _squared(pose, a, bounds, second) < (pose[a, 3] + bounds[second, 3]) ** 2:
                    for b in range(starts[second], starts[second + 1]):
                        if _squared(pose, a, pose, b) < (pose[a, 3] + pose[b, 3]) ** 2:
                            return True
    return False


@compiled
def _squared(these: Array, a: int, those: Array, b: int) -> float:
    return float((these[a, 0] - those[b, 0]) ** 2 + (these[a, 1] - those[b, 1]) ** 2 + (these[a, 2] - those[b, 2]) ** 2)

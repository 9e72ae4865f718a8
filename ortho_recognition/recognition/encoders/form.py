"""What stays the same of an object's points however it rests, and whether or not its up is known."""

import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.runtime.compiled import compiled

PAIRS = 4096
BINS = 5
FORM_LENGTH = BINS**3
GAP_QUANTILES = np.array([0.3, 0.7, 0.98])
SPANS_LENGTH = 3 + len(GAP_QUANTILES)
# Raw generator output, which unlike NumPy's distributions is the same in every version.
PAIR_ENDS = np.random.PCG64(0).random_raw(2 * PAIRS).reshape(2, PAIRS) >> np.uint64(32)


def spans(points: Array) -> Array:
    """Lengths in the points' units: along the principal axes, less stray points, and between pairs of points."""
    centred = points - points.mean(axis=0)
    along = np.sort(np.linalg.eigh(centred.T @ centred)[1].T @ centred.T, axis=1)
    stray = len(points) // 50
    first, second = PAIR_ENDS % len(points)
    gaps = np.sort(np.linalg.norm(points[first] - points[second], axis=1))
    return np.concatenate([along[:, -1 - stray] - along[:, stray], gaps[(GAP_QUANTILES * PAIRS).astype(int)]])


def describe_form(points: Array, normals: Array) -> Array:
    """A histogram of pairs of points: how far apart they are, and how their normals lie to each other and to the pair.

    `points` lie within [-1, 1], and `normals` are packed outer products (xx, yy, zz, xy, xz, yz).
    """
    return unit(np.sqrt(_count_pairs(points, normals, (PAIR_ENDS % len(points)).astype(np.int64))).ravel())


@compiled
def _count_pairs(points: Array, normals: Array, ends: Array) -> Array:
    gaps = np.sqrt(((points[ends[0]] - points[ends[1]]) ** 2).sum(axis=1)) + 1e-9
    counts, usual = np.zeros((BINS + 1, BINS + 1, BINS + 1)), gaps.mean()
    for pair in range(len(gaps)):
        i, j = ends[0, pair], ends[1, pair]
        x, y, z = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
        between = along = 0.0
        for k, term in enumerate((x * x, y * y, z * z, x * y, x * z, y * z)):
            twice = 1 if k < 3 else 2
            between += twice * normals[i, k] * normals[j, k]
            along += twice * term * (normals[i, k] + normals[j, k]) / (2 * gaps[pair] ** 2)
        a = min(gaps[pair] / (2.2 * usual), 1.0) * (BINS - 1)
        b = np.arccos(np.sqrt(min(max(between, 0.0), 1.0))) / (np.pi / 2) * (BINS - 1)
        c = np.sqrt(min(max(along, 0.0), 1.0)) * (BINS - 1)
        for corner in range(8):
            u, v, w = int(a) + (corner & 1), int(b) + (corner >> 1 & 1), int(c) + (corner >> 2)
            counts[u, v, w] += (1 - abs(u - a)) * (1 - abs(v - b)) * (1 - abs(w - c))
    return np.maximum(counts[:BINS, :BINS, :BINS], 0)

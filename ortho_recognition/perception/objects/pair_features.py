"""What the merge model sees of two regions: each alone, their union, how they lie, and their seam.

Changing anything here calls for `ortho train segmenter`.
"""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects import regions as r
from ortho_recognition.perception.objects.foreground import Foreground
from ortho_recognition.perception.objects.regions import Regions, combine, separation
from ortho_recognition.runtime.compiled import compiled

REGION_FEATURES, RELATION_FEATURES, SEAM_FEATURES = 17, 20, 15
FEATURES = 3 * REGION_FEATURES + RELATION_FEATURES + SEAM_FEATURES
GAP_SAMPLES = 24


@compiled
def pair_features(regions: Regions, foreground: Foreground, has_color: bool) -> Array:
    """(S, FEATURES) float32, with the larger region of each pair first."""
    alone, axes = np.empty((len(regions.sums), REGION_FEATURES), np.float32), np.empty((len(regions.sums), 2))
    outline, pitch = np.zeros(len(regions.sums)), foreground.pitch
    for region in range(len(regions.sums)):
        axes[region, 0], axes[region, 1] = _describe(alone[region], regions.sums[region], regions.reach[region], pitch)
    for seam in range(len(regions.ends)):
        for side in range(2):
            outline[regions.ends[seam, side]] += regions.seams[seam, r.LENGTH]

    features = np.empty((len(regions.ends), FEATURES), np.float32)
    sums, reach = np.empty(r.SUMS), np.empty(r.REACHES)
    for seam in range(len(regions.ends)):
        a, b, row = regions.ends[seam, 0], regions.ends[seam, 1], features[seam]
        swapped = regions.sums[a, r.COUNT] < regions.sums[b, r.COUNT]
        if swapped:
            a, b = b, a
        sums.fill(0)
        reach.fill(-np.inf)
        for place, region in enumerate((a, b)):
            combine(sums, reach, regions.sums[region], regions.reach[region])
            for column in range(REGION_FEATURES):
                row[place * REGION_FEATURES + column] = alone[region, column]
        _describe(row[2 * REGION_FEATURES :], sums, reach, pitch)
        _relate(row[3 * REGION_FEATURES :], regions, a, b, axes, reach)
        _describe_seam(
            row[-SEAM_FEATURES:], regions.seams[seam], swapped, regions.sums[b, r.COUNT], outline[b], has_color
        )
        row[-1] = 0.0 if regions.seams[seam, r.TOUCHING] else _bare_share(regions.sums[a], regions.sums[b], foreground)
    return features


@compiled
def _bare_share(first: Array, second: Array, foreground: Foreground) -> float:
    """How much of the line between two regions shows the table's level: a gap, or else the floor of a bowl."""
    height, width = foreground.bare.shape
    start, end = _on_grid(first, foreground.to_grid), _on_grid(second, foreground.to_grid)
    bare = 0
    for step in range(GAP_SAMPLES):
        share = step / (GAP_SAMPLES - 1)
        column = int(start[0] + share * (end[0] - start[0]) + 0.5)
        row = int(start[1] + share * (end[1] - start[1]) + 0.5)
        bare += 0 <= row < height and 0 <= column < width and foreground.bare[row, column]
    return float(np.sqrt(bare / GAP_SAMPLES))


@compiled
def _on_grid(sums: Array, to_grid: Array) -> tuple[float, float]:
    """The column and row of a region's centroid."""
    x, y, z = sums[r.POINT] / sums[r.COUNT], sums[r.POINT + 1] / sums[r.COUNT], sums[r.POINT + 2] / sums[r.COUNT]
    u = to_grid[0, 0] * x + to_grid[0, 1] * y + to_grid[0, 2] * z + to_grid[0, 3]
    v = to_grid[1, 0] * x + to_grid[1, 1] * y + to_grid[1, 2] * z + to_grid[1, 3]
    depth = to_grid[2, 0] * x + to_grid[2, 1] * y + to_grid[2, 2] * z + to_grid[2, 3]
    return u / depth, v / depth


@compiled
def _soft(metres: float) -> float:
    """Linear over a few millimetres, logarithmic beyond."""
    return float(np.sign(metres) * np.log(1 + abs(metres) / 0.004))


@compiled
def _spread(sums: Array, first: int, second: int) -> tuple[float, float, float]:
    """Standard deviations along the principal axes, largest first, by the closed form for a 3x3 matrix."""
    n = sums[r.COUNT]
    x, y, z = sums[first] / n, sums[first + 1] / n, sums[first + 2] / n
    xx, xy, xz = sums[second] / n - x * x, sums[second + 1] / n - x * y, sums[second + 2] / n - x * z
    yy, yz, zz = sums[second + 3] / n - y * y, sums[second + 4] / n - y * z, sums[second + 5] / n - z * z
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    scale = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-15
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    angle = np.arccos(min(max(determinant / (2 * scale**3), -1.0), 1.0)) / 3
    large, small = mean + 2 * scale * np.cos(angle), mean + 2 * scale * np.cos(angle + 2 * np.pi / 3)
    return np.sqrt(max(large, 0.0)), np.sqrt(max(3 * mean - large - small, 0.0)), np.sqrt(max(small, 0.0))


@compiled
def _axis_error(sums: Array, x: float, y: float) -> float:
    """Metres by which the region's normals miss the upright axis through (x, y)."""
    xx, xy, yy, xm, ym, mm = sums[r.AXIS : r.AXIS + 6]
    squares = xx * x * x + 2 * xy * x * y + yy * y * y - 2 * (xm * x + ym * y) + mm
    return float(np.sqrt(max(squares, 0.0) / (xx + yy + 0.05 * sums[r.COUNT])))


@compiled
def _describe(out: Array, sums: Array, reach: Array, pitch: float) -> tuple[float, float]:
    """Fill in one region's features, and return its best axis of revolution."""
    n = sums[r.COUNT]
    x, y, depth = sums[r.POINT] / n, sums[r.POINT + 1] / n, sums[r.DEPTH] / n
    # A weak pull to the centroid settles the axis of a flat region.
    pull = 0.004 * n
    xx, xy, yy = sums[r.AXIS] + pull, sums[r.AXIS + 1], sums[r.AXIS + 2] + pull
    xm, ym = sums[r.AXIS + 3] + pull * x, sums[r.AXIS + 4] + pull * y
    axis_x, axis_y = (yy * xm - xy * ym) / (xx * yy - xy * xy), (xx * ym - xy * xm) / (xx * yy - xy * xy)
    narrowest, widest = np.inf, 0.0
    for heading in range(r.HEADINGS // 2):
        width = reach[heading] + reach[heading + r.HEADINGS // 2]
        narrowest, widest = min(narrowest, width), max(widest, width)
    color_variance = 0.0
    for channel in range(3):
        color_variance += sums[r.COLOR_SQUARED + channel] / n - (sums[r.COLOR + channel] / n) ** 2
    length, breadth, thickness = _spread(sums, r.POINT, r.POINT_SQUARED)
    turning, doubly_turning, _ = _spread(sums, r.NORMAL, r.NORMAL_SQUARED)
    outward = (x - axis_x) * sums[r.NORMAL] + (y - axis_y) * sums[r.NORMAL + 1]
    values = (
        np.log(n * (depth * pitch) ** 2), _soft(length), _soft(breadth), _soft(thickness), turning, doubly_turning,
        sums[r.NORMAL + 2] / n, sums[r.NORMAL_SQUARED + 5] / n, reach[r.TOP], _soft(-reach[r.BOTTOM]),
        narrowest, widest,
        _soft(_axis_error(sums, axis_x, axis_y)), _soft(outward / n), np.sqrt(max(color_variance, 0.0)),
        sums[r.POINT + 2] / n, depth,
    )  # fmt: skip
    for column, value in enumerate(values):
        out[column] = value
    return axis_x, axis_y


@compiled
def _relate(out: Array, regions: Regions, a: int, b: int, axes: Array, union_reach: Array) -> None:
    first, second = regions.sums[a], regions.sums[b]
    apart = over_first = over_second = facing = first_length = second_length = 0.0
    for axis in range(3):
        offset = second[r.POINT + axis] / second[r.COUNT] - first[r.POINT + axis] / first[r.COUNT]
        first_normal, second_normal = first[r.NORMAL + axis] / first[r.COUNT], second[r.NORMAL + axis] / second[r.COUNT]
        apart += offset * offset
        over_first += offset * first_normal
        over_second -= offset * second_normal
        facing += first_normal * second_normal
        first_length += first_normal * first_normal
        second_length += second_normal * second_normal
    apart, first_length, second_length = (
        np.sqrt(apart) + 1e-6,
        np.sqrt(first_length) + 1e-6,
        np.sqrt(second_length) + 1e-6,
    )
    # How well the sides line up when both are read as faces of one upright box.
    twist = _box_heading(first) - _box_heading(second)
    first_growth = second_growth = flush = 0.0
    for heading in range(r.HEADINGS):
        first_growth += (union_reach[heading] - regions.reach[a, heading]) / r.HEADINGS
        second_growth += (union_reach[heading] - regions.reach[b, heading]) / r.HEADINGS
        flush += (abs(regions.reach[a, heading] - regions.reach[b, heading]) < 0.006) / r.HEADINGS
    shade = first[r.COLOR] / first[r.COUNT] - second[r.COLOR] / second[r.COUNT]
    red = first[r.COLOR + 1] / first[r.COUNT] - second[r.COLOR + 1] / second[r.COUNT]
    yellow = first[r.COLOR + 2] / first[r.COUNT] - second[r.COLOR + 2] / second[r.COUNT]
    first_top, second_top = regions.reach[a, r.TOP], regions.reach[b, r.TOP]
    first_bottom, second_bottom = -regions.reach[a, r.BOTTOM], -regions.reach[b, r.BOTTOM]
    values = (
        _soft(apart), _soft(over_first / first_length), _soft(over_second / second_length),
        (over_first / first_length + over_second / second_length) / apart, facing / (first_length * second_length),
        np.cos(4 * twist), _soft(separation(regions.reach[a], regions.reach[b])), _soft(first_growth),
        _soft(second_growth), flush, _soft(first_top - second_top), _soft(first_bottom - second_bottom),
        _soft(second_bottom - first_top), _soft(first_bottom - second_top),
        _soft(np.hypot(axes[a, 0] - axes[b, 0], axes[a, 1] - axes[b, 1])),
        _soft(_axis_error(second, axes[a, 0], axes[a, 1])), _soft(_axis_error(first, axes[b, 0], axes[b, 1])),
        abs(shade), np.sqrt(np.hypot(red, yellow)), _soft(abs(first_top - second_top)),
    )  # fmt: skip
    for column, value in enumerate(values):
        out[column] = value


@compiled
def _box_heading(sums: Array) -> float:
    xx, xy, yy = sums[r.NORMAL_SQUARED], sums[r.NORMAL_SQUARED + 1], sums[r.NORMAL_SQUARED + 3]
    return float(0.5 * np.arctan2(2 * xy, xx - yy))


@compiled
def _describe_seam(
    out: Array, seam: Array, swapped: bool, smaller: float, smaller_outline: float, has_color: bool
) -> None:
    length, touching = max(seam[r.LENGTH], 1.0), max(seam[r.TOUCHING], 1.0)
    values = (
        np.log(1 + seam[r.LENGTH]), np.log(1 + seam[r.TOUCHING]), seam[r.TOUCHING] / length, seam[r.GAP] / length,
        seam[r.BEND] / touching, seam[r.CONVEX] / touching, seam[r.CONCAVE] / touching, seam[r.STEP] / touching,
        seam[r.CONTRAST] / length, seam[r.HEIGHT] / length,
        (seam[r.NEARER] - seam[r.NEARER + 1]) / length * (-1.0 if swapped else 1.0),
        seam[r.LENGTH] / np.sqrt(smaller), seam[r.LENGTH] / max(smaller_outline, 1.0), 1.0 * has_color,
    )  # fmt: skip
    for column, value in enumerate(values):
        out[column] = value

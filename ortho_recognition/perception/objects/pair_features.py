"""What the merge model sees of two regions: each alone, their union, how they lie, and their seam.

`pair_quantities` names each number.
"""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.objects import regions as r
from ortho_recognition.perception.objects.axis import axis_error, best_axis
from ortho_recognition.perception.objects.foreground import Foreground
from ortho_recognition.perception.objects.pair_quantities import (
    FEATURES,
    RELATION_START,
    SEAM_START,
    SHAPE_FEATURES,
    Relation,
    Seam,
    Shape,
)
from ortho_recognition.perception.objects.regions import Regions, combine, separation
from ortho_recognition.runtime.compiled import compiled, inlined

GAP_SAMPLES = 24


@compiled
def pair_features(regions: Regions, wanted: Array, foreground: Foreground, has_color: bool) -> Array:
    """A float32 row for each of the `wanted` seams, with the larger region of its pair first."""
    alone, axes = np.empty((len(regions.sums), SHAPE_FEATURES), np.float32), np.empty((len(regions.sums), 2))
    outline, pitch = np.zeros(len(regions.sums)), foreground.pitch
    is_needed = np.zeros(len(regions.sums), np.bool_)
    for seam in wanted:
        is_needed[regions.ends[seam, 0]] = is_needed[regions.ends[seam, 1]] = True
    for region in np.flatnonzero(is_needed):
        axes[region, 0], axes[region, 1] = axis = _axis(regions.sums[region])
        _put(alone[region], 0, _shape(regions.sums[region], regions.extents[region], axis, pitch))
    for seam in range(len(regions.ends)):
        for side in range(2):
            outline[regions.ends[seam, side]] += regions.seams[seam, r.LENGTH]

    shows_table, to_grid = foreground.bare, foreground.to_grid
    features = np.empty((len(wanted), FEATURES), np.float32)
    union_sums, union_extents = np.empty(r.SUMS), np.empty(r.EXTENTS)
    for number, seam in enumerate(wanted):
        a, b, row = regions.ends[seam, 0], regions.ends[seam, 1], features[number]
        swapped = regions.sums[a, r.COUNT] < regions.sums[b, r.COUNT]
        if swapped:
            a, b = b, a
        union_sums.fill(0)
        union_extents.fill(-np.inf)
        for place, region in enumerate((a, b)):
            combine(union_sums, union_extents, regions.sums[region], regions.extents[region])
            for column in range(SHAPE_FEATURES):
                row[place * SHAPE_FEATURES + column] = alone[region, column]
        _put(row, 2 * SHAPE_FEATURES, _shape(union_sums, union_extents, _axis(union_sums), pitch))
        _put(row, RELATION_START, _relation(regions, a, b, axes, union_extents))
        bare = (
            0.0
            if regions.seams[seam, r.TOUCHING]
            else _bare_share(regions.sums[a], regions.sums[b], shows_table, to_grid)
        )
        _put(
            row, SEAM_START, _seam(regions.seams[seam], swapped, regions.sums[b, r.COUNT], outline[b], has_color, bare)
        )
    return features


@inlined
def _put(row: Array, start: int, quantities: tuple[float, ...]) -> None:
    for column in range(len(quantities)):
        row[start + column] = quantities[column]


@compiled
def _bare_share(first: Array, second: Array, shows_table: Array, to_grid: Array) -> float:
    """How much of the line between two regions shows the table's level: a gap, or else the floor of a bowl."""
    height, width = shows_table.shape
    start, end = _on_grid(first, to_grid), _on_grid(second, to_grid)
    bare = 0
    for step in range(GAP_SAMPLES):
        share = step / (GAP_SAMPLES - 1)
        column = int(start[0] + share * (end[0] - start[0]) + 0.5)
        row = int(start[1] + share * (end[1] - start[1]) + 0.5)
        bare += 0 <= row < height and 0 <= column < width and shows_table[row, column]
    return float(np.sqrt(bare / GAP_SAMPLES))


@inlined
def _on_grid(sums: Array, to_grid: Array) -> tuple[float, float]:
    """The column and row of a region's centroid."""
    x, y, z = sums[r.POINT] / sums[r.COUNT], sums[r.POINT + 1] / sums[r.COUNT], sums[r.POINT + 2] / sums[r.COUNT]
    u = to_grid[0, 0] * x + to_grid[0, 1] * y + to_grid[0, 2] * z + to_grid[0, 3]
    v = to_grid[1, 0] * x + to_grid[1, 1] * y + to_grid[1, 2] * z + to_grid[1, 3]
    depth = to_grid[2, 0] * x + to_grid[2, 1] * y + to_grid[2, 2] * z + to_grid[2, 3]
    return u / depth, v / depth


@inlined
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


@inlined
def _axis(sums: Array) -> tuple[float, float]:
    n = sums[r.COUNT]
    return best_axis(sums, r.AXIS, sums[r.POINT] / n, sums[r.POINT + 1] / n, 0.004 * n)


@inlined
def _off_axis(sums: Array, x: float, y: float) -> float:
    return _soft(axis_error(sums, r.AXIS, sums[r.COUNT], x, y))


@compiled
def _shape(sums: Array, extents: Array, axis: tuple[float, float], pitch: float) -> Shape:
    n, (axis_x, axis_y) = sums[r.COUNT], axis
    x, y, depth = sums[r.POINT] / n, sums[r.POINT + 1] / n, sums[r.DEPTH] / n
    narrowest, widest = np.inf, 0.0
    for heading in range(r.HEADINGS // 2):
        width = extents[heading] + extents[heading + r.HEADINGS // 2]
        narrowest, widest = min(narrowest, width), max(widest, width)
    color_variance = 0.0
    for channel in range(3):
        color_variance += sums[r.COLOR_SQUARED + channel] / n - (sums[r.COLOR + channel] / n) ** 2
    length, breadth, thickness = _spread(sums, r.POINT, r.POINT_SQUARED)
    curving, double_curving, _ = _spread(sums, r.NORMAL, r.NORMAL_SQUARED)
    outward = (x - axis_x) * sums[r.NORMAL] + (y - axis_y) * sums[r.NORMAL + 1]
    return Shape(
        log_area=np.log(n * (depth * pitch) ** 2),
        length=_soft(length),
        breadth=_soft(breadth),
        thickness=_soft(thickness),
        curving=curving,
        double_curving=double_curving,
        facing_up=sums[r.NORMAL + 2] / n,
        levelness=sums[r.NORMAL_SQUARED + 5] / n,
        top=extents[r.TOP],
        bottom=_soft(-extents[r.BOTTOM]),
        narrowest=narrowest,
        widest=widest,
        axis_error=_off_axis(sums, axis_x, axis_y),
        bulge=_soft(outward / n),
        color_spread=np.sqrt(max(color_variance, 0.0)),
        height=sums[r.POINT + 2] / n,
        depth=depth,
    )


@compiled
def _relation(regions: Regions, a: int, b: int, axes: Array, union_extents: Array) -> Relation:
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
    twist = _box_heading(first) - _box_heading(second)
    first_growth = second_growth = flush = 0.0
    for heading in range(r.HEADINGS):
        first_growth += (union_extents[heading] - regions.extents[a, heading]) / r.HEADINGS
        second_growth += (union_extents[heading] - regions.extents[b, heading]) / r.HEADINGS
        flush += (abs(regions.extents[a, heading] - regions.extents[b, heading]) < 0.006) / r.HEADINGS
    shade = first[r.COLOR] / first[r.COUNT] - second[r.COLOR] / second[r.COUNT]
    red = first[r.COLOR + 1] / first[r.COUNT] - second[r.COLOR + 1] / second[r.COUNT]
    yellow = first[r.COLOR + 2] / first[r.COUNT] - second[r.COLOR + 2] / second[r.COUNT]
    first_top, second_top = regions.extents[a, r.TOP], regions.extents[b, r.TOP]
    first_bottom, second_bottom = -regions.extents[a, r.BOTTOM], -regions.extents[b, r.BOTTOM]
    return Relation(
        distance=_soft(apart),
        second_over_first=_soft(over_first / first_length),
        first_over_second=_soft(over_second / second_length),
        concavity=(over_first / first_length + over_second / second_length) / apart,
        normal_agreement=facing / (first_length * second_length),
        squareness=np.cos(4 * twist),
        footprint_gap=_soft(separation(regions.extents[a], regions.extents[b])),
        first_growth=_soft(first_growth),
        second_growth=_soft(second_growth),
        flush=flush,
        top_difference=_soft(first_top - second_top),
        bottom_difference=_soft(first_bottom - second_bottom),
        second_above_first=_soft(second_bottom - first_top),
        first_above_second=_soft(first_bottom - second_top),
        axis_distance=_soft(np.hypot(axes[a, 0] - axes[b, 0], axes[a, 1] - axes[b, 1])),
        second_off_first_axis=_off_axis(second, axes[a, 0], axes[a, 1]),
        first_off_second_axis=_off_axis(first, axes[b, 0], axes[b, 1]),
        lightness_difference=abs(shade),
        hue_difference=np.sqrt(np.hypot(red, yellow)),
        top_mismatch=_soft(abs(first_top - second_top)),
    )


@inlined
def _box_heading(sums: Array) -> float:
    xx, xy, yy = sums[r.NORMAL_SQUARED], sums[r.NORMAL_SQUARED + 1], sums[r.NORMAL_SQUARED + 3]
    return float(0.5 * np.arctan2(2 * xy, xx - yy))


@compiled
def _seam(seam: Array, swapped: bool, smaller: float, smaller_outline: float, has_color: bool, bare: float) -> Seam:
    length, touching = max(seam[r.LENGTH], 1.0), max(seam[r.TOUCHING], 1.0)
    return Seam(
        log_length=np.log(1 + seam[r.LENGTH]),
        log_touching=np.log(1 + seam[r.TOUCHING]),
        touching_share=seam[r.TOUCHING] / length,
        gap=seam[r.GAP] / length,
        bend=seam[r.BEND] / touching,
        convexity=seam[r.CONVEX] / touching,
        concavity=seam[r.CONCAVE] / touching,
        step=seam[r.STEP] / touching,
        color_contrast=seam[r.CONTRAST] / length,
        height=seam[r.HEIGHT] / length,
        first_in_front=(seam[r.NEARER] - seam[r.NEARER + 1]) / length * (-1.0 if swapped else 1.0),
        length_for_size=seam[r.LENGTH] / np.sqrt(smaller),
        share_of_outline=seam[r.LENGTH] / max(smaller_outline, 1.0),
        has_color=1.0 * has_color,
        table_between=bare,
    )

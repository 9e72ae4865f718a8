"""A shape descriptor with no learned part: six orthographic views, and where the surface faces which way.

An object's frame is only settled up to quarter turns and mirrorings about z. Each of those eight symmetries merely
permutes the descriptor (see `symmetries`), so a learner can try them all without encoding again.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.recognition.views.projection import draw_views, point_spacing
from ortho_recognition.runtime.compiled import compiled, vectorised

MAX_POINTS = 1024
NEIGHBOURHOOD = 0.2  # radius, where the object's longest side is 2
LINES = unit(np.array([line for line in product((-1, 0, 1), repeat=3) if line > (0, 0, 0)], np.float32))
ARROWS = np.vstack([np.eye(3), -np.eye(3)]).astype(np.float32)
SIX_VIEWS = np.array(
    [np.roll(np.eye(3), axis, 1) * [[1], [1], [side]] for axis in range(3) for side in (1, -1)], np.float32
)
VIEW_SIZE, VIEW_OVERSAMPLING = 12, 3
BANDS = 10
# Cells along x, y and z, then channels. The radial grid has rings where the others have x.
SHAPES = {
    "normals": (4, 4, 6, len(LINES)),
    "tangents": (3, 3, 5, len(LINES)),
    "borders": (4, 4, 6, len(ARROWS)),
    "radial": (6, 1, BANDS, 6),
    "views": (len(SIX_VIEWS), VIEW_SIZE, VIEW_SIZE),
    "widths": (BANDS,),
    "slopes": (1, 1, BANDS, 5),
}
# Chosen for few-shot accuracy on generated objects and on ModelNet40's training split.
WEIGHTS = {
    "normals": 0.63,
    "tangents": 1.6,
    "borders": 3.8,
    "radial": 0.8,
    "views": 0.032,
    "widths": 0.079,
    "slopes": 0.36,
}
SHAPE_LENGTH = sum(int(np.prod(shape)) for shape in SHAPES.values())


class Surface(NamedTuple):
    """A sample of an object's points, and what `_neighbourhoods` gives for each."""

    points: Array
    weights: Array
    normals: Array
    tangents: Array
    inward: Array


def surface_of(points: Array) -> Surface:
    """From an aligned object's (N, 3) float32 points."""
    few = np.ascontiguousarray(points[np.linspace(0, len(points) - 1, min(len(points), MAX_POINTS)).astype(int)])
    longest = int(np.abs(points).max(axis=0).argmax())
    few = few[np.argsort(few[:, longest], kind="stable")]
    radius = max(NEIGHBOURHOOD, 2 * point_spacing(few))
    return Surface(few, *_neighbourhoods(np.ascontiguousarray(few.T), longest, radius))


def describe_shape(points: Array, surface: Surface) -> Array:
    few, weights, normals, tangents, inward = surface
    extent = np.abs(points).max(axis=0)
    stretched = few / np.maximum(extent, 0.1)
    rings, around = _about_the_axis(few, stretched, normals)
    tilt = np.arccos(np.sqrt(normals[:, 2:3].clip(0, 1))) * np.float32(8 / np.pi)
    blocks = {
        "normals": _pooled(few, weights, np.square(np.square(normals @ _quadratic(LINES))), SHAPES["normals"]),
        "tangents": _pooled(
            stretched, weights, np.square(np.maximum(tangents @ _quadratic(LINES) - 0.4, 0)), SHAPES["tangents"]
        ),
        "borders": _pooled(stretched, weights, np.square(np.maximum(inward @ ARROWS.T, 0)), SHAPES["borders"]),
        "radial": _pooled(rings, weights, around, SHAPES["radial"]),
        "views": _shrunk(draw_views(few, VIEW_SIZE * VIEW_OVERSAMPLING, SIX_VIEWS)),
        "slopes": _pooled(
            stretched, weights, np.maximum(1 - np.abs(tilt - np.arange(5, dtype=np.float32)), 0), SHAPES["slopes"]
        ),
        "widths": _widths(points, float(extent[2])),
    }
    return np.concatenate([WEIGHTS[name] * blocks[name].ravel() for name in SHAPES], dtype=np.float32)


@cache
def symmetries() -> Array:
    """(8, SHAPE_LENGTH) permutations: descriptor[row] describes a turned or mirrored object.

    The identity is first, and the last four swap x with y.
    """
    turns = [
        np.array([[x * a, x * b, 0], [y * b, y * a, 0], [0, 0, 1]])
        for a, b in ((1, 0), (0, 1))
        for x in (1, -1)
        for y in (1, -1)
    ]
    starts = np.cumsum([0] + [np.prod(shape) for shape in SHAPES.values()])
    return np.array(
        [
            np.concatenate([start + _permutation(name, turn) for name, start in zip(SHAPES, starts, strict=False)])
            for turn in turns
        ]
    )


def _permutation(block: str, turn: Array) -> Array:
    shape = SHAPES[block]
    index = np.arange(np.prod(shape))
    across = np.arange(shape[1 % len(shape)]) - (shape[1 % len(shape)] - 1) / 2
    if block == "views":
        pixels = [
            axes[0] * across[:, None] + axes[1] * across[:, None, None] + axes[2] * VIEW_SIZE for axes in SIX_VIEWS
        ]
        return _images_of(np.reshape(pixels, (-1, 3)), turn)
    if block not in ("normals", "tangents", "borders"):
        return index
    columns = _images_of(np.array([(x, y, 0) for x in across for y in across]), turn)
    channels = _images_of(ARROWS, turn) if block == "borders" else np.abs(LINES @ turn.T @ LINES.T).argmax(axis=1)
    return index.reshape(-1, *shape[2:])[columns][..., channels].ravel()


def _images_of(places: Array, turn: Array) -> Array:
    index_of = {tuple(place): index for index, place in enumerate(places.tolist())}
    return np.array([index_of[tuple(place)] for place in (places @ turn.T).tolist()])


def _quadratic(lines: Array) -> Array:
    """Multiplies a packed symmetric matrix (xx, yy, zz, xy, xz, yz) into its quadratic form along each line."""
    x, y, z = lines.T
    return np.array([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z])


def _shrunk(views: Array) -> Array:
    rows = views.reshape(-1, VIEW_OVERSAMPLING, views.shape[2]).sum(axis=1, dtype=np.float32)
    columns = [rows[:, start::VIEW_OVERSAMPLING] for start in range(VIEW_OVERSAMPLING)]
    return np.sum(columns, axis=0) / np.float32(255 * VIEW_OVERSAMPLING**2)


@vectorised
def _neighbourhoods(coordinates: Array, sorted_axis: int, radius: float) -> tuple[Array, Array, Array, Array]:
    """For each point: its share of the surface, packed normal and tangent tensors, and where its neighbours lie."""
    count = coordinates.shape[1]
    weights, inward = np.empty(count, np.float32), np.empty((count, 3), np.float32)
    normals, tangents = np.empty((count, 6), np.float32), np.empty((count, 6), np.float32)
    one, zero, falloff = np.float32(1), np.float32(0), np.float32(1 / radius**2)
    start = end = 0
    for i in range(count):
        while coordinates[sorted_axis, start] < coordinates[sorted_axis, i] - radius:
            start += 1
        while end < count and coordinates[sorted_axis, end] < coordinates[sorted_axis, i] + radius:
            end += 1
        xs, ys, zs = coordinates[0, start:end], coordinates[1, start:end], coordinates[2, start:end]
        px, py, pz = coordinates[0, i], coordinates[1, i], coordinates[2, i]
        total = sx = sy = sz = sxx = syy = szz = sxy = sxz = syz = zero
        for j in range(len(xs)):
            x, y, z = xs[j] - px, ys[j] - py, zs[j] - pz
            w = max(one - (x * x + y * y + z * z) * falloff, zero)
            total, sx, sy, sz = total + w, sx + w * x, sy + w * y, sz + w * z
            sxx, syy, szz = sxx + w * x * x, syy + w * y * y, szz + w * z * z
            sxy, sxz, syz = sxy + w * x * y, sxz + w * x * z, syz + w * y * z
        x, y, z, floor = sx / total, sy / total, sz / total, 0.002 * radius**2
        xx, yy, zz = sxx / total - x * x + floor, syy / total - y * y + floor, szz / total - z * z + floor
        xy, xz, yz = sxy / total - x * y, sxz / total - x * z, syz / total - y * z
        # A covariance's adjugate is the outer product of its normal, with no eigenvectors to solve for.
        adjugate = (
            yy * zz - yz * yz,
            xx * zz - xz * xz,
            xx * yy - xy * xy,
            xz * yz - xy * zz,
            xy * yz - xz * yy,
            xy * xz - xx * yz,
        )
        for k, covariance in enumerate((xx, yy, zz, xy + 0.0, xz + 0.0, yz + 0.0)):
            normals[i, k] = adjugate[k] / (adjugate[0] + adjugate[1] + adjugate[2])
            tangents[i, k] = covariance / (xx + yy + zz)
        inward[i, 0], inward[i, 1], inward[i, 2] = x / radius, y / radius, z / radius
        # A camera crowds points onto what faces it. Stray points must not gain too much from this correction.
        weights[i] = 1 / (total + 4)
    return weights / weights.sum(), normals, tangents, inward


@compiled
def _about_the_axis(points: Array, stretched: Array, normals: Array) -> tuple[Array, Array]:
    """Each point's place by ring and height, and how its normal lies to the ring. No turn about z changes these."""
    places, channels = np.zeros((len(points), 3), np.float32), np.empty((len(points), 6), np.float32)
    radii = np.hypot(points[:, 0], points[:, 1]) + 1e-6
    widest = radii.max()
    for i in range(len(points)):
        x, y = points[i, 0] / radii[i], points[i, 1] / radii[i]
        xx, yy, up, xy, xz, yz = (
            normals[i, 0],
            normals[i, 1],
            normals[i, 2],
            normals[i, 3],
            normals[i, 4],
            normals[i, 5],
        )
        out = xx * x * x + yy * y * y + 2 * xy * x * y
        along, rising, askew = 1 - out - up, xz * x + yz * y, abs((yy - xx) * x * y + xy * (x * x - y * y))
        places[i, 0], places[i, 2] = 2 * radii[i] / widest - 1, stretched[i, 2]
        for k, share in enumerate(
            (out, up + 0.0, along, (out + up) / 2 + rising, (out + up) / 2 - rising, (out + along) / 2 + askew)
        ):
            channels[i, k] = share**4
    return places, channels


@compiled
def _pooled(places: Array, weights: Array, channels: Array, shape: tuple[int, ...]) -> Array:
    """Spread each point's channels over the eight cells around its place in [-1, 1], and take square roots."""
    grid = np.zeros((shape[0] + 1, shape[1] + 1, shape[2] + 1, shape[3]), np.float32)
    for i in range(len(places)):
        x, x_share = _cell(places[i, 0], shape[0])
        y, y_share = _cell(places[i, 1], shape[1])
        z, z_share = _cell(places[i, 2], shape[2])
        for corner in range(8):
            a, b, c = corner & 1, (corner >> 1) & 1, corner >> 2
            share = (x_share if a else 1 - x_share) * (y_share if b else 1 - y_share) * (z_share if c else 1 - z_share)
            weight = np.float32(share * weights[i])
            for k in range(shape[3] if weight else 0):
                grid[x + a, y + b, z + c, k] += weight * channels[i, k]
    return np.sqrt(grid[:-1, :-1, :-1])


@compiled
def _cell(place: float, cells: int) -> tuple[int, float]:
    position = min(max((place + 1) * cells / 2 - 0.5, 0.0), cells - 1.0)
    return int(position), position - int(position)


@compiled
def _widths(points: Array, half_height: float) -> Array:
    """Each band's greatest width, which the unseen back hardly changes."""
    headings = np.arange(8) * np.pi / 8
    cosines, sines = np.cos(headings), np.sin(headings)
    low, high = np.full((BANDS, 8), np.inf), np.full((BANDS, 8), -np.inf)
    for i in range(len(points)):
        band = min(int((points[i, 2] / (half_height + 1e-6) + 1) * BANDS / 2), BANDS - 1)
        for k in range(8):
            along = cosines[k] * points[i, 0] + sines[k] * points[i, 1]
            low[band, k], high[band, k] = min(low[band, k], along), max(high[band, k], along)
    widths = np.zeros(BANDS)
    for band in range(BANDS):
        for k in range(8):
            widths[band] = max(widths[band], high[band, k] - low[band, k])
    return widths

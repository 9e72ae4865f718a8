"""Every level surface of a frame, once it is known which way is up."""

from dataclasses import replace

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.surfaces.outlines import (
    AROUND,
    MIN_AREA,
    MIN_BLOCKS,
    ROUGHLY_ALONG,
    Surface,
    convex_outline,
    largest_pieces,
    outlined,
)
from ortho_recognition.perception.surfaces.planes import BLOCK, Blocks, along, fit_plane, height_over, point_at
from ortho_recognition.perception.surfaces.survey import MAX_OBJECT_HEIGHT, survey
from ortho_recognition.perception.union_find import join, root
from ortho_recognition.runtime.compiled import compiled, inlined

LEVEL_BLOCK = 0.88  # cosine of a block's normal to up
LEVEL_SURFACE = np.cos(np.radians(15))
GRAZING = 0.4  # sine of the angle under which a surface is too foreshortened to have normals
LEAST_SEEN = 0.2  # share of a surface's outline
FARTHEST = 3.5  # metres, for any but the largest surface
LONGEST_GLARE = 0.5  # metres
MAX_PIECES = 24
MAX_SURFACES = 8
WIDEST_GAP = 0.6  # metres of a surface that something in front of it may hide
OWN_TILT_BLOCKS = 150  # from so many, a surface's own normal is surer than up
SHORTEST_CONTAINER = 0.3  # metres; a smaller one is a dish, which is an object
CONTAINER_BLOCKS = 36
ENCLOSED = 0.7  # share of a floor's border beyond which walls rise
FARTHEST_RIM = 0.25  # metres from the part of a container's floor that is seen
OTHER_HUE = 10  # in CIE Lab
RIM = 0.03  # metres
BRIDGE_SAMPLES = 60


def level_surfaces(frame: Frame, blocks: Blocks, up: Array, allowed: Array) -> list[Surface]:
    """Largest first. `up` is in the optical frame; only `allowed` blocks count."""
    flat = blocks.points.reshape(-1, 3)
    labels = _level_pieces(frame.grid, blocks, np.ascontiguousarray(up), allowed, 1 / frame.K[0, 0])
    pieces = largest_pieces(labels, MAX_PIECES, 3)
    surfaces: list[Surface] = []
    free = np.ones(len(flat), bool)
    while pieces and len(surfaces) < MAX_SURFACES and len(pieces[0]) >= MIN_BLOCKS // 2:
        members = pieces.pop(0)
        if surfaces and flat[members[len(members) // 2], 2] > FARTHEST:
            continue
        plane = _level_plane(blocks, members, up)
        if (container := _as_container(members, plane, frame, blocks, surfaces)) is not None:
            surfaces.append(container)
            continue
        # Things in front cut one surface into pieces, while one plane may hold several surfaces.
        errors = _errors(plane, blocks)
        dropping = errors < -3
        first, apart = members, []
        for piece in pieces:
            if (
                _is_about_level(errors, piece)
                and _is_bridged(flat, members, piece, dropping)
                and (
                    len(piece) < CONTAINER_BLOCKS
                    or not _as_container(piece, plane, frame, blocks, [outlined(flat, first, plane)])
                )
            ):
                members = np.concatenate([members, piece])
            else:
                apart.append(piece)
        pieces = apart
        if len(members) >= MIN_BLOCKS and plane[3] > 0:
            surface = _with_border(members, plane if members is first else _level_plane(blocks, members, up), blocks)
            if surface.area >= MIN_AREA and _seen_area(surface, flat, frame) > LEAST_SEEN * surface.area:
                free[surface.blocks] = False
                pieces = [piece for piece in pieces if 2 * np.count_nonzero(free[piece]) > len(piece)]
                surfaces.append(surface)
    return surfaces


def past_glare(surface: Surface, blocks: Blocks) -> Surface:
    """A glossy surface returns no depth far off. It goes on to whatever ends at its level with no drop in between."""
    errors, has_depth = _errors(surface.from_optical[2], blocks), blocks.points[..., 2] > 0
    dropping = errors < -2
    unseen, by_a_drop = (
        cv2.dilate(mask.view(np.uint8), AROUND, iterations=2).view(bool) for mask in (~has_depth, dropping)
    )
    feet = np.flatnonzero(has_depth & unseen & ~by_a_drop & (np.abs(errors) < 1 + 0.01 / blocks.noise))
    flat = blocks.points.reshape(-1, 3)
    beyond = surface.beyond(surface.local(flat[feet]))
    feet = feet[(beyond > 0.02) & (beyond < LONGEST_GLARE)]
    feet = feet[:: len(feet) // 12 + 1]
    reached = [foot for foot in feet if _is_bridged(flat, surface.blocks, np.array([foot]), dropping)]
    if not reached:
        return surface
    return replace(surface, outline=convex_outline(np.vstack([surface.outline, surface.local(flat[reached])[:, :2]])))


@compiled
def _errors(plane: Array, blocks: Blocks) -> Array:
    """Each block's height over the plane, as a multiple of its noise; NaN without depth."""
    points, _, noise = blocks
    errors = np.empty(noise.shape)
    for row in range(noise.shape[0]):
        for column in range(noise.shape[1]):
            point = point_at(points, row, column)
            errors[row, column] = height_over(plane, point) / noise[row, column] if point[2] > 0 else np.nan
    return errors


@compiled
def _is_about_level(errors: Array, piece: Array) -> bool:
    return bool(abs(errors.ravel()[piece].sum()) < 1.5 * len(piece))


def _seen_area(surface: Surface, points: Array, frame: Frame) -> float:
    """The tops of a few objects may share a level, but they cover little of the outline around them."""
    depths = points[surface.blocks, 2]
    return float((depths**3).sum() * (BLOCK / frame.K[0, 0]) ** 2 / surface.from_optical[2, 3])


def _level_plane(blocks: Blocks, members: Array, up: Array) -> Array:
    flat = blocks.points.reshape(-1, 3)
    if len(members) >= OWN_TILT_BLOCKS and (plane := fit_plane(flat, members))[:3] @ up > LEVEL_SURFACE:
        for slack in (1.0, 0.6):  # a piece takes in the thin things that lie on it
            near = np.abs(_errors(plane, blocks).take(members)) < slack
            plane = fit_plane(flat, members[near]) if 2 * np.count_nonzero(near) > len(near) else plane
        return plane
    return np.array([*up.tolist(), -np.sort(flat.take(members, axis=0) @ up)[len(members) // 2]])


def _with_border(members: Array, plane: Array, blocks: Blocks) -> Surface:
    """Blocks on a border or among holes have no normal, but are part of the surface too."""
    own, near, joinable = _around(members, plane, blocks)
    pieces: Array = cv2.connectedComponents(joinable)[1]
    joined: Array = np.zeros(pieces.max() + 1, np.uint8)
    joined[pieces.take(members)] = 1
    kept = np.flatnonzero(((joined.take(pieces) | cv2.dilate(own, AROUND)) & near).view(bool))
    return outlined(blocks.points.reshape(-1, 3), kept if len(kept) >= 3 else members, plane)


@compiled
def _around(members: Array, plane: Array, blocks: Blocks) -> tuple[Array, Array, Array]:
    """Masks of the members, of the blocks near their plane, and of those that may join them."""
    points, normals, noise = blocks
    own, near = np.zeros(noise.shape, np.uint8), np.zeros(noise.shape, np.uint8)
    own.ravel()[members] = 1
    joinable = own.copy()
    for row in range(noise.shape[0]):
        for column in range(noise.shape[1]):
            point = point_at(points, row, column)
            if point[2] > 0 and abs(height_over(plane, point)) < noise[row, column] * (1 + own[row, column]):
                near[row, column], facing = 1, along(plane, point_at(normals, row, column))
                joinable[row, column] |= facing == 0 or facing > ROUGHLY_ALONG
    return own, near, joinable


def _as_container(members: Array, plane: Array, frame: Frame, blocks: Blocks, others: list[Surface]) -> Surface | None:
    """The floor of a bin or a tray: a long piece, within another surface, that walls enclose."""
    flat = blocks.points.reshape(-1, 3)
    if len(members) < CONTAINER_BLOCKS or not others:
        return None
    floor = outlined(flat, members, plane)
    if floor.area < MIN_AREA or floor.length < SHORTEST_CONTAINER:
        return None
    around = [
        other for other in others if other.area > floor.area and other.beyond(floor.corners_in(other)).max() < 0.02
    ]
    # Objects may enclose a piece of the table too, but that has the table's own height and colour.
    if not around or not _differs(members, around[0], frame, blocks):
        return None
    inside, (rows, columns) = np.zeros(blocks.noise.shape, np.uint8), np.divmod(members, blocks.noise.shape[1])
    cv2.fillConvexPoly(inside, cv2.convexHull(np.column_stack([columns, rows]).astype(np.int32)), (1,))
    lumps = survey(floor, blocks).lumps
    border = cv2.dilate(inside, AROUND) > inside
    if cv2.dilate((lumps >= 0).astype(np.uint8), AROUND, iterations=2)[border].mean() < ENCLOSED:
        return None
    touching = lumps[cv2.dilate(inside, AROUND, iterations=3) > inside]
    walls = floor.local(blocks.points[np.isin(lumps, touching[touching >= 0])])
    if not len(walls) or walls[:, 2].max() > MAX_OBJECT_HEIGHT:
        return None
    outline = convex_outline(np.vstack([floor.outline, walls[floor.beyond(walls) < FARTHEST_RIM, :2]]))
    return replace(floor, outline=outline, rim=RIM)


def _differs(members: Array, other: Surface, frame: Frame, blocks: Blocks) -> bool:
    rise = np.median(other.local(blocks.points.reshape(-1, 3)[members])[:, 2] / blocks.noise.flat[members])
    colors = frame.lab[::BLOCK, ::BLOCK]
    ours, theirs = (
        np.median(colors[np.divmod(each, blocks.noise.shape[1])], axis=0) for each in (members, other.blocks)
    )
    return bool(rise > 0.7 or np.hypot(*(ours - theirs)[1:]) > OTHER_HUE)


@compiled
def _is_bridged(points: Array, first: Array, second: Array, dropping: Array) -> bool:
    """Whether two pieces are near each other, with no drop in view on the way between them."""
    gap, start, end = _nearest_pair(points, first, second)
    (row, column), (last_row, last_column) = divmod(start, dropping.shape[1]), divmod(end, dropping.shape[1])
    for step in range(BRIDGE_SAMPLES):
        share = step / (BRIDGE_SAMPLES - 1)
        if dropping[int(row + (last_row - row) * share + 0.5), int(column + (last_column - column) * share + 0.5)]:
            return False
    return gap < WIDEST_GAP


@compiled
def _nearest_pair(points: Array, first: Array, second: Array) -> tuple[float, int, int]:
    nearest, start, end = np.inf, 0, 0
    for i in first[:: len(first) // 200 + 1]:
        for j in second[:: len(second) // 50 + 1]:
            x, y, z = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
            if x * x + y * y + z * z < nearest:
                nearest, start, end = x * x + y * y + z * z, i, j
    return float(np.sqrt(nearest)), start, end


@compiled
def _level_pieces(grid: Array, blocks: Blocks, up: Array, allowed: Array, pitch: float) -> Array:
    """Level blocks, numbered from 1 by the stepless piece that they belong to."""
    rows, columns = allowed.shape
    heights, parent = np.full((rows, columns), np.nan), np.arange(rows * columns)
    for row in range(rows):
        for column in range(columns):
            point, normal = point_at(blocks.points, row, column), point_at(blocks.normals, row, column)
            height = along(up, point)
            if not allowed[row, column] or height >= 0:
                continue
            if along(up, normal) < LEVEL_BLOCK and (
                -height > GRAZING * point[2] or _rise(grid, row, column, up) > 0.9 * point[2] * pitch
            ):
                continue
            heights[row, column] = height
            for v, u in ((row - 1, column), (row, column - 1)):
                if min(v, u) >= 0 and abs(heights[v, u] - height) < 0.8 * blocks.noise[row, column]:
                    join(parent, row * columns + column, v * columns + u)
    pieces = np.zeros((rows, columns), np.int32)
    for row in range(rows):
        for column in range(columns):
            if heights[row, column] < 0:
                pieces[row, column] = root(parent, row * columns + column) + 1
    return pieces


@inlined
def _rise(grid: Array, row: int, column: int, up: Array) -> float:
    """Metres from the lowest to the highest cell of a block; infinite if it has too few to tell."""
    count, low, high = 0, np.inf, -np.inf
    for v in range(row * BLOCK, row * BLOCK + BLOCK):
        for u in range(column * BLOCK, column * BLOCK + BLOCK):
            if grid[v, u, 2] > 0:
                height = along(up, point_at(grid, v, u))
                count, low, high = count + 1, min(low, height), max(high, height)
    return high - low if count > BLOCK + 1 else np.inf

"""What depth misses and colour shows: the bottom of a bowl, and things that are clear, black or flat.

Colour alone cannot tell a thing from a print, a stain or a shadow. So a blob of colour counts only if its outline is
sharp and depth bears it out, by failing there or by rising a little over the whole blob.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.foreground import HALO, NOTHING, Foreground
from ortho_recognition.perception.scene import Segment
from ortho_recognition.perception.surfaces.backdrop import UNLIKE, Backdrop
from ortho_recognition.perception.surfaces.outlines import AROUND, Surface, beyond_outline, moved
from ortho_recognition.perception.surfaces.planes import BLOCK, depth_noise, point_at
from ortho_recognition.runtime.compiled import compiled

MIN_CELLS = 40
MIN_AREA = 6e-4  # square metres that face the camera
LONGEST = 0.5  # metres, as the camera sees it
WITHIN_BOX = 0.008  # metres
MAX_BLOBS = 20
SHARP = 12  # levels of 8-bit lightness within three cells
LEAST_SHARP = 0.6  # share of a blob's rim
LEAST_FAILING = 0.4  # share of a blob's cells
LEAST_RISE = 0.002  # metres
MOST_CONTACT = 0.12  # share of a blob's rim; one that hugs something is its shadow or its reflection
HOLE, LEAST_HOLE = 0.8, 250  # a blob of so many cells, with depth failing in this share of them, is no mere shadow
HOLE_CONTACT = 0.3
DEEPEST_ERROR = 0.08  # metres under the surface at which a clear thing's depth may seem to be
_CLOSING, _WIDEST_BITE = np.ones((5, 5), np.uint8), np.ones((11, 11), np.uint8)
_OFF, _FLAT, _FAILING = range(3)  # what a cell shows: something else, the surface's level, or no sound depth


class Blob(NamedTuple):
    """An object that colour found.

    Attributes:
        cells: Flat grid indices, with or without depth.
        footprint: (N, 3) points of the surface's frame where their rays meet it.
        height: Metres, if depth tells.
        pieces: The indices of those objects found by depth that are only scraps of this one.
        is_cut: Whether its top goes on past the surface, where it cannot be followed.
    """

    cells: Array
    footprint: Array
    height: float | None
    pieces: list[int]
    is_cut: bool


def completed(segment: Segment, foreground: Foreground, backdrop: Backdrop) -> Array:
    """An object's cells, with those that it encloses: a bottom that is level with the surface, and no halos."""
    frame, cells = segment.frame, segment.cells
    width = frame.grid.shape[1]
    own, top, left = _mask_of(cells, width)
    window = np.s_[top : top + own.shape[0], left : left + own.shape[1]]
    index, hull = foreground.places[window], np.zeros(own.shape, np.uint8)
    outlines = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), (1,))
    bottom: Array = (foreground.bare[window] & (backdrop.unlike[window] > 1.5 * UNLIKE)).view(np.uint8) & hull
    # A bottom is wide and stays within the object. A mat or a reflection goes on beyond it.
    bottom = cv2.morphologyEx(bottom, cv2.MORPH_OPEN, AROUND)
    if cv2.countNonZero(bottom):
        count, labels = cv2.connectedComponents(bottom)
        pieces = np.asarray(labels, np.int32)
        rim = (hull > cv2.erode(hull, AROUND, borderValue=(0,))) * pieces
        leaks = np.bincount(rim.ravel(), minlength=count) > np.sqrt(np.bincount(pieces.ravel())) * 1.5
        bottom[leaks[pieces]] = 0
    bitten = hull & (index == HALO)
    if cv2.countNonZero(bitten):
        bitten &= cv2.morphologyEx(own, cv2.MORPH_CLOSE, _WIDEST_BITE)
    rows, columns = np.divmod(np.flatnonzero((bottom | bitten) > own), own.shape[1])
    if not len(rows):
        return cells
    added = (rows + top) * width + columns + left
    # A shadow beside a bottle's neck is within its outline too, but far behind it.
    within = segment.box.distances(frame.grid.reshape(-1, 3)[added] @ frame.to_sensor.T) < WITHIN_BOX
    return np.sort(np.concatenate([cells, added[within]]), kind="stable")


@compiled
def _mask_of(cells: Array, width: int) -> tuple[Array, int, int]:
    """The smallest mask that holds these ascending cells, and the row and column at which it starts."""
    top, columns = cells[0] // width, cells % width
    left = columns.min()
    mask = np.zeros((cells[-1] // width - top + 1, columns.max() - left + 1), np.uint8)
    for i, cell in enumerate(cells):
        mask[cell // width - top, columns[i] - left] = 1
    return mask, top, left


def find_blobs(
    frame: Frame, surface: Surface, foreground: Foreground, backdrop: Backdrop, objects: list[Array], taken: Array
) -> list[Blob]:
    """`objects` are the cells of what depth has found on the surface."""
    shows, heights = _states(
        frame.grid, frame.K, surface.from_optical, surface.edges, surface.rim, foreground.places, backdrop, taken
    )
    off = (shows == _OFF).view(np.uint8)
    shows[off > cv2.morphologyEx(off, cv2.MORPH_OPEN, AROUND)] = _FAILING  # stray points
    owners = np.zeros(shows.shape, np.int16)
    for number, cells in enumerate(objects, 1):
        owners.ravel()[cells] = number
    lightness = cv2.extractChannel(frame.lab, 0)
    contrast = cv2.morphologyEx(lightness, cv2.MORPH_GRADIENT, AROUND)
    usual = contrast[::BLOCK, ::BLOCK][shows[::BLOCK, ::BLOCK] == _FLAT]
    sharp = contrast > max(SHARP, 3 * int(np.partition(usual, len(usual) // 2)[len(usual) // 2]) if len(usual) else 0)
    # A cloud often has no colour where it has no point, and that black is no thing's.
    unpainted = cv2.dilate(((lightness == 0) & (shows == _FAILING)).view(np.uint8), AROUND)
    free = (shows != _OFF) & (owners == 0) & (unpainted == 0)
    marked = cv2.morphologyEx((free & (sharp | (backdrop.unlike > UNLIKE))).view(np.uint8), cv2.MORPH_CLOSE, _CLOSING)
    # The blurred rim of an object or of the surface would tie a blob beside it to that thing.
    marked = marked & free
    by_a_rim = cv2.dilate((~free).view(np.uint8), _CLOSING)
    marked = (marked > by_a_rim) | cv2.morphologyEx(marked, cv2.MORPH_OPEN, _CLOSING)
    outlines = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = sorted((each for each in outlines if cv2.contourArea(each) >= MIN_CELLS), key=cv2.contourArea)[-MAX_BLOBS:]
    view = _View(shows, heights, owners, sharp, backdrop.unlike, np.array([0, *map(len, objects)]))
    return [blob for outline in large if (blob := _judged(outline, view, frame, surface)) is not None]


class _View(NamedTuple):
    shows: Array
    heights: Array
    owners: Array
    sharp: Array
    unlike: Array
    sizes: Array  # of each owner


def _judged(outline: Array, view: _View, frame: Frame, surface: Surface) -> Blob | None:
    left, top, width, height = cv2.boundingRect(outline)
    if min(left, top, view.shows.shape[1] - left - width, view.shows.shape[0] - top - height) < 4:
        return None
    left, top = left - 4, top - 4
    window = np.s_[top : top + height + 8, left : left + width + 8]
    shows, heights, owners, sharp, unlike = (image[window] for image in view[:-1])
    inside = np.zeros(shows.shape, np.uint8)
    cv2.drawContours(inside, [outline], 0, (1,), cv2.FILLED, offset=(-left, -top))
    near = cv2.dilate(inside, AROUND)
    unowned = np.count_nonzero(inside & (owners == 0))
    is_scrap = view.sizes < unowned / 3
    is_scrap[0] = True
    blocked = ~is_scrap.take(owners) | ((shows == _OFF) & (owners == 0))
    is_hole = np.count_nonzero(inside & (shows == _FAILING)) > HOLE * unowned > HOLE * LEAST_HOLE
    contact = (blocked & near) | ((near > inside) & (cv2.dilate(blocked.view(np.uint8), _CLOSING) > 0))
    if np.count_nonzero(contact) > (HOLE_CONTACT if is_hole else MOST_CONTACT) * np.count_nonzero(near > inside):
        return None
    # The top of a tall thing may be seen past the surface's far edge.
    is_cut = bool((cv2.dilate(near, _CLOSING).view(bool) & (shows == _OFF) & (owners == 0))[: 4 + height // 4].any())
    core = cv2.erode(inside, AROUND)
    if (sharp | (unlike > 2 * UNLIKE))[inside > core].mean() < LEAST_SHARP or np.count_nonzero(core) < MIN_CELLS / 2:
        return None
    pieces = np.unique(owners[(near > 0) & ~blocked])
    pieces = pieces[pieces > 0]
    if 3 * view.sizes[pieces].sum() > unowned:
        return None
    around = (cv2.dilate(near, _CLOSING) > near) & (shows == _FLAT)
    level, rise = (core > 0) & (shows == _FLAT), None
    if level.sum() > (1 - LEAST_FAILING) * np.count_nonzero(core[owners == 0]):
        if len(pieces) or around.sum() < MIN_CELLS / 2:
            return None
        rise = float(np.median(heights[level]) - np.median(heights[around]))
        if rise < max(LEAST_RISE, 1.5 * heights[around].std()):
            return None
    rows, columns = np.nonzero(core & ~blocked)
    cells = np.union1d(
        (rows + top) * frame.grid.shape[1] + columns + left, np.flatnonzero(np.isin(view.owners, pieces))
    )
    rows, columns = np.divmod(cells, frame.grid.shape[1])
    rays = np.column_stack([columns, rows, np.ones(len(cells))]) @ np.linalg.inv(frame.K).T
    depths = -surface.from_optical[2, 3] / np.minimum(rays @ surface.up, -1e-3)
    footprint = surface.local(rays * depths[:, None])
    if (depths**2).sum() < MIN_AREA * frame.K[0, 0] ** 2 or np.hypot(width, height) * depths.min() > LONGEST * frame.K[
        0, 0
    ]:
        return None
    return Blob(cells, footprint, rise, (pieces - 1).tolist(), is_cut)


@compiled
def _states(
    grid: Array, K: Array, to_surface: Array, edges: Array, rim: float, index: Array, backdrop: Backdrop, taken: Array
) -> tuple[Array, Array]:
    """What each cell shows, and its height over the surface."""
    shows, heights = np.full(index.shape, _OFF, np.uint8), np.zeros(index.shape, np.float32)
    warp, clearance = backdrop.warp, backdrop.clearance
    for v in range(warp.shape[0]):
        for u in range(warp.shape[1]):
            x, y = ((u + 0.4) * BLOCK - K[0, 2]) / K[0, 0], ((v + 0.4) * BLOCK - K[1, 2]) / K[1, 1]
            z = -to_surface[2, 3] / (to_surface[2, 0] * x + to_surface[2, 1] * y + to_surface[2, 2])
            along = (to_surface[0, 0] * x + to_surface[0, 1] * y + to_surface[0, 2]) * z
            across = (to_surface[1, 0] * x + to_surface[1, 1] * y + to_surface[1, 2]) * z
            if z <= 0 or beyond_outline(edges, along, across) > -rim - 0.01:
                continue
            for row in range(v * BLOCK, v * BLOCK + BLOCK):
                for column in range(u * BLOCK, u * BLOCK + BLOCK):
                    height = heights[row, column] = moved(to_surface, point_at(grid, row, column))[2]
                    if grid[row, column, 2] == 0:
                        shows[row, column] = _FAILING
                    elif taken[row, column] or height < -DEEPEST_ERROR or height > DEEPEST_ERROR / 2:
                        continue
                    elif index[row, column] == NOTHING and warp[v, u] - height < clearance[v, u] * depth_noise(z):
                        shows[row, column] = _FLAT
                    else:
                        shows[row, column] = _FAILING
    return shows, heights

"""Objects from another segmenter's label image. They need no table."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, basis_around, transformed
from ortho_recognition.core.errors import InputError
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.box_fitting import ON_THE_TABLE, fit_box
from ortho_recognition.perception.objects.foreground import MAX_HOLE, OVERHANG, cell_normals, lab_colors
from ortho_recognition.perception.objects.signature import hidden_share, signature_of
from ortho_recognition.perception.reprojection import labels_on_grid
from ortho_recognition.perception.scene import Segment
from ortho_recognition.perception.surfaces.feet import CAMERA_UP
from ortho_recognition.perception.surfaces.outlines import Surface
from ortho_recognition.perception.surfaces.planes import depth_noise

Labeller = Callable[[Frame], ArrayLike]

MIN_CELLS = 3
DEEPEST = 1.5  # times its width in the image, that an object may go on in front of or behind its middle
IN_FRONT = 0.02  # metres by which a neighbour must be nearer to hide something


def labelled_cells(frame: Frame, labeller: Labeller) -> list[Array]:
    """Call the labeller, and give each label's flat grid indices. Cells without depth are left out."""
    labels = _checked_labels(frame, labeller)
    if labels.shape == frame.points.shape[:-1]:
        points = np.ascontiguousarray(frame.points.reshape(-1, 3))
        on_grid = labels_on_grid(points, labels.ravel(), frame.grid, frame.to_sensor, frame.K)
    else:
        on_grid = labels[:: frame.image_scale, :: frame.image_scale] * (frame.grid[..., 2] > 0)
    cells = np.flatnonzero(on_grid)
    cells = cells[np.argsort(on_grid.flat[cells], kind="stable")]
    groups = np.split(cells, np.flatnonzero(np.diff(on_grid.flat[cells])) + 1)
    return [group for group in groups if len(group) >= MIN_CELLS]


def surface_under(cells: Array, frame: Frame, surfaces: list[Surface]) -> Surface | None:
    """The first that the object stands on. A wall or its own face, taken for a surface, does not pass for one."""
    for surface in surfaces:
        points = surface.local(frame.grid.reshape(-1, 3)[cells[:: len(cells) // 500 + 1]])
        middle = np.median(points, axis=0)
        if (
            abs(np.quantile(points[:, 2], 0.05)) < ON_THE_TABLE
            and middle[2] > 0.005
            and surface.beyond(middle) < OVERHANG
        ):
            return surface
    return None


def labelled_segment(frame: Frame, cells: Array, table: Surface | None, up: Array | None) -> Segment:
    """`up` is in the optical frame. With neither it nor a table, the camera is taken to be level."""
    to_upright = np.eye(4)
    to_upright[:3, :3] = basis_around(CAMERA_UP if up is None else up)
    if table is not None:
        to_upright = table.from_optical.copy()
    cells = _without_background(frame, cells, table)
    optical, pitch = frame.grid.reshape(-1, 3)[cells], 1 / frame.K[0, 0]
    lowest = transformed(to_upright, optical)[:, 2].min()
    if table is None or lowest < -ON_THE_TABLE:
        to_upright[2, 3] -= lowest
    points = transformed(to_upright, optical).astype(float)
    normals = cell_normals(frame.grid, cells, pitch) @ to_upright[:3, :3].T
    area = float(((optical[:, 2] * pitch) ** 2).sum())
    # A top that is seen without sides reaches down to the surface. What shows its sides ends where they do.
    heights, hidden = points[:, 2], _hidden(frame, cells)
    bottom = float(heights.min()) if min(heights.min(), np.ptp(heights)) > ON_THE_TABLE else 0.0
    return Segment(
        frame,
        cells,
        fit_box(points, normals, bottom, hidden).moved(frame.sensor_from_optical @ np.linalg.inv(to_upright)),
        signature_of(points, normals, lab_colors(frame, cells), area, hidden),
    )


def _checked_labels(frame: Frame, labeller: Labeller) -> Array:
    who = f"the segmenter {getattr(labeller, '__name__', type(labeller).__name__)}"
    try:
        labels = np.asarray(result := labeller(frame))
    except Exception as error:  # someone else's code, which may raise anything
        raise InputError(f"{who} failed with {type(error).__name__}: {error}") from error
    if labels.dtype.kind not in "biu":
        given = labels.dtype if labels.ndim else type(result).__name__
        raise InputError(f"{who} must return an array of whole numbers, not {given}")
    shapes = [frame.points.shape[:-1], *([] if frame.image is None else [frame.image.shape[:2]])]
    if labels.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise InputError(f"{who} returned labels of shape {labels.shape}, but this frame needs {wanted}")
    if labels.min(initial=0) < 0:
        raise InputError(
            f"{who} returned the label {labels.min()}: use 0 for the background, and 1 or more for objects"
        )
    return labels.astype(np.int64)


def _without_background(frame: Frame, cells: Array, table: Surface | None) -> Array:
    """A mask's rim takes in some of the table and of what lies behind, which would stretch the box."""
    points = frame.grid.reshape(-1, 3)[cells]
    depths = points[:, 2]
    middle = np.quantile(depths, 0.5, method="lower")
    width = max(np.ptp(side) for side in np.divmod(cells, frame.grid.shape[1])) * middle / frame.K[0, 0]
    kept = np.abs(depths - middle) <= DEEPEST * width
    if table is not None:
        raised = kept & (transformed(table.from_optical, points)[:, 2] > depth_noise(depths))
        kept = raised if 2 * raised.sum() > kept.sum() else kept  # else it is flat, like a sheet of paper
    return cells[kept]


def _hidden(frame: Frame, cells: Array) -> float:
    height, width = frame.grid.shape[:2]
    depth, own = frame.grid.reshape(-1, 3)[:, 2], np.zeros(height * width, bool)
    own[cells] = True
    rows, columns = np.divmod(cells, width)
    edges = np.count_nonzero((rows == 0) | (rows == height - 1) | (columns == 0) | (columns == width - 1))
    steps = np.arange(1, MAX_HOLE + 2)[:, None]
    for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        # The neighbour is the next cell with depth, since what is in front casts a shadow that has none.
        line = (rows + down * steps).clip(0, height - 1) * width + (columns + right * steps).clip(0, width - 1)
        beside = line[(depth[line] > 0).argmax(axis=0), np.arange(len(cells))]
        edges += np.count_nonzero(~own[beside] & (depth[beside] > 0) & (depth[beside] < depth[cells] - IN_FRONT))
    return hidden_share(int(edges), len(cells))

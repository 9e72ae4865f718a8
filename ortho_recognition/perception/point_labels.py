"""From labelled cells to a label for each of the input's own pixels or points."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, largest_coordinates
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.foreground import largest_step
from ortho_recognition.perception.reprojection import project
from ortho_recognition.perception.surfaces.planes import depth_noise, height_over, point_at
from ortho_recognition.runtime.compiled import compiled

NO_PLANE = np.array([0.0, 0.0, 0.0, np.inf])  # every point is above it
SKIRT = 0.02  # metres over a surface, within which depth cannot say where an object ends
INWARD, OUTWARD = 3, 3  # cells by which colour may move an outline
LAB_WEIGHTS = np.array([[0.25, 0, 0, 0], [0, 1.5, 0, -64], [0, 0, 1.5, -64]])  # a shadow's edge counts for little
OTHER_COLOR = 20  # in those units
_OWN, _OTHER = 1, 2


def nearest_labels(frame: Frame, cell_labels: Array, planes: Array, spread: bool) -> Array:
    """In the input's shape.

    Args:
        planes: For each label, the optical-frame plane of its object's surface, or NO_PLANE.
        spread: Whether a point may take the label of a cell beside its own.
    """
    nearby = cv2.dilate(cell_labels.astype(np.uint16), np.ones((3, 3) if spread else (1, 1)))
    inner = (cv2.morphologyEx(cell_labels.astype(np.uint16), cv2.MORPH_GRADIENT, _square(2)) == 0) & (cell_labels > 0)
    points = np.ascontiguousarray(frame.points.reshape(-1, 3))
    candidates: Array = np.zeros(0, np.uint8)  # all
    if frame.is_an_image:
        around = cv2.dilate((nearby > 0).view(np.uint8), _square(1))
        candidates = cv2.resize(around, frame.points.shape[1::-1], interpolation=cv2.INTER_NEAREST).ravel()
    labels = _nearest_labels(
        points, candidates, (frame.grid, frame.to_sensor, frame.K), cell_labels, nearby, inner, planes
    )
    return labels.reshape(frame.points.shape[:-1])


def snap_skirt(labels: Array, label: int, cells: Array, plane: Array, frame: Frame) -> None:
    """Where an object's outline runs near its surface, move it to the strongest edge of colour nearby.

    Depth blurs an object into the surface. Higher up depth is the surer, since colour is seldom exactly registered.
    """
    assert frame.image is not None
    scale, (rows, columns) = frame.image_scale, np.divmod(cells, frame.grid.shape[1])
    window = tuple(
        slice(max(each.min() - OUTWARD - 3, 0) * scale, (each.max() + OUTWARD + 4) * scale) for each in (rows, columns)
    )
    near, points = labels[window], frame.points[window]
    with np.errstate(invalid="ignore"):
        heights = points @ (frame.to_sensor @ plane[:3]) + plane[3]
    own, low = (near == label).view(np.uint8), (heights < SKIRT) & (heights > -SKIRT / 2)
    colors = cv2.transform(cv2.cvtColor(frame.image[window], cv2.COLOR_RGB2Lab), LAB_WEIGHTS)
    core, apart = _core(own, scale), cv2.dilate(own, _square(OUTWARD * scale)) == 0
    if not core[1:-1, 1:-1].any() or not len(bare := colors[apart & low][::scale]):
        return
    # What has another colour than the surface may be more of the object, such as its floor, unless depth parts them.
    usual = np.median(bare, axis=0)
    is_parted = ~low & (largest_coordinates(points.reshape(-1, 3)) > 0).reshape(low.shape)
    apart &= is_parted | (cv2.inRange(colors, usual - OTHER_COLOR, usual + OTHER_COLOR) > 0)
    seeds = np.where(core, _OWN, _OTHER * (apart | ((near > 0) & (near != label)))).astype(np.int32)
    cv2.watershed(colors, seeds)
    by_a_low_part = cv2.dilate(own & low, _square(OUTWARD * scale)) > 0
    near[low & (seeds == _OTHER) & (own > 0)] = 0
    near[low & (seeds == _OWN) & (near == 0) & by_a_low_part] = label


def _core(own: Array, scale: int) -> Array:
    """What is surely the object: its inside, and the spine of a part that is too thin to have one."""
    within: Array = cv2.distanceTransform(cv2.morphologyEx(own, cv2.MORPH_CLOSE, _square(scale)), cv2.DIST_L2, 3)
    spine = (within > 0.7 * cv2.dilate(within, _square(INWARD * scale))) & (within > scale)
    return (own > 0) & (spine | (within > INWARD * scale))


def _square(radius: int) -> Array:
    return np.ones((2 * radius + 1,) * 2, np.uint8)


@compiled
def _nearest_labels(
    points: Array,
    candidates: Array,
    frame: tuple[Array, Array, Array],
    cell_labels: Array,
    nearby: Array,
    inner: Array,
    planes: Array,
) -> Array:
    grid, to_sensor, K = frame
    height, width = cell_labels.shape
    labels = np.zeros(len(points), np.int32)
    for i in range(len(points)):
        if len(candidates) and not candidates[i]:
            continue
        x, y, z, u, v = project(points[i], to_sensor, K)
        if not (-0.5 <= u < width + 0.5 and -0.5 <= v < height + 0.5):
            continue
        row, column = min(int(v + 0.5), height - 1), min(int(u + 0.5), width - 1)
        if not nearby[row, column]:
            continue
        # A cell that rises but is no object, such as a halo, keeps the points around it. One of the surface does not.
        plane, raised = planes[nearby[row, column]], 1.5 * depth_noise(z)
        nearest = (1.5 * largest_step(z, 1 / K[0, 0])) ** 2
        if inner[row, column] and abs(grid[row, column, 2] - z) ** 2 < nearest / 4:
            labels[i] = cell_labels[row, column]
            continue
        for r in range(max(row - 2, 0), min(row + 3, height)):
            for c in range(max(column - 2, 0), min(column + 3, width)):
                cell = point_at(grid, r, c)
                squared = (cell[0] - x) ** 2 + (cell[1] - y) ** 2 + (cell[2] - z) ** 2
                if squared < nearest and (cell_labels[r, c] or raised < height_over(plane, cell) < np.inf):
                    nearest, labels[i] = squared, cell_labels[r, c]
        if labels[i] != cell_labels[row, column] and height_over(plane, (x, y, z)) < 0.4 * raised:
            labels[i] = 0
    return labels

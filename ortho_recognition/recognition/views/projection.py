"""Orthographic depth views of an aligned object."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.recognition.views.object_frame import align
from ortho_recognition.runtime.compiled import compiled

VIEW_NAMES = ("top", "front", "side")
# For each view, the object's axes that point to the image's right, to its bottom, and at the viewer.
THREE_VIEWS = np.array(
    [
        [[1, 0, 0], [0, -1, 0], [0, 0, 1]],
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[0, 1, 0], [0, 0, -1], [1, 0, 0]],
    ],
    np.float32,
)
MIRRORED_VIEWS = np.concatenate([THREE_VIEWS * np.array([x, y, 1], np.float32) for x in (1, -1) for y in (1, -1)])
FILL = 0.9  # of the image, by the object's longest side
FARTHEST_GREY = 64
SPLAT_PER_SPACING = 1.3


def three_views(cloud: ObjectCloud, size: int) -> Array:
    """The top, front and side views: (3, size, size) uint8, nearer is brighter, 0 is background."""
    return draw_views(align(cloud).points, size)


def mirrored_views(cloud: ObjectCloud, size: int) -> Array:
    """(4, 3, size, size): the three views with each sign of x and y, the object's own first.

    Shorter sides are stretched halfway to a cube on a log scale. A thin object then shows more detail, and proportions
    count for less but still count.
    """
    points = align(cloud).points
    evened = points / np.sqrt(np.maximum(np.abs(points).max(axis=0), 0.1))
    return draw_views(evened, size, MIRRORED_VIEWS).reshape(-1, 3, size, size)


def draw_views(points: Array, size: int, views: Array = THREE_VIEWS) -> Array:
    """Draw (N, 3) points that lie within [-1, 1], each as a disc wide enough to close the gaps."""
    radius = max(SPLAT_PER_SPACING * point_spacing(points) * FILL * size / 2, 0.75)
    return _splat(points, views, size, min(radius, size / 12))


@compiled
def point_spacing(points: Array) -> float:
    """The mean distance between neighbouring points, from the surface area that they cover."""
    cells = 12
    occupied = np.zeros((cells + 1, cells + 1, cells + 1), np.bool_)
    for i in range(len(points)):
        x, y, z = (points[i, 0] + 1) * cells / 2, (points[i, 1] + 1) * cells / 2, (points[i, 2] + 1) * cells / 2
        occupied[int(x), int(y), int(z)] = True
    return float(np.sqrt(occupied.sum() / len(points)) * 2 / cells) * 0.8


@compiled
def _splat(points: Array, views: Array, size: int, radius: float) -> Array:
    images = np.zeros((len(views), size, size), np.uint8)
    scale, middle = FILL * size / 2, (size - 1) / 2
    for view in range(len(views)):
        axes, image = views[view], images[view]
        for i in range(len(points)):
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            u = (axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z) * scale + middle
            v = (axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z) * scale + middle
            nearness = (axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z + 1) / 2
            grey = np.uint8(FARTHEST_GREY + nearness * (255 - FARTHEST_GREY))
            for row in range(max(int(np.ceil(v - radius)), 0), min(int(v + radius) + 1, size)):
                half = np.sqrt(max(radius * radius - (row - v) ** 2, 0.0))
                for column in range(max(int(np.ceil(u - half)), 0), min(int(u + half) + 1, size)):
                    image[row, column] = max(image[row, column], grey)
    return images

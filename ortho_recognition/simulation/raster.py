"""A z-buffer for triangles."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import compiled


@compiled
def rasterise(vertices: Array, faces: Array, K: Array, height: int, width: int) -> tuple[Array, Array]:
    """Depth in metres (0 is a miss) and face index (-1) for each pixel, from vertices in the optical frame."""
    depth = np.zeros((height, width), np.float32)
    face_at = np.full((height, width), -1, np.int32)
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        # Dividing by the volume gives barycentric weights over depth, which need no clipping at the camera.
        bc, ca, ab = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2]
        if volume == 0 or max(a[2], b[2], c[2]) <= 0:
            continue
        left, right = _span(a, b, c, 0, K[0, 0], K[0, 2], width)
        top, bottom = _span(a, b, c, 1, K[1, 1], K[1, 2], height)
        scale = 1 / volume
        for row in range(top, bottom):
            y = (row - K[1, 2]) / K[1, 1]
            for column in range(left, right):
                x = (column - K[0, 2]) / K[0, 0]
                first = (bc[0] * x + bc[1] * y + bc[2]) * scale
                second = (ca[0] * x + ca[1] * y + ca[2]) * scale
                third = (ab[0] * x + ab[1] * y + ab[2]) * scale
                if min(first, second, third) >= -1e-9:
                    z = 1 / (first + second + third)
                    if face_at[row, column] < 0 or z < depth[row, column]:
                        depth[row, column], face_at[row, column] = z, face
    return depth, face_at


@compiled
def _cross(a: Array, b: Array) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def _span(a: Array, b: Array, c: Array, axis: int, focal: float, centre: float, pixels: int) -> tuple[int, int]:
    if min(a[2], b[2], c[2]) < 1e-3:
        return 0, pixels
    first, second, third = a[axis] / a[2], b[axis] / b[2], c[axis] / c[2]
    low, high = min(first, second, third) * focal + centre, max(first, second, third) * focal + centre
    return max(int(np.floor(low)), 0), min(int(np.floor(high)) + 1, pixels)

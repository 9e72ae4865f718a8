"""Make depth and colour share their pixels, by drawing the depth as the colour camera sees it.

That way round, the picture keeps every pixel that it came with, and no point takes the colour of what hides it.
"""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.io.messages.lens import Lens
from ortho_recognition.runtime.compiled import compiled

LONGEST_BASELINE = 0.2  # metres between two lenses of one camera
WIDEST_TURN = np.radians(20)
MOST_ZOOM = 12.0  # colour pixels across a depth pixel
OVERLAP = 1.15  # of neighbouring depth pixels, which noise and slant would otherwise pull apart
NEAREST = 0.05  # metres


def require_one_camera(depth_lens: Lens, color_lens: Lens, color_from_depth: Array) -> None:
    """Registering to another camera on the robot would throw away most of the depth."""
    baseline, turn = np.linalg.norm(color_from_depth[:3, 3]), np.arccos(np.clip(color_from_depth[2, 2], -1, 1))
    if baseline > LONGEST_BASELINE or turn > WIDEST_TURN:
        raise InputError(
            f"it seems to be another camera's: TF puts it {baseline:.2f} m and {np.degrees(turn):.0f} degrees "
            "from the depth's"
        )
    if max(color_lens.fx / depth_lens.fx, color_lens.fy / depth_lens.fy) > MOST_ZOOM:
        raise InputError(f"its focal length is over {MOST_ZOOM:g} times the depth's")


def registered_depth(
    depth: Array, metres_per_unit: float, depth_lens: Lens, color_lens: Lens, color_from_depth: Array
) -> Array:
    """Straightened depth, redrawn on the straightened colour's pixels: float32 in the same units, inf for a miss."""
    from_pixels = color_lens.K @ color_from_depth[:3, :3] @ np.linalg.inv(depth_lens.K)
    shift = color_lens.K @ color_from_depth[:3, 3] / metres_per_unit
    reach = OVERLAP / 2 * np.array([color_lens.fx / depth_lens.fx, color_lens.fy / depth_lens.fy])
    drawn = np.full((color_lens.height, color_lens.width), np.inf, np.float32)
    with np.errstate(over="ignore"):
        _draw(depth.astype(np.float32), from_pixels, shift, reach, NEAREST / metres_per_unit, drawn)
    return drawn


def warm_up_registration() -> None:
    lens = Lens(2, 2, 1.0, 1.0, 0.0, 0.0)
    registered_depth(np.ones((2, 2)), 1.0, lens, lens, np.eye(4))


@compiled
def _draw(depth: Array, from_pixels: Array, shift: Array, reach: Array, nearest: float, drawn: Array) -> None:
    """Each depth pixel covers the pixels within `reach` of where it lands, unless something nearer does."""
    height, width = drawn.shape
    columns = depth.shape[1]
    ranges, boxes = np.empty(columns, np.float32), np.empty((4, columns), np.int32)
    step_x, step_y, step_z = from_pixels[0, 0], from_pixels[1, 0], from_pixels[2, 0]
    shift_x, shift_y, shift_z, reach_x, reach_y = shift[0], shift[1], shift[2], reach[0], reach[1]
    for row in range(depth.shape[0]):
        start_x, start_y, start_z = from_pixels[:, 1] * row + from_pixels[:, 2]
        # Apart from the drawing and without a branch, so that it runs as SIMD.
        for column in range(columns):
            given = depth[row, column]
            z = (start_z + step_z * column) * given + shift_z
            is_hit = (given > nearest) & (z > nearest) & (z < 1e30)
            x = ((start_x + step_x * column) * given + shift_x) / z if is_hit else -1e6
            y = ((start_y + step_y * column) * given + shift_y) / z if is_hit else -1e6
            ranges[column] = z
            boxes[0, column] = np.int32(min(max(x - reach_x + 1, 0.0), width))
            boxes[1, column] = np.int32(min(max(x + reach_x + 1, 0.0), width))
            boxes[2, column] = np.int32(min(max(y - reach_y + 1, 0.0), height))
            boxes[3, column] = np.int32(min(max(y + reach_y + 1, 0.0), height))
        for column in range(columns):
            left, right, distance = np.uint32(boxes[0, column]), np.uint32(boxes[1, column]), ranges[column]
            if left < right:
                for v in range(np.uint32(boxes[2, column]), np.uint32(boxes[3, column])):
                    for u in range(left, right):
                        drawn[v, u] = min(drawn[v, u], distance)

"""Turn any cloud into an image, through a virtual camera at the origin."""

import numpy as np

from ortho_recognition.core.arrays import Array, basis_around, largest_coordinates, unit
from ortho_recognition.runtime.compiled import compiled, inlined

GRID_FOCAL = 275.0  # cells per radian: half a Kinect's
IMAGE_SCALE = 2
MAX_GRID_CELLS = 400_000
MAX_RANGE = 20.0  # metres
MAX_TANGENT = 2.0  # of the angle off the virtual camera's axis
LEAST_RAYS = 40
OFF_ITS_RAY = 0.6  # pixels
# The columns are right, down and forward, for sensors that look along +z, +x, +y, -z, -x and -y.
CONVENTIONS = np.array(
    [
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[0, 0, 1], [-1, 0, 0], [0, -1, 0]],
        [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
        [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
        [[0, 0, -1], [1, 0, 0], [0, -1, 0]],
        [[-1, 0, 0], [0, 0, -1], [0, -1, 0]],
    ],
    float,
)


def reproject(points: Array, colors: Array | None) -> tuple[Array, Array, Array | None, Array]:
    """The grid, intrinsics, image and rotation of a `Frame`, for (N, 3) points and their colours."""
    sample = points[np.random.default_rng(0).integers(len(points), size=20_000)] if len(points) > 20_000 else points
    sampled_share = len(sample) / max(len(points), 1)
    ranges = largest_coordinates(sample)
    sample = sample[(ranges > 0.01) & (ranges < MAX_RANGE)]
    to_sensor = _camera_axes(sample[:: len(sample) // 1000 + 1])
    x, y, z = to_sensor.T @ sample.T
    ahead = MAX_TANGENT * z > np.maximum(np.abs(x), np.abs(y))
    if ahead.sum() < 3:
        return np.zeros((1, 1, 3), np.float32), np.diag([GRID_FOCAL, GRID_FOCAL, 1]), None, to_sensor

    tangents = np.array([x[ahead], y[ahead]]) / z[ahead]
    low, high = tangents.min(axis=1) - 0.02, tangents.max(axis=1) + 0.02
    # A cell narrower than the gaps between points would leave holes.
    dense_enough = 0.8 * _points_per_radian(tangents, low, high, sampled_share)
    focal = min(GRID_FOCAL, dense_enough, float(np.sqrt(MAX_GRID_CELLS / np.prod(high - low))))
    centre = np.ceil(-low * focal)
    K = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    width, height = (np.ceil(high * focal) + centre + 1).astype(int)
    given = np.zeros((0, 3), np.uint8) if colors is None else np.ascontiguousarray(colors)
    grid, image = _scatter(np.ascontiguousarray(points), given, to_sensor, K, height, width)
    return grid, K, None if colors is None else image, to_sensor


def pinhole_of(points: Array) -> tuple[Array, Array] | None:
    """The intrinsics and rotation of the camera whose image an (H, W, 3) cloud is, as a driver's usually is."""
    step = min(points.shape[:2]) // 16
    if not step:
        return None
    lattice = points[::step, ::step].reshape(-1, 3)
    ranges = largest_coordinates(lattice)
    hits = np.flatnonzero((ranges > 0.01) & (ranges < MAX_RANGE))
    if len(hits) < LEAST_RAYS:
        return None
    to_sensor = CONVENTIONS[(CONVENTIONS[:, :, 2] @ unit(lattice[hits]).sum(axis=0)).argmax()]
    optical, K = to_sensor.T @ lattice[hits].T, np.eye(3)
    if optical[2].min() <= 0.01:
        return None
    rows, columns = np.divmod(hits, -(-points.shape[1] // step))
    for axis, pixels in enumerate((step * columns, step * rows)):
        tangents = optical[axis] / optical[2]
        off_centre = tangents - tangents.mean()
        focal = off_centre @ pixels / (off_centre @ off_centre + 1e-12)
        K[axis, axis], K[axis, 2] = focal, pixels.mean() - focal * tangents.mean()
        if focal < 1 or np.abs(focal * tangents + K[axis, 2] - pixels).max() > OFF_ITS_RAY:
            return None
    return K, np.ascontiguousarray(to_sensor)


@compiled
def thinned_cloud(points: Array, to_sensor: Array, K: Array, stride: int) -> Array:
    """Every `stride`-th point of an (H, W, 3) cloud, in the optical frame; a miss is all zero."""
    grid = np.zeros(((points.shape[0] - 1) // stride + 1, (points.shape[1] - 1) // stride + 1, 3), np.float32)
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            x, y, z, u, v = project(points[row * stride, column * stride], to_sensor, K)
            if abs(u - column) < 1 and abs(v - row) < 1:
                grid[row, column, 0], grid[row, column, 1], grid[row, column, 2] = x, y, z
    return grid


def _camera_axes(sample: Array) -> Array:
    forward = unit(unit(sample).sum(axis=0).astype(float))
    agreement = CONVENTIONS[:, :, 2] @ forward
    if agreement.max() > np.cos(np.radians(25)) or not forward.any():
        return np.ascontiguousarray(CONVENTIONS[agreement.argmax()])
    return np.ascontiguousarray(basis_around(forward).T)


def _points_per_radian(tangents: Array, low: Array, high: Array, sampled_share: float) -> float:
    bins = int(np.clip(np.sqrt(tangents.shape[1] / 40), 1, 24))
    column, row = ((tangents - low[:, None]) / (high - low)[:, None] * bins).astype(int)
    counts = np.bincount(row * bins + column)
    return float(np.sqrt(np.median(counts[counts > 0]) / sampled_share * bins**2 / np.prod(high - low)))


@inlined
def project(point: Array, to_sensor: Array, K: Array) -> tuple[float, float, float, float, float]:
    """A sensor-frame point in the optical frame, then its column and row. These are NaN for a miss."""
    x = point[0] * to_sensor[0, 0] + point[1] * to_sensor[1, 0] + point[2] * to_sensor[2, 0]
    y = point[0] * to_sensor[0, 1] + point[1] * to_sensor[1, 1] + point[2] * to_sensor[2, 1]
    z = point[0] * to_sensor[0, 2] + point[1] * to_sensor[1, 2] + point[2] * to_sensor[2, 2]
    inverse = 1 / z if 0.01 < z < MAX_RANGE else np.nan
    return x, y, z, x * inverse * K[0, 0] + K[0, 2], y * inverse * K[1, 1] + K[1, 2]


@compiled
def labels_on_grid(points: Array, labels: Array, grid: Array, to_sensor: Array, K: Array) -> Array:
    """For each cell, the label of the one of the (N, 3) input points that it holds."""
    height, width = grid.shape[:2]
    on_grid = np.zeros((height, width), np.int64)
    for i in np.flatnonzero(labels):
        x, y, z, u, v = project(points[i], to_sensor, K)
        if -0.5 <= u < width - 0.5 and -0.5 <= v < height - 0.5:
            row, column = int(v + 0.5), int(u + 0.5)
            if abs(grid[row, column, 0] - x) + abs(grid[row, column, 1] - y) + abs(grid[row, column, 2] - z) < 1e-5 * z:
                on_grid[row, column] = labels[i]
    return on_grid


@compiled
def _scatter(points: Array, colors: Array, to_sensor: Array, K: Array, height: int, width: int) -> tuple[Array, Array]:
    grid = np.zeros((height, width, 3), np.float32)
    cost = np.full((height, width), np.inf, np.float32)
    image = np.zeros((IMAGE_SCALE * height, IMAGE_SCALE * width, 3), np.uint8)
    painted = np.zeros((IMAGE_SCALE * height, IMAGE_SCALE * width), np.bool_)
    chosen = np.full((height, width), -1, np.int32)
    for i in range(len(points)):
        x, y, z, u, v = project(points[i], to_sensor, K)
        if not (0 <= u < width - 0.5 and 0 <= v < height - 0.5):
            continue
        row, column = int(v + 0.5), int(u + 0.5)
        # The point nearest the cell's centre wins, unless another is clearly in front of it.
        own = (u - column) ** 2 + (v - row) ** 2 + 2 * z
        if own < cost[row, column]:
            cost[row, column], chosen[row, column] = own, i
            grid[row, column, 0], grid[row, column, 1], grid[row, column, 2] = x, y, z
        if len(colors):
            row, column = int(IMAGE_SCALE * v + 0.5), int(IMAGE_SCALE * u + 0.5)
            painted[row, column] = True
            for channel in range(3):
                image[row, column, channel] = colors[i, channel]
    for row in range(len(image) if len(colors) else 0):
        for column in range(image.shape[1]):
            i = chosen[row // IMAGE_SCALE, column // IMAGE_SCALE]
            if i >= 0 and not painted[row, column]:
                for channel in range(3):
                    image[row, column, channel] = colors[i, channel]
    return grid, image

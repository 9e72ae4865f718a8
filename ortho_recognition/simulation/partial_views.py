"""What a Kinect would see of one mesh standing on a table."""

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.perception.frame import Frame
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at

TABLE_NOISE = 0.006  # metres of an object's base that segmentation cannot tell from the table


def partial_view(body: Body, rng: Generator, azimuth: float | None = None) -> ObjectCloud:
    """A noisy view from a random distance and elevation, in the camera's optical frame."""
    coordinates = np.ascontiguousarray(body.placed().vertices.T)
    low, high = coordinates.min(axis=1), coordinates.max(axis=1)
    diagonal = float(np.linalg.norm(high - low))
    distance = max(rng.uniform(0.7, 1.3) * min(diagonal / 0.09, 1.0), 1.6 * diagonal, 0.45)
    azimuth = rng.uniform(0, 2 * np.pi) if azimuth is None else azimuth
    pose = looking_at((low + high) / 2, distance, np.radians(rng.uniform(20, 58)), azimuth)
    side = int(1.15 * Kinect.focal * diagonal / distance) + 12
    rgbd = Kinect(pose, side, side).shoot([body], rng)
    frame = Frame.from_depth(rgbd.depth, rgbd.K, None if body.mesh.colors is None else rgbd.colors)
    up = pose[2, :3]
    heights = frame.grid @ up + pose[2, 3] - low[2]
    cells = np.flatnonzero((frame.grid[..., 2] > 0) & (heights > min(TABLE_NOISE, 0.3 * (high - low)[2])))
    return frame.cut_out(cells, up)

"""The views of the Washington RGB-D Object Dataset."""

from pathlib import Path

import numpy as np

from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.io.files.pcd import read_pcd
from ortho_recognition.io.messages.images import read_image
from ortho_recognition.perception.frame import Frame

FOCAL, CENTRE = 570.3, (320, 240)


def read_crop(depth_file: Path) -> ObjectCloud:
    """From a view's depth image, with its mask, colour and top-left pixel beside it. In the camera's optical frame."""
    stem, _, ending = depth_file.name.rpartition("_depth")
    cropped = ending.lower() == "crop.png"
    depth = read_image(depth_file)
    mask = read_image(depth_file.with_name(f"{stem}_mask{ending}"), color=True)[..., 0] > 0
    colors = read_image(depth_file.with_name(f"{stem}_crop.png" if cropped else f"{stem}.png"), color=True)
    corner_file = depth_file.with_name(f"{stem}_loc.txt")
    try:
        left, top = map(float, corner_file.read_text("utf-8-sig").split(",")) if cropped else (1, 1)
    except ValueError as error:
        raise InputError(f"{corner_file} must hold the top-left pixel as 'column,row'") from error
    if mask.shape != depth.shape:
        raise InputError(f"{depth_file} and its mask differ in size")
    seen = depth[mask & (depth > 0)]
    if len(seen):
        # Masks leak background at the rim. An object is no deeper than its image is long.
        deepest = np.median(seen) * max(depth.shape) / FOCAL
        depth = np.where(mask & (np.abs(depth - np.median(seen)) < deepest), depth, 0)
    # The corner counts from 1, as in MATLAB.
    K = np.array([[FOCAL, 0, CENTRE[0] - left], [0, FOCAL, CENTRE[1] - top], [0, 0, 1]])
    return _whole_view(Frame.from_depth(depth * mask, K, colors))


def _whole_view(frame: Frame) -> ObjectCloud:
    cloud = frame.cut_out(np.flatnonzero(frame.grid[..., 2]), np.array([0.0, -1.0, 0.0]))
    cloud.up = None  # the camera's pitch is not recorded
    return cloud


def read_cloud(file: Path) -> ObjectCloud:
    """From a view's PCD file, whose x is right, y forward and z up in the image."""
    points, colors = read_pcd(file)
    frame = Frame.from_points(points, colors)
    return _whole_view(frame) if frame.grid.any() else ObjectCloud(points.reshape(-1, 3))

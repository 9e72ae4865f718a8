"""What users write today: Open3D's plane removal and clustering, then eager PyTorch on each object."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import open3d

from ortho_recognition.core.arrays import Array, basis_around
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.recognition.encoders.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN

CROP, VOXEL, PLANE_TOLERANCE, ITERATIONS = 2.0, 0.005, 0.01, 200
TALLEST_OBJECT, LOWEST_TABLE, CROP_MARGIN = 0.5, 0.25, 0.1
LEAST_TABLE_SHARE, PARALLEL = 0.25, 0.95  # of the floor's voxels; a cosine
CLUSTER_GAP, CLUSTER_CORE, SMALLEST_CLUSTER = 0.01, 5, 50
IMAGE_SIZE = 128


def fitted_crop(objects: Sequence[ObjectCloud]) -> float:
    """The depth limit that a user would set by hand for this scene: just behind its farthest object.

    It spares the baseline most of the room, and keeps it from taking a wall for the table.
    """
    depths = [cloud.points[:, 2].max() for cloud in objects if len(cloud.points)]  # a clear thing has no points
    return float(max(depths)) + CROP_MARGIN if depths else CROP


def clusters_in_depth(rgbd: RgbdImage, crop: float = CROP) -> list[Array]:
    """Each object's (N, 3) voxel centres in the optical frame, largest first. Depth past `crop` metres is dropped."""
    return _clusters(_voxels_of_depth(rgbd, crop))


def clusters_in_cloud(points: Array, crop: float = CROP) -> list[Array]:
    """As `clusters_in_depth`, from (..., 3) points in the optical frame. A miss is zero or NaN."""
    flat = points.reshape(-1, 3)
    near = flat.compress((flat[:, 2] > 0) & (flat[:, 2] < crop), axis=0)
    return _clusters(_as_open3d(near).voxel_down_sample(VOXEL))


def _voxels_of_depth(rgbd: RgbdImage, crop: float) -> open3d.geometry.PointCloud:
    height, width = rgbd.depth.shape
    camera = open3d.camera.PinholeCameraIntrinsic(width, height, rgbd.K[0, 0], rgbd.K[1, 1], rgbd.K[0, 2], rgbd.K[1, 2])
    depth = open3d.geometry.Image(np.where(rgbd.depth < crop, rgbd.depth, np.float32(0)))
    return open3d.geometry.PointCloud.create_from_depth_image(depth, camera, depth_scale=1.0).voxel_down_sample(VOXEL)


def _as_open3d(points: Array) -> open3d.geometry.PointCloud:
    # Open3D copies float64 in one step, and any other type point by point.
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(np.float64, copy=False)))


def _clusters(voxels: open3d.geometry.PointCloud) -> list[Array]:
    above = _above_the_table(voxels) if len(voxels.points) >= 3 else np.zeros((0, 3))
    if not len(above):
        return []
    found = np.asarray(_as_open3d(above).cluster_dbscan(CLUSTER_GAP, CLUSTER_CORE))
    sizes = np.bincount(found[found >= 0])
    return [above[found == label] for label in np.argsort(-sizes, kind="stable") if sizes[label] >= SMALLEST_CLUSTER]


def _largest_plane(voxels: open3d.geometry.PointCloud) -> tuple[Array, Array]:
    """Its (a, b, c, d), with the normal on the camera's side, and the points on it."""
    open3d.utility.random.seed(0)
    plane, rows = voxels.segment_plane(PLANE_TOLERANCE, 3, ITERATIONS)
    return plane * np.sign(plane[3]), np.asarray(voxels.points)[rows]


def _table(voxels: open3d.geometry.PointCloud) -> tuple[Array, Array]:
    """The largest plane, unless that is the floor: then there is a large parallel one well above it."""
    plane, on_plane = _largest_plane(voxels)
    points, enough = np.asarray(voxels.points), max(LEAST_TABLE_SHARE * len(on_plane), 3)
    if len(high := points[points @ plane[:3] + plane[3] > LOWEST_TABLE]) >= enough:
        upper, on_upper = _largest_plane(_as_open3d(high))
        if len(on_upper) >= enough and upper[:3] @ plane[:3] > PARALLEL:
            return upper, on_upper
    return plane, on_plane


def _above_the_table(voxels: open3d.geometry.PointCloud) -> Array:
    """The points over the table's convex outline. That drops the floor and whatever lies under the table."""
    plane, on_table = _table(voxels)
    if not plane.any():
        return np.zeros((0, 3))
    points = np.asarray(voxels.points)
    heights = points @ plane[:3] + plane[3]
    above, level = points[(heights > PLANE_TOLERANCE) & (heights < TALLEST_OBJECT)], basis_around(plane[:3])[:2].T
    corners = cv2.convexHull((on_table @ level).astype(np.float32))[:, 0]
    inward = (np.roll(corners, -1, axis=0) - corners) @ [[0, 1], [-1, 0]]
    return above[(above @ level @ inward.T >= (corners * inward).sum(axis=1)).all(axis=1)]


def baseline_labels(rgbd: RgbdImage) -> Array:
    """Each pixel takes its nearest voxel's cluster. This step is for scoring, and is never timed."""
    from scipy.spatial import KDTree

    voxels = _voxels_of_depth(rgbd, CROP)
    labels, within = np.zeros(rgbd.depth.shape, int), (rgbd.depth > 0) & (rgbd.depth < CROP)
    if clusters := _clusters(voxels):
        tree, of_voxel = KDTree(np.asarray(voxels.points)), np.zeros(len(voxels.points), int)
        for label, cluster in enumerate(clusters, 1):
            of_voxel[tree.query(cluster)[1]] = label
        labels[within] = of_voxel[tree.query(rgbd.frame().points[within])[1]]
    return labels


class BaselineEncoder:
    def __init__(self, weights: Path) -> None:
        import timm
        from safetensors.torch import load_file

        self._network = timm.create_model("mobilenetv2_100", num_classes=0).eval()
        self._network.load_state_dict({k: v for k, v in load_file(weights).items() if not k.startswith("classifier")})

    def encode(self, rgbd: RgbdImage, points: Array) -> Array:
        """One pass over the colour crop around an object's points."""
        import torch

        pixels = points @ rgbd.K.T
        left, top, width, height = cv2.boundingRect((pixels[:, :2] / pixels[:, 2:]).clip(0).astype(np.int32))
        crop = cv2.resize(rgbd.colors[top : top + height, left : left + width], (IMAGE_SIZE, IMAGE_SIZE))
        with torch.inference_mode():
            return self._network(
                torch.from_numpy((crop.transpose(2, 0, 1) - IMAGENET_MEAN) / IMAGENET_DEVIATION)
            ).numpy()

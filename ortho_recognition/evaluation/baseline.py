"""What users write today: Open3D's plane removal and clustering, then eager PyTorch on each object."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import open3d

from ortho_recognition.core.arrays import Array
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.recognition.encoders.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN

CROP, VOXEL, PLANE_TOLERANCE, ITERATIONS = 2.0, 0.005, 0.01, 200
CLUSTER_GAP, CLUSTER_CORE, SMALLEST_CLUSTER = 0.01, 5, 50
IMAGE_SIZE = 128


def baseline_clusters(rgbd: RgbdImage) -> tuple[Array, Array]:
    """Voxel centres (N, 3), and for each its cluster: from 1, largest first, or 0."""
    height, width = rgbd.depth.shape
    camera = open3d.camera.PinholeCameraIntrinsic(width, height, rgbd.K[0, 0], rgbd.K[1, 1], rgbd.K[0, 2], rgbd.K[1, 2])
    depth = open3d.geometry.Image(np.where(rgbd.depth < CROP, rgbd.depth, np.float32(0)))
    voxels = open3d.geometry.PointCloud.create_from_depth_image(depth, camera, depth_scale=1.0).voxel_down_sample(VOXEL)
    points, clusters = np.array(voxels.points), np.zeros(len(voxels.points), int)
    if len(points) < 3:
        return points, clusters
    open3d.utility.random.seed(0)
    _, plane = voxels.segment_plane(PLANE_TOLERANCE, 3, ITERATIONS)
    off_plane = np.ones(len(points), bool)
    off_plane[plane] = False
    found = np.asarray(voxels.select_by_index(plane, invert=True).cluster_dbscan(CLUSTER_GAP, CLUSTER_CORE), int) + 1
    sizes = np.bincount(found, minlength=1)
    sizes[0] = 0
    ranks = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    clusters[off_plane] = np.where(sizes >= SMALLEST_CLUSTER, ranks, 0)[found]
    return points, clusters


def baseline_labels(rgbd: RgbdImage) -> Array:
    """Each pixel takes its nearest voxel's cluster. This step is for scoring, and is never timed."""
    from scipy.spatial import KDTree

    voxels, clusters = baseline_clusters(rgbd)
    labels, within = np.zeros(rgbd.depth.shape, int), (rgbd.depth > 0) & (rgbd.depth < CROP)
    if len(voxels):
        labels[within] = clusters[KDTree(voxels).query(rgbd.frame().points[within])[1]]
    return labels


class BaselineEncoder:
    def __init__(self, weights: Path) -> None:
        import timm
        from safetensors.torch import load_file

        self._network: Any = timm.create_model("mobilenetv2_100", num_classes=0).eval()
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

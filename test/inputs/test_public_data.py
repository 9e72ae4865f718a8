"""Every public file reads as an independent reader has it, or is refused with its cause."""

import json

import cv2
import numpy as np
import open3d
import pytest
from helpers import ortho_json

from ortho_recognition import OrthoError
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.io.recordings.recording import open_recording


def test_modelnet_has_its_splits_no_size_and_a_random_yaw(data):
    for folder in ("modelnet40", "modelnet_meshes"):
        dataset = Dataset(data / folder, DatasetSettings("modelnet10"))
        [cloud] = dataset.clouds(dataset.items[0])
        assert not cloud.metric and cloud.up.tolist() == [0, 0, 1] and dataset.items[0].split == "test"
    item = (dataset := Dataset(data / "modelnet40", DatasetSettings("modelnet10"))).items[0]
    turned, stored = dataset.clouds(item)[0].points, np.load(item.path)
    assert (
        len(dataset.items) == 4899
        and np.allclose(turned[:, 2], stored[:, 2])
        and not np.allclose(turned, stored, atol=0.01)
    )


def test_washington_views_have_real_sizes_and_know_their_objects(data):
    for folder, count in (("pcd", 43), ("crops", 140)):
        dataset = Dataset(data / "washington" / folder)
        sizes = [(item.category, np.ptp(dataset.clouds(item)[0].points, axis=0).max()) for item in dataset.items]
        assert len(sizes) == count and all(0.05 < size < 0.2 for category, size in sizes if category == "apple")
        assert dataset.items[0].object_name.startswith("apple_") and not dataset.skipped


def test_every_cloud_reads_as_open3d_has_it(data):
    files = sorted(data.rglob("*.pcd"))
    assert len(files) > 1000
    for file in files:
        ours, theirs = read_geometry(file), open3d.io.read_point_cloud(str(file))
        assert np.allclose(ours.points.reshape(-1, 3), theirs.points, atol=1e-6, equal_nan=True), file
        if theirs.has_colors():
            assert np.allclose(ours.colors.reshape(-1, 3) / 255, theirs.colors, atol=1e-3), file


def test_every_mesh_reads_as_open3d_has_it(data):
    for file in [*data.rglob("*.ply"), *data.rglob("*.off")]:
        ours, theirs = read_geometry(file), open3d.io.read_triangle_mesh(str(file))
        assert np.allclose(ours.vertices, theirs.vertices, rtol=1e-5, atol=1e-6), file
        area = np.linalg.norm(ours.area_vectors(), axis=1).sum() / 2
        assert area == pytest.approx(theirs.get_surface_area(), rel=1e-3), file


@pytest.mark.long
def test_every_modelnet_file_is_an_object(data):
    dataset = Dataset(data / "modelnet40")
    assert [len(cloud.points) for _, cloud in dataset.examples()] == [1024] * 12_311 and not dataset.skipped


def test_every_frame_of_every_depth_folder_reads_as_opencv_has_it(data):
    for path in (file.parent for file in data.rglob("camera.json")):
        folder, scale = DepthFolder(path), json.loads((path / "camera.json").read_text()).get("metres_per_unit", 0.001)
        for name in folder.names:
            rgbd = folder.rgbd(name)
            assert np.allclose(rgbd.depth, scale * cv2.imread(path / f"{name}-depth.png", cv2.IMREAD_UNCHANGED))
            assert cv2.absdiff(rgbd.colors, cv2.imread(path / f"{name}-color.jpg", cv2.IMREAD_COLOR_RGB)).mean() < 1
            assert rgbd.labels.any() == (path / f"{name}-label.png").exists()


def test_the_bag_of_random_values_has_no_table_and_other_files_are_refused(data):
    frames = ortho_json("detect", data / "bags/odd_point_layout.bag")["frames"]
    assert all(frame["problem"] and not frame["objects"] for frame in frames)
    for name in ("README.md", "rooms/stills/objects.csv", "formats/pcl/LICENSE.txt", "rooms/video/camera.json"):
        with pytest.raises(OrthoError, match=r"unknown type of file|cannot read"):
            open_recording(data / name)

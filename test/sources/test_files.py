"""Files as people save them."""

import codecs
import json
import shutil

import numpy as np
import pytest
from helpers import kinect, lineup, ortho_json, refusal
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ortho_recognition import OrthoError
from ortho_recognition.arrays import quaternion_of
from ortho_recognition.simulation.mesh import Mesh
from ortho_recognition.sources import messages, topics
from ortho_recognition.sources.dataset_settings import DatasetSettings
from ortho_recognition.sources.datasets import Dataset
from ortho_recognition.sources.depth_folder import DepthFolder, write_depth_folder
from ortho_recognition.sources.geometry_files import read_geometry
from ortho_recognition.sources.recording import open_recording

ROWS = "0 0 1\n1 0 1\n0 1 1.5\n"
TEXTS = {
    "pcd": "# .PCD\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
    "WIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA ascii\n" + ROWS,
    "ply": "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    + ROWS,
    "off": f"OFF\n3 1 0\n{ROWS}3 0 1 2\n",
    "xyz": ROWS,
}
HABITS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "spaces": lambda text: text.replace(" ", "  ").replace("\n", " \n ") + "\n\n",
    "tabs": lambda text: text.replace(" ", "\t"),
    "unfinished": str.rstrip,
    "glued counts, no version": lambda text: text.replace("OFF\n", "OFF").replace("VERSION 0.7\n", ""),
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("suffix", TEXTS)
def test_text_files_read_the_same_however_they_were_saved(suffix, habit, tmp_path):
    (file := tmp_path / f"a.{suffix.upper()}").write_bytes(HABITS[habit](TEXTS[suffix]).encode())
    content = read_geometry(file)
    assert np.array_equal(
        content.vertices if isinstance(content, Mesh) else content.points, [[0, 0, 1], [1, 0, 1], [0, 1, 1.5]]
    )


@pytest.mark.parametrize(
    ("suffix", "old", "new", "cause"),
    [
        ("pcd", "WIDTH", "WIDHT", "WIDHT"),
        ("pcd", "POINTS 3", "POINTS 1000000000", "may have"),
        ("pcd", "POINTS 3\nDATA ascii", "POINTS 9000000\nDATA binary", "cut short"),
        ("pcd", "0 1 1.5\n", "", "has 2 points"),
        ("ply", "vertex 3", "vertex 1000000000", "may have"),
        ("ply", "0 1 1.5\n", "", "cut short"),
        ("off", "3 0 1 2", "3 0 1 9", "vertices"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(suffix, old, new, cause, tmp_path):
    (file := tmp_path / f"a.{suffix}").write_text(TEXTS[suffix].replace(old, new))
    with pytest.raises(OrthoError, match=cause):
        read_geometry(file)


@pytest.mark.parametrize("written", ["16744512", repr(float(np.uint32(0xFF8040).view(np.float32)))])
def test_a_packed_colour_in_ascii_is_an_integer_or_a_float(written, tmp_path):
    (file := tmp_path / "a.pcd").write_text(
        f"FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 1\nDATA ascii\n0 0 1 {written}"
    )
    assert read_geometry(file).colors.tolist() == [[255, 128, 64]]


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([print], object))
    with pytest.raises(OrthoError, match="cannot read"):
        read_geometry(tmp_path / "a.npy")


def test_camera_json_and_an_unreadable_frame(tmp_path):
    write_depth_folder(tmp_path, lineup())
    file, K = tmp_path / "camera.json", DepthFolder(tmp_path).K
    text = json.dumps(json.loads(file.read_text()), indent=3)
    file.write_bytes(codecs.BOM_UTF8 + text.replace("\n", " \r\n").encode())
    (tmp_path / "1-depth.png").write_text("oops")
    frames = ortho_json("detect", tmp_path)["frames"]
    assert np.array_equal(DepthFolder(tmp_path).K, K) and [len(frame["objects"]) for frame in frames] == [3, 0, 3]
    assert "1-depth.png" in frames[1]["problem"]
    file.write_text(text.replace("fy", "fz"))
    assert "'fz'" in refusal("detect", tmp_path)


def write_bag(path, kind):
    """Depth in millimetres, colour that comes after it, and the camera's pose in `world`."""
    store, pose = messages.typestore(), kinect(elevation=35, distance=1.1).pose
    make = {name.rpartition("/")[2]: value for name, value in store.types.items() if name.startswith("geometry_msgs")}
    transform = make["Transform"](make["Vector3"](*pose[:3, 3]), make["Quaternion"](*quaternion_of(pose[:3, :3])))
    tf = store.types[topics.TF](
        [make["TransformStamped"](messages.header(0, "world"), messages.OPTICAL_FRAME, transform)]
    )
    entries = [("/tf_static", tf)]
    for number, shot in enumerate(lineup()):
        parts = messages.camera_messages(
            messages.header(5 + number / 10), (1000 * shot.depth).astype(np.uint16), shot.K, shot.colors
        )
        entries += [
            ("/cam/depth/image", parts["depth"]),
            ("/cam/depth/camera_info", parts["camera_info"]),
            ("/cam/rgb/image", parts["color"]),
        ]
    old = get_typestore(Stores.ROS1_NOETIC)
    old.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", topics.TF))
    plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if kind == "bag" else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        connections = {
            topic: writer.add_connection(topic, m.__msgtype__, typestore=old if kind == "bag" else store)
            for topic, m in dict(entries).items()
        }
        for number, (topic, message) in enumerate(entries):
            data = store.serialize_cdr(message, message.__msgtype__)
            writer.write(
                connections[topic],
                int(5e9 + number * 3e7),
                store.cdr_to_ros1(data, message.__msgtype__) if kind == "bag" else data,
            )


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap"])
def test_every_kind_of_bag_with_its_transforms(kind, tmp_path):
    write_bag(path := tmp_path / ("a.bag" if kind == "bag" else "a"), kind)
    for source in {path, next(tmp_path.rglob(f"*.{kind}"))}:
        frames = ortho_json("detect", source, "--frame", "world")["frames"]
        assert len(frames) == 3 and all(frame["problem"] == "" for frame in frames)
        assert np.allclose([obj["position"][0] for obj in frames[-1]["objects"]], [-0.2, 0, 0.2], atol=0.01)
    assert "choose from: /cam/depth/image" in refusal("detect", path, "--depth", "/typo")
    assert "no transform" in refusal("detect", path, "--frame", "map")
    source = next(tmp_path.rglob(f"*.{kind}"))
    source.write_bytes(source.read_bytes()[:9000])
    assert "cannot read the bag" in refusal("detect", source)


def test_a_dataset_skips_stray_files_with_a_count(dataset, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "set")
    for stray in ("README.md", "mug/Thumbs.db", "mug/notes.txt", "mug/.DS_Store", "mug/broken.pcd"):
        (root / stray).write_text("stray")
    result = ortho_json("memory", "import", root, "--memory", tmp_path / "memory")
    assert (result["lessons"], result["skipped"]) == (32, 4)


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
        assert dataset.items[0].object_name.startswith("apple_")


def test_every_public_file_reads(data):
    for file in [
        *data.glob("formats/*/*.p??"),
        *data.glob("formats/*/*.off"),
        *data.glob("mosd/pcd/*"),
        *data.glob("ycb_meshes/*.ply"),
        *data.glob("tableware/*/*.pcd"),
    ]:
        content = read_geometry(file)
        assert np.isfinite(content.vertices if isinstance(content, Mesh) else content.points).any(), file
    for source in [*data.glob("bags/*.bag"), *(file.parent for file in data.rglob("camera.json"))]:
        roles = {arrival.role for arrival in open_recording(source).arrivals()}
        assert roles & {"points", "depth"} and "error" not in roles, source

"""Write generated images as the recordings that users bring."""

import json

import numpy as np
from helpers import kinect
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ortho_recognition.io.messages import builders, topics
from ortho_recognition.io.messages.images import encode_image

LINEUP_POSE = kinect(elevation=35, distance=1.1).pose
TYPES = builders.typestore().types


def write_depth_folder(path, rgbd_images):
    """Shots of one camera, with depth in millimetres."""
    path.mkdir(parents=True, exist_ok=True)
    K = rgbd_images[0].K
    (path / "camera.json").write_text(json.dumps({"fx": K[0, 0], "fy": K[1, 1], "cx": K[0, 2], "cy": K[1, 2]}))
    for number, rgbd in enumerate(rgbd_images):
        (path / f"{number}-depth.png").write_bytes(encode_image(np.round(rgbd.depth * 1000).astype(np.uint16), ".png"))
        (path / f"{number}-color.jpg").write_bytes(encode_image(rgbd.colors, ".jpg"))
        (path / f"{number}-label.png").write_bytes(encode_image(rgbd.labels, ".png"))


def camera_entries(rgbd_images, rate=10, compressed=False):
    """(seconds, topic, message) from 5 s on: depth in millimetres, and colour that comes after it."""
    for number, rgbd in enumerate(rgbd_images):
        header, depth = builders.header(time := 5 + number / rate), np.round(1000 * rgbd.depth).astype(np.uint16)
        parts = builders.camera_messages(header, depth, rgbd.K, rgbd.colors)
        if compressed:
            for role, name, data in (
                ("depth", "16UC1; compressedDepth png", bytes(12) + encode_image(depth, ".png")),
                ("color", "rgb8; jpeg compressed bgr8", encode_image(rgbd.colors, ".jpg")),
            ):
                parts[role] = TYPES[topics.COMPRESSED](header, name, np.frombuffer(data, np.uint8))
        yield time, "/cam/depth/image" + "/compressedDepth" * compressed, parts["depth"]
        yield time + 0.001, "/cam/depth/camera_info", parts["camera_info"]
        yield time + 0.002, "/cam/rgb/image" + "/compressed" * compressed, parts["color"]


def moving_pose(pose, time):
    """The camera's pose in `world`, as an entry."""
    return time, "/tf", builders.transform_message(builders.header(time, "world"), {builders.OPTICAL_FRAME: pose})


def static_pose(pose):
    return 4.9, "/tf_static", moving_pose(pose, 0)[2]


def write_bag(path, entries, kind="mcap", damaged=(), endings=None, packed=False):
    """Entries whose index is in `damaged` are cut short. `endings` has bytes to add to a topic's messages."""
    store, old, connections = builders.typestore(), get_typestore(Stores.ROS1_NOETIC), {}
    old.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", topics.TF))
    plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag1.Writer(path) if kind == "bag" else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if packed and kind == "bag":
        writer.set_compression(writer.CompressionFormat.LZ4)
    elif packed:
        writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for index, (time, topic, message) in enumerate(entries):
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=old if kind == "bag" else store)
            data = store.serialize_cdr(message, name)
            data = store.cdr_to_ros1(data, name) if kind == "bag" else data
            data = bytes(data) + (endings or {}).get(topic, b"")
            writer.write(connections[topic], round(1e9 * time), data[:70] if index in damaged else data)

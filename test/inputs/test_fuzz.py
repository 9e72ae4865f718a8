"""Mutated messages and files give a result or a refusal, never another error. FUZZ_CASES sets how many."""

import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from helpers import body
from pypcd4 import Encoding, PointCloud

from ortho_recognition import OrthoError
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.assembler import FrameAssembler
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.perception.perceiver import Perceiver
from ortho_recognition.simulation.kinect import Kinect, looking_at
from ortho_recognition.simulation.scenes import room

CASES = int(os.environ.get("FUZZ_CASES", 3000))
NUMBERS = [0, 1, 2, 3, 4, 7, 8, 12, 15, 16, 60, 80, 255, 4800, 2**16, 2**31, 2**32 - 1]
WORDS = [
    "",
    "x",
    "rgb",
    "r",
    "g",
    "b",
    "16UC1",
    "32FC1",
    "64FC1",
    "bgra8",
    "mono8",
    "32FC1; compressedDepth",
    "png",
    "?",
]
REALS = [0, -1, 1e-9, 1, 40, 1e4, 1e30, np.nan, np.inf]


def mutated_bytes(data, rng):
    data = np.frombuffer(data, np.uint8).copy()
    if len(data):
        reach, count = rng.choice([min(len(data), 200), len(data)]), rng.choice([1, 3, 300])
        data[rng.integers(reach, size=count)] = rng.choice([*b"0123456789 \n-.\xff\0\x7f"], count)
    return data[: rng.integers(len(data) + 1)] if rng.random() < 0.15 else data


def mutated(message, rng):
    name = rng.choice([name for name in vars(message) if name not in ("header", "roi") and not name.startswith("_")])
    value = getattr(message, name)
    if name == "fields":
        value = [mutated(field, rng) if rng.random() < 0.4 else field for field in value]
    elif name == "data":
        value = mutated_bytes(value, rng)
    elif isinstance(value, np.ndarray):
        value = np.where(rng.random(len(value)) < 0.3, rng.choice(REALS, len(value)), value)
    else:
        value = str(rng.choice(WORDS)) if isinstance(value, str) else int(rng.choice(NUMBERS))
    return replace(message, **{name: value})


@pytest.mark.filterwarnings("error")
def test_messages_through_the_whole_of_perception():
    rng, header, perceiver, outcomes = np.random.default_rng(0), builders.header(1.0), Perceiver(), Counter()
    rgbd = Kinect(looking_at((0, 0, 0), 0.8, 0.7, -1.5), 80, 60, 130).shoot([body("box"), *room(rng)], rng)
    compressed = builders.typestore().types["sensor_msgs/msg/CompressedImage"]
    plain = builders.camera_messages(header, rgbd.depth, rgbd.K, rgbd.colors)
    depth = compressed(
        header, "16UC1; compressedDepth", bytes(12) + encode_image((1000 * rgbd.depth).astype(np.uint16), ".png")
    )
    packed = plain | {"color": compressed(header, "jpeg", encode_image(rgbd.colors, ".jpg")), "depth": depth}
    streams = [{"points": builders.cloud_message(header, rgbd.frame().points, rgbd.colors)}] * 2 + [plain, packed]
    beside = builders.header(1.0, "beside")
    perceiver.transforms.add("beside", builders.OPTICAL_FRAME, None, np.array([0.02, 0, 0, 0, 0, 0, 1]))
    distorted = replace(plain["camera_info"], header=beside, d=np.array([0.2, -0.1, 0, 0, 0]))
    streams.append(plain | {"color": replace(plain["color"], header=beside), "color_info": distorted})
    for case in range(CASES):
        stream, assembler = dict(streams[case % 5]), FrameAssembler(0.0, True, lambda *_: True, perceiver.transforms)
        for role in rng.choice(list(stream), rng.integers(1, 4)):
            stream[role] = mutated(stream[role], rng)
        for role, message in stream.items():
            assembler.add(Arrival(role, message, 0.0))
        try:
            clouds = perceiver.perceive(assembler.frame(*assembler.due(9.0))).scene.objects
            outcomes["objects" if clouds else "empty"] += 1
        except OrthoError:
            outcomes["refused"] += 1
    assert min(outcomes[kind] for kind in ("objects", "empty", "refused")) > CASES / 50


def test_files(tmp_path):
    rng, box, outcomes = np.random.default_rng(0), trimesh.creation.box(), Counter()
    for encoding in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        PointCloud.from_xyzrgb_points(np.tile(rng.random((4, 4), np.float32), (9, 1))).save(
            tmp_path / f"{encoding.value}.pcd", encoding
        )
    for suffix in ("ply", "off", "stl", "obj", "glb"):
        box.export(tmp_path / f"box.{suffix}")
    box.export(tmp_path / "text.ply", encoding="ascii")
    np.save(tmp_path / "points.npy", box.vertices)
    samples = [(file, file.read_bytes()) for file in sorted(tmp_path.iterdir())]
    for case in range(CASES // 2):
        file, content = samples[case % len(samples)]
        file.write_bytes(mutated_bytes(content, rng).tobytes())
        try:
            outcomes[type(read_geometry(file)).__name__] += 1
        except OrthoError:
            outcomes["refused"] += 1
    assert min(outcomes[kind] for kind in ("Mesh", "Points", "refused")) > CASES / 100

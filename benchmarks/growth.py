"""Time and peak memory at the usual size and at ten times that. Prints the figures of docs/speed.md."""

import ctypes
import re
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from bench import figure, milliseconds, print_table, scratch_folder
from helpers import shoot
from recordings import camera_entries, write_bag

from ortho_recognition import Frame, Pipeline, Recognizer, Segmenter
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.evaluation.memory_speed import example_maker, fill_memory
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.files.pcd import write_pcd
from ortho_recognition.io.recordings.playback import recorded_frames
from ortho_recognition.io.recordings.recording import open_recording
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at
from ortho_recognition.simulation.scenes import sweep


def peak_megabytes(work):
    """Over what the process held before."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    work()
    return max(kilobytes("VmHWM") - before, 0) / 1024


def kilobytes(name):
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def cases(folder, times):
    recognizer, segment = Recognizer(), Segmenter().segment
    [rgbd] = sweep(5, 1, 7, round(640 * times**0.5), round(480 * times**0.5))
    points, colors = rgbd.frame().points.reshape(-1, 3), rgbd.colors.reshape(-1, 3)
    yield "Segment a depth image of 307,200 pixels", lambda: segment(rgbd.frame()).objects
    yield "Segment a cloud of 307,200 points", lambda: segment(Frame.from_points(points, colors)).objects

    block, camera = cuboid(0.05, 0.05, 0.07).painted((200, 60, 60)), Kinect(looking_at((0, 0, 0), 1.3, 1, -np.pi / 2))
    blocks = [Body(block, "block", (0.11 * (i % 10 - 4.5), 0.16 * (i // 10 - 2), 0)) for i in range(5 * times)]
    frame = shoot(blocks, camera).frame()
    assert len(segment(frame).objects) == len(blocks)
    yield "Find and name 5 objects", lambda: Pipeline(recognizer).process(frame)

    write_pcd(folder / "a.pcd", points, colors)
    trimesh.PointCloud(points, colors).export(folder / "a.ply", encoding="ascii")
    yield "Read a binary PCD of 307,200 points", partial(read_geometry, folder / "a.pcd")
    yield "Read an ASCII PLY of 307,200 points", partial(read_geometry, folder / "a.ply")

    def detect(bag):
        pipeline = Pipeline(recognizer)
        for recorded in recorded_frames(open_recording(bag), 0, pipeline.perceiver):
            pipeline.process(recorded.frame)

    for kind in ("bag", "db3", "mcap"):
        write_bag(
            bag := folder / ("a.bag" if kind == "bag" else kind), camera_entries(sweep(5, 3, 7) * 10 * times), kind
        )
        yield f"Detect in 30 frames of a .{kind} file", partial(detect, bag)

    fill_memory(folder / "memory", 20 * times, example := example_maker(20 * times), ModelSettings())
    yield "Open a memory of 1,000 lessons", lambda: Recognizer(folder / "memory").close()
    yield "Ask, with 1,000 lessons", partial(Recognizer(folder / "memory").ask, example(0))


def main():
    measured = {}
    with scratch_folder() as scratch:
        for times in (1, 10):
            (folder := scratch / str(times)).mkdir()
            for name, work in cases(folder, times):
                measured.setdefault(name, []).append((milliseconds(work, 3), peak_megabytes(work)))
    rows = [
        [
            name,
            f"{figure(usual[0])} / {figure(large[0])}",
            f"{large[0] / usual[0]:.1f}",
            f"{usual[1]:.0f} / {large[1]:.0f}",
        ]
        for name, (usual, large) in measured.items()
    ]
    print_table(["Usual size", "Milliseconds", "Ratio", "Peak MB"], rows)


main()

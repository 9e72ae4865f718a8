"""Recognition through a default RealSense, beside a perfectly aligned one. Usage: registration.py [FOLDER_OF_MESHES]

Each object is its own category. It is taught from a few random views and asked about from others, and both streams
show the same views. An object that is not found counts as wrong. Without a folder, the objects are generated.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from bench import print_table, scratch_folder
from tqdm import tqdm

from ortho_recognition import Recognizer, Segmenter
from ortho_recognition.core.transforms import TransformTree
from ortho_recognition.io.files.geometry import MESH_SUFFIXES, read_geometry
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.assembler import FrameAssembler
from ortho_recognition.simulation import realsense
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.scenes import random_body, random_kinect, room, spread_out

TAUGHT_VIEWS, ASKED_VIEWS, ON_THE_TABLE = 3, 8, 5


def registered(images):
    (transforms := TransformTree()).add_message(realsense.static_transforms(), static=True)
    assembler = FrameAssembler(0.0, True, lambda *_: True, transforms)
    for role, message in images.messages(1.0).items():
        assembler.add(Arrival(role, message, 0.0))
    return assembler.frame(*assembler.due(0.0))


STREAMS = {"Aligned": lambda images: images.color.frame(), "Unregistered": registered}


def objects_in(folder, rng):
    if not folder:
        return [replace(random_body(kind, rng), category=f"{kind} {i}") for kind in realsense.KINDS for i in range(4)]
    files = sorted(file for file in Path(folder).rglob("*") if file.suffix in MESH_SUFFIXES)
    return [Body(read_geometry(file).standing(), f"object {i}") for i, file in enumerate(files)]


def tables(objects, rng):
    """Every object once, a few at a time."""
    turned = [replace(objects[i], yaw=rng.uniform(0, 2 * np.pi)) for i in rng.permutation(len(objects))]
    for start in range(0, len(turned), ON_THE_TABLE):
        bodies = spread_out(turned[start : start + ON_THE_TABLE], rng)
        yield bodies, realsense.shoot(bodies + room(rng), random_kinect(rng, farthest=1.2).pose, rng)


def found(frame, labels):
    """The largest cloud on each body, by the body's index."""
    clouds, with_points = {}, [cloud for cloud in Segmenter().segment(frame).objects if len(cloud.points)]
    for cloud in sorted(with_points, key=lambda cloud: len(cloud.points)):
        pixels = cloud.points @ (frame.K * [[frame.image_scale], [frame.image_scale], [1]]).T
        columns, rows = np.round(pixels[:, :2] / pixels[:, 2:]).astype(int).T
        clouds[np.bincount(labels[rows, columns]).argmax() - 1] = cloud
    return {index: cloud for index, cloud in clouds.items() if index >= 0}


def main(folder=""):
    rng, counts = np.random.default_rng(0), Counter()
    objects = objects_in(folder, rng)
    with scratch_folder() as scratch, Recognizer(scratch / "a") as first, Recognizer(scratch / "b") as second:
        for view in tqdm(range(TAUGHT_VIEWS + ASKED_VIEWS), unit="view", disable=None):
            for bodies, images in tables(objects, rng):
                counts["asked"] += (view >= TAUGHT_VIEWS) * np.count_nonzero(np.unique(images.color.labels))
                for (stream, frame_of), recognizer in zip(STREAMS.items(), (first, second), strict=True):
                    for index, cloud in found(frame_of(images), images.color.labels).items():
                        if view >= TAUGHT_VIEWS:
                            answer, truth = recognizer.ask(cloud), bodies[index].category
                            counts[stream, "found"] += 1
                            counts[stream, "first"] += answer.ranking[0][0] == truth
                            counts[stream, "named"] += answer.category == truth
                        elif len(cloud.points) >= 20:
                            recognizer.teach(cloud, bodies[index].category)
    print_table(
        ("Stream", "Views", "Found", "Ranked first", "Named"),
        [
            (
                stream,
                counts["asked"],
                *(f"{counts[stream, key] / counts['asked']:.1%}" for key in ("found", "first", "named")),
            )
            for stream in STREAMS
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

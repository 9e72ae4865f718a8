"""Labelled object clouds from generated scenes, cut out by the real segmenter."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import MIN_POINTS, ObjectCloud
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.shapes import SHAPES

OBJECTS_PER_SCENE = 3
COMMON_COLORS = np.array([(230, 230, 225), (230, 230, 225), (190, 35, 35), (40, 40, 45), (40, 80, 170)])


def generated_samples(instances: int, views: int, rng: Generator) -> Iterator[tuple[str, ObjectCloud]]:
    """Up to `views` views of each of `instances` objects of every category. A cloud's uuid names its object."""
    objects = [(f"{name} {number}", varied_body(name, rng)) for name in SHAPES for number in range(instances)]
    order = np.concatenate([rng.permutation(len(objects)) for _ in range(views)])
    for start in range(0, len(order), OBJECTS_PER_SCENE):
        names, bodies = zip(*(objects[index] for index in order[start : start + OBJECTS_PER_SCENE]), strict=True)
        placed = scenes.spread_out([replace(body, yaw=rng.uniform(0, 2 * np.pi)) for body in bodies], rng, (0.42, 0.3))
        for index, cloud in segmented(placed, rng).items():
            cloud.uuid = names[index]
            yield placed[index].category, cloud


def segmented(bodies: list[Body], rng: Generator, sensor: Callable[..., Array] | None = None) -> dict[int, ObjectCloud]:
    """By index, those bodies that a random camera sees, in random light, and that come out as one segment each."""
    rgbd = replace(scenes.random_kinect(rng), sensor=sensor).shoot(bodies + scenes.room(rng), rng)
    light = rng.uniform(0.65, 1.15) * rng.uniform(0.94, 1.06, 3)
    return segments_of(replace(rgbd, colors=(rgbd.colors * light.astype(np.float32)).clip(0, 255).astype(np.uint8)))


def segments_of(rgbd: RgbdImage, most_hidden: float = 0.3) -> dict[int, ObjectCloud]:
    """By their label less one, the objects that come out as one segment each, with little of their outline hidden."""
    frame = rgbd.frame()
    truth = rgbd.labels[:: frame.image_scale, :: frame.image_scale]
    sizes = np.bincount(truth.ravel())
    found = {}
    for segment in Segmenter().segment(frame).segments:
        votes = np.bincount(truth.flat[segment.cells])
        label = int(votes.argmax())
        is_whole = votes[label] > 0.4 * sizes[label] and segment.signature.hidden < most_hidden
        if label and is_whole and len(segment.cloud.points) > MIN_POINTS:
            found[label - 1] = segment.cloud
    return found


def varied_body(category: str, rng: Generator) -> Body:
    body = scenes.random_body(category, rng)
    width, height = rng.uniform(0.9, 1.1, 2)
    mesh = Mesh(body.mesh.vertices * [width, width, height], body.mesh.faces, body.mesh.colors)
    # Unrelated things often share a colour, and a calibration must know that.
    return replace(body, mesh=mesh.painted(rng.choice(COMMON_COLORS)) if rng.random() < 0.5 else mesh)

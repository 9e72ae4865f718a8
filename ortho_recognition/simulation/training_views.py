"""Views to fit recognition on: objects that rest in any way, hide each other, and are badly lit and photographed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.resting import resting_rotations
from ortho_recognition.simulation.samples import segments_of

OBJECTS_PER_SCENE = 4
DROPS = 12
SEEN_AGAIN = 0.1  # share of scenes of which a second frame is taken, as by a camera that stands still
MOST_HIDDEN = 0.5


def training_views(
    bodies: Sequence[Body], views: int, dropped: float, rng: Generator
) -> Iterator[tuple[int, ObjectCloud]]:
    """About `views` views of each body, cut out by the real segmenter, each with its body's index.

    In a share `dropped` of them it lies as it fell, and in the rest it stands upright.
    """
    drops = [resting_rotations(body.mesh, unit(rng.normal(size=(DROPS, 3)))) for body in bodies]
    order = np.concatenate([rng.permutation(len(bodies)) for _ in range(views)])
    for start in range(0, len(order), OBJECTS_PER_SCENE):
        indices = order[start : start + OBJECTS_PER_SCENE].tolist()
        placed = scenes.spread_out([_posed(bodies[i], drops[i], dropped, rng) for i in indices], rng, (0.42, 0.33))
        table, *room = scenes.room(rng)
        table = replace(table, mesh=table.mesh.painted(rng.uniform(40, 230) * rng.uniform(0.7, 1.1, 3)))
        camera, light = scenes.random_kinect(rng, 1.3, 65), int(rng.integers(2**31))
        for _ in range(2 if rng.random() < SEEN_AGAIN else 1):
            rgbd = camera.shoot([*placed, table, *room], rng)
            colors = photographed(rgbd.colors, np.random.default_rng(light))
            found = segments_of(replace(rgbd, colors=colors), MOST_HIDDEN)
            yield from ((indices[place], cloud) for place, cloud in found.items())


def photographed(colors: Array, rng: Generator) -> Array:
    """As some real camera would give it: another exposure, white balance and tone, blurred, and off the depth."""
    change = rng.choice([0.3, 1.0])  # a lesson is often asked about in much the same light
    shade = cv2.resize((1 + change * rng.uniform(-0.2, 0.2, (9, 12))).astype(np.float32), colors.shape[1::-1])[
        ..., None
    ]
    light = np.exp(change * (rng.normal(0, 0.25) + rng.normal(0, 0.06, 3))).astype(np.float32)
    saturation = 1 + change * rng.uniform(-0.25, 0.25)
    mixed = cv2.transform(colors.astype(np.float32), (saturation * np.eye(3) + (1 - saturation) / 3) * light / 255)
    toned = cv2.pow(np.maximum(mixed * shade, 0), float(np.exp(change * rng.normal(0, 0.18))))
    shift = np.column_stack([np.eye(2), rng.normal(0, 1.3, 2)])
    blurred = cv2.warpAffine(cv2.GaussianBlur(toned, (5, 5), rng.uniform(0.2, 0.9)), shift, colors.shape[1::-1])
    return (255 * blurred).clip(0, 255).astype(np.uint8)


def _posed(body: Body, drops: list[Array], dropped: float, rng: Generator) -> Body:
    rotation = drops[rng.integers(len(drops))] if rng.random() < dropped else None
    return replace(body, mesh=body.mesh.moved(rotation=rotation).standing(), yaw=rng.uniform(0, 2 * np.pi))

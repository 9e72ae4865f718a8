"""A random table for serve_a_drink. The world's origin is on the table top, under the arm's base."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body, looking_at
from ortho_recognition.simulation.samples import segmented
from ortho_recognition.simulation.shapes import generate

BASE_HEIGHT = 0.06  # metres: the arm stands on a plinth
HOME = np.radians([0, -120, 70, -40, -90, 0])
CAMERA_POSE = looking_at((0.58, 0, 0.17), 1.1, np.radians(33), 0.0)
CAMERA_ON_BASE = CAMERA_POSE - BASE_HEIGHT * np.outer([0, 0, 1, 0], [0, 0, 0, 1])
REGION = np.array([[0.5, -0.33], [0.82, 0.33]])
LEAST_SPACING = 0.17
LEAST_ANGLE = 0.125  # radians between objects as the camera sees them, so that none is hidden
CATEGORIES = ("bottle", "cup", "vase")
LESSON_SCENES = 14
# As large as a hand. It waits under the floor until a trial puts it in the arm's way.
INTRUDER = Body(cuboid(0.08, 0.08, 0.12).painted((225, 175, 150)), "", (0.0, 0.0, -2.0))


def layout(seed: int) -> dict[str, Body]:
    """By name: a bottle, a vase with flowers, and one to three cups."""
    rng = np.random.default_rng([seed, 1])
    names = ["bottle", "vase", *(f"cup{number}" for number in range(rng.choice([1, 2, 2, 3])))]
    while True:
        places = rng.uniform(REGION[0], REGION[1], (len(names), 2))
        bearings = np.sort(places[:, 1] / (CAMERA_POSE[0, 3] - places[:, 0] + 0.2))
        if np.diff(bearings).min() > LEAST_ANGLE and all(
            np.linalg.norm(a - b) > LEAST_SPACING for a, b in combinations(places, 2)
        ):
            break
    kinds = [name.rstrip("0123456789") for name in names]
    return {
        name: Body(generate(kind, rng), kind, (x, y, 0.0))
        for name, kind, (x, y) in zip(names, kinds, places, strict=True)
    }


def furniture() -> dict[str, Body]:
    parts = {
        "table": (cuboid(1.5, 1.3, 0.04), (0.4, 0, -0.04), (150, 112, 78)),
        "plinth": (cuboid(0.16, 0.16, BASE_HEIGHT - 0.002), (0, 0, 0), (70, 70, 75)),
        "floor": (cuboid(8, 8, 0.1), (0, 0, -0.85), (120, 124, 130)),
    }
    return {name: Body(mesh.painted(color), "", position) for name, (mesh, position, color) in parts.items()}


def lessons(noise: Callable[..., Array] | None = None) -> list[tuple[str, ObjectCloud]]:
    """Views of other bottles, cups and vases than any layout's: they come from another stream of random numbers.

    They are taken with the kind of camera that `noise` stands for, by default a Kinect.
    """
    rng, found = np.random.default_rng([0, 2]), []
    for _ in range(LESSON_SCENES):
        bodies = scenes.spread_out([replace(scenes.random_body(name, rng), printed=0.0) for name in CATEGORIES], rng)
        found += [(bodies[index].category, cloud) for index, cloud in segmented(bodies, rng, noise).items()]
    return found

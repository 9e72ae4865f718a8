"""Training scenes with the faults of real ones: two-tone objects, glare, and colour that is slightly off its depth."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.shapes import random_color

SMALL_THINGS = (
    "mug",
    "mug",
    "mug",
    "cup",
    "bowl",
    "bowl",
    "can",
    "bottle",
    "box",
    "hat",
    "teapot",
    "vase",
    "jar",
    "goblet",
)


def rough_image(rng: Generator) -> RgbdImage:
    """Clutter, rows of twins, or a few objects that stand apart, farther from the camera."""
    kind, steepest = rng.random(), rng.choice([58, 58, 88])
    if kind < 0.15:
        bodies, camera = _twins(rng), scenes.random_kinect(rng, steepest=steepest)
    elif kind < 0.45:
        names = [rng.choice(["pan", "plate", "bowl", "cup"]), *rng.choice(SMALL_THINGS, 4)]
        bodies = scenes.spread_out([scenes.random_body(str(name), rng) for name in names], rng, (0.45, 0.35))
        camera = scenes.random_kinect(rng, farthest=1.9, steepest=steepest)
    else:
        bodies, camera = scenes.clutter(int(rng.integers(2, 15)), rng), scenes.random_kinect(rng, steepest=steepest)
    rgbd = camera.shoot(
        [two_toned(body, rng) if rng.random() < 0.5 else body for body in bodies] + scenes.room(rng), rng
    )
    height, width = rgbd.depth.shape
    blobs = cv2.resize(
        rng.standard_normal((2, height // 14, width // 14), np.float32).transpose(1, 2, 0), (width, height)
    )
    glare = (blobs[..., 0] > rng.uniform(1.0, 2.2)) & (rgbd.labels > 0)
    # Glossy and thin surfaces come out dented by a few millimetres.
    dents = 1 + blobs[..., 1] * (rgbd.labels > 0) * np.float32(rng.uniform(0, 0.003)) * rgbd.depth
    colors = np.roll(_banded(rgbd, camera.pose, rng), rng.integers(-3, 4, 2), axis=(0, 1))
    return replace(rgbd, depth=np.where(glare, np.float32(0), rgbd.depth * dents), colors=colors)


def _twins(rng: Generator) -> list[Body]:
    """Copies of one object with small gaps between them, as goods are set out. Looks cannot tell them apart."""
    body = scenes.random_body(str(rng.choice([*scenes.FLAT_TOPPED, "cup", "bottle", "ball", "bowl"])), rng)
    body = replace(body, yaw=rng.choice([0.0, body.yaw]))
    steps = np.ptp(body.placed().vertices[:, :2], axis=0) + rng.uniform(0.012, 0.08, 2)
    counts = np.minimum([rng.integers(2, 6), rng.integers(1, 4)], np.ceil(0.6 / steps)).astype(int)
    return [replace(body, position=(*(steps * (place - (counts - 1) / 2)), 0.0)) for place in np.ndindex(*counts)]


def _banded(rgbd: RgbdImage, camera_pose: Array, rng: Generator) -> Array:
    """The colours, with some objects printed otherwise above a level line, as cereal boxes are."""
    heights, colors = rgbd.frame().points @ camera_pose[2, :3] + camera_pose[2, 3], rgbd.colors.copy()
    for label in np.flatnonzero(rng.random(rgbd.labels.max()) < 0.2) + 1:
        if (own := (rgbd.labels == label) & (rgbd.depth > 0)).any():
            above = own & (heights > np.quantile(heights[own], rng.uniform(0.2, 0.8)))
            colors[above] = 0.35 * colors[above] + 0.65 * random_color(rng)
    return colors


def two_toned(body: Body, rng: Generator) -> Body:
    """With its inside, its top and its handle, or one side or the upper part, in another colour."""
    mesh = body.mesh
    assert mesh.colors is not None
    centres, normals = mesh.vertices[mesh.faces].mean(axis=1), mesh.area_vectors()
    radii = np.hypot(centres[:, 0], centres[:, 1])
    not_the_outside = ((centres[:, :2] * normals[:, :2]).sum(axis=1) <= 1e-12) | (
        radii > 1.1 * np.abs(centres[:, 1]).max()
    )
    choices = [
        not_the_outside,
        not_the_outside | (centres[:, 0] > 0),
        centres[:, 2] > rng.uniform(0.4, 0.8) * centres[:, 2].max(),
    ]
    color = (235, 235, 230) if rng.random() < 0.5 else random_color(rng)
    colors = np.where(choices[rng.choice(3, p=[0.55, 0.3, 0.15])][:, None], color, mesh.colors).astype(np.uint8)
    return replace(body, mesh=Mesh(mesh.vertices, mesh.faces, colors))

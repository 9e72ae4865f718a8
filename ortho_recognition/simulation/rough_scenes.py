"""Training scenes with the faults of real ones: two-tone objects, glare, and colour that is slightly off its depth."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.mesh import Mesh, cuboid, joined, lathe
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.sensors import with_stereo_noise, with_time_of_flight_noise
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


SENSORS = (None, None, with_stereo_noise, with_stereo_noise, with_time_of_flight_noise)


def rough_image(rng: Generator, scans: Sequence[Mesh] = ()) -> RgbdImage:
    """Clutter, rows of twins, or a few objects that stand apart, through any kind of camera.

    Args:
        scans: Meshes in metres, standing on z = 0, which take the place of some generated shapes.
    """
    kind, steepest = rng.random(), float(rng.choice([58, 58, 88]))
    if kind < 0.2:
        bodies, camera = _twins(rng, scans), scenes.random_kinect(rng, steepest=steepest)
    elif kind < 0.42:
        names = [rng.choice(["pan", "plate", "bowl", "cup"]), *rng.choice(SMALL_THINGS, 4)]
        bodies = scenes.spread_out([scenes.random_body(str(name), rng) for name in names], rng, (0.45, 0.35))
        camera = scenes.random_kinect(rng, farthest=1.9, steepest=steepest)
    elif kind < 0.65:
        bodies, camera = _heap(rng, scans), scenes.random_kinect(rng, farthest=1.1, steepest=88)
    else:
        bodies, camera = scenes.clutter(int(rng.integers(2, 15)), rng), scenes.random_kinect(rng, steepest=steepest)
    if sensor := SENSORS[rng.integers(len(SENSORS))]:
        # These cameras work from nearer than a Kinect does.
        pose = camera.pose.copy()
        pose[:3, 3] *= rng.uniform(0.6, 1.0)
        camera = replace(camera, pose=pose, sensor=sensor)
    table, *room = scenes.room(rng)
    table = replace(table, mesh=table.mesh.painted(random_color(rng) if rng.random() < 0.5 else (150, 110, 75)))
    bodies = [two_toned(body, rng) if body.category != "scan" and rng.random() < 0.5 else body for body in bodies]
    rgbd = camera.shoot([*bodies, table, *room], rng)
    height, width = rgbd.depth.shape
    blobs = cv2.resize(
        rng.standard_normal((2, height // 14, width // 14), np.float32).transpose(1, 2, 0), (width, height)
    )
    glare = (blobs[..., 0] > rng.uniform(1.0, 2.2)) & (rgbd.labels > 0)
    # Glossy and thin surfaces come out dented by a few millimetres.
    dents = 1 + blobs[..., 1] * (rgbd.labels > 0) * np.float32(rng.uniform(0, 0.003)) * rgbd.depth
    colors = np.roll(_banded(rgbd, camera.pose, rng), rng.integers(-3, 4, 2), axis=(0, 1))
    return replace(rgbd, depth=np.where(glare, np.float32(0), rgbd.depth * dents), colors=colors)


def _heap(rng: Generator, scans: Sequence[Mesh]) -> list[Body]:
    """Scans and tools that touch each other."""
    placed: list[Body] = []
    for _ in range(rng.integers(3, 10)):
        mesh = scans[int(rng.integers(len(scans)))] if scans and rng.random() < 0.65 else _tool(rng)
        placed.append(scenes.pushed_against(Body(mesh, "scan", yaw=rng.uniform(0, 2 * np.pi)), placed, rng))
    return placed


def _tool(rng: Generator) -> Mesh:
    """One object of a foot, a grip and a head, in two colours, as a drill or a spray bottle is."""
    colors, height = (random_color(rng), random_color(rng) * rng.choice([0.2, 1.0])), 0.0
    parts = []
    for length, width, rise in ((0.09, 0.06, 0.035), (0.04, 0.033, 0.08), (0.14, 0.045, 0.05)):
        length, width, rise = np.array([length, width, rise]) * rng.uniform(0.7, 1.25, 3)
        part = cuboid(length, width, rise)
        if rng.random() < 0.6:
            rod = lathe([(0, 0), (0.5, 0), (0.5, 1), (0, 1)])
            rod = rod.moved(rotation=scenes.ON_ITS_SIDE[1]).standing() if length > rise else rod
            part = Mesh(rod.vertices * (length, width, rise), rod.faces)
        parts.append(part.painted(colors[rng.integers(2)]).moved((rng.uniform(0, 0.25) * length, 0, height)))
        height += 0.9 * rise
    whole = joined(*parts)
    return (whole.moved(rotation=scenes.ON_ITS_SIDE[0]) if rng.random() < 0.4 else whole).standing()


def _twins(rng: Generator, scans: Sequence[Mesh]) -> list[Body]:
    """Copies of one object side by side, as goods are set out. Looks cannot tell them apart."""
    kind = str(rng.choice([*scenes.FLAT_TOPPED, "can", "can", "cup", "bottle", "ball", "bowl"]))
    body = scenes.random_body(kind, rng)
    body = replace(body, yaw=float(rng.choice([0.0, body.yaw])))
    if scans and rng.random() < 0.2:
        kind, body = "box", Body(scans[int(rng.integers(len(scans)))], "scan")
    # Round things can be told apart when they touch, but flush boxes cannot.
    touching = kind not in scenes.FLAT_TOPPED[:3] and rng.random() < 0.6
    gaps = rng.uniform(0, 0.004, 2) if touching else rng.uniform(0.012, 0.08, 2)
    steps = np.ptp(body.placed().vertices[:, :2], axis=0) + gaps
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

"""Generated rooms with a table. The world's origin is the middle of the table top, z up."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array, yaw_rotation
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.mesh import Mesh, cuboid, lathe
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at
from ortho_recognition.simulation.shapes import SHAPES, generate

FLAT_TOPPED = ("box", "carton", "book", "tin", "can", "canister", "jar")
ON_ITS_SIDE = (np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]), np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]))


def room(rng: Generator, length: float = 1.3, width: float = 1.1) -> list[Body]:
    """A table on a floor, two walls, a sofa and a bin. The camera's side is -y."""
    drop, wood = rng.uniform(0.45, 0.78), (150, 110, 75)
    wall = width / 2 + rng.choice([0.0, rng.uniform(0.9, 1.5)])
    furniture = [
        (cuboid(length, width, 0.03), (0, 0, -0.03), wood),
        (cuboid(0.12, 0.12, drop - 0.03), (0, 0, -drop), wood),
        (cuboid(9, 9, 0.1), (0, 0, -drop - 0.1), (110, 115, 120)),
        (cuboid(9, 0.1, 3), (0, wall + 0.05, -drop), (215, 210, 200)),
        (cuboid(0.1, 9, 3), (-2.3, 0, -drop), (200, 205, 210)),
        (cuboid(0.6, 1.6, 0.42), (-1.7, wall - 0.9, -drop), (70, 80, 120)),
        (cuboid(0.2, 1.6, 0.85), (-2.1, wall - 0.9, -drop), (70, 80, 120)),
        (lathe([(0, 0), (0.1, 0), (0.13, 0.3), (0, 0.3)]), (length / 2 + 0.3, wall - 0.3, -drop), (60, 60, 60)),
    ]
    return [Body(mesh.painted(color), "", position) for mesh, position, color in furniture]


def random_kinect(rng: Generator, farthest: float = 1.45, steepest: float = 58.0) -> Kinect:
    """A camera on the room's open side, as on a robot's head or a tripod. Metres, and degrees down."""
    pose = looking_at(
        (*rng.uniform(-0.05, 0.05, 2), 0.05),
        rng.uniform(0.75, farthest),
        np.radians(rng.uniform(22, steepest)),
        np.radians(rng.uniform(-140, -40)),
        np.radians(rng.uniform(-6, 6)),
    )
    return Kinect(pose)


def random_body(category: str, rng: Generator) -> Body:
    printed = rng.uniform(0.1, 0.7) if rng.random() < (0.75 if category in FLAT_TOPPED else 0.25) else 0.0
    return Body(generate(category, rng), category, yaw=rng.uniform(0, 2 * np.pi), printed=printed)


def spread_out(bodies: Sequence[Body], rng: Generator, half_sides: tuple[float, float] = (0.36, 0.25)) -> list[Body]:
    """Stand the bodies apart, within `half_sides` of the table's middle along x and y."""
    placed: list[Body] = []
    for body in bodies:
        for _ in range(2000):
            candidate = replace(
                body,
                position=(rng.uniform(-half_sides[0], half_sides[0]), rng.uniform(-half_sides[1], half_sides[1]), 0),
            )
            if all(_gap(candidate, other) > 0.03 for other in placed):
                placed.append(candidate)
                break
        else:
            raise InputError(f"there is no room on the table for {len(bodies)} objects")
    return placed


def lineup(categories: Sequence[str], seed: int, frames: int = 3) -> list[RgbdImage]:
    """A few noisy images of up to five objects in a row, left to right."""
    rng = np.random.default_rng(seed)
    bodies = [
        replace(
            random_body(category, rng),
            position=(0.2 * (i - (len(categories) - 1) / 2), 0.1 * (i % 2) - 0.08, 0),
            yaw=0.3,
        )
        for i, category in enumerate(categories)
    ]
    bodies += room(rng)
    kinect = Kinect(looking_at((0, 0, 0.07), 1.1, np.radians(35), np.radians(-90)))
    return [kinect.shoot(bodies, rng) for _ in range(frames)]


def sweep(count: int, frames: int, seed: int, width: int = 640, height: int = 480) -> list[RgbdImage]:
    """A hand-held camera's pass around `count` small objects that stand apart."""
    rng = np.random.default_rng(seed)
    kinds = ("mug", "bottle", "can", "bowl", "carton", "ball", "jar", "cup", "cone")
    columns = int(np.ceil(np.sqrt(count * 1.25)))
    rows = -(-count // columns)
    places = [
        (
            0.2 * (i % columns - (columns - 1) / 2 + i // columns % 2 * 0.4 - 0.2),
            0.24 * (i // columns - (rows - 1) / 2),
            0.0,
        )
        for i in range(count)
    ]
    bodies = [replace(random_body(kinds[i % len(kinds)], rng), position=place) for i, place in enumerate(places)]
    bodies += room(rng)
    poses = (
        looking_at((0, 0, 0.05), 0.75 + 0.14 * columns, np.radians(48), np.radians(-98 + 0.4 * i))
        for i in range(frames)
    )
    return [Kinect(pose, width, height, Kinect.focal * height / Kinect.height).shoot(bodies, rng) for pose in poses]


def clutter(count: int, rng: Generator) -> list[Body]:
    """Objects that touch, lie on their sides, stand on each other and hide each other."""
    placed: list[Body] = []
    bare_tops: list[Body] = []
    for _ in range(count):
        category = str(rng.choice([*FLAT_TOPPED, "box", "carton", "mug", "bowl"] if rng.random() < 0.65 else [*SHAPES]))
        body = random_body(category, rng)
        lying = category in (*FLAT_TOPPED, "bottle") and rng.random() < 0.35
        if lying:
            body = replace(body, mesh=body.mesh.moved(rotation=ON_ITS_SIDE[rng.integers(2)]).standing())
        body = replace(body, mesh=Mesh(body.mesh.vertices * rng.uniform(0.75, 1.2), body.mesh.faces, body.mesh.colors))
        stacked = _on_top(body, bare_tops.pop(), rng) if bare_tops and rng.random() < 0.4 else None
        if stacked is None or any(_collide(stacked, other) for other in placed):
            stacked = pushed_against(body, placed, rng)
        placed.append(stacked)
        if category in (FLAT_TOPPED[:3] if lying else FLAT_TOPPED) and _top(stacked) < 0.2:
            bare_tops.append(stacked)
    return placed


def cluttered_image(rng: Generator) -> RgbdImage:
    """A random camera's view of 2 to 14 objects in clutter."""
    return random_kinect(rng).shoot(clutter(int(rng.integers(2, 15)), rng) + room(rng), rng)


def _on_top(body: Body, support: Body, rng: Generator) -> Body:
    x, y = support.position[:2] + rng.uniform(-0.025, 0.025, 2)
    yaw = support.yaw + rng.normal(0, 0.1) if rng.random() < 0.4 else body.yaw
    return replace(body, position=(x, y, _top(support)), yaw=yaw)


def pushed_against(body: Body, others: Sequence[Body], rng: Generator) -> Body:
    if others and rng.random() < 0.3:
        body = replace(body, yaw=others[-1].yaw + rng.normal(0, 0.05))
    heading, start = yaw_rotation(rng.uniform(0, 2 * np.pi))[0, :2], rng.uniform(-0.06, 0.06, 2)
    outline, taken = _footprint(body), [_footprint(other) for other in others]
    slack = rng.choice([0.0, 0.0, rng.uniform(0, 0.08)])
    for distance in np.arange(0, 3, 0.004):
        if not any(_overlap(outline + 1000 * (start + (distance - slack) * heading), other) for other in taken):
            moved = replace(body, position=(*(start + distance * heading), 0.0))
            if not any(_collide(moved, other) for other in others):
                return moved
    raise InputError(f"there is no room on the table for {len(others) + 1} objects")


def _top(body: Body) -> float:
    return float(body.mesh.vertices[:, 2].max() + body.position[2])


def _footprint(body: Body) -> Array:
    """The convex outline in millimetres, where OpenCV's tolerances suit it."""
    return cv2.convexHull(1000 * body.placed().vertices[:, :2].astype(np.float32))[:, 0]


def _overlap(first: Array, second: Array) -> bool:
    return bool(cv2.intersectConvexConvex(first.astype(np.float32), second)[0] > 0)


def _collide(body: Body, other: Body) -> bool:
    level = body.position[2] < _top(other) - 1e-6 and other.position[2] < _top(body) - 1e-6
    return level and _overlap(_footprint(body), _footprint(other))


def _gap(first: Body, second: Body) -> float:
    radii = (np.linalg.norm(body.mesh.vertices[:, :2], axis=1).max() for body in (first, second))
    return float(np.linalg.norm(np.subtract(first.position, second.position)) - sum(radii))

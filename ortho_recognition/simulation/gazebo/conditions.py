"""Everything that a seed decides: an ordinary table and a perfect robot, or a crowded table and an imperfect one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ortho_recognition.core.arrays import Array, transformed, unit
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.simulation.gazebo.layout import CAMERA_ON_BASE, CAMERA_POSE, REGION, furniture, layout
from ortho_recognition.simulation.kinect import Body, Kinect, with_kinect_noise
from ortho_recognition.simulation.raster import rasterise
from ortho_recognition.simulation.sensors import with_stereo_noise
from ortho_recognition.simulation.shapes import generate

# Never taught. Mugs and goblets are left out, since a pour into one could not be called wrong.
DISTRACTORS = ("can", "jar", "carton", "ball", "cone", "canister", "box", "teapot", "bowl")
CROWDED_REGION = np.array([[0.45, -0.38], [0.85, 0.38]])
LEAST_GAP, TIGHT_GAP = 0.05, 0.06  # metres between outlines: of every pair, and of at least one
MOST_HIDDEN, PARTLY_HIDDEN = 0.3, 0.15  # shares: of the bottle and of each cup, and of at least one object
SHIFTS, LARGEST_TURN = (0.003, 0.005), np.radians(0.5)


@dataclass(frozen=True)
class Conditions:
    """Bodies are in the world's frame.

    Attributes:
        claimed_camera: The camera's pose in base_link as TF gives it. The true one is CAMERA_ON_BASE.
        gripper_speed: Radians a second at the knuckle.
        slider: The share of a trajectory's speed at which the arm runs it.
    """

    objects: dict[str, Body]
    furniture: dict[str, Body] = field(default_factory=furniture)
    claimed_camera: Array = field(default_factory=CAMERA_ON_BASE.copy)
    noise: Callable[..., Array] = with_kinect_noise
    gripper_speed: float = 0.8
    slider: float = 1.0

    def summary(self) -> dict[str, object]:
        turn = Rotation.from_matrix(self.claimed_camera[:3, :3].T @ CAMERA_ON_BASE[:3, :3]).magnitude()
        return {
            "camera_shift_mm": round(1000 * float(np.linalg.norm((self.claimed_camera - CAMERA_ON_BASE)[:3, 3])), 1),
            "camera_turn_degrees": round(float(np.degrees(turn)), 2),
            "gripper_speed": round(self.gripper_speed, 2),
            "slider": round(self.slider, 2),
            "objects": len(self.objects),
        }


def conditions(seed: int, hard: bool = False) -> Conditions:
    if not hard:
        return Conditions(layout(seed))
    rng = np.random.default_rng([seed, 3])
    return Conditions(
        _crowded(rng),
        furniture() | _second_surface(rng),
        miscalibrated(rng.uniform(*SHIFTS), rng.uniform(0, LARGEST_TURN), rng),
        with_stereo_noise,
        gripper_speed=rng.uniform(0.2, 0.4),
        slider=rng.uniform(0.5, 0.9),
    )


def miscalibrated(shift: float, turn: float, rng: Generator) -> Array:
    """The camera's pose, moved by `shift` metres and turned about its own centre by `turn` radians, any way."""
    error = np.eye(4)
    error[:3, :3] = Rotation.from_rotvec(turn * unit(rng.normal(size=3))).as_matrix()
    error[:3, 3] = shift * unit(rng.normal(size=3))
    return CAMERA_ON_BASE @ error


def hidden_shares(objects: dict[str, Body]) -> dict[str, float]:
    """Of each object's outline, as the camera sees it."""
    camera, to_camera = Kinect(width=160, height=120, focal=Kinect.focal / 4), np.linalg.inv(CAMERA_POSE)
    meshes = (body.placed() for body in objects.values())
    depths = np.array(
        [rasterise(transformed(to_camera, mesh.vertices), mesh.faces, camera.K, 120, 160)[0] for mesh in meshes]
    )
    nearest = np.where(depths > 0, depths, np.inf).min(axis=0)
    return {
        name: float((depth > nearest).sum() / (depth > 0).sum()) for name, depth in zip(objects, depths, strict=True)
    }


def _crowded(rng: Generator) -> dict[str, Body]:
    """Nothing here asks whether the arm can serve it."""
    kinds = {
        "bottle": "bottle",
        **{f"cup{number}": "cup" for number in range(rng.choice([1, 2, 2, 3]))},
        "vase": "vase",
    }
    kinds |= {f"distractor{number}": str(rng.choice(DISTRACTORS)) for number in range(rng.integers(2, 5))}
    bodies = {name: Body(generate(kind, rng), kind, yaw=rng.uniform(0, 2 * np.pi)) for name, kind in kinds.items()}
    while True:
        placed, outlines, tightest = dict[str, Body](), list[Array](), np.inf
        for name, body in bodies.items():
            outline, region = _outline(body), REGION if body.category in ("bottle", "cup") else CROWDED_REGION
            for place in rng.uniform(region[0], region[1], (40, 2)):
                if (gap := min((_gap(outline + place, other) for other in outlines), default=np.inf)) >= LEAST_GAP:
                    placed[name], tightest = replace(body, position=(*place, 0.0)), min(gap, tightest)
                    outlines.append(outline + place)
                    break
        if len(placed) == len(bodies) and tightest < TIGHT_GAP:
            hidden = hidden_shares(placed)
            needed = [share for name, share in hidden.items() if kinds[name] in ("bottle", "cup")]
            if max(needed) < MOST_HIDDEN and max(hidden.values()) > PARTLY_HIDDEN:
                return placed


def _outline(body: Body) -> Array:
    """Points along the convex outline, seen from above."""
    corners = cv2.convexHull(body.placed().vertices[:, :2].astype(np.float32))[:, 0]
    return np.linspace(corners, np.roll(corners, 1, axis=0), max(100 // len(corners), 2), endpoint=False).reshape(-1, 2)


def _gap(first: Array, second: Array) -> float:
    is_inside = cv2.pointPolygonTest(cv2.convexHull(second.astype(np.float32)), first.mean(axis=0).tolist(), False) > 0
    return 0.0 if is_inside else float(cdist(first, second).min())


def _second_surface(rng: Generator) -> dict[str, Body]:
    """A shelf on one side of the table, with a thing on it."""
    x, y, top = rng.uniform(0.2, 0.3), rng.choice([-1, 1]) * rng.uniform(0.53, 0.56), rng.uniform(0.12, 0.22)
    parts = {"shelf": (cuboid(0.36, 0.18, 0.02), (x, y, top - 0.02))}
    parts |= {
        f"shelf_side{side}": (cuboid(0.02, 0.18, top - 0.02), (x + 0.34 * side - 0.17, y, 0.0)) for side in (0, 1)
    }
    shelf = {name: Body(mesh.painted((205, 195, 175)), "", place) for name, (mesh, place) in parts.items()}
    return shelf | {"shelf_carton": Body(generate("carton", rng), "", (x + 0.08, y, top))}

"""Check the camera's calibration against the arm that it sees."""

from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ortho_recognition.core.arrays import Array, transformed, unit
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.kinematics import HAND, Arm

SAMPLES_PER_SQUARE_METRE = 40_000
LEAST_SAMPLES, MOST_SAMPLES = 400, 1500  # in view; 400 are the area of a palm
LEAST_COSINE = 0.4  # depth cameras are poor on surfaces that face further away
GATES = np.geomspace(0.12, 0.01, 16)  # metres within which a depth point may match the model, round by round
LEAST_MATCHED = 0.6
# How far a hand-eye calibration is likely to be off (metres, then radians), and how far outlines swell (metres).
PRIOR = np.array([0.004] * 3 + [np.radians(0.4)] * 3 + [0.004])
FIT_DEVIATION = 0.0004  # metres, of the whole fit: neighbouring cells' noise is far from independent
LEAST_DOUBT = 0.003  # metres


class ArmNotSeenError(RefusalError):
    """Too little of the arm is in view, which says nothing about the calibration."""


@dataclass(frozen=True)
class Calibration:
    """Metres, in the base's frame.

    Attributes:
        error: By how much the camera misplaces the arm; NaN if that was not measured.
        correction: 4x4. It takes what the camera reports to where that is.
        least_doubt: What may remain of the error anywhere.
        place: The middle of the part of the arm that was seen.
        lever: What may remain of the error, for each metre from `place`.
    """

    error: float = np.nan
    correction: Array = field(default_factory=lambda: np.eye(4))
    least_doubt: float = LEAST_DOUBT
    place: Array = field(default_factory=lambda: np.zeros(3))
    lever: float = 0.0

    def doubt_at(self, point: Array) -> float:
        """How far sideways a corrected point may still be off."""
        return float(np.hypot(self.least_doubt, self.lever * np.linalg.norm(point - self.place)))

    def require_within(self, limit: float) -> None:
        if self.error > limit:
            raise RefusalError(
                f"the camera's calibration is {1000 * self.error:.0f} mm off at the arm, "
                f"and {1000 * limit:.0f} mm is the limit: calibrate it again"
            )


def measure_calibration(arm: Arm, joints: Array, view: DepthView) -> Calibration:
    """Fit the depth to the arm's links, at rest at `joints`, by point-to-plane ICP."""
    model, normals = _facing_the_camera(arm, joints, view)
    if len(model) < LEAST_SAMPLES:
        raise ArmNotSeenError("the camera sees too little of the arm to check its calibration")
    model, normals = (values[:: len(model) // MOST_SAMPLES + 1] for values in (model, normals))
    rays = model - view.eye
    # Stereo matching swells every outline, which is no fault of the calibration: the last unknown takes that up.
    swelling = -np.linalg.norm(np.cross(normals, unit(rays)), axis=1)
    slopes = np.column_stack([normals, np.cross(rays, normals), swelling])
    low, high = model.min(axis=0) - GATES[0], model.max(axis=0) + GATES[0]
    tree = KDTree(view.points[((view.points > low) & (view.points < high)).all(axis=1)])
    unknowns, correction = np.zeros(7), np.eye(4)
    for gate in GATES:
        gaps, nearest = tree.query(transformed(np.linalg.inv(correction), model), distance_upper_bound=gate)
        if not (matched := np.isfinite(gaps)).any():
            break
        misses = (normals[matched] * (transformed(correction, tree.data[nearest[matched]]) - model[matched])).sum(
            axis=1
        )
        misses += swelling[matched] * unknowns[6]
        weighted = slopes[matched].T / (1 + (3 * misses / gate) ** 2) / (matched.sum() * FIT_DEVIATION**2)
        unknowns -= np.linalg.solve(
            weighted @ slopes[matched] + np.diag(PRIOR**-2), weighted @ misses + unknowns / PRIOR**2
        )
        correction[:3, :3] = Rotation.from_rotvec(unknowns[3:6]).as_matrix()
        correction[:3, 3] = view.eye + unknowns[:3] - correction[:3, :3] @ view.eye
    if matched.mean() < LEAST_MATCHED:
        raise RefusalError(
            f"only {matched.mean():.0%} of the arm is where the camera should see it: "
            "the camera's calibration is far off, or something covers the arm"
        )
    place = model.mean(axis=0)
    shift = transformed(correction, place) - place
    # From one place, a camera that is shifted is hard to tell from one that is turned. The two differ elsewhere.
    lever = float(np.hypot(*shift[:2]) / np.linalg.norm(place - view.eye))
    return Calibration(float(np.linalg.norm(shift)), correction, LEAST_DOUBT, place, lever)


def _facing_the_camera(arm: Arm, joints: Array, view: DepthView) -> tuple[Array, Array]:
    """Points and normals of the links, where nothing should hide them and the camera has depth."""
    parts = list(zip(arm.body_poses(joints[None]), link_samples(arm), strict=False))
    points = np.vstack([transformed(pose[0], samples[:, :3]) for pose, samples in parts])
    normals = np.vstack([samples[:, 3:] @ pose[0, :3, :3].T for pose, samples in parts])
    cells, depths = view.project(points)
    nearest = np.full(view.depth.shape, np.inf, np.float32)
    np.minimum.at(nearest.ravel(), cells[cells >= 0], depths[cells >= 0].astype(np.float32))
    in_front = depths < cv2.erode(nearest, np.ones((3, 3), np.uint8)).ravel()[cells] + 0.02
    facing = (normals * unit(view.eye - points)).sum(axis=1) > LEAST_COSINE
    shown = in_front & facing & (view.beyond(points) > -GATES[0])
    return points[shown], normals[shown]


@cache
def link_samples(arm: Arm) -> list[Array]:
    """For each body but the hand, whose fingers move: rows of a point and its normal, in the body's frame."""
    rng, found = np.random.default_rng(0), []
    for mesh in arm.meshes[:HAND]:
        vectors = mesh.area_vectors()
        faces = np.repeat(
            np.arange(len(vectors)), rng.poisson(np.linalg.norm(vectors, axis=1) / 2 * SAMPLES_PER_SQUARE_METRE)
        )
        points = np.einsum("nk,nkd->nd", rng.dirichlet([1, 1, 1], len(faces)), mesh.vertices[mesh.faces[faces]])
        found.append(np.hstack([points, unit(vectors[faces])]))
    return found

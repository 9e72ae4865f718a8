"""Space that the camera cannot vouch for, as points that the planner keeps clear of."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.perception.surfaces.blind_spots import NARROWEST

SPACING = 0.015  # metres along a ray
TALLEST = 0.35  # metres, of a thing that returns no depth
THICKNESS = 0.075  # metres, by which a thing is taken to go on behind its front
SEEN_THROUGH = 0.03  # metres
RING = 3  # cells around a hole, in which lies what it stands on
SECTORS = 360


def behind(points: Array, eye: Array, length: float) -> Array:
    """The space that (N, 3) points hide from the eye, as far as `length` metres."""
    steps = np.arange(SPACING, length + SPACING / 2, SPACING)
    return (points + steps[:, None, None] * unit(points - eye)).reshape(-1, 3)


def hidden_space(points: Array, view: DepthView, length: float, level: float) -> Array:
    """Where more may be, within `length` metres behind (N, 3) points: their own backs, and what stands on the table.

    Nothing stands at a place if the camera sees clear through the column under it, down to the table's `level`.
    """
    farther = behind(points + THICKNESS * unit(points - view.eye), view.eye, length - THICKNESS)
    for share in (0.75, 0.5, 0.25):
        under = np.column_stack([farther[:, :2], level + share * (farther[:, 2] - level)])
        farther = farther[~(view.beyond(under) > SEEN_THROUGH)]
    return np.vstack([behind(points, view.eye, THICKNESS), farther])


def with_backs(points: Array, eye: Array) -> Array:
    """The (N, 3) points of a thing's front, and the rest of it if it is as thick as a forearm."""
    return np.vstack([points, behind(points[::2], eye, THICKNESS)])


def blind_spots(view: DepthView, arm_spheres: Array) -> Array:
    """(N, 3) points: the nearest that a clear or black thing could be, in each wide hole in the depth.

    Such a thing stands on what is seen at the hole's edge, so it is no nearer than that edge, in the same direction.
    The arm, given as rows of x, y, z and radius, has black parts and casts holes of its own.
    """
    is_arm, missing = view.silhouette(arm_spheres), view.depth == 0
    # Many cameras leave a band along a side of the picture empty. It is out of view, not blind.
    in_view = (missing.mean(axis=0) < 0.9) & (missing.mean(axis=1) < 0.9)[:, None]
    speckless = cv2.medianBlur((missing & in_view & ~is_arm).astype(np.uint8), 5)
    side = int(NARROWEST * view.K[0, 0]) | 1
    wide = cv2.morphologyEx(speckless, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    # A clear bottle's neck is as narrow as the projector's shadows.
    holes = cv2.dilate(wide, np.ones((4 * side, 4 * side), np.uint8)) & speckless
    count, labels = cv2.connectedComponents(cv2.dilate(holes, np.ones((2 * RING + 1,) * 2, np.uint8)))
    near_hole = labels > 0
    rays, depths, in_hole = view.rays[near_hole], view.depth[near_hole], holes[near_hole] > 0
    sectors = (np.arctan2(rays[:, 1], rays[:, 0]) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    groups, outward = labels[near_hole] * SECTORS + sectors, np.hypot(rays[:, 0], rays[:, 1])
    edge = (depths > 0) & ~in_hole & ~is_arm[near_hole]
    nearest = np.full(count * SECTORS, np.inf)
    np.minimum.at(nearest, groups[edge], (depths * outward)[edge])
    feet = edge & (depths * outward <= nearest[groups])
    foot_heights = np.full(count * SECTORS, -np.inf)
    foot_heights[groups[feet]] = (depths * rays[:, 2])[feet]
    in_hole &= np.isfinite(nearest[groups])
    fronts = rays[in_hole] * (nearest[groups] / np.maximum(outward, 1e-6))[in_hole, None]
    return view.eye + fronts[fronts[:, 2] < foot_heights[groups[in_hole]] + TALLEST]

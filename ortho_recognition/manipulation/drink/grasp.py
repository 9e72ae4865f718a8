"""Where the fingers may take a bottle: on its straight side, under its shoulder, and with room to spare."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.motions import hand_poses
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop

OPENING, NARROWEST = 0.085, 0.025  # metres between the pads
FIT_DOUBT = 0.003  # metres by which the axis may be misplaced, even by a well calibrated camera
LOWEST = 0.09  # metres over the table, for the wrist to clear it
BEST_SHARE, HIGHEST_SHARE = 0.45, 0.56  # of the bottle's height: far from its centre of mass, it turns in the fingers
PITCHES, TURNS = np.radians([0, 25, 33]), np.radians(np.arange(-140, 141, 7))  # turns from the line out of the base
PALM_DEPTH, PALM_EDGE = 0.045, 0.0095  # metres from the middle of the pads, and from the palm's middle to its edge
PALM_GAP, LONGEST_LEAD = 0.007, 0.008
SLICE = 0.01
BAND = 2  # slices on each side of the grasp that must be straight: the pads are 22 mm wide
STRAIGHT = 0.004  # metres by which the radius may vary there
NECK = 0.7  # of the widest radius. A can that was never taught is easily taken for a bottle
LEAST_POINTS = 6  # in a slice


@dataclass(frozen=True)
class Grip:
    """`heights` are those at which the bottle may be held, in the base's frame and best first."""

    bottle: SeenObject
    heights: list[float]

    def waypoints(self) -> Array:
        """Every way to hold it, best first. A hand that points down a little keeps its wrist over the clutter."""
        place, found = self.bottle.box.centre[:2], []
        for (rank, height), pitch, turn in product(enumerate(self.heights), PITCHES, TURNS):
            # Pitch brings the palm's upper edge towards the bottle, so the fingers reach less far around it.
            palm = PALM_DEPTH * np.cos(pitch) - PALM_EDGE * np.sin(pitch)
            if (lead := max(self.bottle.radius + PALM_GAP - palm, 0) / np.cos(pitch)) <= LONGEST_LEAD:
                waypoint = [*place, height, np.arctan2(place[1], place[0]) + turn, 0, pitch, lead]
                found.append((abs(turn) + pitch + rank / 2, waypoint))
        return np.array([waypoint for _, waypoint in sorted(found)])

    def held(self, waypoint: Array) -> Array:
        """Spheres that cover the bottle, as rows of x, y, z and radius in the frame of the hand that takes it there."""
        bottle = self.bottle
        heights = np.linspace(bottle.bottom + bottle.radius, bottle.top - bottle.radius, 12)
        centres = np.array([[*waypoint[:2], height] for height in heights])
        in_hand = transformed(np.linalg.inv(hand_poses(waypoint[None])[0]), centres)
        return np.column_stack([in_hand, np.full(len(heights), 1.15 * bottle.radius)])


def choose_grip(seen: Tabletop, settings: DrinkSettings) -> Grip:
    """On the surest bottle that can be held. Raises RefusalError if none can."""
    faults = []
    for bottle in seen.bottles(settings):
        try:
            _require_room(bottle, float(np.hypot(seen.calibration.doubt_at(bottle.box.centre), FIT_DOUBT)))
            return Grip(bottle, _heights(bottle, seen.points, settings))
        except RefusalError as fault:
            faults.append(f"{bottle.category} {bottle.id} {fault}")
    raise RefusalError(f"there is no usable {settings.bottle}: {'; '.join(faults)}")


def _require_room(bottle: SeenObject, doubt: float) -> None:
    if not NARROWEST <= (width := 2 * bottle.radius) <= (widest := OPENING - 2 * doubt):
        raise RefusalError(
            f"is {1000 * width:.0f} mm wide, and with its place known to {1000 * doubt:.0f} mm "
            f"the gripper takes {1000 * NARROWEST:.0f} to {1000 * widest:.0f} mm"
        )


def _heights(bottle: SeenObject, points: Array, settings: DrinkSettings) -> list[float]:
    radii, tall = _profile(bottle, points), bottle.box.size[2]
    heights = SLICE * np.arange(len(radii) + 1)
    if np.isnan(radii).all():
        raise RefusalError("is hidden")
    widest = np.nanquantile(radii, 0.8)
    shoulder = heights[np.flatnonzero(radii > widest - STRAIGHT)[-1]]
    if not (settings.any_shape or np.count_nonzero(radii[heights[:-1] >= shoulder] < NECK * widest) >= BAND):
        raise RefusalError("shows no neck")
    usable = []
    for index, height in enumerate(heights):
        band = radii[max(index - BAND, 0) : index + BAND]
        is_low = (
            LOWEST - 1e-6 <= height <= min(max(HIGHEST_SHARE * tall, LOWEST + 1e-6), shoulder - BAND * SLICE + 1e-6)
        )
        if is_low and np.ptp(band) < STRAIGHT and band.min() > widest - 1.5 * STRAIGHT:
            usable.append(float(height))
    if not usable:
        raise RefusalError(
            f"shows no straight side between {100 * LOWEST:.0f} cm up and its shoulder, at {100 * shoulder:.0f} cm"
        )
    best = min(usable, key=lambda height: abs(height - BEST_SHARE * tall))
    # A higher hand clears more of what stands around.
    return [bottle.bottom + height for height in (best, usable[-1])[: 1 + (usable[-1] > best + 1.5 * SLICE)]]


def _profile(bottle: SeenObject, points: Array) -> Array:
    """The radius in each slice from the bottom up; NaN where too little is seen."""
    distances = bottle.from_axis(points)
    near = distances < bottle.radius + 0.01
    slices = np.floor((points[near, 2] - bottle.bottom) / SLICE)
    groups = (distances[near][slices == index] for index in range(int(bottle.box.size[2] / SLICE)))
    return np.array([np.median(group) if len(group) >= LEAST_POINTS else np.nan for group in groups])

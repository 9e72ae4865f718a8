"""Which way is up, and which of a frame's surfaces are furniture, walls or the floor."""

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.surfaces.feet import surface_under_feet
from ortho_recognition.perception.surfaces.levels import LEVEL_SURFACE, level_surfaces, past_glare
from ortho_recognition.perception.surfaces.outlines import Surface, faces_of
from ortho_recognition.perception.surfaces.planes import Blocks, coarsen, find_planes
from ortho_recognition.perception.surfaces.survey import MAX_OBJECT_HEIGHT, Survey, survey
from ortho_recognition.perception.workspace import Workspace

FURNITURE_HEIGHT = 0.15  # metres over another surface
FURNITURE_AREA = 0.1  # square metres
FURNITURE_LENGTH = 0.5  # metres
TALLEST_SHELF = 0.5
WALL_LENGTH = 0.6
SQUARE = 0.3  # cosine under which two surfaces are at right angles
ENOUGH_OBJECTS = 4  # more make a surface no likelier to be the main one
FACING_SHARE = 0.12  # of the blocks with depth
WELL_SEEN = 150  # blocks; on such a surface even flat things are looked for
UPRIGHT_CAMERA = 0.3  # cosine between a surface's normal and the top of the image


class Layout(NamedTuple):
    """The level surfaces that are no object's top, highest first.

    Attributes:
        main: The one that the camera seems to be there for.
        occupied: Those over which something rises.
        tilt: If up was given and there is no surface, the degrees by which the largest flat face is off level.
    """

    surfaces: list[Surface]
    main: Surface | None
    occupied: list[Surface]
    tilt: float = 0.0


def find_layout(frame: Frame, up: Array | None = None, workspace: Workspace | None = None) -> Layout:
    """`up` and `workspace` are relative to the optical frame."""
    blocks = coarsen(frame.grid)
    allowed = blocks.points[..., 2] > 0
    if workspace is not None:
        allowed &= workspace.contains(blocks.points, margin=0.05)
        blocks.normals[~allowed] = 0
    faces = [face for plane in find_planes(blocks) for face in faces_of(plane, blocks)]
    best: tuple[float, Layout] = (0.0, Layout([], None, []))
    for direction in _ways_up(faces, blocks, up):
        levels = level_surfaces(frame, blocks, direction, allowed)
        kept = [each for each in levels if not any(_is_an_objects_top(each, lower) for lower in levels)]
        if up is None and -direction[1] < UPRIGHT_CAMERA:
            # Only its size can tell a surface under the camera from the side of a thing in front of it.
            kept = kept if any(len(each.blocks) > FACING_SHARE * allowed.sum() for each in kept) else []
        surveys = [survey(each, blocks) for each in kept]
        kept = [
            replace(
                past_glare(each, blocks) if seen.objects else each,
                walls=np.reshape([face.from_optical[2] for face in faces if _is_wall(face, each)], (-1, 4)),
                is_floor=not seen.is_raised and _is_floor(each, kept),
                sensor_from_optical=frame.sensor_from_optical,
            )
            for each, seen in zip(kept, surveys, strict=True)
        ]
        scores = [_score(each, seen) * (0.02 if each.is_floor else 1) for each, seen in zip(kept, surveys, strict=True)]
        if max(scores, default=0) > best[0]:
            occupied = [
                each
                for each, seen in zip(kept, surveys, strict=True)
                if seen.objects or (len(each.blocks) >= WELL_SEEN and not seen.is_bare)
            ]
            highest_first = sorted(kept, key=lambda each: each.from_optical[2, 3] - each.rim)
            best = max(scores), Layout(highest_first, kept[int(np.argmax(scores))], occupied)
    layout = best[1]
    is_doubtful = layout.main is None or not layout.occupied or (up is None and -layout.main.up[1] < UPRIGHT_CAMERA)
    if is_doubtful and (unseen := surface_under_feet(frame.grid, blocks, faces, up)) is not None:
        unseen = replace(unseen, sensor_from_optical=frame.sensor_from_optical)
        return Layout([unseen], unseen, [unseen])
    if layout.main is None and up is not None and faces and faces[0].up @ up < LEVEL_SURFACE:
        return layout._replace(tilt=math.degrees(math.acos(max(float(faces[0].up @ up), -1))))
    return layout


def _ways_up(faces: list[Surface], blocks: Blocks, given: Array | None) -> list[Array]:
    """The normal of the likeliest face. If nothing stands on that, two walls may tell better."""
    if given is not None:
        return [next((face.up for face in faces if face.up @ given > LEVEL_SURFACE), given)]
    if not faces:
        return []
    surveys = [survey(face, blocks) for face in faces]
    tops = [face for face, seen in zip(faces, surveys, strict=True) if seen.is_raised and _looks_like_a_table(face)]
    scores = [
        # Nothing is seen behind a wall, and tables stand at right angles to it.
        _score(face, seen) * (0.1 if not seen.is_raised and any(abs(face.up @ top.up) < SQUARE for top in tops) else 1)
        for face, seen in zip(faces, surveys, strict=True)
    ]
    best = int(np.argmax(scores))
    ways = [next(face.up for face in faces if face.up @ faces[best].up > LEVEL_SURFACE)]
    if -ways[0][1] < UPRIGHT_CAMERA and surveys[best].objects < 2:
        corners = (np.cross(a.up, b.up) for a, b in combinations(faces, 2) if abs(a.up @ b.up) < SQUARE)
        ways += [unit(-np.sign(line[1]) * line) for line in corners if abs(line[1]) > 0.7][:1]
    return ways


def _looks_like_a_table(face: Surface) -> bool:
    return -face.up[1] > UPRIGHT_CAMERA and face.area > FURNITURE_AREA


def _score(surface: Surface, seen: Survey) -> float:
    """How likely objects are to be put on a surface: its size in the image, times a factor for each sign of it."""
    looks_level = -surface.up[1] > UPRIGHT_CAMERA  # most cameras are upright
    for_objects = 0.2 + min(seen.objects, ENOUGH_OBJECTS)
    return float(np.sqrt(len(surface.blocks)) * for_objects * (1 + seen.is_raised) * (4 if looks_level else 1))


def _is_furniture_over(upper: Surface, lower: Surface) -> bool:
    is_large = upper.area >= FURNITURE_AREA or upper.length >= FURNITURE_LENGTH
    return is_large and bool(upper.corners_in(lower)[:, 2].mean() > FURNITURE_HEIGHT)


def _is_an_objects_top(upper: Surface, lower: Surface) -> bool:
    if upper is lower or upper.rim or upper.area > lower.area:
        return False
    middle = upper.corners_in(lower).mean(axis=0)
    is_on_it = -0.02 < middle[2] < MAX_OBJECT_HEIGHT and lower.beyond(middle) < 0.1
    return bool(is_on_it) and not _is_furniture_over(upper, lower)


def _is_floor(surface: Surface, others: list[Surface]) -> bool:
    """Furniture stands on a floor, and is higher over it, or covers less of it, than a shelf over the shelf below."""
    above = [other for other in others if _is_furniture_over(other, surface)]
    corners = [surface.corners_in(other) for other in above]
    return bool(above) and all(
        other.beyond(below).max() > 0.3 or below[:, 2].mean() < -TALLEST_SHELF
        for other, below in zip(above, corners, strict=True)
    )


def _is_wall(face: Surface, surface: Surface) -> bool:
    """A wall has the whole surface before it, and is long, or as long as the surface."""
    if abs(face.up @ surface.up) > (0.5 if surface.rim else SQUARE):
        return False
    if min(surface.corners_in(face)[:, 2].tolist()) < -0.06:
        return False
    x, y = (surface.from_optical[:2, :3] @ face.up).tolist()
    along, corners = (y / math.hypot(x, y), -x / math.hypot(x, y)), face.corners_in(surface)
    as_long = _span(corners[:, :2] @ along) > max(0.7 * _span(surface.outline @ along), 0.25)
    return as_long or max(map(_span, corners.T)) > WALL_LENGTH


def _span(few: Array) -> float:
    values = few.tolist()
    return float(max(values) - min(values))

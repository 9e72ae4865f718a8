"""Which segment of a new frame is which track's object. Geometry and looks decide, never the label."""

from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.perception.objects.signature import Signature
from ortho_recognition.perception.scene import Segment
from ortho_recognition.perception.tracking.camera_motion import camera_motion
from ortho_recognition.perception.tracking.track import Track

UNMOVED_DISTANCE = 0.03  # metres
FOLLOW_DISTANCE = 0.06  # metres from where an object was expected
CARRY_DISTANCE = 0.6  # metres that an object may have been carried
RECOGNISABLE = 0.6  # difference of signatures, for an object that was carried or has been out of sight
DOUBT_SECONDS = 0.3  # for so long, a change may be a fault of the segmentation
LOST_AFTER = 3.0  # seconds
CONSTELLATION = 3  # so many objects, found as they stood to each other, are no coincidence


class Matching(NamedTuple):
    """`motion` (4x4) takes the tracks' boxes into the new frame. After a cut, most objects in view are gone."""

    pairs: dict[Track, Segment]
    motion: Array
    is_cut: bool


def match(tracks: list[Track], segments: list[Segment], before: float, now: float) -> Matching:
    """`before` and `now` are the times of the previous frame and of this one."""
    if not tracks or not segments:
        return Matching({}, np.eye(4), is_cut=False)
    in_view = np.array([before - track.last_seen < DOUBT_SECONDS for track in tracks])
    trusted = np.array([bool(track.id) for track in tracks])
    differences = _differences(tracks, segments)
    alike = differences < np.where(in_view, 1.0, RECOGNISABLE)[:, None]

    old, new = (np.array([each.box.centre for each in group]) for group in (tracks, segments))
    motion = camera_motion(old, new, alike, tracks[0].box.pose[:3, 2], segments[0].box.pose[:3, 2])
    distances, slack = _distances(transformed(motion, old), new), _slack(tracks, segments)
    # Where a bad frame has given an object a second track, the established one wins it back.
    young = np.array([not track.id or before - track.first_seen < DOUBT_SECONDS for track in tracks])
    costs = distances / FOLLOW_DISTANCE + differences + 2 * young[:, None]
    followed = _cheapest_pairs(costs, alike & (distances < FOLLOW_DISTANCE + slack))

    expected = [row for row, track in enumerate(tracks) if track.id and track.last_seen == before]
    most_are_gone = sum(row not in followed for row in expected) > max(len(expected) // 2, 1)
    is_cut = most_are_gone and len(followed) < CONSTELLATION
    if is_cut or now - before > LOST_AFTER:
        # Nothing links the two frames, so a look-alike somewhere else is another object.
        motion, distances = np.eye(4), _distances(old, new)
        pairs = _cheapest_pairs(distances + 2 * young[:, None], alike & (distances < UNMOVED_DISTANCE + slack))
    else:
        # After a long time out of sight, only a look-alike in the very same place is surely the same.
        trusted &= np.array([now - track.last_seen < LOST_AFTER for track in tracks])
        carried = trusted[:, None] & (differences < RECOGNISABLE) & (distances < CARRY_DISTANCE)
        carried[list(followed), :] = carried[:, list(followed.values())] = False
        pairs = followed | _cheapest_pairs(costs, carried)
    return Matching({tracks[row]: segments[column] for row, column in pairs.items()}, motion, is_cut)


def _differences(tracks: list[Track], segments: list[Segment]) -> Array:
    """(tracks, segments): from each track's usual looks or its latest, whichever are nearer."""
    now = [segment.signature for segment in segments]
    from_usual = Signature.differences(now, [track.signature for track in tracks])
    from_latest = Signature.differences(now, [track.segment.signature for track in tracks])
    return np.minimum(from_usual, from_latest).T


def _distances(old: Array, new: Array) -> Array:
    return np.linalg.norm(old[:, None] - new, axis=2)


def _slack(tracks: list[Track], segments: list[Segment]) -> Array:
    """The centre of a partly hidden object shifts by up to half its size."""
    hidden = np.add.outer([track.signature.hidden for track in tracks], [each.signature.hidden for each in segments])
    return np.array([track.box.size.max() / 2 for track in tracks])[:, None] * np.minimum(8 * hidden, 1)


def _cheapest_pairs(costs: Array, allowed: Array) -> dict[int, int]:
    """Rows to columns, each used once."""
    pairs, free = {}, allowed.copy()
    while free.any():
        row, column = divmod(int(np.where(free, costs, np.inf).argmin()), costs.shape[1])
        pairs[row] = column
        free[row, :] = free[:, column] = False
    return pairs

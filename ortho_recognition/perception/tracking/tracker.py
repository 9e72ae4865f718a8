"""Keep each physical object's id from frame to frame. Tracks are matched by geometry and looks, never by label."""

import itertools
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.perception.objects.signature import Signature
from ortho_recognition.perception.scene import Scene, Segment
from ortho_recognition.perception.tracking.camera_motion import camera_motion

FOLLOW_DISTANCE = 0.06  # metres from where an object was expected
RECOGNISABLE = 0.6  # difference of signatures under which a lost object is found again at any distance...
SWAP_DISTANCE = 0.6  # ...up to this many metres
SURELY_THE_SAME = 0.35
LOST_AFTER = 3.0  # seconds
DOUBT_SECONDS = 0.3
SURE_CELLS = 50
NEW_VIEW_ANGLE = np.radians(8)
NEW_VIEW_DIFFERENCE = 0.6
NEW_VIEW_AREA = 0.25
NEW_VIEW_SECONDS = 0.2
MAX_LOST_TRACKS = 100


@dataclass(eq=False)
class Track:
    """One physical object. `box` is in the sensor's latest frame, and `id` is 0 until the track is trusted."""

    segment: Segment
    box: Box
    signature: Signature
    first_seen: float
    last_seen: float
    id: int = 0
    uuid: str = field(default_factory=lambda: str(uuid.uuid4()))
    _shown: tuple[Array, Signature, float] | None = None

    def has_new_view(self) -> bool:
        """Whether the object, or the side of it that the camera sees, has changed since `take_view`."""
        if self._shown is None:
            return True
        direction, signature, when = self._shown
        now = self.segment.signature
        return self.last_seen - when >= NEW_VIEW_SECONDS and bool(
            direction @ self._view_direction() < np.cos(NEW_VIEW_ANGLE)
            or abs(np.log(now.area / signature.area)) > NEW_VIEW_AREA
            or now.difference(signature) > NEW_VIEW_DIFFERENCE
        )

    def take_view(self) -> ObjectCloud:
        self._shown = self._view_direction(), self.segment.signature, self.last_seen
        return self.cloud

    def forget_view(self) -> None:
        self._shown = None

    @property
    def cloud(self) -> ObjectCloud:
        cloud = self.segment.cloud
        cloud.uuid = self.uuid
        return cloud

    def _view_direction(self) -> Array:
        return np.asarray(self.box.centre @ self.box.pose[:3, :3] / np.linalg.norm(self.box.centre))


class Tracker:
    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.ids = ids or itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Drop every track. Their ids are not used again."""
        self._tracks: list[Track] = []
        self._time = -np.inf
        self._sensor_pose: Array | None = None

    def update(self, scene: Scene, time: float, sensor_pose: Array | None = None) -> list[Track]:
        """The tracks in view, by id. `time` is in seconds; `sensor_pose` takes the sensor's frame to a fixed one."""
        if time < self._time:
            self.reset()
        # A frame that is repeated, as by a paused bag, still has to settle doubts.
        head_start = DOUBT_SECONDS / 3 if time == self._time else 0.0
        recent = [t for t in self._tracks if t.last_seen == self._time or (t.id and time - t.last_seen < LOST_AFTER)]
        tracks = sorted(recent, key=lambda track: -track.last_seen)[: len(scene.segments) + MAX_LOST_TRACKS]
        in_view = [track for track in tracks if track.id and self._time - track.last_seen < DOUBT_SECONDS]
        if sensor_pose is not None and self._sensor_pose is not None:
            _move(tracks, np.linalg.inv(sensor_pose) @ self._sensor_pose)

        matches = _match(tracks, scene.segments)
        occupied = [track.box for track in matches if track.id]
        for track, segment in matches.items():
            if track.id and track not in in_view:
                _welcome_back(track, segment)
            _follow(track, segment, time)
        missing = [track for track in in_view if track not in matches]
        is_same_scene = len(missing) <= max(len(in_view) // 2, 1) and bool(in_view)
        followed = {id(segment) for segment in matches.values()}
        tracks += [Track(s, s.box, s.signature, time, time) for s in scene.segments if id(s) not in followed]

        standing_in: set[Track] = set()
        for track in [track for track in tracks if not track.id and track.last_seen == time]:
            track.first_seen -= head_start
            # Something new where an object just was may be that object, badly segmented for a frame or two.
            displaced = [other for other in missing if _overlap(track.box, other.box)]
            fragment = any(_overlap(track.box, box) for box in occupied)
            doubtful = is_same_scene and (displaced or fragment or len(track.segment.cells) < SURE_CELLS)
            if doubtful and time - track.first_seen < DOUBT_SECONDS:
                standing_in.update(displaced)
            else:
                track.id = next(self.ids)
        for track in missing:
            track.last_seen -= head_start
        self._tracks, self._time, self._sensor_pose = tracks, time, sensor_pose
        return sorted((t for t in tracks if t.id and (t.last_seen == time or t in standing_in)), key=lambda t: t.id)


def _match(tracks: list[Track], segments: list[Segment]) -> dict[Track, Segment]:
    if not tracks or not segments:
        return {}
    differences = Signature.differences([s.signature for s in segments], [t.signature for t in tracks]).T
    centres = np.array([segment.box.centre for segment in segments])
    ups = tracks[0].box.pose[:3, 2], segments[0].box.pose[:3, 2]
    _move(tracks, camera_motion(np.array([track.box.centre for track in tracks]), centres, differences < 1, *ups))
    distances = np.linalg.norm(np.array([track.box.centre for track in tracks])[:, None] - centres, axis=2)

    # The centre of a partly hidden object shifts by up to half its size.
    slack = np.array([track.box.size.max() / 2 for track in tracks])[:, None] * np.minimum(
        8 * np.add.outer([t.signature.hidden for t in tracks], [s.signature.hidden for s in segments]), 1
    )
    nearby = (distances < FOLLOW_DISTANCE + slack) & (differences < 1)
    moved = (distances < SWAP_DISTANCE) & (differences < RECOGNISABLE)
    untrusted = np.array([[not track.id] for track in tracks])
    costs = np.where(nearby, 0, 10) + distances / FOLLOW_DISTANCE + differences + 2 * untrusted
    matches: dict[Track, Segment] = {}
    free = nearby | (moved & ~untrusted)
    while free.any():
        row, column = np.unravel_index(np.where(free, costs, np.inf).argmin(), costs.shape)
        matches[tracks[row]] = segments[column]
        free[row, :] = free[:, column] = False
    return matches


def _move(tracks: list[Track], motion: Array) -> None:
    for track in tracks:
        track.box = track.box.moved(motion)


def _welcome_back(track: Track, segment: Segment) -> None:
    """Out of sight it may have been swapped for a look-alike. In doubt, its old views and lessons are not its own."""
    track.forget_view()
    if segment.signature.difference(track.signature) > SURELY_THE_SAME:
        track.uuid = str(uuid.uuid4())


def _follow(track: Track, segment: Segment, time: float) -> None:
    track.segment, track.box, track.last_seen = segment, segment.box.turned_like(track.box), time
    # While it is hidden, its last clear looks are the better thing to know it by.
    if segment.signature.hidden <= track.signature.hidden + 0.02:
        track.signature = segment.signature


def _overlap(first: Box, second: Box) -> bool:
    """Whether either box holds the other's centre."""
    return bool(first.distances(second.centre) < 0.01 or second.distances(first.centre) < 0.01)

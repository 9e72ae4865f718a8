"""Keep each physical object's id from frame to frame. In doubt an object gets a new id, never another's."""

import itertools
from collections.abc import Iterator

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.perception.objects.signature import same_surface
from ortho_recognition.perception.scene import Scene, Segment
from ortho_recognition.perception.tracking.hiding import is_another_view, is_hidden
from ortho_recognition.perception.tracking.matching import DOUBT_SECONDS, LOST_AFTER, match
from ortho_recognition.perception.tracking.track import Track

REPEAT_SECONDS = 0.1  # that pass with a repeated frame, as of a paused bag, so that doubts still get settled
SURE_CELLS = 50
HALF_HIDDEN = 0.15  # share of an outline
MAX_LOST_TRACKS = 100


class Tracker:
    """After each update, `hidden` holds the tracks whose place is blocked from view."""

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.ids = ids or itertools.count(1)
        self._now = self._view_began = 0.0
        self.reset()

    def reset(self) -> None:
        """Drop every track. Their ids are not used again."""
        self._tracks: list[Track] = []
        self._stamp: float | None = None
        self._sensor_pose: Array | None = None
        self._grid: Array | None = None
        self.hidden: list[Track] = []

    def update(self, scene: Scene, stamp: float, sensor_pose: Array | None = None) -> list[Track]:
        """The tracks in view, by id. `stamp` is in seconds; `sensor_pose` takes the sensor's frame to a fixed one."""
        before = self._advance_clock(stamp)
        self._drop_lost_tracks(before, room=len(scene.segments) + MAX_LOST_TRACKS)
        self._allow_for_known_motion(sensor_pose)
        expected = [track for track in self._tracks if track.id and before - track.last_seen < DOUBT_SECONDS]

        matching = match(self._tracks, scene.segments, before, self._now)
        self._move_tracks(matching.motion)
        for track, segment in matching.pairs.items():
            track.follow(segment, self._now)
        self._start_tracks(scene.segments, followed=list(matching.pairs.values()))

        seen = [track for track in self._tracks if track.last_seen == self._now]
        known, newcomers = [track for track in seen if track.id], [track for track in seen if not track.id]
        just_missed = [track for track in expected if 0 < self._now - track.last_seen < DOUBT_SECONDS]
        miscut = [track for track in just_missed if _is_only_miscut(track, just_missed, newcomers)]
        self._find_hidden(scene, before, miscut, may_have_moved=matching.is_cut and sensor_pose is None)
        for track in newcomers:
            if self._may_be_emerging(track):
                continue
            if not expected or matching.is_cut or not self._is_doubtful(track, known + miscut):
                track.id = next(self.ids)
        return sorted((track for track in seen + miscut if track.id), key=lambda track: track.id)

    def _advance_clock(self, stamp: float) -> float:
        """Returns the previous frame's time. A stamp that jumps back starts everything anew."""
        if self._stamp is not None and stamp < self._stamp:
            self.reset()
        interval = 0.0 if self._stamp is None else stamp - self._stamp
        before, self._stamp = self._now, stamp
        self._now += interval if interval > 1e-6 else REPEAT_SECONDS
        return before

    def _drop_lost_tracks(self, before: float, room: int) -> None:
        kept = [t for t in self._tracks if t.last_known == before or (t.id and self._now - t.last_known < LOST_AFTER)]
        self._tracks = sorted(kept, key=lambda track: (-track.last_known, -track.last_seen))[:room]

    def _allow_for_known_motion(self, sensor_pose: Array | None) -> None:
        if sensor_pose is not None and self._sensor_pose is not None:
            self._move_tracks(np.linalg.inv(sensor_pose) @ self._sensor_pose)
        self._sensor_pose = sensor_pose

    def _move_tracks(self, motion: Array) -> None:
        for track in self._tracks:
            track.box = track.box.moved(motion)

    def _start_tracks(self, segments: list[Segment], followed: list[Segment]) -> None:
        taken = set(map(id, followed))
        self._tracks += [Track(s, s.box, s.signature, self._now, self._now) for s in segments if id(s) not in taken]

    def _find_hidden(self, scene: Scene, before: float, miscut: list[Track], may_have_moved: bool) -> None:
        earlier, self._grid = self._grid, scene.frame.grid
        watched = [
            t for t in self._tracks if t.id and t.last_seen < self._now and before - t.last_known < DOUBT_SECONDS
        ]
        self.hidden = []
        if may_have_moved and earlier is not None and is_another_view(earlier, self._grid):
            self._view_began = self._now
        for track in sorted(watched, key=lambda track: track.id):
            is_placed = track.last_seen >= self._view_began and track not in miscut
            if is_placed and is_hidden(track.box, scene.frame, track.last_hidden == before):
                track.last_hidden = self._now
                self.hidden.append(track)

    def _may_be_emerging(self, newcomer: Track) -> bool:
        """The first sliver of a hidden object is too little to know it by, so it waits for more to show."""
        return (
            newcomer.signature.hidden > HALF_HIDDEN
            and self._now - newcomer.first_seen < LOST_AFTER
            and any(
                track.last_hidden > track.last_seen and track.box.distances(newcomer.box.centre) < 0.01
                for track in self._tracks
            )
        )

    def _is_doubtful(self, newcomer: Track, others: list[Track]) -> bool:
        """A speck, or a piece of another object, has to last before it counts."""
        return self._now - newcomer.first_seen < DOUBT_SECONDS and (
            len(newcomer.segment.cells) < SURE_CELLS or any(_overlap(newcomer.box, other.box) for other in others)
        )


def _is_only_miscut(track: Track, missed: list[Track], newcomers: list[Track]) -> bool:
    """Whether a missed object is still there, but split into pieces or merged with its neighbours."""
    pieces = [newcomer for newcomer in newcomers if _overlap(newcomer.box, track.box)]
    owners = [other for other in missed if any(_overlap(piece.box, other.box) for piece in pieces)]
    return len(pieces) + len(owners) > 2 and same_surface(
        [piece.segment.signature for piece in pieces], [owner.segment.signature for owner in owners]
    )


def _overlap(first: Box, second: Box) -> bool:
    """Whether either box holds the other's centre."""
    return bool(first.distances(second.centre) < 0.01 or second.distances(first.centre) < 0.01)

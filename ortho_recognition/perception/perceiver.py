"""Frames in, tracks out: the part of the pipeline that the perception node runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.cloud import TOO_FEW_POINTS, ObjectCloud
from ortho_recognition.core.transforms import TransformError, TransformTree
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.objects.labelled import Labeller
from ortho_recognition.perception.scene import Scene, Segment
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.perception.settings import SceneSettings
from ortho_recognition.perception.tracking.surface_ids import SurfaceIds, TrackedSurface
from ortho_recognition.perception.tracking.track import Track
from ortho_recognition.perception.tracking.tracker import Tracker
from ortho_recognition.perception.workspace import Workspace

NOMINAL_RATE = 30.0  # Hz, assumed of frames without a stamp


@dataclass(frozen=True)
class TrackedObject:
    """An object in one frame. `box` is in the frame that the settings name, else in the sensor's.

    Attributes:
        surface: The id of the `TrackedSurface` that it stands on, or 0.
        hidden: Its place is blocked from view, and the rest is as it was last seen.
    """

    id: int
    answer: Answer
    box: Box
    segment: Segment
    uuid: str
    surface: int = 0
    hidden: bool = False

    @property
    def category(self) -> str | None:
        return self.answer.category

    @property
    def confidence(self) -> float:
        return self.answer.confidence

    @property
    def problem(self) -> str:
        """Why it can be neither taught nor grasped, or nothing."""
        return TOO_FEW_POINTS if self.segment.is_too_thin else ""

    @property
    def cloud(self) -> ObjectCloud:
        """This frame's view of it, in the sensor's frame."""
        self.segment.cloud.uuid = self.uuid
        return self.segment.cloud


@dataclass(frozen=True)
class Percept:
    """One frame's tracks. `sensor_pose` (4x4) takes the sensor's frame to `frame_id`, which `surfaces` are in."""

    scene: Scene
    tracks: list[Track]
    sensor_pose: Array
    frame_id: str
    hidden: list[Track] = field(default_factory=list)
    surfaces: list[TrackedSurface] = field(default_factory=list)
    stands_on: dict[Track, int] = field(default_factory=dict)

    def objects(self, answers: dict[int, Answer]) -> list[TrackedObject]:
        return [self._object(track, answers) for track in self.tracks]

    def hidden_objects(self, answers: dict[int, Answer]) -> list[TrackedObject]:
        """Those whose place is blocked from view, as they were last seen."""
        return [self._object(track, answers) for track in self.hidden]

    def _object(self, track: Track, answers: dict[int, Answer]) -> TrackedObject:
        answer, box = answers.get(track.id, Answer()), track.box.moved(self.sensor_pose)
        surface = self.stands_on.get(track, 0)
        return TrackedObject(track.id, answer, box, track.segment, track.uuid, surface, track in self.hidden)


class Perceiver:
    def __init__(
        self,
        settings: SceneSettings | None = None,
        ids: Iterator[int] | None = None,
        labeller: Labeller | str | None = None,
    ) -> None:
        """`labeller` takes the place of the settings' `segmenter`."""
        self.settings = settings or SceneSettings()
        self.transforms = TransformTree()
        self.tracker = Tracker(ids)
        self._surface_ids = SurfaceIds(ids)
        self._segmenter = Segmenter(
            floor=self.settings.floor,
            weights=self.settings.weights,
            labeller=self.settings.segmenter if labeller is None else labeller,
        )
        self._time = 0.0

    def perceive(self, frame: Frame) -> Percept:
        """Raises TransformError where a frame that the settings name cannot be looked up at the frame's time."""
        time = frame.stamp if frame.stamp is not None else self._time + 1 / NOMINAL_RATE
        if time < self._time:
            self.transforms.drop_after(time)
        self._time = time
        frame_id = self.settings.frame or frame.frame_id
        pose, workspace = self._placed(frame.frame_id, time)
        # By REP 103 a frame's z is up, unless it is a camera's optical frame.
        up = None if pose is None or "optical" in frame_id else pose[2, :3]
        scene = self._segmenter.segment(frame, up, workspace)
        tracks = self.tracker.update(scene, time, pose)
        sensor_pose, hidden = np.eye(4) if pose is None else pose, self.tracker.hidden
        surfaces, stands_on = self._surface_ids.update(scene, tracks + hidden, sensor_pose)
        return Percept(scene, tracks, sensor_pose, frame_id, hidden, surfaces, stands_on)

    def has_transforms(self, sensor_frame: str, time: float) -> bool:
        try:
            self._placed(sensor_frame, time)
        except TransformError:
            return False
        return True

    def _placed(self, sensor_frame: str, time: float) -> tuple[Array | None, Workspace | None]:
        """The sensor's pose, unless poses are wanted in its own frame, and the workspace."""
        frame_id, limits = self.settings.frame or sensor_frame, self.settings.limits()
        pose, workspace = None, None
        if frame_id.lstrip("/") != sensor_frame.lstrip("/"):
            pose = self.transforms.lookup(frame_id, sensor_frame, time)
        if limits:
            workspace = Workspace(
                *limits, self.transforms.lookup(self.settings.workspace_frame or frame_id, sensor_frame, time)
            )
        return pose, workspace

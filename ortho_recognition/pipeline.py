"""From camera frames to named objects, in one process and without ROS."""

from dataclasses import replace
from typing import Literal

from ortho_recognition.core.errors import require_type, unknown_choice
from ortho_recognition.perception.finding import objects_named
from ortho_recognition.perception.frame import Frame, require_frame
from ortho_recognition.perception.objects.labelled import Labeller
from ortho_recognition.perception.perceiver import Perceiver, TrackedObject
from ortho_recognition.perception.settings import SceneSettings
from ortho_recognition.perception.tracking.new_views import show_again_unless_known, take_new_views
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.watched_objects import WatchedObjects


class Pipeline:
    """The two nodes' work, back to back.

    Args:
        encode_everything: Encode each object in each frame, rather than only when its view has changed.
        segmenter: Replaces ours: a function from a `Frame` to its label image, or its name as 'package.module:name'.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        settings: SceneSettings | None = None,
        encode_everything: bool = False,
        *,
        segmenter: Labeller | str | None = None,
    ) -> None:
        require_type(recognizer, Recognizer, "open a memory file with Recognizer(path)")
        self.recognizer = recognizer
        scene = settings or SceneSettings()
        scene = replace(scene, weights=scene.weights or recognizer.settings.weights)
        self.perceiver = Perceiver(scene, labeller=segmenter)
        self._watched = WatchedObjects(recognizer)
        self._encode_everything = encode_everything
        self._in_view: list[int] = []
        self.hidden: list[TrackedObject] = []

    def process(self, frame: Frame) -> list[TrackedObject]:
        """The objects in view, by id. `percept` then holds the frame's scene, and `hidden` the hidden ones."""
        require_frame(frame)
        self.percept = self.perceiver.perceive(frame)
        self._in_view = ids = [track.id for track in self.percept.tracks]
        show_again_unless_known(self.percept.tracks, self._watched)
        self._watched.show(take_new_views(self.percept.tracks, unchanged_too=self._encode_everything), ids)
        answers = self._watched.answers([*ids, *(track.id for track in self.percept.hidden)])
        self.hidden = self.percept.hidden_objects(answers)
        return self.percept.objects(answers)

    def find(self, category: str) -> list[TrackedObject]:
        """The latest frame's objects of this category, best first. Spellings match as in the memory."""
        return objects_named(
            category, self.percept.objects(self._watched.answers(self._in_view)) if self._in_view else []
        )

    def reset(self) -> None:
        """Forget the objects in view, so that the next frame is taken on its own. The lessons stay."""
        self.perceiver.tracker.reset()
        self._in_view, self.hidden = [], []

    def teach(self, object_id: int, category: str) -> None:
        """Teach a tracked object from its recent, distinct views."""
        self._tell("teach", object_id, category)

    def correct(self, object_id: int, category: str) -> int:
        """Teach, and retract the object's lessons under other names. Returns how many those were."""
        return self._tell("correct", object_id, category)

    def reject(self, object_id: int, category: str) -> int:
        """Say that the object is not of this category. Returns how many of its own lessons were retracted."""
        return self._tell("reject", object_id, category)

    def _tell(self, what: Literal["teach", "correct", "reject"], object_id: int, category: str) -> int:
        if object_id not in self._in_view:
            raise unknown_choice("object id", object_id, self._in_view)
        clouds, features = self._watched.views(object_id)
        # However alike, the other objects in view are not this one, and keep their lessons.
        bystanders = {track.uuid for track in self.percept.tracks if track.id != object_id}
        return len(self.recognizer.tell(what, clouds, category, features, bystanders).retracted)

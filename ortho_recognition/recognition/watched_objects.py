"""The tracked objects that are in view now: their recent views, and a steady label for each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ortho_recognition.core.answer import NAMING_CONFIDENCE, Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.new_view import RECENT_VIEWS, NewView
from ortho_recognition.recognition.recognizer import Recognizer

KEEP_LABEL_CONFIDENCE = 0.2
REMEMBERED_OBJECTS = 20  # out of view, in case they come back


@dataclass
class _View:
    cloud: ObjectCloud
    features: Array
    answer: Answer | None = None


@dataclass
class _Watched:
    views: list[_View] = field(default_factory=list)
    label: str | None = None
    too_thin: str = ""

    def add(self, new: NewView, features: Array) -> None:
        if new.supersedes or (self.views and self.views[-1].cloud.uuid != new.cloud.uuid):
            self.views, self.label = [], None
        others = [view for view in self.views if view.cloud.digest != new.cloud.digest]
        self.views = [*others, _View(new.cloud, features)][-RECENT_VIEWS:]


class WatchedObjects:
    """Answers for objects by id, pooled over their views. Views are encoded once, and scored again after a lesson."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._objects: dict[int, _Watched] = {}
        self._revision = -1

    def __contains__(self, object_id: object) -> bool:
        return object_id in self._objects

    def show(self, views: Sequence[NewView], in_view: Iterable[int] = ()) -> None:
        """Encode and keep the views. Objects that are in neither argument age out."""
        current = dict.fromkeys([*filter(self.__contains__, in_view), *(view.object_id for view in views)])
        for object_id in current:
            self._objects[object_id] = self._objects.pop(object_id, _Watched())
        usable = [view for view in views if self._is_usable(view.object_id, view.cloud)]
        for view, features in zip(usable, self._recognizer.encode([view.cloud for view in usable]), strict=True):
            self._objects[view.object_id].add(view, features)
        for object_id in list(self._objects)[: -REMEMBERED_OBJECTS - len(current)]:
            del self._objects[object_id]

    def answers(self, ids: Iterable[int]) -> dict[int, Answer]:
        """For those of the ids that have been shown."""
        if (revision := self._recognizer.revision()) != self._revision:
            self._revision = revision
            for watched in self._objects.values():
                watched.label = None
                for view in watched.views:
                    view.answer = None
        asked = {object_id: self._objects[object_id] for object_id in ids if object_id in self}
        unscored = [view for watched in asked.values() for view in watched.views if view.answer is None]
        for view, answer in zip(
            unscored, self._recognizer.answer(np.array([v.features for v in unscored])), strict=True
        ):
            view.answer = answer
        return {object_id: _pooled(watched) for object_id, watched in asked.items()}

    def views(self, object_id: int) -> tuple[list[ObjectCloud], Array]:
        """An object's recent, distinct views and their features, to teach with; the newest is last."""
        if object_id not in self:
            raise InputError(f"no object has id {object_id}")
        watched = self._objects[object_id]
        if not watched.views:
            raise InputError(f"object {object_id} cannot be recognised or taught: {watched.too_thin}")
        return [view.cloud for view in watched.views], np.array([view.features for view in watched.views])

    def newest_views(self, ids: Iterable[int]) -> list[ObjectCloud]:
        return [view.cloud for object_id in ids if object_id in self for view in self._objects[object_id].views[-1:]]

    def _is_usable(self, object_id: int, cloud: ObjectCloud) -> bool:
        try:
            cloud.require_shape()
        except InputError as error:
            self._objects[object_id].too_thin = str(error)
            return False
        return True


def _pooled(watched: _Watched) -> Answer:
    """The mean over the views, in which a view with more points, and so less hidden, counts for more."""
    total = sum(_weight(view) for view in watched.views)
    scores: dict[str, float] = defaultdict(float)
    for view in watched.views:
        for category, score in view.answer.ranking if view.answer else ():
            scores[category] += score * _weight(view) / total
    answer = Answer.from_scores(scores)
    # A name is harder to lose than to gain, so that it does not flicker at the threshold.
    held = scores.get(watched.label or "", 0.0)
    if held >= KEEP_LABEL_CONFIDENCE and answer.confidence < held + NAMING_CONFIDENCE / 2:
        return Answer(watched.label, held, answer.ranking)
    watched.label = answer.category
    return answer


def _weight(view: _View) -> int:
    return max(len(view.cloud.points), 1)  # a photo has no points

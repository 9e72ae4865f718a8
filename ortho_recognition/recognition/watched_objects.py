"""The tracked objects that are in view now: their recent views, and a steady label for each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ortho_recognition.core.answer import NAMING_CONFIDENCE, Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.recognizer import Recognizer

RECENT_VIEWS = 4
DISTINCT = 0.05  # relative distance between features, under which a view replaces its twin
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


class WatchedObjects:
    """Answers for objects by id, pooled over their views. Views are encoded once, and scored again after a lesson."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._objects: dict[int, _Watched] = {}
        self._revision = -1

    def __contains__(self, object_id: int) -> bool:
        return object_id in self._objects

    def show(self, clouds: Mapping[int, ObjectCloud], in_view: Iterable[int] = ()) -> None:
        """Take a new view of each object in `clouds`. Objects that are in neither argument age out."""
        current = dict.fromkeys([*filter(self.__contains__, in_view), *clouds])
        for object_id in current:
            self._objects[object_id] = self._objects.pop(object_id, _Watched())
        usable = {object_id: cloud for object_id, cloud in clouds.items() if self._is_usable(object_id, cloud)}
        for (object_id, cloud), features in zip(
            usable.items(), self._recognizer.encode([*usable.values()]), strict=True
        ):
            watched = self._objects[object_id]
            if watched.views and watched.views[-1].cloud.uuid != cloud.uuid:
                watched.views, watched.label = [], None
            views = watched.views
            least = DISTINCT**2 * np.nanvar(features) * len(features)
            views[:] = [view for view in views if np.nansum((view.features - features) ** 2) > least][
                1 - RECENT_VIEWS :
            ]
            views.append(_View(cloud, features))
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
    total = sum(len(view.cloud.points) for view in watched.views)
    scores: dict[str, float] = defaultdict(float)
    for view in watched.views:
        for category, score in view.answer.ranking if view.answer else ():
            scores[category] += score * len(view.cloud.points) / total
    answer = Answer.from_scores(scores)
    # A name is harder to lose than to gain, so that it does not flicker at the threshold.
    held = scores.get(watched.label or "", 0.0)
    if held >= KEEP_LABEL_CONFIDENCE and answer.confidence < held + NAMING_CONFIDENCE / 2:
        return Answer(watched.label, held, answer.ranking)
    watched.label = answer.category
    return answer

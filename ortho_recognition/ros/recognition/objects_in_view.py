"""The objects that perception nodes show, and the services that name them."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from ortho_recognition import msg, srv
from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.operations import Reply, Shown
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.sightings import Sightings
from ortho_recognition.recognition.views.thumbnails import view_strip
from ortho_recognition.recognition.watched_objects import WatchedObjects
from ortho_recognition.recognition.words.guesser import Guesser, Guesses
from ortho_recognition.recognition.words.questions import Question, in_order
from ortho_recognition.ros.conversions import fill_answer, image_message, new_view
from ortho_recognition.ros.services import offer

MAX_OBJECTS_PER_REQUEST = 256


class ObjectsInView:
    """Offers `recognize`, `ask` and `match_words`, and gives the services that teach an object's views."""

    def __init__(self, node: Node, recognizer: Recognizer) -> None:
        self._node, self._recognizer = node, recognizer
        self._watched, self._sightings = WatchedObjects(recognizer), Sightings()
        self._guesser = Guesser(recognizer.settings)
        self._listed: tuple[int, list[str]] = (-1, [])
        self._views = node.create_publisher(Image, "views", 1)
        offer(node, srv.Ask, "ask", self._ask)
        offer(node, srv.MatchWords, "match_words", self._match_words)
        offer(node, srv.Recognize, "recognize", self._recognize)

    def views(self, object_id: int) -> tuple[int, list[ObjectCloud], Array]:
        """The id, with 0 resolved to the picked object's, and that object's views and their features."""
        object_id = self._sightings.resolve(object_id)
        return object_id, *self._watched.views(object_id)

    def answer(self, object_id: int) -> Answer:
        object_id = self.views(object_id)[0]
        return self._watched.answers([object_id])[object_id]

    def questions(self, attended: list[Shown]) -> Reply:
        """The reply of `suggest`. What a teacher attends to counts though it has left, and is guessed at first."""
        views = self._teachable()
        answers = self._watched.answers(views) | {shown.id: shown.answer for shown in attended}
        first = {shown.id: shown.views for shown in attended}
        questions, guesses = self._questions(views | first, answers, first)
        return {"questions": questions, **guesses.state()}

    def _teachable(self) -> dict[int, list[ObjectCloud]]:
        views = {}
        for object_id in sorted(self._sightings.in_view()):
            with suppress(InputError):  # it has too few points
                views[object_id] = self._watched.views(object_id)[0]
        return views

    def _questions(
        self, views: dict[int, list[ObjectCloud]], answers: dict[int, Answer], first: Container[int] = ()
    ) -> tuple[list[Question], Guesses]:
        asked = [
            Question(i, answer, len(views[i][-1].points), []) for i, answer in answers.items() if not answer.is_sure
        ]
        if not asked:
            return [], Guesses({})
        doubted = {each.id: views[each.id] for each in sorted(in_order(asked), key=lambda each: each.id not in first)}
        guesses = self._guesser.suggest(doubted, self._categories, self._recognizer.rejected_names)
        return in_order([each._replace(suggestions=guesses.names.get(each.id, [])) for each in asked]), guesses

    def _categories(self) -> list[str]:
        """Listing them reads every lesson, so it is done once for each change."""
        if (version := self._recognizer.memory.version()) != self._listed[0]:
            self._listed = version, list(self._recognizer.categories())
        return self._listed[1]

    def _ask(self, request: Any, response: Any) -> None:
        object_id, views, _ = self.views(request.object_id)
        fill_answer(response, answer := self.answer(object_id))
        questions, guesses = self._questions({object_id: views}, {object_id: answer})
        for name, value in (guesses.state() | (questions[0].guessed() if questions else {})).items():
            setattr(response, name, value)

    def _match_words(self, request: Any, response: Any) -> None:
        matches, response.pending = self._guesser.match(request.words, self._teachable())
        response.ids, response.scores = [object_id for object_id, _ in matches], [score for _, score in matches]

    def _recognize(self, request: Any, response: Any) -> None:
        if max(len(request.objects), len(request.in_view)) > MAX_OBJECTS_PER_REQUEST:
            raise InputError(f"a request may hold {MAX_OBJECTS_PER_REQUEST} objects")
        views = [new_view(message) for message in request.objects]
        ids, clouds = [view.object_id for view in views], [view.cloud for view in views]
        if request.source:
            in_view = [i for i in request.in_view if self._sightings.claim(i, request.source)]
            response.taken_ids = sorted(set(request.in_view) - set(in_view))
            shown = [view for view in views if view.object_id in in_view]
            self._watched.show(shown, self._sightings.in_view().union(in_view))
            self._sightings.report(request.source, filter(self._watched.__contains__, in_view), request.picked_id)
            answers = list(self._watched.answers(in_view).items())
        else:
            answers = list(zip(ids, self._recognizer.answer(self._recognizer.encode(clouds)), strict=True))
        response.answers = [fill_answer(msg.Answer(id=i), answer) for i, answer in answers]
        if self._views.get_subscription_count():
            self._publish_views([] if request.source else clouds)

    def _publish_views(self, clouds: list[ObjectCloud]) -> None:
        """One row for each of the clouds or, without any, for each object in view, by id."""
        clouds = clouds or self._watched.newest_views(sorted(self._sightings.in_view()))
        if strips := [view_strip(cloud) for cloud in clouds]:
            image = image_message(np.vstack(strips))
            image.header.stamp = self._node.get_clock().now().to_msg()
            self._views.publish(image)

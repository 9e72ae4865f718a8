"""The recogniser behind its services."""

from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from vision_msgs.msg import VisionInfo

from ortho_recognition import msg, srv
from ortho_recognition.arrays import Array
from ortho_recognition.cloud import ObjectCloud
from ortho_recognition.errors import InputError, OrthoError
from ortho_recognition.recognition.category import category_name
from ortho_recognition.recognition.model_settings import MemorySettings, ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.sightings import Sightings
from ortho_recognition.recognition.thumbnails import view_strip
from ortho_recognition.recognition.watched_objects import WatchedObjects
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import as_bytes, fill_answer, image_message, object_cloud
from ortho_recognition.ros.diagnostics import Diagnostics
from ortho_recognition.ros.gallery_services import lesson_message, offer_gallery
from ortho_recognition.ros.node_settings import NAMESPACE
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.seniority import yield_to_an_older_twin
from ortho_recognition.ros.services import offer
from ortho_recognition.sources.images import encode_image

MAX_OBJECTS_PER_REQUEST = 256
NEAREST_LESSONS = 5


class RecognitionNode(Node):
    def __init__(self) -> None:
        super().__init__("recognition", namespace=NAMESPACE)
        model, file = declare(self, ModelSettings), declare(self, MemorySettings).path
        self._recognizer = Recognizer(file, train_in_background=True, **vars(model))
        self._recognizer.warm_up()
        self._watched, self._sightings = WatchedObjects(self._recognizer), Sightings()
        self._views = self.create_publisher(Image, "views", 1)
        self._info = self.create_publisher(VisionInfo, "vision_info", latched())
        self._diagnostics, self._announced, self._counts = Diagnostics(self), -1, dict[str, int]()
        self._storage_problem = ""
        yield_to_an_older_twin(self)
        offer_gallery(self, self._recognizer)
        offer(self, srv.Teach, "teach", self._teach)
        offer(self, srv.Correct, "correct", self._correct)
        offer(self, srv.Ask, "ask", self._ask)
        offer(self, srv.Inspect, "inspect", self._inspect)
        offer(self, srv.Recognize, "recognize", self._recognize)
        every(self, 0.2, self._announce)
        every(self, 1.0, self._report)
        self.get_logger().info(f"{model.model}, with {len(self._recognizer.categories())} categories in {file}")

    def _recognize(self, request: Any, response: Any) -> None:
        if max(len(request.objects), len(request.in_view)) > MAX_OBJECTS_PER_REQUEST:
            raise InputError(f"a request may hold {MAX_OBJECTS_PER_REQUEST} objects")
        clouds = [object_cloud(message) for message in request.objects]
        ids = [message.id for message in request.objects]
        if request.source:
            in_view = [i for i in request.in_view if self._sightings.claim(i, request.source)]
            response.taken_ids = sorted(set(request.in_view) - set(in_view))
            shown = {i: cloud for i, cloud in zip(ids, clouds, strict=True) if i in in_view}
            self._watched.show(shown, self._sightings.in_view().union(in_view))
            self._sightings.report(request.source, filter(self._watched.__contains__, in_view), request.picked_id)
            answers = list(self._watched.answers(in_view).items())
        else:
            answers = list(zip(ids, self._recognizer.answer(self._recognizer.encode(clouds)), strict=True))
        response.answers = [fill_answer(msg.Answer(id=i), answer) for i, answer in answers]
        if self._views.get_subscription_count():
            self._publish_views([] if request.source else clouds)

    def _teach(self, request: Any, _: Any) -> str:
        object_id, clouds, features = self._views_of(request)
        self._recognizer.teach(clouds, request.category, features)
        return f"taught object {object_id} as {category_name(request.category)!r} (views: {len(clouds)})"

    def _correct(self, request: Any, _: Any) -> str:
        object_id, clouds, features = self._views_of(request)
        name, earlier = category_name(request.category), self._watched.answers([object_id])[object_id].category
        retracted = self._recognizer.correct(clouds, name, features)
        done = f"corrected object {object_id} to {name!r} (lessons retracted: {retracted})"
        if retracted or earlier in (None, name):
            return done
        return f"{done}. {earlier!r} was taught on another id, and stays: rename or forget it if it was a typo"

    def _ask(self, request: Any, response: Any) -> None:
        object_id = self._views_of(request)[0]
        fill_answer(response, self._watched.answers([object_id])[object_id])

    def _inspect(self, request: Any, response: Any) -> None:
        _, clouds, features = self._views_of(request)
        memory = self._recognizer.memory
        response.views = as_bytes(encode_image(view_strip(clouds[-1]), ".png"))
        for key in self._recognizer.resembling(features[-1], NEAREST_LESSONS):
            lesson = next(lesson for lesson in memory.lessons(key.category) if lesson.digest == key.digest)
            response.nearest.append(lesson_message(memory, lesson))

    def _views_of(self, request: Any) -> tuple[int, list[ObjectCloud], Array]:
        object_id = self._sightings.resolve(request.object_id)
        return object_id, *self._watched.views(object_id)

    def _publish_views(self, clouds: list[ObjectCloud]) -> None:
        """One row for each of the clouds or, without any, for each object in view, by id."""
        clouds = clouds or self._watched.newest_views(sorted(self._sightings.in_view()))
        if strips := [view_strip(cloud) for cloud in clouds]:
            image = image_message(np.vstack(strips))
            image.header.stamp = self.get_clock().now().to_msg()
            self._views.publish(image)

    def _announce(self) -> None:
        try:
            if (revision := self._recognizer.revision()) != self._announced:
                info = VisionInfo(
                    method=self._recognizer.settings.model, database_location=self._recognizer.memory.database.name
                )
                info.header.stamp, info.database_version = (
                    self.get_clock().now().to_msg(),
                    self._recognizer.memory.version(),
                )
                self._info.publish(info)
                self._announced, self._counts = revision, self._recognizer.categories()
            self._storage_problem = ""
        except OrthoError as error:
            self._storage_problem = str(error)

    def _report(self) -> None:
        values = {
            "model": self._recognizer.settings.model,
            "categories": len(self._counts),
            "lessons": sum(self._counts.values()),
        }
        self._diagnostics.report(self._storage_problem, [], {key: str(value) for key, value in values.items()})

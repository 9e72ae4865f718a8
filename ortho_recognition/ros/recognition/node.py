"""The recogniser behind its services."""

from typing import Any

from rclpy.node import Node
from vision_msgs.msg import VisionInfo

from ortho_recognition import srv
from ortho_recognition.core.category import category_name
from ortho_recognition.core.errors import OrthoError
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.recognition.memory.settings import MemorySettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.recognition.views.thumbnails import view_strip
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import as_bytes
from ortho_recognition.ros.diagnostics import Diagnostics
from ortho_recognition.ros.node_settings import NAMESPACE
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.recognition.gallery_services import lesson_message, offer_gallery
from ortho_recognition.ros.recognition.objects_in_view import ObjectsInView
from ortho_recognition.ros.recognition.single_instance import stop_if_another_runs
from ortho_recognition.ros.services import offer

NEAREST_LESSONS = 5


class RecognitionNode(Node):
    def __init__(self) -> None:
        super().__init__("recognition", namespace=NAMESPACE)
        model, file = declare(self, ModelSettings), declare(self, MemorySettings).path
        self._recognizer = Recognizer(file, train_in_background=True, **vars(model))
        self._recognizer.warm_up()
        self._info = self.create_publisher(VisionInfo, "vision_info", latched())
        self._diagnostics, self._announced, self._counts = Diagnostics(self), -1, dict[str, int]()
        self._storage_problem = ""
        stop_if_another_runs(self)
        offer_gallery(self, self._recognizer)
        offer(self, srv.Teach, "teach", self._teach)
        offer(self, srv.Correct, "correct", self._correct)
        offer(self, srv.Inspect, "inspect", self._inspect)
        self._in_view = ObjectsInView(self, self._recognizer)
        every(self, 0.2, self._announce)
        every(self, 1.0, self._report)
        self.get_logger().info(f"{model.model}, with {len(self._recognizer.categories())} categories in {file}")

    def _teach(self, request: Any, _: Any) -> str:
        object_id, clouds, features = self._in_view.views(request.object_id)
        self._recognizer.teach(clouds, request.category, features)
        return f"taught object {object_id} as {category_name(request.category)!r} (views: {len(clouds)})"

    def _correct(self, request: Any, _: Any) -> str:
        object_id, clouds, features = self._in_view.views(request.object_id)
        name, earlier = category_name(request.category), self._in_view.answer(object_id).category
        retracted = self._recognizer.correct(clouds, name, features)
        done = f"corrected object {object_id} to {name!r} (lessons retracted: {retracted})"
        if retracted or earlier in (None, name):
            return done
        return f"{done}. {earlier!r} was taught on another id, and stays: rename or forget it if it was a typo"

    def _inspect(self, request: Any, response: Any) -> None:
        _, clouds, features = self._in_view.views(request.object_id)
        memory = self._recognizer.memory
        response.views = as_bytes(encode_image(view_strip(clouds[-1]), ".png"))
        for key in self._recognizer.resembling(features[-1], NEAREST_LESSONS):
            lesson = next(lesson for lesson in memory.lessons(key.category) if lesson.digest == key.digest)
            response.nearest.append(lesson_message(memory, lesson))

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

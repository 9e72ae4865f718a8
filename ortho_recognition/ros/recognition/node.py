"""The recogniser behind its services."""

from rclpy.node import Node
from vision_msgs.msg import VisionInfo

from ortho_recognition.core.errors import OrthoError
from ortho_recognition.recognition.memory.in_use import announce
from ortho_recognition.recognition.memory.settings import MemorySettings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.recognizer import Recognizer
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.diagnostics import Diagnostics
from ortho_recognition.ros.node_settings import NAMESPACE
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.recognition.memory_services import offer_operations
from ortho_recognition.ros.recognition.objects_in_view import ObjectsInView
from ortho_recognition.ros.recognition.single_instance import stop_if_another_runs
from ortho_recognition.ros.recognition.workbench import NodeBench

PROGRESS_INTERVAL = 10.0  # seconds between lines in the log


class RecognitionNode(Node):
    def __init__(self) -> None:
        super().__init__("recognition", namespace=NAMESPACE)
        model, file = declare(self, ModelSettings), declare(self, MemorySettings).path
        self._recognizer = Recognizer(file, train_in_background=True, encode_in_background=True, **vars(model))
        self._recognizer.warm_up()
        self._info = self.create_publisher(VisionInfo, "vision_info", latched())
        self._diagnostics, self._counts = Diagnostics(self), dict[str, int]()
        self._announced: tuple[int, int] | None = None
        self._storage_problem, self._was_encoding = "", False
        stop_if_another_runs(self)
        announce(self.get_namespace(), file)
        offer_operations(self, NodeBench(self._recognizer, ObjectsInView(self, self._recognizer)))
        every(self, 0.2, self._announce)
        every(self, 1.0, self._report)
        self.get_logger().info(f"{model.model}, with {len(self._recognizer.categories())} categories in {file}")

    def _announce(self) -> None:
        memory = self._recognizer.memory
        try:
            self._recognizer.revision()
            if (state := (memory.version(), memory.database.foreign_writes())) != self._announced:
                info = VisionInfo(method=self._recognizer.settings.model, database_location=memory.database.name)
                info.header.stamp, info.database_version = self.get_clock().now().to_msg(), state[0]
                self._info.publish(info)
                self._announced, self._counts = state, self._recognizer.categories()
            self._storage_problem = ""
        except OrthoError as error:
            self._storage_problem = str(error)

    def _report(self) -> None:
        waiting, lessons = self._recognizer.views_to_encode(), sum(self._counts.values())
        progress = f"encoding the memory for this model: {waiting:,} views to go, which do not count until then"
        if waiting:
            self.get_logger().info(progress, throttle_duration_sec=PROGRESS_INTERVAL)
        elif self._was_encoding:
            self.get_logger().info("the memory is encoded")
        self._was_encoding = bool(waiting)
        values = {
            "model": self._recognizer.settings.model,
            "categories": len(self._counts),
            "lessons": lessons,
            "views to encode": waiting,
        }
        warnings = [progress] if waiting else []
        self._diagnostics.report(self._storage_problem, warnings, {key: str(value) for key, value in values.items()})

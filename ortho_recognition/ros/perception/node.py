"""Camera topics in, tracked and named objects out."""

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from std_msgs.msg import Header

from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.transforms import seconds
from ortho_recognition.io.messages.label_images import FrameSource
from ortho_recognition.perception.perceiver import Perceiver, Percept
from ortho_recognition.perception.settings import CameraSettings, SceneSettings
from ortho_recognition.perception.tracking.ids import fresh_ids
from ortho_recognition.perception.warm_up import warm_up_perception
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import xyz
from ortho_recognition.ros.diagnostics import Diagnostics
from ortho_recognition.ros.node_settings import NAMESPACE, PerceptionSettings
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.perception.camera_input import require_topic
from ortho_recognition.ros.perception.collision_objects import CollisionObjects
from ortho_recognition.ros.perception.depth_grid_output import DepthGridOutput
from ortho_recognition.ros.perception.find_server import FindServer
from ortho_recognition.ros.perception.image_outputs import ImageOutputs
from ortho_recognition.ros.perception.live_perception import LivePerception
from ortho_recognition.ros.perception.object_outputs import ObjectOutputs
from ortho_recognition.ros.perception.recognition_client import RecognitionClient
from ortho_recognition.ros.perception.sight import Sight

CLICK_TOLERANCE = 0.05  # metres from an object's box


class PerceptionNode(Node):
    def __init__(self) -> None:
        super().__init__("perception", namespace=NAMESPACE)
        camera = declare(self, CameraSettings)
        scene = declare(
            self, SceneSettings, ("workspace", "workspace_frame"), lambda new: setattr(perceiver, "settings", new)
        )
        changeable = ("paused", "object_frames", "camera_timeout")
        settings = declare(self, PerceptionSettings, changeable, lambda new: setattr(self._live, "settings", new))
        perceiver = Perceiver(scene, ids := fresh_ids())
        warm_up_perception(with_labels=bool(scene.segmenter))
        self._percept: Percept | None = None
        self._header = Header(frame_id=scene.frame)
        self._outputs, self._diagnostics = ObjectOutputs(self), Diagnostics(self)
        self._images, self._depth_grid = ImageOutputs(self), DepthGridOutput(self)
        self._collisions = CollisionObjects(self, require_topic(self, settings.collision_topic), self._sight)
        self._recognition = RecognitionClient(self, settings.recognizer, ids, self._on_answer)
        self._finder = FindServer(self, self._recognition, self._sight)
        self._live = LivePerception(self, camera, settings, perceiver, self._on_percept)
        self.create_subscription(PointStamped, "/clicked_point", self._on_click, 1)
        every(self, 1.0, self._report)
        every(self, 0.3, self._publish_silence)

    def on_stop(self) -> bool:
        return self._collisions.stop() and self._finder.stop()

    def _on_percept(self, percept: Percept | None, source: FrameSource | None) -> None:
        self._percept = percept
        if percept is not None and source is not None:
            self._header = Header(stamp=source.depth.stamp, frame_id=percept.frame_id)
            self._depth_grid.publish(self._header, percept)
            self._outputs.publish_obstacles(self._header, percept)
        sight = self._publish()
        self._recognition.update(percept.tracks if percept else [])
        if percept is not None and source is not None:
            self._images.publish(percept, sight.objects, source)
        self._finder.wake()

    def _on_answer(self, has_new_labels: bool) -> None:
        if has_new_labels:
            self._publish()
        self._finder.wake()

    def _publish(self) -> Sight:
        self._outputs.publish(sight := self._sight(), self._live.settings.object_frames)
        return sight

    def _sight(self) -> Sight:
        percept, answers = self._percept, self._recognition.answers
        warnings = list(filter(None, [*self._live.warnings(), self._recognition.problem]))
        if percept is None:
            return Sight(self._header, None, [], [], self._live.blocker(), warnings)
        objects, hidden = percept.objects(answers), percept.hidden_objects(answers)
        return Sight(self._header, percept, objects, hidden, percept.scene.problem, warnings)

    def _publish_silence(self) -> None:
        if self._percept is None:
            self._publish()

    def _report(self) -> None:
        values = self._live.statistics() | {"objects": str(len(self._percept.tracks) if self._percept else 0)}
        self._diagnostics.report(self._live.blocker(), [*self._live.warnings(), self._recognition.problem], values)

    def _on_click(self, click: PointStamped) -> None:
        self._recognition.pick(0)
        objects = self._percept.objects({}) if self._percept else []
        try:
            to_ours = self._live.perceiver.transforms.lookup(
                self._header.frame_id, click.header.frame_id, seconds(self._header.stamp)
            )
        except InputError as error:
            self.get_logger().warning(f"cannot place the click: {error}. Set the frame parameter to RViz's fixed frame")
            return
        point = transformed(to_ours, xyz(click.point))
        gaps = [float(obj.box.distances(point)) for obj in objects]
        if not gaps or not min(gaps) < CLICK_TOLERANCE:
            self.get_logger().warning("the click is on no object, so none is picked")
            return
        self._recognition.pick(picked := objects[int(np.argmin(gaps))].id)
        self.get_logger().info(f"picked object {picked}: teach it with `ortho teach 0 CATEGORY`")

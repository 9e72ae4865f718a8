"""The task's view of the table: the perception node's objects and depth points, in the arm's base frame."""

import time
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.box import Box
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.core.transforms import TransformTree, seconds
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop
from ortho_recognition.msg import ObjectArray
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import pose_matrix, xyz
from ortho_recognition.ros.tf import listen_to_tf

PATIENCE = 4.0  # seconds to wait for a new frame
MAX_AGE = 1.5
LEVEL_COSINE = 0.996  # 5 degrees


class TabletopInput:
    def __init__(self, node: Node, base_frame: str) -> None:
        self._node, self._base_frame, self._transforms = node, base_frame, TransformTree()
        self._objects: Any = None
        self._cloud: Any = None
        self._subscription: Any = None
        self._looking = False
        listen_to_tf(node, self._transforms)
        node.create_subscription(ObjectArray, "objects", lambda message: setattr(self, "_objects", message), 1)
        every(node, 0.1, self._follow_activity)

    def look(self) -> Tabletop:
        """From a frame that comes after this call. Blocks, so it belongs on another thread than the node's."""
        earlier, self._cloud, self._looking = self._objects, None, True
        try:
            objects, cloud = self._wait_for_frame_after(earlier)
        finally:
            self._looking = False
        stamp = seconds(objects.header.stamp)
        if abs(age := self._node.get_clock().now().nanoseconds / 1e9 - stamp) > MAX_AGE:
            raise RefusalError(f"perception is stale: its latest frame is {age:.1f} s old")
        to_base = self._transforms.lookup(self._base_frame, objects.header.frame_id, stamp)
        seen = [
            SeenObject(
                obj.id,
                obj.category,
                obj.confidence,
                Box(to_base @ pose_matrix(obj.pose), xyz(obj.size), obj.round),
                obj.problem or ("a box that is only an estimate" if obj.estimated else ""),
            )
            for obj in objects.objects
        ]
        if any(obj.box.pose[2, 2] < LEVEL_COSINE for obj in seen):
            raise RefusalError(f"the table is not level in {self._base_frame}: check the camera's calibration")
        return Tabletop(seen, transformed(to_base, decode_cloud(cloud)[0].reshape(-1, 3)))

    def _wait_for_frame_after(self, earlier: Any) -> tuple[Any, Any]:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            objects, cloud = self._objects, self._cloud
            is_new = objects is not None and (earlier is None or objects.header.stamp != earlier.header.stamp)
            if is_new and cloud is not None and cloud.header.frame_id == objects.header.frame_id:
                return objects, cloud
            time.sleep(0.01)
        reason = self._objects.problem if self._objects is not None else "the perception node is not running"
        raise RefusalError(f"perception is stale: {reason or f'no new frame in {PATIENCE:g} s'}")

    def _follow_activity(self) -> None:
        # The cloud is large, and perception only builds it while it is subscribed to.
        if self._looking and self._subscription is None:
            self._subscription = self._node.create_subscription(
                PointCloud2, "obstacles", lambda cloud: setattr(self, "_cloud", cloud), 1
            )
        elif not self._looking and self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

"""The `depth_grid` topic, which is only built while someone subscribes."""

from rclpy.node import Node
from std_msgs.msg import Header

from ortho_recognition.msg import DepthGrid
from ortho_recognition.perception.perceiver import Percept
from ortho_recognition.ros.conversions import image_message, pose_message


class DepthGridOutput:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(DepthGrid, "depth_grid", 1)

    def publish(self, header: Header, percept: Percept) -> None:
        if self._publisher.get_subscription_count():
            frame = percept.scene.frame
            camera = pose_message(percept.sensor_pose @ frame.sensor_from_optical)
            depth = image_message(frame.grid[..., 2])
            self._publisher.publish(
                DepthGrid(header=header, depth=depth, k=frame.K.astype(float).ravel(), camera=camera)
            )

"""Two recognition nodes in one namespace would both answer `teach`, and split the lessons between their memories."""

import time

from rclpy.node import Node
from std_msgs.msg import Float64

from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.ros.callbacks import every

TOPIC = "recognition_uptime"


def stop_if_another_runs(node: Node) -> None:
    """By heartbeat, since the ROS graph goes on listing a node that was killed. Uptimes need no common clock."""
    start = time.monotonic()

    def compare(uptime: Float64) -> None:
        if uptime.data > time.monotonic() - start:
            raise UnavailableError(
                f"a recognition node already runs in {node.get_namespace()}. Stop it, or give this one another "
                "--namespace; --recognizer then shares the first one's memory"
            )

    publisher = node.create_publisher(Float64, TOPIC, 1)
    node.create_subscription(Float64, TOPIC, compare, 10)
    every(node, 0.1, lambda: publisher.publish(Float64(data=time.monotonic() - start)))

"""Transforms in from TF, and out to it."""

from geometry_msgs.msg import Transform, TransformStamped
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.transforms import TransformTree
from ortho_recognition.ros.conversions import pose_message, vector
from ortho_recognition.ros.qos import latched


def listen_to_tf(node: Node, tree: TransformTree) -> None:
    node.create_subscription(TFMessage, "/tf", lambda message: tree.add_message(message, static=False), 100)
    node.create_subscription(
        TFMessage, "/tf_static", lambda message: tree.add_message(message, static=True), latched(100)
    )


def transform_message(header: Header, child: str, pose: Array) -> TransformStamped:
    """`pose` (4x4) takes the child's frame to the header's."""
    transform = Transform(translation=vector(pose[:3, 3]), rotation=pose_message(pose).orientation)
    return TransformStamped(header=header, child_frame_id=child, transform=transform)


def publish_static(node: Node, parent: str, child: str, pose: Array) -> None:
    message = TFMessage(transforms=[transform_message(Header(frame_id=parent), child, pose)])
    node.create_publisher(TFMessage, "/tf_static", latched()).publish(message)

"""Pass Gazebo's topics to the parent process and back, over an inherited socket.

This runs under Gazebo's own Python, which cannot share a process with rclpy and may be another version. So it
imports nothing of this package. Usage: relay.py FD robot|truth|stage

The stage moves models. It subscribes to nothing, since a request holds the interpreter's lock, which callbacks need.
"""

import os
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any


def main() -> None:
    from gz.msgs.boolean_pb2 import Boolean
    from gz.msgs.double_pb2 import Double
    from gz.msgs.image_pb2 import Image
    from gz.msgs.joint_trajectory_pb2 import JointTrajectory
    from gz.msgs.model_pb2 import Model
    from gz.msgs.pose_pb2 import Pose
    from gz.msgs.pose_v_pb2 import Pose_V
    from gz.transport import Node

    parent, lock, node = Connection(int(sys.argv[1])), threading.Lock(), Node()

    def send(kind: str, message: Any, content: Any) -> None:
        with lock:
            try:
                parent.send((kind, message.header.stamp.sec + message.header.stamp.nsec / 1e9, content))
            except OSError:
                os._exit(0)

    def placed(pose: Any) -> list[float]:
        at, turn = pose.position, pose.orientation
        return [at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w]

    if sys.argv[2] != "stage":
        node.subscribe(
            Model, "/joints", lambda m: send("joints", m, {joint.name: joint.axis1.position for joint in m.joint})
        )
    if sys.argv[2] == "truth":
        node.subscribe(
            Pose_V, "/world/drink/dynamic_pose/info", lambda m: send("poses", m, {p.name: placed(p) for p in m.pose})
        )
    elif sys.argv[2] == "robot":
        node.subscribe(Image, "/kinect/image", lambda m: send("color", m, m.data))
        node.subscribe(Image, "/kinect/depth_image", lambda m: send("depth", m, m.data))
        gripper, arm = node.advertise("/gripper", Double), node.advertise("/trajectory", JointTrajectory)
    try:
        while True:
            kind, content = parent.recv()
            if kind == "place":
                pose = Pose(name=content[0])
                (pose.position.x, pose.position.y, pose.position.z), pose.orientation.w = content[1], 1
                node.request("/world/drink/set_pose", pose, Pose, Boolean, 30_000)
                continue
            if kind == "gripper":
                gripper.publish(Double(data=content))
                continue
            trajectory = JointTrajectory(joint_names=content["names"])
            for time, positions, velocities in content["points"]:
                point = trajectory.points.add(positions=positions, velocities=velocities)
                point.time_from_start.sec, point.time_from_start.nsec = int(time), int(time % 1 * 1e9)
            arm.publish(trajectory)
    except (EOFError, OSError):
        os._exit(0)  # gz-transport's threads do not survive the interpreter's own shutdown


if __name__ == "__main__":
    main()

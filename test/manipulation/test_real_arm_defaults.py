"""The task node as it is started for a real arm, with no driver behind it."""

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped
from helpers import eventually
from rclpy.qos import DurabilityPolicy, QoSProfile
from running import labels, running, system
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from ortho_recognition import Recognizer
from ortho_recognition.manipulation.description import JOINTS
from ortho_recognition.ros.conversions import pose_message, vector
from ortho_recognition.ros.drink_client import serve
from ortho_recognition.ros.simulated_system import WORKSPACE
from ortho_recognition.ros.spin import every
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, CAMERA_POSE, HOME, furniture, layout, lessons
from ortho_recognition.simulation.kinect import Kinect
from ortho_recognition.sources.messages import OPTICAL_FRAME

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_without_execute_the_plan_is_only_shown_and_stale_input_is_refused(tmp_path):
    with Recognizer(tmp_path / "memory") as recognizer:
        for category, cloud in lessons():
            recognizer.teach(cloud, category)
    options = ("--frame", "base_link", "--workspace", WORKSPACE, "--no-web")
    with (
        system(tmp_path / "memory", *options) as (run, client, camera),
        running("node", "serve_a_drink", namespace=run.namespace),
    ):
        node, plans = client.node, []
        assert "/joint_states" in serve(client, print).message
        states = node.create_publisher(JointState, "/joint_states", 10)
        every(node, 0.05, lambda: states.publish(JointState(name=JOINTS[::-1], position=HOME[::-1].tolist())))
        every(node, 0.05, lambda: states.publish(JointState(name=["robotiq_85_left_knuckle_joint"], position=[0.0])))
        eventually(lambda: "perception is stale" in serve(client, print).message)

        pose = Transform(
            translation=vector(CAMERA_POSE[:3, 3] - [0, 0, BASE_HEIGHT]), rotation=pose_message(CAMERA_POSE).orientation
        )
        stamped = TransformStamped(header=Header(frame_id="base_link"), child_frame_id=OPTICAL_FRAME, transform=pose)
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[stamped]))
        node.create_subscription(MarkerArray, "plan", plans.append, LATCHED)
        camera.show([Kinect(CAMERA_POSE).shoot([*layout(0).values(), *furniture().values()], np.random.default_rng(0))])
        labels(client, "bottle", "cup", "cup", "vase")
        result = serve(client, print)
        assert result.success and not result.executed and result.message.count("pour into cup") == 2
        assert len(eventually(lambda: plans)[0].markers[0].points) > 50

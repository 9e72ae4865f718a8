"""The task node as it is started for a real arm, with no driver behind it."""

import numpy as np
from helpers import eventually
from running import labels, running, system
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from ortho_recognition import Recognizer
from ortho_recognition.manipulation.description import JOINTS
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.drink_client import serve
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.simulated_system import WORKSPACE
from ortho_recognition.ros.tf import publish_static
from ortho_recognition.simulation.gazebo.layout import CAMERA_ON_BASE, CAMERA_POSE, HOME, furniture, layout, lessons
from ortho_recognition.simulation.kinect import Kinect
from ortho_recognition.sources.messages import OPTICAL_FRAME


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

        publish_static(node, "base_link", OPTICAL_FRAME, CAMERA_ON_BASE)
        node.create_subscription(MarkerArray, "plan", plans.append, latched())
        camera.show([Kinect(CAMERA_POSE).shoot([*layout(0).values(), *furniture().values()], np.random.default_rng(0))])
        labels(client, "bottle", "cup", "cup", "vase")
        result = serve(client, print)
        assert result.success and not result.executed and result.message.count("pour into cup") == 2
        assert len(eventually(lambda: plans)[0].markers[0].points) > 50

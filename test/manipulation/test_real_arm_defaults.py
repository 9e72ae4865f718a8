"""The task node as it is started for a real arm, with no arm behind it."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
from control_msgs.action import FollowJointTrajectory, ParallelGripperCommand
from helpers import eventually, ortho
from manipulation.puppet import arm_body
from rclpy.action import ActionServer
from running import labels, running, system
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from ortho_recognition import Recognizer
from ortho_recognition.io.messages.builders import OPTICAL_FRAME
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.arm.tool import UR_ADAPTER
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.drink.client import serve
from ortho_recognition.ros.launching.simulated_system import WORKSPACE
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.tf import publish_static, transform_message
from ortho_recognition.simulation.gazebo.layout import CAMERA_ON_BASE, CAMERA_POSE, HOME, furniture, layout, lessons
from ortho_recognition.simulation.kinect import Kinect


@contextmanager
def task(tmp_path, *arguments):
    with Recognizer(tmp_path / "memory") as recognizer:
        for category, cloud in lessons():
            recognizer.teach(cloud, category)
    options = ("--frame", "base_link", "--workspace", WORKSPACE, "--no-web")
    with (
        system(tmp_path / "memory", *options) as (run, client, camera),
        running("node", "serve_a_drink", *arguments, namespace=run.namespace),
    ):
        yield client, camera


def stand_at_home(node):
    states = node.create_publisher(JointState, "/joint_states", 10)
    every(node, 0.05, lambda: states.publish(JointState(name=JOINTS[::-1], position=HOME[::-1].tolist())))
    every(node, 0.05, lambda: states.publish(JointState(name=["robotiq_85_left_knuckle_joint"], position=[0.0])))


def show_the_table(client, camera):
    bodies = [*layout(0).values(), *furniture().values(), arm_body(HOME)]
    camera.show([Kinect(CAMERA_POSE).shoot(bodies, np.random.default_rng(0))])
    labels(client, "bottle", "cup", "cup", "vase")


def test_without_execute_the_plan_is_only_shown_and_stale_input_is_refused(tmp_path):
    with task(tmp_path) as (client, camera):
        assert "/joint_states" in serve(client, print).message
        stand_at_home(client.node)
        eventually(lambda: "perception is stale" in serve(client, print).message)

        plans = []
        client.node.create_subscription(MarkerArray, "plan", plans.append, latched())
        publish_static(client.node, "base_link", OPTICAL_FRAME, CAMERA_ON_BASE)
        show_the_table(client, camera)
        result = serve(client, print)
        assert result.success and not result.executed and result.message.count("pour into cup") == 2, result.message
        assert "would refuse: the tool is not known" in result.message and result.calibration_error < 0.002
        assert len(eventually(lambda: plans)[0].markers[0].points) > 50


def test_it_moves_only_with_a_known_tool_and_a_good_calibration_and_a_fault_ends_it(tmp_path):
    goals, Result = [], FollowJointTrajectory.Result

    def fail(goal):
        goals.append(goal.request)
        goal.abort()
        return Result(error_code=Result.PATH_TOLERANCE_VIOLATED, error_string="protective stop")

    def doctor():
        return json.loads(ortho("doctor", "--json", "--namespace", client.node.get_namespace()).stdout)

    with task(tmp_path, "--ros-args", "-p", "execute:=true", "-p", "max_frame_age:=5.0") as (client, camera):
        ActionServer(client.node, FollowJointTrajectory, DriverSettings.arm_action, fail)
        ActionServer(client.node, ParallelGripperCommand, DriverSettings.gripper_action, fail)
        stand_at_home(client.node)
        static = client.node.create_publisher(TFMessage, "/tf_static", latched())

        def describe(camera_pose, *more):
            pose = transform_message(Header(frame_id="base_link"), OPTICAL_FRAME, camera_pose)
            static.publish(TFMessage(transforms=[pose, *more]))

        describe(CAMERA_ON_BASE + 0.03 * np.outer([0, 1, 0, 0], [0, 0, 0, 1]))
        show_the_table(client, camera)
        result = eventually(lambda: "/joint_states" not in (result := serve(client, print)).message and result)
        told = doctor()
        assert "mm off at the arm" in result.message and result.calibration_error == pytest.approx(0.03, abs=0.003)
        assert result.message in told["problems"], str(told)
        assert float(told["figures"]["calibration_error_mm"]) == pytest.approx(1000 * result.calibration_error, abs=0.2)

        describe(CAMERA_ON_BASE)
        result = eventually(lambda: (result := serve(client, print)).calibration_error < 0.002 and result, 120)
        assert "the tool is not known" in result.message and not result.executed and not goals, result.message

        describe(CAMERA_ON_BASE, transform_message(Header(frame_id="tool0"), DriverSettings.gripper_frame, UR_ADAPTER))
        result = eventually(lambda: (result := serve(client, print)).executed and result, 120)
        assert not result.success and "protective stop" in result.message, result.message
        [goal] = goals
        assert max(np.abs(point.velocities).max() for point in goal.trajectory.points) <= 0.25

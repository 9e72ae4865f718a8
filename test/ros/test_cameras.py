"""Cameras and nodes that come, go and misbehave."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drivers import be_a_realsense, realsense_entries
from helpers import ORTHO, eventually, lineup, ortho
from rclpy.qos import qos_profile_sensor_data
from recordings import LINEUP_POSE, camera_entries, moving_pose, write_bag, write_depth_folder
from rosgraph_msgs.msg import Clock
from running import diagnosis, ids_in_view, labels, new_namespace, refused, running, system
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.topics import CLOUD, IMAGE
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.camera_output import CameraOutput, GeneratedCamera
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.environment import LARGE_MESSAGE_PROFILE, large_message_advice, profile_variable
from ortho_recognition.simulation.realsense import COLOR_FRAME

SHOT = lineup()[0]
PERCEPTION_ONLY = ("--recognizer", "elsewhere", "--no-web")


def stream_cloud(client, qos):
    """Returns a function that stops it."""
    message = builders.cloud_message(builders.header(3.0), SHOT.frame().points[::2, ::2], SHOT.colors[::2, ::2])
    publisher, data = (
        client.node.create_publisher(PointCloud2, "camera/points", qos),
        bytes(builders.typestore().serialize_cdr(message, CLOUD)),
    )
    timer = every(client.node, 0.1, lambda: publisher.publish(data))

    def stop():
        timer.cancel()
        time.sleep(0.2)
        client.node.destroy_publisher(publisher)

    return stop


def test_a_camera_is_found_late_and_followed_from_reliable_to_best_effort(tmp_path):
    with (
        running("run", "--memory", tmp_path / "memory", "--no-web") as run,
        Client(run.namespace, patience=60) as client,
    ):
        diagnosis(client, "there is no camera")
        stop = stream_cloud(client, 1)
        before = ids_in_view(client, 3)
        stop()
        assert "no publisher" in client.objects(lambda message: not message.objects).problem
        assert [marker.action for marker in client.next_message(MarkerArray, "markers").markers] == [Marker.DELETEALL]
        eventually(lambda: "no longer in view" in refused(client, "ask", object_id=before[0]))
        stream_cloud(client, qos_profile_sensor_data)
        assert not set(ids_in_view(client, 3)) & set(before)


def test_bad_frames_are_named_and_survived(tmp_path):
    with system(tmp_path / "memory", "--no-web") as (_, client, camera):
        for rgbd, cause in (
            (replace(SHOT, depth=SHOT.depth * 1000), "millimetres"),
            (replace(SHOT, depth=SHOT.depth * np.nan), "no valid depth"),
            (replace(SHOT, K=SHOT.K * 0), "calibrated"),
            (replace(SHOT, depth=SHOT.colors[..., 0]), "depth encoding"),
            (replace(SHOT, colors=SHOT.colors[::2, ::2]), "without colour"),
        ):
            camera.show([rgbd])
            diagnosis(client, cause)
        assert len(ids_in_view(client, 3)) == 3
        camera.show([replace(SHOT, depth=SHOT.depth * 0)])
        client.next_message(MarkerArray, "markers", lambda m: [one.action for one in m.markers] == [Marker.DELETEALL])
        camera.show([SHOT])
        figures = {pair.key: float(pair.value) for pair in diagnosis(client, "ok").values}
        assert figures["rate_hz"] > 0 and figures["latency_p95_ms"] > 0 and figures["dropped_frames"] > 0


def test_perception_carries_on_without_recognition_and_labels_return(tmp_path):
    namespace, memory = new_namespace(), ("node", "recognition", "--ros-args", "-p", f"memory:={tmp_path}/memory", "--")
    with (
        running("node", "perception", "--ros-args", "-p", "depth:=camera/depth", "--", namespace=namespace),
        Client(namespace, 60) as client,
    ):
        GeneratedCamera(client.node, "camera").show(lineup())
        labels(client, "", "", "")
        diagnosis(client, "no recognition node")
        with running(*memory, namespace=namespace):
            mug = ids_in_view(client, 3)[0]
            client.call("teach", object_id=mug, category="mug")
            labels(client, "mug", "", "")
        labels(client, "", "", "")
        with running(*memory, namespace=namespace) as recognition:
            assert [obj.id for obj in labels(client, "mug", "", "").objects if obj.category] == [mug]
            recognition.process.send_signal(signal.SIGSTOP)
            try:
                diagnosis(client, "has not answered")
                labels(client, "", "", "")
            finally:
                recognition.process.send_signal(signal.SIGCONT)
            labels(client, "mug", "", "")


@pytest.mark.parametrize(
    ("camera", "options", "cause"),
    [
        ("none", ["--depth", "camera/depth"], "no publisher on"),
        ("silent", ["--points", "camera/points"], "large messages are being lost"),
        ("no info", ["--depth", "camera/depth"], "no CameraInfo"),
        ("good", ["--depth", "camera/depth", "--frame", "base_link"], "no transform from"),
        ("good", ["--depth", "camera/depth", "--workspace", "5 5 5 6 6 6"], "no table"),
        ("good", [], "no problem found"),
    ],
)
def test_the_doctor_names_the_cause(camera, options, cause):
    with Client(namespace := new_namespace()) as client:
        if camera == "good":
            GeneratedCamera(client.node, "camera").show([SHOT])
        elif camera == "silent":
            client.node.create_publisher(PointCloud2, "camera/points", qos_profile_sensor_data)
        elif camera == "no info":
            output = CameraOutput(client.node, "camera", {"depth": IMAGE})
            every(
                client.node,
                0.1,
                lambda: output.publish("depth", builders.image_message(builders.header(1), SHOT.depth)),
            )
        done = ortho("doctor", "--namespace", namespace, *options)
    assert cause in done.stdout and done.returncode == (cause != "no problem found"), done.stdout + done.stderr


def test_the_advice_is_the_line_for_the_drivers_shell(monkeypatch):
    monkeypatch.delenv(profile_variable())
    assert f"export FASTDDS_DEFAULT_PROFILES_FILE={LARGE_MESSAGE_PROFILE}" in large_message_advice()
    assert LARGE_MESSAGE_PROFILE.is_file()


def test_the_doctor_relays_a_running_nodes_qos_mismatch():
    with (
        running("run", "--points", "camera/points", "--reliability", "reliable", "--no-web") as run,
        Client(run.namespace, 60) as client,
    ):
        stream_cloud(client, qos_profile_sensor_data)
        diagnosis(client, "QoS mismatch")
        assert "QoS mismatch" in ortho("doctor", "--namespace", run.namespace).stdout


def test_a_scale_in_a_parameter_file_replaces_a_replayed_folders_own(tmp_path):
    write_depth_folder(tmp_path, lineup()[:1])
    (file := tmp_path / "parameters.yaml").write_text("perception: {ros__parameters: {metres_per_unit: 0.001}}")
    with running("run", tmp_path, "--params", file, "--no-web") as run, Client(run.namespace, patience=30) as client:
        assert len(ids_in_view(client, 3)) == 3


def test_a_looping_bag_with_moving_transforms_on_simulated_time(tmp_path):
    # Each transform comes after its frame, and between two frames' stamps.
    poses = [moving_pose(LINEUP_POSE, 4.95 + step / 10) for step in range(17)]
    write_bag(tmp_path / "bag", sorted([*camera_entries(lineup() * 5), *poses], key=lambda entry: entry[0]))
    (file := tmp_path / "parameters.yaml").write_text("/**: {ros__parameters: {use_sim_time: true}}")
    options = ("--frame", "world", "--params", file, "--loop", "--hold", "--no-web")
    with running("run", tmp_path / "bag", *options) as run, Client(run.namespace, patience=60) as client:
        first = ids_in_view(client, 3)
        client.call("teach", object_id=first[0], category="mug")
        client.call("replay/pause", data=False)
        assert client.next_message(Clock, "/clock").clock.sec in (5, 6)
        again = client.objects(lambda m: any(obj.category == "mug" and obj.id not in first for obj in m.objects))
        assert np.allclose(sorted(obj.pose.position.x for obj in again.objects), [-0.2, 0, 0.2], atol=0.01)


def assert_registered(client):
    client.objects(lambda message: len(message.objects) == 3 and message.header.frame_id == COLOR_FRAME)
    eventually(lambda: "colour" not in diagnosis(client, "no recognition node").message)


def test_a_default_realsense_is_registered_and_rviz_gets_its_frame():
    with running("run", "--camera", "realsense", *PERCEPTION_ONLY) as run, Client(run.namespace, patience=60) as client:
        be_a_realsense(client.node)
        assert_registered(client)
        prefix = [sys.executable, "-P", "-m", "ortho_recognition.ros.launching.rviz", run.namespace]
        started = subprocess.run([*prefix, "echo", "-d", "config"], capture_output=True, text=True, timeout=60)
        assert f"-f {COLOR_FRAME} -d config" in started.stdout, started.stderr


def test_a_held_bag_of_a_default_realsense_is_registered(tmp_path):
    write_bag(tmp_path / "bag", realsense_entries(3))
    with running("run", tmp_path / "bag", "--hold", *PERCEPTION_ONLY) as run, Client(run.namespace, 60) as client:
        assert_registered(client)


CLIENT = {"ROS_DISCOVERY_SERVER": "127.0.0.1:11811"}
SERVER_PROFILE = """<profiles xmlns="http://www.eprosima.com">
<participant profile_name="server" is_default_profile="true"><rtps>
<prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix><builtin>
<discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config><metatrafficUnicastLocatorList>
<locator><udpv4><address>127.0.0.1</address><port>11811</port></udpv4></locator></metatrafficUnicastLocatorList>
</builtin></rtps></participant></profiles>"""
# Starts any discovery server, then the driver, and runs the other arguments once that streams.
ON_A_ROBOT = """
export ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET
serve='import rclpy; rclpy.init(); rclpy.spin(rclpy.create_node("server"))'
if [[ $ROS_DISCOVERY_SERVER ]]; then env -u ROS_DISCOVERY_SERVER "$1" "$2" -c "$serve" & fi
exec 3< <(exec "$2" "$3")
trap "kill -9 $! $(jobs -p)" EXIT
read -r -u 3 && "${@:4}"
"""


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        (CLIENT, []),
        (CLIENT | {"ROS_SUPER_CLIENT": "FALSE"}, ["--depth", "/camera/camera/depth/image_rect_raw"]),
        ({"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}, []),
    ],
)
def test_frames_come_on_the_robots_own_network_settings(variables, options, tmp_path):
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    (profile := tmp_path / "server.xml").write_text(SERVER_PROFILE)
    tests = Path(__file__).parents[1]
    environment = {name: value for name, value in os.environ.items() if name != profile_variable()} | variables
    arguments = (f"{profile_variable()}={profile}", sys.executable, tests / "drivers.py", *ORTHO, "doctor", *options)
    done = subprocess.run(
        [tests.parent / ".ci/loopback-only", "bash", "-c", ON_A_ROBOT, "robot", *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert "objects 3" in done.stdout, done.stdout + done.stderr

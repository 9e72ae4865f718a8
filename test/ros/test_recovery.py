"""Swapped objects, unplugged cameras and crashed nodes, before real nodes."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import body, eventually, lineup, refusal, shoot
from recordings import write_depth_folder
from running import diagnosis, ids_in_view, labels, refused, running, system

from ortho_recognition.cli.main import build_parser
from ortho_recognition.ros.camera_output import GeneratedCamera
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.environment import DATA_PORT_OFFSETS
from ortho_recognition.ros.launching.restarts import CRASHED, MAX_RESTARTS, Restarts
from ortho_recognition.ros.launching.system import plan_system

BOWL = body("bowl", -0.25)
WITH_MUG, WITH_BOTTLE = (
    shoot([BOWL, body(kind, 0.1, color=color)]) for kind, color in (("mug", (200, 30, 30)), ("bottle", (30, 30, 200)))
)


def test_an_object_swapped_before_a_live_camera(tmp_path):
    with system(tmp_path / "memory", "--no-web") as (run, client, camera):
        camera.show([WITH_MUG])
        bowl, mug = ids_in_view(client, 2)
        client.call("teach", object_id=mug, category="mug")
        [height] = [obj.size.z for obj in labels(client, "mug", "").objects if obj.id == mug]

        def shows_the_bottle(message):
            tall = [obj for obj in message.objects if obj.size.z > height + 0.04]
            assert not any(obj.id == mug or obj.category for obj in tall)
            return tall

        camera.show([WITH_BOTTLE])
        assert mug not in [obj.id for obj in client.objects(shows_the_bottle).objects]
        still_the_bowl, bottle = ids_in_view(client, 2)
        assert still_the_bowl == bowl and "no longer in view" in refused(client, "teach", object_id=mug, category="x")
        client.call("correct", object_id=bottle, category="bottle")
        assert run.say("categories")["categories"] == {"bottle": 1, "mug": 1}


def test_a_camera_unplugged_and_plugged_in_before_another_object(tmp_path):
    options = ("--memory", tmp_path / "memory", "--depth", "camera/depth", "--color", "camera/color", "--no-web")
    with running("run", *options) as run, Client(run.namespace, patience=60) as client:
        with Client(run.namespace) as driver:
            GeneratedCamera(driver.node, "camera").show([WITH_MUG])
            before = ids_in_view(client, 2)
            client.call("teach", object_id=before[0], category="bowl")
            client.call("teach", object_id=before[1], category="mug")
        diagnosis(client, "no publisher")
        eventually(lambda: "no longer in view" in refused(client, "teach", object_id=before[1], category="cup"))
        with Client(run.namespace) as driver:
            GeneratedCamera(driver.node, "camera").show([WITH_BOTTLE])
            assert not set(ids_in_view(client, 2)) & set(before) and labels(client, "bowl", "")


def test_a_node_does_not_take_the_usual_data_port_which_a_crashed_one_may_have_had(tmp_path):
    with running("node", "recognition", "--ros-args", "-p", f"memory:={tmp_path / 'memory'}") as run:
        eventually(lambda: "ready" in run.log)
        locks = [os.readlink(fd) for fd in Path(f"/proc/{run.process.pid}/fd").iterdir() if fd.exists()]
    ports = {
        int(port) - 7400 - 250 * int(os.environ["ROS_DOMAIN_ID"]) for port in re.findall(r"port(\d+)_el", str(locks))
    }
    assert ports & set(range(min(DATA_PORT_OFFSETS), 250)) and not ports & set(range(11, 50))


def test_each_node_comes_back_after_a_crash_and_no_lesson_is_lost(tmp_path):
    write_depth_folder(tmp_path / "table", lineup()[:1])
    with (
        running("run", tmp_path / "table", "--memory", tmp_path / "memory", "--port", 0) as run,
        Client(run.namespace, patience=90) as client,
    ):
        client.call("teach", object_id=ids_in_view(client, 3)[0], category="mug")
        eventually(lambda: run.log.count("ready") == 4)
        for count, name in enumerate(("recognition", "perception", "replay", "web"), 5):
            os.kill(run.node(name), signal.SIGKILL)
            eventually(lambda count=count: run.log.count("ready") == count, 90)
            assert f"{name} has crashed" in run.log and labels(client, "mug", "", "")
        assert len(run.children()) == 4


def test_a_fault_in_a_running_node_is_a_crash_but_a_refusal_is_not(tmp_path):
    program = (
        "from rclpy.node import Node; from ortho_recognition.ros.spin import spin;"
        "spin(lambda: (node := Node('faulty'), node.create_timer(0.01, lambda: 1 / 0))[0], [])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.returncode == CRASHED and "ZeroDivisionError" in done.stderr
    message = refusal("run", "--segmenter", "no_such:thing", "--memory", tmp_path / "memory", "--no-web")
    assert "cannot load the segmenter" in message and "restarting" not in message


def test_restarts_end_and_never_reach_the_arm():
    restarts = Restarts()
    assert [restarts.grant("web", -signal.SIGSEGV) for _ in range(MAX_RESTARTS + 1)] == [True] * MAX_RESTARTS + [False]
    assert restarts.grant("perception", CRASHED)
    assert not any(restarts.grant("perception", status) for status in (0, 1))
    assert not any(restarts.grant(node, CRASHED) for node in ("serve_a_drink", "gazebo"))


@pytest.mark.parametrize(
    ("flags", "passed"),
    [([], {}), (["--camera-timeout", "2"], {"camera_timeout": 2.0}), (["--object-frames"], {"object_frames": True})],
)
def test_only_what_was_typed_overrides_a_parameter_file(flags, passed):
    plans = plan_system(vars(build_parser().parse_args(["run", *flags])))
    assert {plan.name: plan.parameters for plan in plans} == {"recognition": {}, "perception": passed, "web": {}}

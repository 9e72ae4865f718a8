"""What a manipulation stack gets from one running system: `find`, surfaces, states and collision objects."""

import json
import math
import os
import signal
import time
from functools import cache

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from helpers import body, eventually, kinect, ortho, shoot
from rclpy.action import ActionClient
from running import finished, ids_in_view, labels, running, system

from ortho_recognition.action import Find
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.io.messages.builders import OPTICAL_FRAME
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.msg import TableObject
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.conversions import xyz
from ortho_recognition.ros.tf import publish_static
from ortho_recognition.simulation.kinect import Body

Result = Find.Result
BODIES = {
    "mug": body("mug", 0.0, 0.1, color=(220, 20, 20)),
    "bowl": body("bowl", 0.3, 0.1, color=(20, 20, 220)),
    "screen": Body(cuboid(0.24, 0.03, 0.3).painted((40, 200, 40)), "screen", (0.0, -0.1, 0)),
}


@cache
def picture(*names):
    return [shoot([BODIES[name] for name in names])]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with system(tmp_path_factory.mktemp("fetching") / "memory", "--frame", "world", "--no-web") as running_system:
        _, client, camera = running_system
        publish_static(client.node, "world", OPTICAL_FRAME, kinect().pose)
        camera.show(picture("mug", "bowl"))
        for object_id, name in zip(ids_in_view(client, 2), ("coffee mug", "bowl"), strict=True):
            client.call("teach", object_id=object_id, category=name)
        yield running_system


@pytest.fixture
def robot(taught):
    """With a coffee mug and a bowl in view, in the frame `world`, whose origin is the middle of the table."""
    _, client, camera = taught
    camera.show(picture("mug", "bowl"))
    labels(client, "coffee mug", "bowl")
    return taught


def send(client, category, timeout, heard):
    action = ActionClient(client.node, Find, "find")
    assert action.wait_for_server(30)
    goal = Find.Goal(category=category, timeout=timeout)
    sent = client.node.executor.create_task(action.send_goal_async, goal, lambda news: heard.append(news.feedback))
    return finished(finished(sent))


def test_find_gives_an_object_with_its_points_and_its_surface(robot):
    _, client, _ = robot
    found = client.find(" Coffee_Mug")
    assert (found.success, found.error, found.guess, found.header.frame_id) == (True, Result.NONE, False, "world")
    [mug], [cloud], [table] = found.objects, found.clouds, found.surfaces
    assert (mug.category, mug.state, mug.surface) == ("coffee mug", TableObject.SEEN, table.id)
    points, colors = (values.reshape(-1, 3) for values in decode_cloud(cloud))
    vertices = BODIES["mug"].placed().vertices
    assert cloud.header == found.header and len(points) > 200 and np.median(colors, axis=0).argmax() == 0
    assert (points > vertices.min(axis=0) - 0.015).all() and (points < vertices.max(axis=0) + 0.015).all()
    assert abs(table.pose.position.z) < 0.005 and abs(table.pose.orientation.w) > 0.9999 and not table.floor
    corners = np.array([xyz(point) for point in table.outline.points]) + xyz(table.pose.position)
    assert np.allclose(corners[:, :2].max(axis=0), (0.65, 0.55), atol=0.05)


def test_find_answers_by_the_latest_lesson(robot):
    _, client, _ = robot
    for _ in range(3):
        [bowl] = client.find("bowl").objects
        client.call("rename", category="bowl", new_name="dish")
        assert client.find("bowl").error == Result.NEVER_TAUGHT
        client.call("undo")
    assert [obj.id for obj in client.find("bowl").objects] == [bowl.id]


def test_a_failure_says_which_it_is(robot):
    _, client, camera = robot
    never = client.find("teapot", math.inf)
    assert (never.success, never.error) == (False, Result.NEVER_TAUGHT) and "bowl, coffee mug" in never.message
    [mug] = client.find("coffee mug").objects

    camera.show(picture("mug", "screen"))
    client.objects(lambda message: message.hidden)
    hidden, start = client.find("coffee mug"), time.monotonic()
    assert (hidden.success, hidden.error, hidden.clouds[0].width) == (False, Result.HIDDEN, 0)
    assert [(obj.id, obj.state, obj.surface) for obj in hidden.objects] == [(mug.id, TableObject.HIDDEN, mug.surface)]
    gone = client.find("bowl", 0.5)
    assert (gone.error, gone.objects) == (Result.NOT_IN_VIEW, []) and time.monotonic() - start >= 0.5

    camera.show([])
    client.objects(lambda message: message.problem)
    blind = client.find("bowl")
    assert blind.error == Result.NO_CAMERA and "no frame" in blind.message

    for category, timeout, cause in ((" ", 1.0, "empty"), ("bowl", -1.0, "timeout"), ("bowl", math.nan, "timeout")):
        done = finished(send(client, category, timeout, []).get_result_async())
        assert (done.status, done.result.error) == (GoalStatus.STATUS_ABORTED, Result.INVALID_GOAL)
        assert cause in done.result.message


def test_several_goals_wait_while_frames_go_on_and_one_is_cancelled(robot):
    _, client, camera = robot
    camera.show(picture("mug"))
    labels(client, "coffee mug")
    heard = [[], [], []]
    goals = [send(client, "bowl", math.inf, feedback) for feedback in heard]
    results = [goal.get_result_async() for goal in goals]
    eventually(lambda: all(heard))
    assert {feedback[0].error for feedback in heard} == {Result.NOT_IN_VIEW} and client.find("coffee mug").success
    stamp = client.objects().header.stamp
    client.objects(lambda message: message.header.stamp != stamp)

    goals[0].cancel_goal_async()
    cancelled = finished(results[0])
    assert (cancelled.status, cancelled.result.error) == (GoalStatus.STATUS_CANCELED, Result.CANCELLED)
    assert not any(result.done() for result in results[1:])
    camera.show(picture("mug", "bowl"))
    for done in map(finished, results[1:]):
        assert done.status == GoalStatus.STATUS_SUCCEEDED and done.result.objects[0].category == "bowl"


def test_the_find_command(robot):
    run, _, _ = robot
    found = run.say("find", "coffee", "mug")
    [mug], [table] = found["objects"], found["surfaces"]
    assert found["error"] is None and mug["surface"] == table["id"] and mug["points"] > 200
    assert np.allclose(mug["position"][:2], (0, 0.1), atol=0.03) and len(table["outline"]) >= 4
    failed = ortho("find", "teapot", "--namespace", run.namespace, "--json")
    assert failed.returncode == 1 and json.loads(failed.stdout)["error"] == "never_taught" and "teapot" in failed.stderr


def test_a_second_camera_has_its_own_find_and_says_what_it_lacks(robot):
    from ortho_recognition.ros.camera_output import GeneratedCamera

    first, _, _ = robot
    topics = ("--depth", "camera/depth", "--color", "camera/color", "--no-web")
    with (
        running("run", *topics, "--recognizer", f"{first.namespace}/recognize") as second,
        Client(second.namespace, patience=60) as client,
    ):
        GeneratedCamera(client.node, "camera").show(picture("bowl"))
        assert client.find("bowl", 60).header.frame_id == OPTICAL_FRAME
        assert [client.find(name).error for name in ("coffee mug", "cup")] == [Result.NOT_IN_VIEW, Result.NEVER_TAUGHT]

        os.kill(recognition := first.node("recognition"), signal.SIGSTOP)
        try:
            deaf = client.find("bowl")
            assert deaf.error == Result.NO_RECOGNITION and deaf.message in client.objects().warnings
        finally:
            os.kill(recognition, signal.SIGCONT)
        assert client.find("bowl", 60).success
        waiting = send(client, "coffee mug", math.inf, heard := []).get_result_async()
        eventually(lambda: heard)
        second.stop()
        assert "stopping" in finished(waiting).result.message
        eventually(lambda: ("perception", second.namespace) not in client.node.get_node_names_and_namespaces(), 10)

"""What a manipulation stack gets from one running system: `find`, surfaces, states and collision objects."""

import json
import math
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from action_msgs.msg import GoalStatus
from drivers import REALSENSE_TOPICS, be_a_realsense, realsense_images
from helpers import body, eventually, kinect, ortho, shoot
from moveit_msgs.msg import CollisionObject
from rclpy.action import ActionClient
from running import finished, ids_in_view, labels, running, system
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray, Detection3DArray

from ortho_recognition.action import Find
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.core.transforms import seconds
from ortho_recognition.io.messages.builders import OPTICAL_FRAME
from ortho_recognition.io.messages.point_records import decode_cloud
from ortho_recognition.msg import ObjectArray, TableObject
from ortho_recognition.ros.callbacks import send_goal
from ortho_recognition.ros.camera_output import GeneratedCamera
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.conversions import pose_matrix, xyz
from ortho_recognition.ros.tf import publish_static
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.realsense import COLOR_FRAME, DEPTH_FRAME

Result = Find.Result
EXAMPLE = Path(__file__).parents[2] / "examples" / "fetch.py"
BODIES = {
    "mug": body("mug", 0.0, 0.1, color=(220, 20, 20)),
    "bowl": body("bowl", 0.3, 0.1, color=(20, 20, 220)),
    "bottle": body("bottle", -0.2, -0.1, color=(15, 15, 15)),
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
    return finished(send_goal(client.node, action, goal, lambda news: heard.append(news.feedback)))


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


def test_an_article_before_a_taught_name_makes_no_difference(robot):
    _, client, _ = robot
    found = client.find("the coffee mug")
    assert [obj.category for obj in found.objects] == ["coffee mug"] and not found.guess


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


def test_the_example_works_out_a_grasp(robot):
    run, client, camera = robot
    camera.show(picture("bottle"))
    [bottle] = ids_in_view(client, 1)
    client.call("teach", object_id=bottle, category="flask")
    command = [sys.executable, EXAMPLE, "flask", "--ros-args", "-r", f"__ns:={run.namespace}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    client.call("undo")
    assert done.returncode == 0 and f"object {bottle} " in done.stdout and "in world" in done.stdout, done.stderr
    top = BODIES["bottle"].placed().vertices[:, 2].max()
    assert np.allclose([float(word) for word in done.stdout.split()[4:7]], (-0.2, -0.1, top - 0.03), atol=0.015)


def test_a_hidden_object_is_listed_apart_and_comes_back_with_its_id(robot):
    _, client, camera = robot
    [mug] = client.find("coffee mug").objects
    camera.show(picture("mug", "bowl", "screen"))
    blocked = client.objects(lambda message: message.hidden)
    [hidden] = blocked.hidden
    assert (hidden.id, hidden.category, hidden.state, hidden.estimated) == (
        mug.id,
        "coffee mug",
        TableObject.HIDDEN,
        False,
    )
    assert np.allclose(xyz(hidden.pose.position), xyz(mug.pose.position), atol=0.01)
    assert mug.id not in [obj.id for obj in blocked.objects] and [each.id for each in blocked.surfaces] == [mug.surface]
    camera.show(picture("mug", "bowl"))
    back = client.objects(lambda message: mug.id in [obj.id for obj in message.objects])
    assert not back.hidden and {obj.state for obj in back.objects} == {TableObject.SEEN}


def test_an_object_without_depth_is_estimated_less_sure_and_found_without_points(robot):
    _, client, camera = robot
    [rgbd] = picture("bottle", "bowl")
    camera.show([replace(rgbd, depth=np.where(rgbd.labels == 1, 0, rgbd.depth))])
    message = client.objects(lambda message: any(obj.estimated for obj in message.objects))
    bottle, bowl = sorted(message.objects, key=lambda obj: obj.pose.position.x)
    assert (bottle.state, bowl.state, bowl.estimated) == (TableObject.ESTIMATED, TableObject.SEEN, False)
    assert xyz(bowl.deviation).min() > 0 and xyz(bowl.deviation).max() < min(0.02, xyz(bottle.deviation).max())
    ids_in_view(client, 2)
    client.call("teach", object_id=bottle.id, category="flask")
    found = client.find("flask", 30)
    client.call("undo")
    assert [obj.id for obj in found.objects] == [bottle.id] and found.clouds[0].width == 0


def test_a_detections_covariance_is_the_deviation_turned_into_the_frame(robot):
    _, client, _ = robot
    arrays = {}
    listening = client.node.create_subscription(
        ObjectArray, "objects", lambda message: arrays.update({seconds(message.header.stamp): message}), 10
    )
    eventually(lambda: arrays)
    detections = client.next_message(Detection3DArray, "detections", lambda m: seconds(m.header.stamp) > min(arrays))
    objects = eventually(lambda: arrays.get(seconds(detections.header.stamp))).objects
    client.node.destroy_subscription(listening)
    assert len(objects) == 2
    for obj, detection in zip(objects, detections.detections, strict=True):
        covariance, turn = detection.results[0].pose.covariance.reshape(6, 6), pose_matrix(obj.pose)[:3, :3]
        assert np.allclose(turn.T @ covariance[:3, :3] @ turn, np.diag(xyz(obj.deviation) ** 2), atol=1e-12)
        assert np.linalg.eigvalsh(covariance).min() > 0


def planning_scene(client):
    """Subscribes as MoveIt's monitor does. Returns the scene by id, and every message."""
    scene, messages = {}, []

    def apply(message):
        messages.append(message)
        if message.operation == CollisionObject.ADD:
            scene[message.id] = message
        else:
            scene.pop(message.id, None)

    client.node.create_subscription(CollisionObject, "collision_object", apply, 10)
    return scene, messages


def test_collision_objects_are_added_moved_and_removed(robot):
    _, client, camera = robot
    [mug], [bowl] = (client.find(name).objects for name in ("coffee mug", "bowl"))
    names = table, _, bowl_name = f"surface_{mug.surface}", f"object_{mug.id}", f"object_{bowl.id}"
    scene, messages = planning_scene(client)
    eventually(lambda: set(scene) == set(names))
    [cylinder], [slab] = scene[bowl_name].primitives, scene[table].meshes
    assert (scene[bowl_name].header.frame_id, scene[bowl_name].type.key) == ("world", "bowl")
    assert cylinder.type == cylinder.CYLINDER
    assert np.allclose(cylinder.dimensions, (bowl.size.z, bowl.size.x / 2), atol=0.005)
    solid = trimesh.Trimesh([xyz(point) for point in slab.vertices], [each.vertex_indices for each in slab.triangles])
    assert solid.is_volume and np.allclose(solid.bounds[:, 2] + scene[table].pose.position.z, (-0.02, 0), atol=0.005)

    late, _ = planning_scene(client)
    eventually(lambda: set(late) == set(names))
    camera.show([])
    client.objects(lambda message: message.problem)
    count = len(messages)
    for _ in range(3):
        client.objects()
    assert set(scene) == set(names) and len(messages) == count

    camera.show(picture("mug", "bowl"))
    [bowl] = client.find("bowl", 30).objects
    camera.show([shoot([replace(BODIES["bowl"], position=(0.27, 0.1, 0))])])
    eventually(lambda: set(scene) == {table, name := f"object_{bowl.id}"} and scene[name].pose.position.x < 0.28)


def test_labels_and_2d_detections_match_a_realsenses_images():
    alone = ("run", "--camera", "realsense", "--recognizer", "/absent/recognize", "--no-web")
    with running(*alone) as run, Client(run.namespace, patience=60) as client:
        be_a_realsense(client.node)
        stamps = set()
        client.node.create_subscription(
            CameraInfo, REALSENSE_TOPICS["color_info"], lambda info: stamps.add(seconds(info.header.stamp)), 100
        )
        message = client.objects(lambda message: len(message.objects) == 3 and stamps)
        ids = [obj.id for obj in sorted(message.objects, key=lambda obj: obj.pose.position.x)]
        assert any("recognition node" in warning for warning in message.warnings)
        truth = realsense_images()
        for topic, rgbd, frame in (("depth_labels", truth.depth, DEPTH_FRAME), ("labels", truth.color, COLOR_FRAME)):
            image = client.next_message(Image, topic)
            found = np.frombuffer(image.data, np.int32).reshape(image.height, image.width)
            assert (image.encoding, image.header.frame_id, found.shape) == ("32SC1", frame, rgbd.depth.shape)
            assert seconds(image.header.stamp) in stamps and set(np.unique(found)) == {0, *ids}
            assert [np.bincount(rgbd.labels[found == each]).argmax() for each in ids] == [1, 2, 3]
        boxes = client.next_message(Detection2DArray, "detections_2d")
        assert boxes.header.frame_id == COLOR_FRAME and sorted(int(each.id) for each in boxes.detections) == sorted(ids)
        for detection in boxes.detections:
            left, top, width, height = cv2.boundingRect(
                np.uint8(truth.color.labels == ids.index(int(detection.id)) + 1)
            )
            box = detection.bbox
            assert np.allclose(
                (box.center.position.x, box.center.position.y, box.size_x, box.size_y),
                (left + width / 2, top + height / 2, width, height),
                atol=10,
            )

        scene, _ = planning_scene(client)
        eventually(lambda: len(scene) == 4)
        run.stop()
        eventually(lambda: not scene)


def test_a_second_camera_has_its_own_find_and_says_what_it_lacks(robot):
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

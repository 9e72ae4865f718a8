from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import body, kinect, shoot, views

from ortho_recognition import Frame, OrthoError, Pipeline, Recognizer
from ortho_recognition.core.arrays import quaternion_of
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.core.transforms import TransformTree
from ortho_recognition.perception.settings import SceneSettings
from ortho_recognition.perception.tracking.ids import fresh_ids
from ortho_recognition.recognition.new_view import NewView
from ortho_recognition.recognition.views.projection import three_views
from ortho_recognition.recognition.watched_objects import WatchedObjects
from ortho_recognition.simulation.kinect import Body

MUG, BOWL, CAN = body("mug", -0.2, color=(200, 30, 30)), body("bowl", 0.02, 0.1), body("can", 0.22, color=(30, 30, 200))


@pytest.fixture
def pipeline():
    return Pipeline(Recognizer())


def watch(pipeline, bodies, frames=1, camera=None):
    """The objects of the last frame, left to right."""
    frame = shoot(bodies, camera).frame()
    for _ in range(frames):
        objects = pipeline.process(frame)
    return sorted(objects, key=lambda obj: obj.box.centre[0])


def ids(objects):
    return [obj.id for obj in objects]


def test_ids_labels_and_poses_hold_under_a_moving_camera(pipeline):
    first = watch(pipeline, [MUG, BOWL, CAN])
    for obj, name in zip(first, ("mug", "bowl", "can"), strict=True):
        pipeline.teach(obj.id, name)
    heading = None
    for azimuth in range(-86, -45, 4):
        objects = watch(pipeline, [MUG, BOWL, CAN], 3, kinect(azimuth))
        assert {obj.id: obj.category for obj in objects} == dict(zip(ids(first), ("mug", "bowl", "can"), strict=True))
        earlier, heading = heading, np.array([(kinect(azimuth).pose @ obj.box.pose)[:3, 0] for obj in objects])
        assert earlier is None or (heading * earlier).sum(axis=1).min() > 0.7
    pipeline.teach(first[0].id, "beaker")
    assert pipeline.recognizer.categories()["beaker"] > 1


def test_twins_keep_their_ids_when_the_camera_jumps(pipeline):
    twins = [replace(CAN, position=(x, 0, 0)) for x in (-0.15, 0, 0.15)] + [body("bowl", 0.3, 0.2)]
    before = ids(watch(pipeline, twins))
    shifted = kinect()
    shifted.pose[0, 3] += 0.1
    assert ids(watch(pipeline, twins, camera=shifted)) == before


def test_a_hidden_object_comes_back_with_its_id(pipeline):
    before = ids(watch(pipeline, [MUG, BOWL, CAN]))
    screen = Body(cuboid(0.45, 0.01, 0.2).painted((90, 90, 90)), "", (0.36, -0.42, 0.22))
    assert before[2] not in ids(watch(pipeline, [MUG, BOWL, CAN, screen], 30))
    assert ids(watch(pipeline, [MUG, BOWL, CAN])) == before


def test_a_moved_object_keeps_its_id(pipeline):
    before = ids(watch(pipeline, [MUG, BOWL, CAN]))
    assert ids(watch(pipeline, [MUG, BOWL, replace(CAN, position=(0.3, -0.2, 0))])) == before


@pytest.mark.parametrize(
    "other",
    [
        body("can", 0.22, color=(230, 210, 40)),
        body("cup", 0.22, color=(30, 30, 200)),
        body("bottle", 0.22, color=(30, 30, 200)),
    ],
)
def test_a_swapped_object_gets_a_new_id_within_a_second(pipeline, other):
    before = ids(watch(pipeline, [MUG, BOWL, CAN]))
    after = ids(watch(pipeline, [MUG, BOWL, other], 15))
    assert after[:2] == before[:2] and len(after) == 3 and after[2] not in before


@pytest.mark.parametrize("kind", ["can", "jar", "mug"])
def test_a_look_alike_that_comes_later_inherits_no_lesson(pipeline, kind):
    [_, cup] = watch(pipeline, [BOWL, body("cup", 0.22, color=(235, 235, 235))])
    pipeline.teach(cup.id, "cup")
    watch(pipeline, [BOWL], 30)
    with pytest.raises(OrthoError, match="unknown object id"):
        pipeline.teach(cup.id, "gone")
    [_, other] = watch(pipeline, [BOWL, body(kind, 0.22, color=(235, 235, 235))], 15)
    assert pipeline.correct(other.id, kind) == 0 and pipeline.recognizer.categories() == {"cup": 1, kind: 1}


def test_an_unchanged_object_is_encoded_once_and_a_lesson_rescores_it(pipeline, monkeypatch):
    encoded, encode = [], pipeline.recognizer.encode
    monkeypatch.setattr(pipeline.recognizer, "encode", lambda clouds: encoded.extend(clouds) or encode(clouds))
    twin = replace(CAN, position=(0.1, -0.1, 0))
    objects = watch(pipeline, [twin, CAN], 30)
    pipeline.teach(objects[0].id, "can")
    assert [obj.category for obj in watch(pipeline, [twin, CAN])] == ["can", "can"] and len(encoded) == 2


def test_a_jump_back_in_time_gives_new_ids(pipeline):
    frame = shoot([MUG, CAN]).frame()
    first, second = (ids(pipeline.process(replace(frame, stamp=stamp))) for stamp in (10.0, 1.0))
    assert len(second) == 2 and not set(first) & set(second)


def test_poses_come_in_the_chosen_frame_and_never_without_it():
    pipeline, pose = Pipeline(Recognizer(), SceneSettings(frame="world", workspace="0 -1 -1 1 1 1")), kinect().pose
    frame = replace(shoot([MUG, CAN]).frame(), frame_id="camera", stamp=5.0)
    with pytest.raises(OrthoError, match="no transform from 'camera' to 'world'"):
        pipeline.process(frame)
    pipeline.perceiver.transforms.add("world", "camera", None, np.append(pose[:3, 3], quaternion_of(pose[:3, :3])))
    [can] = pipeline.process(frame)
    assert np.allclose(can.box.centre[:2], [0.22, 0], atol=0.005) and can.box.pose[2, 2] > 0.999


def test_transforms_interpolate_chain_and_never_extrapolate():
    tree = TransformTree()
    tree.add("/map", "base", 1.0, np.array([0, 0, 0, 0, 0, 0, 1.0]))
    tree.add("map", "base", 2.0, np.array([2, 0, 0, 0, 0, -1, -1.0]) / [1, 1, 1, 1, 1, 2**0.5, 2**0.5])
    tree.add("base", "camera", None, np.array([1, 0, 0, 0, 0, 0, 1.0]))
    assert np.allclose(tree.lookup("map", "camera", 1.5)[:3, 3], [1 + 0.5**0.5, 0.5**0.5, 0])
    assert np.allclose(tree.lookup("camera", "map", 1.2) @ tree.lookup("map", "camera", 1.2), np.eye(4))
    with pytest.raises(OrthoError, match=r"stamped 2\.1"):
        tree.lookup("map", "camera", 2.1)
    tree.add("map", "base", 0.2, np.array([7, 0, 0, 0, 0, 0, 1.0]))
    assert tree.lookup("map", "camera", 0.2)[0, 3] == 8


def test_no_two_runs_on_a_machine_share_an_id():
    first, second = fresh_ids(), fresh_ids()
    drawn = [next(source) for _ in range(100) for source in (first, second)]
    assert len(set(drawn)) == 200 and 0 < min(drawn) <= max(drawn) < 10**6


@pytest.mark.parametrize("mesh", [CAN.mesh, BOWL.mesh, cuboid(0.08, 0.08, 0.12).painted((40, 160, 60))])
def test_round_and_square_objects_keep_their_pose_and_views_through_noise(pipeline, mesh):
    seen = [pipeline.process(shoot([Body(mesh, "thing", yaw=0.5)], seed=seed).frame())[0] for seed in range(6)]
    turns, drawn = np.array([o.box.pose[:3, :3] for o in seen]), np.array([three_views(o.cloud, 64) for o in seen], int)
    assert np.allclose(np.linalg.det(turns), 1) and np.abs(turns - turns[0]).max() < 0.1
    assert np.abs(drawn - drawn[0]).mean(axis=(1, 2, 3)).max() < 16  # a flip costs over 20
    pipeline.recognizer.teach(seen[0].cloud, "thing")
    assert min(pipeline.recognizer.ask(obj.cloud).confidence for obj in seen) > 0.9


def test_a_label_that_alternates_between_views_is_pooled():
    recognizer, clouds = Recognizer(), views("mug", 8)
    for cloud, name in zip(clouds, ["mug", "cup"] * 4, strict=True):
        recognizer.teach(cloud, name)
    assert [recognizer.ask(cloud).category for cloud in clouds] == ["mug", "cup"] * 4
    watched = WatchedObjects(recognizer)
    assert [watched.show([NewView(1, cloud)]) or watched.answers([1])[1].category for cloud in clouds] == ["mug"] * 8


def test_an_object_with_hardly_any_depth_and_no_colour_says_so_and_cannot_be_taught(pipeline):
    rgbd = shoot([body("canister")], kinect(distance=1.6))
    rows, columns = np.nonzero(rgbd.labels)
    patch = np.zeros_like(rgbd.labels, bool)
    patch[rows.max() - 10 : rows.max() - 2, int(columns.mean()) - 4 : int(columns.mean()) + 4] = True
    blind = cv2.dilate(rgbd.labels, np.ones((7, 7))) > 0  # with its frayed outline
    [glass] = pipeline.process(Frame.from_depth(np.where(blind & ~patch, 0, rgbd.depth), rgbd.K))
    assert "too few points" in glass.problem and glass.category is None
    with pytest.raises(OrthoError, match="glass and black surfaces"):
        pipeline.teach(glass.id, "glass")

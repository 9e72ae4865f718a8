"""Boxes that can be trusted, objects that depth misses, and objects that are merely hidden."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import body, kinect, shoot
from hypothesis import given, settings
from hypothesis import strategies as st

from ortho_recognition import Pipeline, Recognizer, Segmenter
from ortho_recognition.core.arrays import yaw_rotation
from ortho_recognition.core.box import Box
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.perception.tracking.box_memory import refined
from ortho_recognition.perception.tracking.track import Track
from ortho_recognition.simulation.kinect import Body

segment = Segmenter().segment
BYSTANDERS = [body("box", -0.35, 0.15), body("bowl", 0.35, 0.15)]
CAN = body("can", color=(200, 40, 40))
SCREEN = Body(cuboid(0.2, 0.04, 0.3).painted((40, 60, 200)), "box", (0, -0.13, 0))


def without_depth(rgbd, label=1):
    return replace(rgbd, depth=np.where(rgbd.labels == label, 0, rgbd.depth)).frame()


@pytest.mark.parametrize("elevation", [35, 88])
@pytest.mark.parametrize("yaw", [0.0, 0.8, 1.6, 2.4])
def test_an_oval_bottle_is_not_round(data, yaw, elevation):
    bottle = Body(read_geometry(data / "ycb_meshes/mustard_bottle.ply").standing(), "bottle", yaw=yaw)
    [found] = segment(shoot([bottle], kinect(elevation=elevation, distance=0.9)).frame()).segments
    assert not found.box.round and np.allclose(sorted(found.box.size), [0.058, 0.096, 0.191], atol=0.013)


def test_a_box_reaches_what_it_stands_on():
    camera, plinth = kinect(elevation=89.9), Body(cuboid(0.16, 0.16, 0.06).painted((40, 60, 200)), "box", (0.2, 0, 0))
    for others, x, base in (([], 0, 0.0), ([plinth], 0.2, 0.06)):
        boxes = [
            each.box.moved(camera.pose)
            for each in segment(shoot([replace(CAN, position=(x, 0, base)), *others], camera).frame()).segments
        ]
        can = max(boxes, key=lambda box: box.centre[2])
        assert can.round and can.centre[2] - can.size[2] / 2 == pytest.approx(base, abs=0.008)


def test_a_box_keeps_the_side_that_an_earlier_view_showed():
    block, first, camera = Body(cuboid(0.06, 0.14, 0.2).painted((40, 160, 60)), "box"), kinect(-50), kinect(-90, 9)
    [whole], [end_on] = (segment(shoot([block], each).frame()).segments for each in (first, camera))
    track = Track(whole, whole.box.moved(np.linalg.inv(camera.pose) @ first.pose), whole.signature, 0.0, 0.0)
    track.follow(end_on, 1.0)
    assert end_on.box.size[:2].max() < 0.1
    assert np.allclose(sorted(track.box.size), [0.06, 0.14, 0.2], atol=0.015)
    assert np.allclose(track.box.moved(camera.pose).centre, (0, 0, 0.1), atol=0.012)


def _box(values):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = yaw_rotation(5 * values[0]), np.array(values[1:4]) / 4
    return Box(pose, np.array(values[4:7]), deviation=np.array(values[7:]) / 5)


BOXES = st.lists(st.floats(0.01, 0.2), min_size=10, max_size=10).map(_box)


@settings(derandomize=True, deadline=None)
@given(BOXES, BOXES)
def test_a_refined_box_holds_what_is_seen_and_has_a_proper_covariance(box, earlier):
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * box.size @ box.pose[:3, :3].T + box.centre
    better = refined(box, earlier)
    assert better.distances(corners).max() < 1e-9
    assert np.allclose(better.covariance, better.covariance.T) and np.linalg.eigvalsh(better.covariance).min() > 0


@pytest.mark.parametrize("elevation", [45, 80])
def test_a_thing_without_depth_is_outlined_tracked_and_taught_by_its_picture(elevation):
    bottle, camera = body("bottle", color=(15, 15, 15)), kinect(elevation=elevation)
    frames = [without_depth(shoot([bottle, *BYSTANDERS], camera, seed)) for seed in range(2)]
    pipeline = Pipeline(Recognizer())
    [found] = [obj for obj in pipeline.process(frames[0]) if obj.box.estimated]
    assert found.cloud.is_photo and not found.problem
    assert found.box.moved(camera.pose).distances(bottle.placed().vertices).max() < 0.003
    pipeline.teach(found.id, "flask")
    assert [(obj.id, obj.category) for obj in pipeline.process(frames[1]) if obj.box.estimated] == [(found.id, "flask")]


@pytest.mark.parametrize(("x", "y"), [(-0.25, 0.25), (0.0, 0.1), (0.2, 0.3), (-0.1, -0.2), (0.1, 0.0)])
def test_a_black_bottle_is_found_anywhere_also_where_its_top_is_seen_past_the_table(x, y):
    bottle = body("bottle", x, y, color=(15, 15, 15))
    [found] = segment(without_depth(shoot([bottle]))).segments
    assert found.box.estimated and found.box.moved(kinect().pose).distances(bottle.placed().vertices).max() < 0.003


def test_a_print_on_the_table_and_a_hole_of_the_tables_colour_are_no_objects():
    rgbd = shoot([Body(cuboid(0.12, 0.08, 0.0002).painted((20, 20, 200)), "print")])
    depth = rgbd.depth.copy()
    depth[250:300, 120:170] = 0
    assert segment(replace(rgbd, depth=depth).frame()).segments == []


@pytest.mark.parametrize("afterwards", ["same", "gone", "another"])
def test_a_hidden_object_is_told_from_one_that_is_gone_however_long(afterwards):
    pipeline = Pipeline(Recognizer())
    _, can, _ = pipeline.process(replace(shoot([CAN, *BYSTANDERS]).frame(), stamp=0.0))
    pipeline.teach(can.id, "can")
    blocked = shoot([CAN, SCREEN, *BYSTANDERS]).frame()
    for stamp in (0.1, 2.0, 60.0, 3600.0):
        assert can.id not in [obj.id for obj in pipeline.process(replace(blocked, stamp=stamp))]
        assert [(obj.id, obj.category) for obj in pipeline.hidden] == [(can.id, "can")]
    left = {"same": [CAN], "gone": [], "another": [body("can", color=(40, 180, 60))]}[afterwards]
    ids = [obj.id for obj in pipeline.process(replace(shoot([*left, *BYSTANDERS]).frame(), stamp=3600.1))]
    assert (can.id in ids) == (afterwards == "same") and pipeline.hidden == []


def test_a_stain_behind_a_bottles_neck_is_no_part_of_it():
    bottle, camera = body("bottle", color=(20, 120, 40)), kinect()
    stain = Body(cuboid(0.2, 0.3, 0.0002).painted((20, 20, 60)), "", (0, 0.25, 0))
    [found] = segment(shoot([bottle, stain], camera).frame()).segments
    assert found.box.distances(found.cloud.points).max() < 0.012

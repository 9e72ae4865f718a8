"""A surface keeps its id while it stays in place, and each object names the one that it stands on."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import body, kinect, shoot

from ortho_recognition import Pipeline, Recognizer
from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.perception.perceiver import Perceiver
from ortho_recognition.simulation.kinect import Body

CAMERA = kinect(distance=1.25, elevation=40)
BOTTLE, MUG = body("bottle", -0.35), body("mug", 0.35, z=-0.12)
FURNITURE = [
    Body(cuboid(*size).painted((150, 110, 75)), "", position)
    for size, position in (
        ((0.5, 0.5, 0.03), (-0.35, 0, -0.03)),
        ((0.5, 0.5, 0.03), (0.35, 0, -0.15)),
        ((9, 9, 0.1), (0, 0, -0.6)),
    )
]


def two_tables(*bodies, camera=CAMERA):
    return camera.shoot([*bodies, *FURNITURE], np.random.default_rng(0)).frame()


def standing_on(percept):
    """Surface ids, from the left object to the right one."""
    return [obj.surface for obj in sorted(percept.objects({}), key=lambda obj: obj.box.centre[0])]


def test_two_tables_keep_their_ids_when_one_is_cleared_for_a_while():
    perceiver, both = Perceiver(), two_tables(BOTTLE, MUG)
    left, right = standing_on(first := perceiver.perceive(replace(both, stamp=1.0)))
    assert [surface.id for surface in first.surfaces] == [left, right] and left != right
    for surface, given, middle in zip(
        first.surfaces, first.scene.surfaces, [(-0.35, 0, 0), (0.35, 0, -0.12)], strict=True
    ):
        assert np.allclose((CAMERA.pose @ surface.pose)[:3, 3], middle, atol=0.03)
        corners = [transformed(each.pose, np.pad(each.outline, ((0, 0), (0, 1)))) for each in (surface, given)]
        assert np.allclose(*corners, atol=1e-6)
    cleared = perceiver.perceive(replace(two_tables(MUG), stamp=2.0))
    assert standing_on(cleared) == [surface.id for surface in cleared.surfaces] == [right]
    assert standing_on(perceiver.perceive(replace(both, stamp=60.0))) == [left, right]


def test_ids_hold_through_a_jolt_of_the_camera():
    perceiver, bodies = Perceiver(), [body("bottle", -0.2), body("mug"), body("box", 0.25)]
    before, after = (perceiver.perceive(shoot(bodies, kinect(distance=far)).frame()) for far in (1.0, 1.08))
    assert standing_on(before) == standing_on(after) == [1, 1, 1]


def test_another_table_gets_another_id():
    perceiver = Perceiver()
    frames = shoot([body("bottle")], kinect(distance=0.8)).frame(), two_tables(MUG)
    assert [standing_on(perceiver.perceive(frame)) for frame in frames] == [[1], [2]]


@pytest.mark.parametrize("step", [1, 10])
def test_a_real_table_keeps_its_id_before_a_hand_held_camera(data, step):
    folder, perceiver = DepthFolder(data / "rooms/video"), Perceiver()
    percepts = (perceiver.perceive(folder.rgbd(name).frame()) for name in folder.names[::step])
    assert len({obj.surface for percept in percepts for obj in percept.objects({}) if obj.id <= 5}) == 1


def test_a_pipeline_finds_by_the_latest_lesson_in_any_spelling():
    pipeline = Pipeline(Recognizer())
    assert pipeline.find("mug") == []
    _, mug = pipeline.process(two_tables(BOTTLE, MUG))
    pipeline.teach(mug.id, "coffee mug")
    assert [(obj.id, obj.surface) for obj in pipeline.find("Coffee-Mug")] == [(mug.id, mug.surface)]

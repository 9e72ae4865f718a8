from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import body, kinect, lineup, shoot

from ortho_recognition import Frame, ObjectCloud, OrthoError, Pipeline, Segmenter
from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.mesh import cuboid, tube
from ortho_recognition.evaluation.segmentation_scores import score_segmentation
from ortho_recognition.perception.reprojection import CONVENTIONS
from ortho_recognition.perception.workspace import Workspace
from ortho_recognition.simulation import scenes
from ortho_recognition.simulation.kinect import Body

segment = Segmenter().segment
THREE = [body("mug", -0.2), body("bowl", 0, 0.1), body("box", 0.22)]


def assert_finds_each_object(rgbd, **options):
    scene = segment(rgbd.frame(), **options)
    score = score_segmentation(scene.labels, rgbd.labels, rgbd.depth > 0)
    assert len(scene.objects) == score.objects == score.good_objects


@pytest.mark.parametrize("roll", [0, 90, 180])
def test_the_table_is_found_in_a_room_however_the_camera_rolls(roll):
    assert_finds_each_object(shoot(THREE, kinect(roll=roll, elevation=25, distance=1.5)))


def test_an_empty_table_has_no_objects_though_things_stand_on_the_floor():
    assert segment(shoot([], kinect(elevation=25, distance=1.9)).frame()).objects == []


def test_touching_stacked_and_occluded_objects_come_apart():
    book = body("book", -0.15, color=(40, 60, 160))
    on_top = body("can", -0.15, z=book.mesh.vertices[:, 2].max(), color=(200, 40, 40))
    box, before = body("box", 0.2, 0.1, yaw=0), body("bottle", 0.2, -0.05, color=(30, 150, 60))
    assert_finds_each_object(shoot([book, on_top, box, before]))


def test_generated_clutter():
    rng = np.random.default_rng(12345)
    rgbd_images = [scenes.cluttered_image(rng) for _ in range(12)]
    scores = [score_segmentation(segment(rgbd.frame()).labels, rgbd.labels, rgbd.depth > 0) for rgbd in rgbd_images]
    assert np.mean([score.overlap_f for score in scores]) > 0.9


def test_an_object_at_the_very_edge_counts():
    assert_finds_each_object(shoot([body("can", 0, -0.53), body("bowl", 0.1)], kinect(distance=1.4)))


@pytest.mark.parametrize("tip", [(0.0, 0.1, 0.3), (0.03, 0.0, 0.14)])
def test_an_arm_over_the_table_or_at_an_object_is_no_object(tip):
    arm = Body(tube(np.linspace(tip, (0.9, 0.1, 0.45), 4), 0.035).painted((200, 200, 200)))
    rgbd = shoot([body("bottle", color=(20, 120, 40)), body("bowl", -0.25), arm])
    scene = segment(rgbd.frame())
    assert len(scene.objects) == 2 and np.mean(rgbd.labels[scene.labels > 0] > 0) > 0.85


def test_up_rules_out_a_wall():
    rgbd, camera = shoot(THREE), kinect()
    assert_finds_each_object(rgbd, up=camera.pose[2, :3])
    assert segment(rgbd.frame(), up=(1, 0, 0)).objects == []


def test_a_wrong_up_is_named_as_the_likely_cause():
    problem = segment(shoot(THREE).frame(), up=(0, -1, 0)).problem
    assert "38 degrees off level" in problem and "TF" in problem


def test_a_workspace_leaves_out_the_rest():
    scene = segment(shoot(THREE).frame(), workspace=Workspace((-0.1, -1, -0.1), (1, 1, 1), kinect().pose))
    assert len(scene.objects) == 2


@pytest.mark.parametrize("axes", CONVENTIONS[:4])
@pytest.mark.parametrize("miss", [np.nan, np.inf, -np.inf, 0.0])
def test_any_cloud_gives_the_same_objects(axes, miss):
    rgbd = lineup()[0]
    expected = segment(rgbd.frame())
    points = np.where(rgbd.depth[..., None] > 0, rgbd.frame().points @ axes.T, miss).reshape(-1, 3)
    order = np.random.default_rng(0).permutation(len(points))
    scene = segment(Frame.from_points(points[order], rgbd.colors.reshape(-1, 3)[order]))
    assert np.mean(scene.labels == expected.labels.ravel()[order]) > 0.995
    assert np.allclose(
        [s.box.centre for s in scene.segments], [axes @ s.box.centre for s in expected.segments], atol=0.005
    )
    assert np.allclose(scene.objects[0].up, axes @ expected.objects[0].up, atol=0.01)


def test_the_same_frame_gives_the_same_result():
    first, second = (segment(lineup()[0].frame()) for _ in range(2))
    assert np.array_equal(first.labels, second.labels) and first.labels.shape == (480, 640)
    assert [cloud.digest for cloud in first.objects] == [cloud.digest for cloud in second.objects]


@pytest.mark.parametrize(
    "points",
    [
        np.zeros((0, 3)),
        np.zeros((4, 5, 3)),
        np.full((9, 3), np.nan),
        np.ones((2, 3)),
        np.ones((500, 3)),
        np.random.default_rng(0).normal(size=(5000, 3)),
    ],
)
def test_a_frame_without_a_table_is_empty_and_says_why(points):
    scene = segment(Frame.from_points(points))
    assert scene.objects == [] and scene.labels.shape == points.shape[:-1] and not scene.labels.any() and scene.problem


def test_millimetres_are_named():
    rgbd = lineup()[0]
    for make in (
        lambda: Frame.from_depth(rgbd.depth * 1000, rgbd.K),
        lambda: Frame.from_points(rgbd.frame().points * 1000),
    ):
        with pytest.raises(OrthoError, match=r"millimetres.*metres_per_unit"):
            make()
    assert len(segment(Frame.from_depth(rgbd.depth * 1000, rgbd.K, metres_per_unit=0.001)).objects) == 3
    assert len(segment(Frame.from_depth((rgbd.depth * 1000).astype(np.uint16), rgbd.K)).objects) == 3


def test_other_slips_are_named():
    rgbd = lineup()[0]
    for cause, slip in {
        "centimetres.*0.01$": lambda: Frame.from_points(rgbd.frame().points * 100),
        "transposed": lambda: Frame.from_depth(rgbd.depth, rgbd.K.T),
        "Frame.from_depth": lambda: segment(rgbd.depth),
        "expected Workspace": lambda: segment(rgbd.frame(), workspace=(-1, -1, 0, 1, 1, 2)),
        "expected Recognizer": lambda: Pipeline("kitchen.sqlite"),
        "not millimetres": lambda: ObjectCloud(segment(rgbd.frame()).objects[0].points * 1000).require_shape(),
    }.items():
        with pytest.raises(OrthoError, match=cause):
            slip()


@pytest.mark.parametrize("kind", ["bottle", "cup", "mug"])
def test_a_round_objects_centre_allows_for_its_back(kind):
    for seed in range(4):
        camera = kinect(azimuth=-120 + 20 * seed, elevation=25 + 9 * seed)
        [found] = segment(shoot([body(kind, 0.1, 0.05, seed=seed, yaw=seed)], camera, seed).frame()).segments
        assert found.box.round and np.linalg.norm(transformed(camera.pose, found.box.centre)[:2] - [0.1, 0.05]) < 0.005


def test_a_boxs_size_and_yaw():
    box = replace(body("box"), mesh=cuboid(0.2, 0.08, 0.12).painted((90, 90, 200)), yaw=0.6)
    [found] = segment(shoot([box]).frame()).segments
    pose = kinect().pose @ found.box.pose
    assert not found.box.round and np.allclose(found.box.size, [0.2, 0.08, 0.12], atol=0.012)
    assert abs(pose[:2, 0] @ [np.cos(0.6), np.sin(0.6)]) > 0.995 and np.allclose(pose[:3, 3], [0, 0, 0.06], atol=0.007)


def test_the_crop_is_upright_under_a_rolled_camera():
    masks = [segment(shoot([body("bottle")], kinect(roll=roll)).frame()).objects[0].mask for roll in (0, 90, 180)]
    masks = [cv2.resize(mask.astype(np.uint8), masks[0].shape[::-1]) for mask in masks]
    assert all((mask & masks[0]).sum() > 0.8 * masks[0].sum() for mask in masks)


def test_a_wall_that_fills_most_of_the_view_is_not_the_table():
    top, wall = cuboid(0.6, 0.5, 0.03).painted((150, 110, 75)), cuboid(6, 0.1, 4).painted((220, 220, 210))
    bodies = [body("bottle", -0.12), body("mug", 0.12), Body(top, "", (0, 0, -0.03)), Body(wall, "", (0, 0.3, -2))]
    assert_finds_each_object(kinect(elevation=18, distance=1.2).shoot(bodies, np.random.default_rng(0)))


def test_a_chair_and_a_person_at_the_table_are_no_objects():
    back = Body(cuboid(0.4, 0.04, 0.95).painted((60, 40, 30)), "", (0.4, -0.6, -0.7))
    trunk = Body(tube(np.linspace((0.72, 0.1, -0.7), (0.68, 0.1, 0.55), 3), 0.14).painted((40, 60, 140)))
    hand = Body(tube(np.linspace((0.6, 0.1, 0.4), (0.3, 0.25, 0.2), 3), 0.04).painted((220, 170, 140)))
    assert_finds_each_object(shoot([*THREE[:2], back, trunk, hand], kinect(azimuth=-120, distance=1.6)))


def test_flying_pixels_neither_join_objects_nor_make_new_ones():
    rgbd, rng = shoot(THREE), np.random.default_rng(0)
    window = np.ones((3, 3), np.uint8)
    near, far = cv2.erode(np.where(rgbd.depth > 0, rgbd.depth, 9), window), cv2.dilate(rgbd.depth, window)
    between = near + (far - near) * rng.random(near.shape, np.float32)
    assert_finds_each_object(replace(rgbd, depth=np.where(far - near > 0.02, between, rgbd.depth)))


@pytest.mark.parametrize("elevation", [25, 40, 60])
def test_a_mugs_far_wall_belongs_to_it(elevation):
    rgbd = shoot([body("mug", color=(235, 235, 235))], kinect(elevation=elevation, distance=0.7))
    scene = segment(rgbd.frame())
    assert len(scene.objects) == 1 and scene.labels[(rgbd.labels > 0) & (rgbd.depth > 0)].mean() > 0.9


def test_a_glass_gets_an_estimated_box_and_without_colour_its_blind_spot_is_named():
    rgbd = shoot([body("cup", 0.2), body("box", -0.2)])
    glass = (rgbd.labels == 1) & (np.random.default_rng(0).random(rgbd.depth.shape) > 0.03)
    frame = replace(rgbd, depth=np.where(glass, 0, rgbd.depth)).frame()
    assert [each.box.estimated for each in segment(frame).segments] == [False, True]
    scene = segment(replace(frame, image=None))
    assert len(scene.objects) == 1 and "(1) have too few points" in scene.warning
    assert segment(rgbd.frame()).warning == ""


@pytest.mark.parametrize("elevation", [75, 89.9])
def test_a_camera_straight_above_finds_objects_whose_sides_it_cannot_see(elevation):
    assert_finds_each_object(
        shoot([body("can"), body("carton", 0.15), body("cup", -0.13)], kinect(elevation=elevation))
    )


@pytest.mark.parametrize("elevation", [48, 60, 75])
def test_a_vessel_whose_floor_is_level_with_the_table_stays_whole(elevation):
    rgbd = shoot([body("pan", -0.2), body("bowl", 0.2)], kinect(elevation=elevation))
    labels = segment(rgbd.frame()).labels
    assert labels.max() == 2 and all(set(labels[rgbd.labels == label]) - {0} == {label} for label in (1, 2))


def test_a_row_of_like_objects_stays_apart():
    block = cuboid(0.05, 0.05, 0.06).painted((200, 60, 60))
    assert_finds_each_object(shoot([Body(block, "block", (0.1 * x, 0, 0)) for x in range(-3, 4)], kinect(elevation=60)))

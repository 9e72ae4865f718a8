"""Every level surface that holds objects, through every kind of camera."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import body, kinect, ortho_json, shoot

from ortho_recognition import Frame, Segmenter
from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.evaluation.segmentation import labelled_scenes
from ortho_recognition.evaluation.segmentation_scores import score_segmentation
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.sensors import with_stereo_noise, with_time_of_flight_noise

segment = Segmenter().segment


def block(size, position):
    return Body(cuboid(*size).painted((150, 110, 75)), "", position)


def table(x, height):
    legs = [block((0.04, 0.04, height - 0.03), (x + u, v, -0.5)) for u in (-0.22, 0.22) for v in (-0.22, 0.22)]
    return [block((0.5, 0.5, 0.03), (x, 0, height - 0.53)), *legs]


FLOOR = block((9, 9, 0.1), (0, 0, -0.6))
ON_THE_FLOOR = body("can", 0.3, -0.1, -0.5, color=(200, 40, 40))
CAMERA = kinect(distance=1.25, elevation=40)


def scores(path, segmenter):
    return [
        score_segmentation(segmenter.segment(rgbd.frame()).labels, rgbd.labels, rgbd.depth > 0, clear)
        for _, rgbd, clear in labelled_scenes([path])
    ]


def test_each_object_names_the_surface_that_it_stands_on():
    bodies = [body("bottle", -0.35), body("mug", 0.35, z=-0.12), *table(-0.35, 0.5), *table(0.35, 0.38), FLOOR]
    scene = segment(CAMERA.shoot(bodies, np.random.default_rng(0)).frame())
    assert [each.surface for each in scene.segments] == [0, 1]
    for surface, middle in zip(scene.surfaces, [(-0.35, 0, 0), (0.35, 0, -0.12)], strict=True):
        corners = transformed(CAMERA.pose @ surface.pose, np.pad(surface.outline, ((0, 0), (0, 1))))
        assert np.allclose((corners.min(axis=0) + corners.max(axis=0)) / 2, middle, atol=0.03)
        assert (CAMERA.pose @ surface.pose)[2, 2] > 0.999


@pytest.mark.parametrize(("on_table", "floor", "expected"), [(1, False, 1), (1, True, 2), (0, False, 1)])
def test_the_floor_counts_when_nothing_else_does_or_on_request_and_legs_never(on_table, floor, expected):
    bodies = [*[body("bottle", -0.35)][:on_table], ON_THE_FLOOR, *table(-0.35, 0.5), FLOOR]
    camera = kinect(distance=1.15, elevation=50)
    rgbd = camera.shoot(bodies, np.random.default_rng(0))
    scene = Segmenter(floor=floor).segment(rgbd.frame())
    score = score_segmentation(scene.labels, rgbd.labels, rgbd.depth > 0)
    assert len(scene.segments) == score.good_objects == expected


@pytest.mark.parametrize("elevation", [12, 25, 40])
def test_a_table_that_returns_no_depth_is_placed_by_the_feet_of_its_objects(elevation):
    camera = kinect(distance=0.9, elevation=elevation)
    rgbd = shoot([body("bottle", -0.2), body("carton", 0, 0.1), body("jar", 0.2)], camera)
    heights = transformed(camera.pose, rgbd.frame().points)[..., 2]
    black = replace(rgbd, depth=np.where((rgbd.labels == 0) & (np.abs(heights) < 0.015), np.float32(0), rgbd.depth))
    scene = segment(black.frame())
    assert len(scene.segments) == score_segmentation(scene.labels, rgbd.labels, black.depth > 0).good_objects == 3
    for each in scene.segments:
        assert transformed(camera.pose, each.box.centre)[2] - each.box.size[2] / 2 == pytest.approx(0, abs=0.015)
    assert "inferred" in scene.warning


@pytest.mark.parametrize("phase", [0, 1])
def test_a_real_glossy_shelf_is_level_and_its_walls_are_not_taken_for_it(data, phase):
    rgbd = DepthFolder(data / "cameras/shelf").rgbd("000000")
    shifted = np.s_[phase:, phase:]
    scene = segment(Frame.from_depth(rgbd.depth[shifted], rgbd.K, rgbd.colors[shifted]))
    assert scene.table.up[1] < -0.99
    assert score_segmentation(scene.labels, rgbd.labels[shifted], rgbd.depth[shifted] > 0).good_objects >= 2


def test_colour_takes_the_blur_off_an_objects_foot():
    bodies = [body("book", -0.1, color=(30, 60, 170)), body("banana", 0.15, color=(240, 220, 60))]
    rgbd = shoot(bodies, replace(kinect(distance=0.7), sensor=with_stereo_noise))
    scene = segment(rgbd.frame())
    by_depth = replace(scene, frame=replace(scene.frame, image=None))
    snapped, plain = (score_segmentation(each.labels, rgbd.labels, rgbd.depth > 0) for each in (scene, by_depth))
    assert snapped.overlap_f > max(plain.overlap_f, 0.97)


def test_shelves_tables_bins_and_flat_things(data):
    found = scores(data / "places", Segmenter(floor=True))
    assert sum(each.good_objects for each in found) == 47 and not any(each.phantoms for each in found)


def test_real_cameras(data):
    found = scores(data / "cameras", Segmenter())
    assert np.mean([each.overlap_f for each in found]) > 0.89 and sum(each.phantoms for each in found) <= 4


def test_a_white_cloth_gives_no_phantoms_and_a_wall_is_no_table(data):
    assert len(segment(DepthFolder(data / "cameras/d435_opaque").rgbd("153").frame()).segments) == 3
    [desk] = segment(DepthFolder(data / "cameras/dark_desk").rgbd("001").frame()).surfaces
    assert desk.pose[1, 2] < -0.9


@pytest.mark.parametrize("shape", [(720, 1280, 3), (-1, 3)])
def test_holes_that_a_cloud_has_no_colour_for_are_no_objects(data, shape):
    rgbd = DepthFolder(data / "cameras/d435_opaque").rgbd("153")
    colors = rgbd.colors * (rgbd.depth > 0)[..., None]
    found = segment(Frame.from_points(rgbd.frame().points.reshape(shape), colors.reshape(shape))).segments
    assert len(found) >= 3 and not any(each.box.estimated for each in found)


@pytest.mark.parametrize("sensor", [with_stereo_noise, with_time_of_flight_noise])
@pytest.mark.parametrize("seed", range(3))
def test_other_kinds_of_camera(sensor, seed):
    bodies = [body("mug", -0.2, color=(30, 60, 170)), body("box", 0.15, color=(30, 160, 70))]
    rgbd = shoot(bodies, replace(kinect(distance=0.8), sensor=sensor), seed)
    scene = segment(rgbd.frame())
    assert len(scene.segments) == score_segmentation(scene.labels, rgbd.labels, rgbd.depth > 0).good_objects == 2


@pytest.mark.parametrize("seed", range(3))
def test_two_identical_cans_that_touch_are_two(data, seed):
    can = read_geometry(data / "ycb_meshes/tomato_soup_can.ply").standing()
    assert len(segment(shoot([Body(can, "can", (x, 0, 0)) for x in (0, 0.068)], seed=seed).frame()).segments) == 2


def test_scores_honour_the_ignore_label_count_phantoms_and_keep_clear_objects_apart():
    truth = np.repeat([[1, 0, 255, 2, 0, 3]], 10, axis=1).repeat(10, axis=0)
    predicted = np.repeat([[4, 1, 2, 3, 0, 0]], 10, axis=1).repeat(10, axis=0)
    score = score_segmentation(predicted, truth, truth != 2, clear=[2, 3])
    assert (score.objects, score.good_objects, score.phantoms, score.clear, score.outlined_clear) == (1, 1, 1, 2, 1)
    assert score.overlap_f == pytest.approx(2 / 3)


def test_several_folders_are_evaluated_together(data, tmp_path):
    folders = (data / "cameras/d435_clear", data / "places/tray")
    summary = ortho_json("evaluate", "segmentation", *folders, "--output", tmp_path)
    assert (summary["scenes"], summary["objects"], summary["clear_objects"]) == (3, 8, 6)
    assert summary["ours_clear_outlined"] >= 4 and summary["ours_phantoms"] == 0

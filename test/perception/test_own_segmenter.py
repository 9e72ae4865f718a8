"""Another segmenter's masks, and other weights for ours."""

import os
import runpy
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import body, kinect, lineup, ortho, ortho_json, refusal, shoot
from hypothesis import given
from hypothesis import strategies as st
from recordings import write_depth_folder
from running import diagnosis, ids_in_view, labels, running, system
from safetensors.numpy import load_file, save_file

from ortho_recognition import Frame, OrthoError, Pipeline, Recognizer, Segmenter
from ortho_recognition.core.weight_files import SHIPPED
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.perception.objects.axis import AXIS_SUMS, add_to_axis_sums, axis_error, best_axis
from ortho_recognition.ros.client import Client

EXAMPLE = Path(__file__).parents[2] / "examples/own_segmenter.py"
NAME = "own_segmenter:colourful_things"
RGBD = lineup()[0]


def with_examples():
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(EXAMPLE.parent), os.getenv("PYTHONPATH")]))}


def mug_and_can():
    return runpy.run_path(EXAMPLE)["mug_and_can"]()


def test_the_example_teaches_through_the_pipeline(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()] == [["1", "mug"], ["2", "None"]]


def test_the_example_in_the_node_which_outlives_its_exceptions(tmp_path):
    rgbd = mug_and_can()
    with system(tmp_path / "memory", "--segmenter", NAME, "--no-web", environment=with_examples()) as (
        run,
        client,
        camera,
    ):
        camera.show([replace(rgbd, colors=None)])
        diagnosis(client, "colourful_things failed with ValueError: this segmenter needs a colour image")
        camera.show([rgbd])
        client.call("teach", object_id=ids_in_view(client, 2)[0], category="mug")
        assert not labels(client, "mug", "").problem and "restarting" not in run.log


def test_the_example_in_detect(tmp_path):
    write_depth_folder(tmp_path, [mug_and_can()])
    done = ortho("detect", tmp_path, "--segmenter", NAME, env=with_examples())
    assert done.stdout.count("(unknown)") == 2 and "no table" not in done.stdout, done.stdout + done.stderr
    assert "PYTHONPATH" in refusal("detect", tmp_path, "--segmenter", NAME)


@pytest.mark.parametrize("form", ["depth", "organised", "unorganised"])
def test_leaky_masks_give_the_boxes_that_our_own_segments_have(form):
    masks, points = cv2.dilate(RGBD.labels, np.ones((7, 7), np.uint8)), RGBD.frame().points
    frame, masks = {
        "depth": (RGBD.frame(), masks),
        "organised": (Frame.from_points(points, RGBD.colors), masks),
        "unorganised": (Frame.from_points(points.reshape(-1, 3)), masks.ravel()),
    }[form]
    ours, theirs = Segmenter().segment(frame), Segmenter(labeller=lambda _: 1000 * masks.astype(int)).segment(frame)
    assert len(theirs.segments) == 3 and np.mean(theirs.labels[ours.labels > 0] == ours.labels[ours.labels > 0]) > 0.9
    for own, other in zip(ours.segments, theirs.segments, strict=True):
        assert np.allclose(own.box.centre, other.box.centre, atol=0.01) and own.box.round == other.box.round
        assert np.allclose(np.sort(own.box.size), np.sort(other.box.size), atol=0.015)


def test_labels_for_a_clouds_picture():
    example, rgbd = runpy.run_path(EXAMPLE), mug_and_can()
    frame = Frame.from_points(rgbd.frame().points.reshape(-1, 3), rgbd.colors.reshape(-1, 3))
    assert len(Segmenter(labeller=example["colourful_things"]).segment(frame).objects) == 2


def test_without_a_table_a_box_is_upright_along_the_given_up():
    can, camera = body("can"), kinect()
    rgbd = camera.shoot([can], np.random.default_rng(0))
    scene = Segmenter(labeller=lambda _: rgbd.labels > 0).segment(rgbd.frame(), up=camera.pose[2, :3])
    [box] = [segment.box.moved(camera.pose) for segment in scene.segments]
    assert scene.table is None and not scene.problem and box.round and box.pose[2, 2] > 0.999
    assert np.allclose(box.size, np.ptp(can.mesh.vertices, axis=0), atol=0.015)


def test_a_masked_object_behind_another_counts_as_hidden():
    rgbd = shoot([body("box"), body("bottle", 0.02, -0.12)])
    behind, in_front = Segmenter(labeller=lambda _: rgbd.labels).segment(rgbd.frame()).segments
    assert behind.signature.hidden > 0.2 and in_front.signature.hidden < 0.05


def test_real_masks_give_each_object(data):
    folder = DepthFolder(data / "mosd/learn")
    for rgbd in map(folder.rgbd, folder.names[::9]):
        found = Pipeline(Recognizer(), segmenter=lambda _, masks=rgbd.labels: masks).process(rgbd.frame())
        assert len(found) == len(np.unique(rgbd.labels)) - 1 and max(obj.box.size.max() for obj in found) < 0.45


@given(st.integers(0, 479), st.integers(0, 639), st.integers(0, 200), st.integers(0, 200))
def test_any_mask_gives_finite_boxes(top, left, height, width):
    mask = np.zeros((480, 640), bool)
    mask[top : top + height, left : left + width] = True
    for segment in Segmenter(labeller=lambda _: mask).segment(RGBD.frame()).segments:
        assert np.isfinite(segment.box.pose).all() and np.isfinite(segment.box.size).all()


@pytest.mark.parametrize(
    ("labeller", "cause"),
    [
        (lambda _: None, "whole numbers, not NoneType"),
        (lambda _: np.zeros((480, 640)), "whole numbers, not float64"),
        (lambda _: np.zeros((2, 480, 640), bool), r"shape \(2, 480, 640\), but this frame needs \(480, 640\)"),
        (lambda _: np.full((480, 640), -1), "the label -1"),
        (lambda _: np.arange(480 * 640).reshape(480, 640) // 16, "may have 100 objects"),
        (lambda _: 1 / 0, "failed with ZeroDivisionError"),
        ("math:pi", "must be a function"),
        ("math", "package.module:name"),
    ],
)
def test_a_bad_segmenter_is_named(labeller, cause):
    with pytest.raises(OrthoError, match=cause):
        Pipeline(Recognizer(), segmenter=labeller).process(RGBD.frame())


@pytest.fixture
def merging_everything(tmp_path):
    """Weights that make one object of two neighbours, in a folder that also holds a frame of them."""
    tensors = load_file(SHIPPED / "segmenter.safetensors")
    save_file(tensors | {"bias2": tensors["bias2"] + 1000}, tmp_path / "segmenter.safetensors")
    write_depth_folder(tmp_path, [shoot([body("can", -0.06), body("bottle", 0.06)])])
    return tmp_path


def test_weights_reach_the_segmenter_without_ros(merging_everything):
    frame = DepthFolder(merging_everything).rgbd("0").frame()
    assert len(Pipeline(Recognizer()).process(frame)) == 2
    assert len(Pipeline(Recognizer(weights=merging_everything)).process(frame)) == 1
    assert len(ortho_json("detect", merging_everything, "--weights", merging_everything)["frames"][0]["objects"]) == 1
    (merging_everything / "segmenter.safetensors").write_text("cut short")
    with pytest.raises(OrthoError, match="is not what `ortho train segmenter` writes"):
        Segmenter(weights=merging_everything)


@pytest.mark.parametrize("way", ["--weights", "--params"])
def test_weights_reach_the_perception_node(merging_everything, way):
    folder, file = merging_everything, merging_everything / "parameters.yaml"
    file.write_text(f"recognition: {{ros__parameters: {{weights: {folder}}}}}")
    with (
        running("run", folder, way, folder if way == "--weights" else file, "--no-web") as run,
        Client(run.namespace, patience=60) as client,
    ):
        assert len(client.objects(lambda message: message.objects).objects) == 1


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0.01, 0.2), st.floats(0, 6))
def test_any_arc_gives_its_axis(x, y, radius, start):
    sums = np.zeros(AXIS_SUMS)
    for angle in start + np.linspace(0, 1.5, 20):
        add_to_axis_sums(sums, 0, x + radius * np.cos(angle), y + radius * np.sin(angle), np.cos(angle), np.sin(angle))
    assert np.allclose(best_axis(sums, 0, 0.0, 0.0, 0.0), (x, y)) and axis_error(sums, 0, 20.0, x, y) < 1e-6

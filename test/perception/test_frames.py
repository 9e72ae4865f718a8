"""Every form of input becomes the same grid, and none of them waits for the compiler."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import body, shoot
from hypothesis import given
from hypothesis import strategies as st

from ortho_recognition import Frame
from ortho_recognition.perception.reprojection import CONVENTIONS, pinhole_of
from ortho_recognition.perception.union_find import grouped

RGBD = shoot([body("mug", -0.2), body("box", 0.2)])
AFTER_WARMING_UP = """
import sys
from pathlib import Path
from ortho_recognition import Frame
from ortho_recognition.evaluation.segmentation import labelled_scenes
from ortho_recognition.perception.perceiver import Perceiver
from ortho_recognition.perception.warm_up import warm_up_perception

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("ortho_recognition")]
    loops = [value for module in modules for value in vars(module).values() if hasattr(value, "py_func")]
    return {(loop.__name__, str(signature)) for loop in loops for signature in loop.signatures}

warm_up_perception()
before, perceiver = compiled(), Perceiver()
for _, rgbd, _ in labelled_scenes([Path(each) for each in sys.argv[1:]]):
    frame = rgbd.frame()
    for each in (frame, Frame.from_points(frame.points, rgbd.colors), Frame.from_points(frame.points.reshape(-1, 3))):
        scene = perceiver.perceive(each).scene
        scene.warning, scene.labels
print(sorted(compiled() - before))
"""


@pytest.mark.parametrize("axes", CONVENTIONS)
def test_a_drivers_cloud_gives_the_frame_that_its_depth_image_gives(axes):
    expected = RGBD.frame()
    frame = Frame.from_points(np.where(RGBD.depth[..., None] > 0, expected.points @ axes.T, np.nan), RGBD.colors)
    assert np.allclose(frame.grid, expected.grid, atol=1e-6) and np.allclose(frame.K, expected.K, atol=0.01)
    assert np.array_equal(frame.to_sensor, axes) and np.array_equal(frame.image, RGBD.colors)


@pytest.mark.parametrize("spoil", [np.fliplr, np.flipud, lambda cloud: cloud + 0.05, lambda cloud: cloud[:1]])
def test_a_cloud_that_is_no_cameras_image_is_not_taken_for_one(spoil):
    assert pinhole_of(spoil(RGBD.frame().points)) is None


@given(st.lists(st.integers(-1, 6)))
def test_grouping_keeps_each_sets_items_in_order(numbers):
    items, starts = grouped(np.array(numbers, int))
    for number in range(max(numbers, default=-1) + 1):
        assert items[starts[number] : starts[number + 1]].tolist() == [i for i, n in enumerate(numbers) if n == number]


def test_no_real_frame_meets_a_loop_that_warming_up_left_out(data):
    command = [sys.executable, "-c", AFTER_WARMING_UP, data / "cameras", data / "places"]
    assert subprocess.run(command, capture_output=True, text=True, timeout=600, check=True).stdout == "[]\n"

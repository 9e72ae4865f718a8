"""The camera's calibration as measured against the arm, and the tool as TF gives it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from manipulation.puppet import ARM, SETTINGS, Puppet, ordinary

from ortho_recognition.core.arrays import transformed, yaw_rotation
from ortho_recognition.core.errors import InputError, RefusalError
from ortho_recognition.manipulation.arm.calibration import measure_calibration
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.kinematics import HAND
from ortho_recognition.manipulation.arm.tool import UR_ADAPTER, USUAL_TOOL, Tool, known_tool
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.simulation.gazebo.conditions import miscalibrated
from ortho_recognition.simulation.gazebo.layout import CAMERA_ON_BASE, HOME
from ortho_recognition.simulation.kinect import with_kinect_noise
from ortho_recognition.simulation.sensors import with_stereo_noise


@cache
def view_with(noise):
    puppet = Puppet(replace(ordinary(), noise=noise))
    return DepthView.averaged([puppet.look().view for _ in range(5)])


@pytest.mark.parametrize("noise", [with_kinect_noise, with_stereo_noise])
@pytest.mark.parametrize("seed", range(8))
def test_the_error_is_measured_and_what_remains_of_it_is_within_the_doubt(noise, seed):
    claimed = miscalibrated(0.005, np.radians(0.5), np.random.default_rng(seed))
    found = measure_calibration(ARM, HOME, replace(view_with(noise), pose=claimed))
    error, bottle = claimed @ np.linalg.inv(CAMERA_ON_BASE), np.array([0.7, 0.2, 0.05])
    assert found.error == pytest.approx(np.linalg.norm(transformed(error, found.place) - found.place), abs=0.003)
    assert np.hypot(*(transformed(found.correction @ error, bottle) - bottle)[:2]) < found.doubt_at(bottle) + 0.001


@pytest.mark.parametrize(
    ("shift", "reason"), [(0.03, "is (2[89]|3[012]) mm off at the arm"), (0.3, "far off|too little")]
)
def test_a_bad_calibration_is_refused_before_it_moves(shift, reason):
    puppet = Puppet(replace(ordinary(), claimed_camera=CAMERA_ON_BASE + shift * np.outer([0, 1, 0, 0], [0, 0, 0, 1])))
    with pytest.raises(RefusalError, match=reason):
        puppet.serve()
    assert not puppet.visited


def test_a_camera_that_cannot_see_the_arm_needs_a_stated_error():
    cover = replace(ordinary().furniture["plinth"], position=(0, 0, 0))
    screen = replace(
        cover, mesh=replace(cover.mesh, vertices=cover.mesh.vertices * [0.1, 4, 10]), position=(0.22, 0, 0)
    )
    (puppet := Puppet(ordinary())).extras["screen"] = screen
    for settings, unknowns in ((SETTINGS, 1), (replace(SETTINGS, calibration_error=0.005), 0)):
        task = puppet.task(settings)
        with pytest.raises(RefusalError, match="too near"):  # the screen
            task.plan()
        assert len(task.unknowns) == unknowns and np.isnan(task.calibration.error)
    assert task.calibration.doubt_at(np.zeros(3)) == 0.005


def test_upstreams_adapter_adds_11_mm_and_closes_the_fingers_along_x():
    joints = np.zeros((1, len(JOINTS)))
    # At zero, tool0 is the last link's frame.
    hand = np.linalg.inv(ARM.body_poses(joints)[HAND][0]) @ ARM.hand_poses(joints)[0]
    assert np.allclose(hand[:3, 3], [0, 0, 0.146]) and np.allclose(np.abs(hand[:3, 1]), [1, 0, 0], atol=1e-4)
    fingertips = ARM.meshes[HAND].vertices[ARM.meshes[HAND].vertices[:, 2] > 0.15]
    assert np.abs(fingertips[:, 0]).min() > 0.04 > 0.015 > np.abs(fingertips[:, 1]).max()


def test_a_tool_that_is_doubted_is_refused():
    turned, leaning = UR_ADAPTER.copy(), UR_ADAPTER.copy()
    turned[:3, :3], leaning[:3, :3] = yaw_rotation(np.pi / 2), yaw_rotation(0.1)[[2, 0, 1]][:, [2, 0, 1]]
    assert Tool.mounted_at(turned).agrees_with(Tool(0.146, 0.0)) and known_tool(None, None) is None
    with pytest.raises(RefusalError, match="not mounted straight"):
        Tool.mounted_at(leaning)
    for stated in (Tool(0.146, 0.0), Tool(0.135, USUAL_TOOL.twist)):
        with pytest.raises(RefusalError, match=r"but TF gives tool_offset 0\.146"):
            known_tool(USUAL_TOOL, stated)
    with pytest.raises(InputError, match="tool_offset"):
        DrinkSettings(tool_twist=1.57)

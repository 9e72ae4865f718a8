import os
import subprocess

import cv2
import pytest
from helpers import ORTHO, eventually, ortho_json
from manipulation.intruder import serving

from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.manipulation.arm.tool import USUAL_TOOL
from ortho_recognition.ros.drink.client import serve
from ortho_recognition.ros.environment import PROFILE_VARIABLES
from ortho_recognition.ros.gazebo.episode import episode
from ortho_recognition.simulation.gazebo.simulator import installation


@pytest.fixture
def gazebo(monkeypatch):
    try:
        installation()
    except UnavailableError as error:
        pytest.skip(str(error))
    for name, value in os.environ.items():
        monkeypatch.setenv(name, value)  # an episode isolates the process anew, which must not outlast the test


def test_one_whole_episode(gazebo, tmp_path):
    verdict = ortho_json("serve-a-drink", "--sim", "--seed", 0, "--headless", "--film", tmp_path / "film.mp4")
    assert verdict["success"] and verdict["cups_served"] == verdict["cups"] == 2
    assert cv2.VideoCapture(str(tmp_path / "film.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 20


@pytest.mark.long
def test_a_bottle_grasped_two_degrees_askew_does_not_turn_in_the_fingers(gazebo):
    askew = {"tool_offset": USUAL_TOOL.offset, "tool_twist": USUAL_TOOL.twist + 0.035}
    with episode({"seed": 3003, "headless": True, **askew}) as (client, referee):
        result = serve(client, print)
        assert result.success, result.message
        assert referee.verdict()["success"], referee.verdict()


def test_on_a_hard_table_it_stops_for_a_block_in_its_way_and_then_serves(gazebo):
    with episode({"seed": 6, "hard": True, "headless": True}) as (client, referee):
        with serving(client, referee) as intruder:
            gap = intruder.intrude().gap
        result = intruder.result
        assert gap > 0 and any("come into the way" in stop for stop in result.stops), result.stops
        assert result.success and 0.004 < result.calibration_error < 0.012, result.message
        assert referee.verdict()["success"], referee.verdict()


def test_a_cancel_in_mid_pour_rights_the_bottle_and_keeps_hold_of_it(gazebo):
    with episode({"seed": 103, "headless": True, "model": "vae"}) as (client, referee):
        result = serve(client, lambda step: step.startswith("pour") and eventually(lambda: referee.tilt > 50))
        assert not result.success and "upright again" in result.message, result.message
        verdict = referee.verdict()
        assert referee.tilt < 5 and verdict["bottle_shift_mm"] > 100 and verdict["never_tilted_elsewhere"]
        again = serve(client, print)
        assert "gripper is not open" in again.message and not again.executed


def test_the_simulated_arm_never_starts_on_an_open_network():
    environment = {name: value for name, value in os.environ.items() if name not in PROFILE_VARIABLES}
    done = subprocess.run(
        [*ORTHO, "node", "gazebo"],
        env=environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
        capture_output=True,
        text=True,
    )
    assert done.returncode and "poses as a real arm" in done.stderr

"""The task's drivers against the simulation's controllers, over real actions, on a toy arm with its own clock."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from control_msgs.action import ParallelGripperCommand
from helpers import eventually
from rclpy.action import ActionClient
from rclpy.task import Future
from running import finished, new_namespace
from sensor_msgs.msg import JointState

from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.description import JOINTS, KNUCKLE_CLOSED, finger_gap
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.arm.timing import timed
from ortho_recognition.manipulation.drink.fingers import Fingers
from ortho_recognition.ros.callbacks import send_goal
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.drink.drivers import Drivers
from ortho_recognition.ros.gazebo.controllers import FREE_LINK, GazeboControllers
from ortho_recognition.simulation.gazebo.layout import HOME
from ortho_recognition.simulation.gazebo.world import KNUCKLES

TICK, BOTTLE_AT = 0.04, 0.2  # simulated seconds, and radians of the knuckle
MOVE = timed(np.linspace(HOME, HOME + 0.2, 5), 1.0)


class Toy:
    """Its joints go where Gazebo would be told to put them, except during a `pause` of so many seconds."""

    def __init__(self, node, slider):
        self.time, self.pause, self.is_on = 0.0, 0.0, True
        self._points, self._played, self._target, self._knuckle = [(0, [0.0] * 6, None)], 0.0, 0.0, 0.0
        self._states = node.create_publisher(JointState, "/joint_states", 10)
        self._controllers = GazeboControllers(node, self._take, slider)

    def _take(self, kind, content):
        if kind == "gripper":
            self._target = content
        else:
            self._played, self._points = 0.0, content["points"]

    def run(self):
        while self.is_on:
            time.sleep(0.004)
            self.time, self.pause = self.time + TICK, self.pause - TICK
            self._played += TICK * (self.pause < 0)
            angles = self._points[: int(self._played / 0.002) + 1][-1][1]
            self._knuckle += np.clip(min(self._target, BOTTLE_AT) - self._knuckle, -0.1 * TICK, 0.1 * TICK)
            fingers = dict.fromkeys(KNUCKLES, self._knuckle) | {FREE_LINK: self._target}
            self._controllers.update(self.time, dict(zip(JOINTS, angles, strict=True)) | fingers)
            self._states.publish(
                JointState(name=[*JOINTS, DriverSettings.gripper_joint], position=[*HOME + angles, self._knuckle])
            )


@contextmanager
def robot(slider=1.0, stall_seconds=120.0):
    with Client(new_namespace()) as client:
        toy, drivers = Toy(client.node, slider), Drivers(client.node, DriverSettings(stall_seconds=stall_seconds))
        drivers.now = lambda: toy.time
        (thread := threading.Thread(target=toy.run)).start()
        try:
            client.next_message(JointState, "/joint_states")
            client.next_message(JointState, "/joint_states")
            drivers.require_actions()
            yield toy, drivers, client
        finally:
            time.sleep(0.2)  # for the last goal to end
            toy.is_on = False
            thread.join()


def test_a_slider_at_two_percent_and_a_pause_are_no_fault():
    with robot(slider=0.02) as (toy, drivers, _):
        toy.pause = 20.0
        drivers.follow(MOVE, lambda: None)
        assert np.abs(drivers.joints() - MOVE.positions[-1]).max() < 0.01 and toy.time > 40 * MOVE.times[-1]


def test_an_arm_that_makes_no_progress_is_given_up_and_its_goal_cancelled():
    with robot(stall_seconds=5.0) as (toy, drivers, _):
        toy.pause = np.inf
        with pytest.raises(RefusalError, match="no progress for 5 s"):
            drivers.follow(MOVE, lambda: None)
        toy.pause = 0.0
        drivers.sleep(2.0)
        assert np.abs(drivers.joints() - HOME).max() < 0.01


def test_a_goals_acceptance_is_not_lost_when_the_sending_thread_is_held_up(monkeypatch):
    """Kilted's rclpy replaces a goal's future just after sending it, and so drops an answer that came between."""
    with robot() as (_, drivers, _):
        monkeypatch.setattr("rclpy.action.client.Future", lambda: time.sleep(0.3) or Future())
        drivers.follow(MOVE, lambda: None)
        assert np.abs(drivers.joints() - MOVE.positions[-1]).max() < 0.01


def test_only_a_controller_that_stays_absent_has_gone(monkeypatch):
    with robot() as (toy, drivers, _):
        answers = iter([True, False, False])
        monkeypatch.setattr(ActionClient, "server_is_ready", lambda _: next(answers, True))
        drivers.follow(MOVE, lambda: None)
        toy.pause = np.inf
        monkeypatch.setattr(ActionClient, "server_is_ready", lambda _: False)
        with pytest.raises(RefusalError, match="has gone"):
            drivers.follow(timed(np.linspace(HOME + 0.2, HOME, 5), 1.0), lambda: None)


def test_the_gripper_answers_success_at_once_and_the_task_waits_for_the_fingers():
    with robot() as (_, drivers, client):
        Fingers(drivers).close_on(finger_gap(BOTTLE_AT))
        assert drivers.knuckle() == pytest.approx(BOTTLE_AT)

        action = ActionClient(client.node, ParallelGripperCommand, DriverSettings.gripper_action)
        eventually(action.server_is_ready)
        goal = ParallelGripperCommand.Goal(command=JointState(position=[0.0]))
        result = finished(finished(send_goal(client.node, action, goal)).get_result_async()).result
        assert result.stalled and not result.reached_goal and result.state.position[0] > BOTTLE_AT / 2
        eventually(lambda: drivers.knuckle() < 0.02 * KNUCKLE_CLOSED)

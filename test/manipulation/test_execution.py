"""Faults of the gripper and the arm, and changes on the table while the arm moves. No Gazebo."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from manipulation.puppet import ARM, SETTINGS, UP, Puppet, ordinary, usual

from ortho_recognition.core.errors import InputError, RefusalError
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.manipulation.arm.description import KNUCKLE_CLOSED
from ortho_recognition.manipulation.drink.planner import plan_drink
from ortho_recognition.manipulation.drink.robot import CancelledError, InterruptionError
from ortho_recognition.simulation.gazebo.layout import HOME, INTRUDER
from ortho_recognition.simulation.kinect import Body


@cache
def plan():
    return plan_drink(ARM, usual(), HOME, SETTINGS)


def once(condition, act):
    """A script that acts the first time that the condition holds."""
    done = []

    def script(puppet):
        if not done and condition(puppet):
            done.append(puppet.time)
            act(puppet)

    script.done = done
    return script


def tilted(degrees):
    return lambda puppet: degrees < puppet.referee.tilt < 180


def fail(error):
    def act(_):
        raise error

    return act


def test_joints_off_the_plan_stop_it_before_it_moves():
    (puppet := Puppet(ordinary())).position = HOME + 0.1
    with pytest.raises(RefusalError, match="joints have changed"):
        puppet.perform(plan())
    assert not puppet.visited


def test_a_controller_that_stops_short_does_not_get_the_gripper_opened():
    puppet = Puppet(ordinary())
    [down], follow = [step.trajectory for step in plan().steps if step.name == "put it down"], puppet.follow
    puppet.follow = lambda trajectory, check: trajectory is down or follow(trajectory, check)
    with pytest.raises(RefusalError, match="before 'release'"):
        puppet.perform(plan())
    assert len(puppet.grips) == 1


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"finger_speed": 0.0}, "the gripper did not close"),
        ({"stop_at": 0.05}, "the fingers are 82 mm apart"),
        ({"stop_at": KNUCKLE_CLOSED}, "the fingers are 2 mm apart"),
    ],
)
def test_fingers_that_do_not_stop_on_a_wide_bottle_serve_no_cup(fault, reason):
    puppet = Puppet(ordinary())
    vars(puppet).update(fault)
    with pytest.raises(RefusalError, match=f"the grasp missed: {reason}"):
        puppet.perform(plan())
    assert 2 * puppet.radius > 0.069 and puppet.step == "grasp" and not puppet.execution.poured


def test_it_waits_for_slow_fingers_and_starts_only_with_open_ones():
    knuckles = {}
    puppet = Puppet(
        replace(ordinary(), gripper_speed=0.03), lambda puppet: knuckles.setdefault(puppet.step, puppet.knuckle())
    )
    assert len(puppet.perform(plan())) == 2
    assert knuckles["lift"] == pytest.approx(puppet.stop_at) and knuckles["back away"] == pytest.approx(0)
    puppet.grip(KNUCKLE_CLOSED)
    puppet.sleep(5)
    with pytest.raises(RefusalError, match="not open"):
        puppet.serve()


def test_a_bottle_lost_in_mid_pour_serves_no_cup():
    puppet = Puppet(ordinary(), once(tilted(60), lambda puppet: setattr(puppet, "stop_at", KNUCKLE_CLOSED)))
    with pytest.raises(RefusalError, match="slipped"):
        puppet.perform(plan())
    assert not puppet.execution.poured and len(puppet.grips) == 1


@pytest.mark.parametrize("tilt", [60, 104])
@pytest.mark.parametrize("error", [CancelledError, RefusalError, InterruptionError, InputError])
def test_any_stop_in_mid_pour_rights_the_bottle_and_keeps_hold_of_it(error, tilt):
    puppet = Puppet(ordinary(), once(tilted(tilt), fail(error("stop"))))
    with pytest.raises(error, match="upright again"):
        puppet.perform(plan())
    assert puppet.referee.tilt < 1 and len(puppet.grips) == 1 and puppet.referee.verdict()["never_tilted_elsewhere"]


def test_an_arm_that_no_longer_obeys_is_said_to_hold_a_tilted_bottle():
    puppet = Puppet(ordinary(), lambda puppet: tilted(60)(puppet) and fail(RefusalError("protective stop"))(puppet))
    with pytest.raises(RefusalError, match="MAY STILL BE TILTED, since protective stop"):
        puppet.perform(plan())
    assert puppet.referee.tilt < 65


def block_on(name, share):
    """Where the usual plan has the hand, part of the way through the last step of that name."""
    positions = [step.trajectory.positions for step in plan().steps if step.name.startswith(name)][-1]
    hand = ARM.hand_poses(positions[int(share * (len(positions) - 1))][None])[0, :3, 3]
    return replace(INTRUDER, position=hand + UP - [0, 0, 0.06])


def test_a_block_in_the_way_stops_it_at_the_next_frame_and_it_goes_on_once_that_has_gone():
    block = block_on("pour", 0)
    come = once(lambda puppet: puppet.step == "lift", lambda puppet: puppet.extras.update(block=block))
    go = once(lambda puppet: puppet.step.startswith("stopped"), lambda puppet: puppet.extras.clear())
    puppet = Puppet(ordinary(), lambda puppet: (come(puppet), go(puppet)), interval=1.0)
    assert puppet.serve() == "cups served: 2" and puppet.referee.verdict()["success"]
    [stop] = puppet.done.stops
    assert "has come into the way" in stop and go.done[0] - come.done[0] <= 1.1 + 0.5  # a frame, and one look


def test_a_block_that_stays_over_a_cup_is_not_touched_and_the_bottle_is_put_back():
    block = block_on("pour", 0)
    come = once(
        lambda puppet: puppet.step == "lift", lambda puppet: (puppet.extras.update(block=block), puppet.visited.clear())
    )
    puppet = Puppet(ordinary(), come, interval=1.0)
    with pytest.raises(RefusalError, match="put back early"):
        puppet.serve(replace(SETTINGS, resume_seconds=2.0))
    verdict = puppet.referee.verdict()
    assert puppet.clearance(block) > 0.02 and verdict["bottle_upright_and_back"] and verdict["arm_home"]


def test_the_bottle_is_righted_only_once_a_block_has_left_the_way_back():
    block, tilts = block_on("pour", 0), []
    come = once(
        lambda puppet: len(puppet.execution.poured) == 2,
        lambda puppet: puppet.extras.update(block=replace(block, position=np.add(block.position, [0, 0, 0.05]))),
    )
    go = once(
        lambda puppet: come.done and puppet.time > come.done[0] + 3,
        lambda puppet: (tilts.append(puppet.referee.tilt), puppet.extras.clear()),
    )
    puppet = Puppet(ordinary(), lambda puppet: (come(puppet), go(puppet)), interval=1.0)
    with pytest.raises(InterruptionError, match="upright again"):
        puppet.perform(plan())
    assert tilts[0] > 100 and puppet.referee.tilt < 1


def move_cup(name):
    def act(puppet):
        cup = puppet.objects[name]
        puppet.objects[name] = replace(cup, position=tuple(np.add(cup.position, [-0.025, 0.015, 0])))
        puppet.referee = type(puppet.referee)(replace(ordinary(), objects=puppet.objects))

    return act


@pytest.mark.parametrize("step", ["reach for the bottle", "lift"])
def test_a_cup_that_has_moved_is_served_in_its_new_place(step):
    puppet = Puppet(ordinary(), once(lambda puppet: puppet.step == step, move_cup("cup0")), interval=1.0)
    assert puppet.serve() == "cups served: 2" and puppet.referee.verdict()["success"]
    assert len(puppet.done.stops) == 1 and "has moved" in puppet.done.stops[0] and puppet.clearance() > 0.005


def test_a_cup_that_is_covered_or_taken_after_the_plan_stops_it_before_it_moves():
    cup = ordinary().objects["cup0"]
    lid = Body(
        cuboid(0.1, 0.1, 0.004).painted((200, 200, 200)),
        "",
        np.add(cup.position, [0, 0, cup.mesh.vertices[:, 2].max()]),
    )
    for change, reason in (
        (lambda puppet: puppet.extras.update(lid=lid), "cup"),
        (lambda puppet: puppet.objects.pop("cup0"), "has moved"),
    ):
        change(puppet := Puppet(ordinary(), interval=1.0))
        with pytest.raises(InterruptionError, match=reason):
            puppet.perform(plan())
        assert not puppet.visited


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_silent_camera_stops_it_with_the_bottle_upright(comes_back):
    hush = once(tilted(20), lambda puppet: setattr(puppet, "silent", True))
    wake = once(
        lambda puppet: comes_back and puppet.step.startswith("stopped"), lambda puppet: setattr(puppet, "silent", False)
    )
    puppet = Puppet(ordinary(), lambda puppet: (hush(puppet), wake(puppet)))
    settings = replace(SETTINGS, max_frame_age=0.5)
    if comes_back:
        assert puppet.serve(settings) == "cups served: 2" and puppet.referee.verdict()["success"]
    else:
        with pytest.raises(RefusalError, match="camera has gone silent"):
            puppet.serve(settings)
    assert len(puppet.done.stops) == 1 and puppet.referee.tilt < 1


def test_losing_the_arm_after_a_stop_ends_the_task_though_the_clock_stands_still():
    asked = []

    def no_joints():
        asked.append(True)
        assert len(asked) < 100, "it keeps asking"
        raise RefusalError("no recent position")

    hush = once(lambda puppet: puppet.step.startswith("reach"), lambda puppet: setattr(puppet, "silent", True))
    puppet = Puppet(ordinary(), hush)
    joints = puppet.joints
    puppet.joints = lambda: no_joints() if puppet.step.startswith("stopped") else joints()
    with pytest.raises(RefusalError, match="no recent position"):
        puppet.serve(replace(SETTINGS, max_frame_age=0.5))

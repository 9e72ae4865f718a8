"""Plans on generated layouts, from the real segmenter's boxes, checked against the true scene. No Gazebo."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ortho_recognition import Segmenter
from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.kinematics import HAND, Arm
from ortho_recognition.manipulation.drink.execution import CancelledError, execute, require_empty_hand
from ortho_recognition.manipulation.drink.obstacles import Obstacles, without_the_arm
from ortho_recognition.manipulation.drink.planner import plan_drink
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, CAMERA_POSE, HOME, furniture, layout
from ortho_recognition.simulation.gazebo.referee import Referee
from ortho_recognition.simulation.kinect import Kinect

ARM, SETTINGS, UP = Arm(0.135, 0.0), DrinkSettings(arm_speed=1.0), np.array([0, 0, BASE_HEIGHT])


def look(objects):
    """In base_link, named by the truth."""
    bodies, pose = list(objects.values()), CAMERA_POSE.copy()
    rgbd = Kinect(pose).shoot([*bodies, *furniture().values()], np.random.default_rng(0))
    pose[:3, 3] -= UP
    seen, frame = [], rgbd.frame()
    for number, segment in enumerate(Segmenter().segment(frame).segments, 1):
        if label := np.bincount(rgbd.labels[::2, ::2].flat[segment.cells]).argmax():
            seen.append(SeenObject(number, bodies[label - 1].category, 0.95, segment.box.moved(pose)))
    return Tabletop(seen, transformed(pose, frame.grid[frame.grid[..., 2] > 0]))


@cache
def usual():
    return look(layout(0))


class Puppet:
    """A robot that does exactly as told, with a referee watching. It can be told to fail."""

    def __init__(self, objects, grasp_knuckle=None, stop=lambda puppet: None):
        self.objects, self.referee, self._stop = objects, Referee(objects), stop
        radius = np.hypot(*objects["bottle"].mesh.vertices[:, :2].T).max()
        self._grasp_knuckle = (0.085 - 2 * radius) / 0.1 if grasp_knuckle is None else grasp_knuckle
        self._joints, self._knuckle, self._in_hand, self.grips, self.visited = HOME, 0.0, None, [], []
        self._bottle = np.eye(4)
        self._bottle[:3, 3] = objects["bottle"].position - UP

    def joints(self):
        return self._joints

    def knuckle(self):
        return self._knuckle

    def wait(self, seconds):
        self._stop(self)

    def grip(self, knuckle):
        self.grips.append(knuckle)
        self._knuckle = self._grasp_knuckle if knuckle else 0.0
        self._in_hand = np.linalg.inv(ARM.hand_poses(self._joints[None])[0]) @ self._bottle if knuckle else None

    def follow(self, trajectory, cancellable=True):
        for self._joints, hand in zip(trajectory.positions, ARM.hand_poses(trajectory.positions), strict=True):
            self._bottle = self._bottle if self._in_hand is None else hand @ self._in_hand
            poses = {name: [*body.position, 0, 0, 0, 1] for name, body in self.objects.items()}
            poses["bottle"] = [*self._bottle[:3, 3] + UP, *Rotation.from_matrix(self._bottle[:3, :3]).as_quat()]
            self.referee.observe("poses", 0, poses)
            self.visited.append((self._joints, self._bottle))
            if cancellable:
                self._stop(self)
        self.referee.observe("joints", 0, dict(zip(JOINTS, self._joints - HOME, strict=True)))


def perform(plan, puppet):
    execute(plan, puppet, SETTINGS, lambda *_: None, poured := [])
    return poured


def swept(puppet):
    """The arm's moving spheres over the whole run, and points of the bottle."""
    joints, bottles = zip(*puppet.visited[::2], strict=True)
    moving, surface = ARM.bodies >= 2, puppet.objects["bottle"].mesh.vertices[::3]
    centres = ARM.spheres(np.array(joints))[:, moving]
    return centres, ARM.radii[moving], np.vstack([transformed(pose, surface) for pose in bottles])


@pytest.mark.parametrize("seed", range(200, 225))
def test_a_plan_serves_every_cup_within_limits_and_touches_nothing(seed):
    objects = layout(seed)
    plan, puppet = plan_drink(ARM, look(objects), HOME, SETTINGS), Puppet(objects)
    assert len(perform(plan, puppet)) == len(objects) - 2 and puppet.referee.verdict()["success"]
    for step in (step for step in plan.steps if step.trajectory):
        times, positions = step.trajectory.times, step.trajectory.positions
        speeds = np.diff(positions, axis=0) / np.diff(times)[:, None]
        assert np.abs(speeds).max() <= 1 and np.abs(np.diff(speeds, axis=0) / np.diff(times)[1:, None]).max() <= 2
        assert (np.abs(positions) <= ARM.limits + 0.01).all()
        assert "carry" not in step.name or (-ARM.hand_poses(positions)[:, 2, 0]).min() > 0.9995
    others = KDTree(
        np.vstack(
            [
                body.placed().sample(3000, np.random.default_rng(0))[0] - UP
                for name, body in objects.items()
                if name != "bottle"
            ]
        )
    )
    centres, radii, bottle = swept(puppet)
    assert (others.query(centres, distance_upper_bound=0.1)[0] > radii).all() and (
        centres[..., 2] - radii > -BASE_HEIGHT
    ).all()
    assert others.query(bottle, distance_upper_bound=0.1)[0].min() > 0.005


@given(st.integers(0, 10_000), st.floats(0.12, 0.2), st.floats(-3, 3))
def test_inverse_kinematics_agrees_with_the_urdf(seed, offset, twist):
    arm, joints = ARM if seed % 25 else Arm(offset, twist), np.random.default_rng(seed).uniform(-2.9, 2.9, 6)
    hand = arm.hand_poses(joints[None])[0]
    assert np.allclose(arm.hand_poses(arm.solutions(hand, joints)), hand, atol=1e-5)
    assert np.allclose(arm.solutions(hand, joints)[0], joints, atol=1e-3)


def test_the_arm_folded_onto_itself_is_a_collision():
    obstacles = Obstacles(ARM, usual(), usual().bottle(SETTINGS), [])
    assert obstacles.hit(HOME[None]) == "" and obstacles.hit(np.radians([[0, 20, 0, 0, 0, 0]])) == "the table"
    assert obstacles.hit(np.radians([[180, -140, 168, -90, 0, 0]])) == "the arm itself"


@pytest.mark.parametrize("as_keep_out", [False, True])
def test_a_mast_in_the_usual_way_is_avoided(as_keep_out):
    first = plan_drink(ARM, usual(), HOME, SETTINGS)
    place = ARM.spheres(first.steps[1].trajectory.positions[-1:])[0, ARM.bodies == HAND - 2].mean(axis=0)[
        :2
    ] + np.array([0, 0.07])
    mast = np.column_stack([np.tile(place, (40, 1)), np.linspace(-0.06, 0.3, 40)])
    box = " ".join(map(str, [*place - 0.005, -0.06, *place + 0.005, 0.3]))
    seen = usual() if as_keep_out else Tabletop(usual().objects, np.vstack([usual().points, mast]))
    second = plan_drink(ARM, seen, HOME, replace(SETTINGS, keep_out=box if as_keep_out else ""))

    def clearance(plan):
        perform(plan, puppet := Puppet(layout(0)))
        centres, radii, _ = swept(puppet)
        return (KDTree(mast).query(centres)[0] - radii).min()

    assert clearance(first) < 0 < clearance(second)


def with_each(kind, **changes):
    return Tabletop(
        [replace(obj, **changes) if obj.category == kind else obj for obj in usual().objects], usual().points
    )


def turned_cups(rotation):
    return look(
        {
            name: replace(body, mesh=body.mesh.moved(rotation=rotation).standing()) if "cup" in name else body
            for name, body in layout(0).items()
        }
    )


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (lambda: with_each("bottle", category=""), "no usable bottle: in view are"),
        (lambda: with_each("cup", confidence=0.6), "doubtful"),
        (lambda: with_each("cup", problem="too few points"), "too few points"),
        (lambda: turned_cups(np.diag([1, -1, -1])), "upturned"),
        (lambda: turned_cups(Rotation.from_euler("x", 90, degrees=True).as_matrix()), "no usable cup"),
        (lambda: turned_cups(Rotation.from_euler("y", 90, degrees=True).as_matrix()), "no usable cup"),
        (
            lambda: Tabletop(
                [replace(o, box=o.box.moved(np.eye(4) + 0.6 * np.eye(4, k=3))) for o in usual().objects],
                usual().points + np.array([0.6, 0, 0]),
            ),
            "out of reach",
        ),
    ],
)
def test_it_refuses_with_the_reason(scene, reason):
    with pytest.raises(RefusalError, match=reason):
        plan_drink(ARM, scene(), HOME, SETTINGS)


def test_the_arm_is_neither_an_object_nor_an_obstacle():
    spheres, box = ARM.spheres(HOME[None])[0], usual().objects[0].box
    elbow = replace(box, pose=np.column_stack([box.pose[:, :3], np.append(spheres[ARM.bodies == 3][0], 1)]))
    seen = without_the_arm(
        Tabletop([*usual().objects, SeenObject(99, "cup", 1.0, elbow)], np.vstack([usual().points, spheres + 0.02])),
        ARM,
        HOME,
    )
    assert [obj.id for obj in seen.objects] == [obj.id for obj in usual().objects] and plan_drink(
        ARM, seen, HOME, SETTINGS
    ).left_out == []


def test_changed_objects_or_joints_stop_it_before_it_moves():
    plan = plan_drink(ARM, usual(), HOME, SETTINGS)
    plan.require_valid_for(ARM, usual(), SETTINGS)
    in_the_way = ARM.hand_poses(plan.steps[1].trajectory.positions)[:, :3, 3]
    for changed, reason in (
        (look(layout(1)), "since the plan"),
        (Tabletop(usual().objects[1:], usual().points), "gone"),
        (with_each("cup", confidence=0.3), "doubtful"),
        (Tabletop(usual().objects, np.vstack([usual().points, in_the_way])), "come into the way"),
    ):
        with pytest.raises(RefusalError, match=reason):
            plan.require_valid_for(ARM, changed, SETTINGS)
    (puppet := Puppet(layout(0)))._joints = HOME + 0.1
    with pytest.raises(RefusalError, match="joints have changed"):
        perform(plan_drink(ARM, usual(), HOME, SETTINGS), puppet)
    assert not puppet.visited


@pytest.mark.parametrize("seed", range(3))
def test_the_last_look_finds_a_bottle_that_fell_or_strayed(seed):
    objects = layout(seed)
    plan, bottle = plan_drink(ARM, look(objects), HOME, SETTINGS), objects["bottle"]
    plan.require_bottle_back(
        look(objects | {"bottle": replace(bottle, position=np.add(bottle.position, [0.01, 0, 0]))})
    )
    lying = bottle.mesh.moved(rotation=Rotation.from_euler("x", 90, degrees=True).as_matrix()).standing()
    for changed in (replace(bottle, mesh=lying), replace(bottle, position=np.add(bottle.position, [0, 0.07, 0]))):
        with pytest.raises(RefusalError, match="not standing in its place"):
            plan.require_bottle_back(look(objects | {"bottle": changed}))


def test_a_keep_out_box_may_be_endless():
    with pytest.raises(RefusalError, match="keep-out box 1"):
        plan_drink(ARM, usual(), HOME, replace(SETTINGS, keep_out="-inf -inf 0.3 inf inf inf"))


def test_a_controller_that_stops_short_does_not_get_the_gripper_opened():
    plan, puppet = plan_drink(ARM, usual(), HOME, SETTINGS), Puppet(layout(0))
    [down], follow = [step.trajectory for step in plan.steps if step.name == "put it down"], puppet.follow
    puppet.follow = lambda trajectory, **options: trajectory is down or follow(trajectory, **options)
    with pytest.raises(RefusalError, match="before 'release'"):
        perform(plan, puppet)
    assert len(puppet.grips) == 1


def test_a_bottle_lost_in_mid_pour_serves_no_cup():
    def lose(puppet):
        if puppet.referee.tilt > 60:
            puppet._knuckle = 0.79

    plan, poured = plan_drink(ARM, usual(), HOME, SETTINGS), []
    with pytest.raises(RefusalError, match="slipped"):
        execute(plan, puppet := Puppet(layout(0), stop=lose), SETTINGS, lambda *_: None, poured)
    assert not poured and len(puppet.grips) == 1


def test_a_missed_grasp_stops_it_on_the_spot():
    with pytest.raises(RefusalError, match="grasp missed"):
        perform(plan_drink(ARM, usual(), HOME, SETTINGS), puppet := Puppet(layout(0), grasp_knuckle=0.79))
    assert len(puppet.grips) == 1 and puppet.referee.verdict()["bottle_upright_and_back"]
    with pytest.raises(RefusalError, match="not open"):
        require_empty_hand(puppet)


@pytest.mark.parametrize(
    ("error", "tilt", "final_tilt"), [(CancelledError, 60, 0), (CancelledError, 104, 0), (RefusalError, 60, 61)]
)
def test_a_cancel_rights_the_bottle_a_fault_stops_at_once_and_neither_lets_go(error, tilt, final_tilt):
    def stop(puppet):
        if tilt < puppet.referee.tilt < 180:
            raise error("stop")

    with pytest.raises(error):
        perform(plan_drink(ARM, usual(), HOME, SETTINGS), puppet := Puppet(layout(0), stop=stop))
    assert puppet.referee.tilt == pytest.approx(final_tilt, abs=2) and len(puppet.grips) == 1
    assert puppet.referee.verdict()["never_tilted_elsewhere"]


def test_the_referee_fails_a_pour_into_the_vase_and_a_nudged_cup():
    objects = layout(0)
    poses = {name: [*body.position, 0, 0, 0, 1] for name, body in objects.items()}
    turn = Rotation.from_euler("x", 100, degrees=True)
    lip = np.add(objects["vase"].position, [0, 0, 0.4])
    poses["bottle"] = [*lip - turn.apply([0, 0, objects["bottle"].mesh.vertices[:, 2].max()]), *turn.as_quat()]
    poses["cup0"][0] += 0.006
    (referee := Referee(objects)).observe("poses", 0, poses)
    assert not any(value for value in referee.verdict().values() if isinstance(value, bool))

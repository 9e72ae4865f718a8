"""Plans on generated layouts, from the real segmenter's boxes, checked against the true scene. No Gazebo."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manipulation.puppet import ARM, SETTINGS, Puppet, ordinary, surveyed, usual, with_objects
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from ortho_recognition.core.errors import RefusalError
from ortho_recognition.core.mesh import cuboid, lathe
from ortho_recognition.manipulation.arm.calibration import Calibration
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.motions import hand_poses, upright_waypoint
from ortho_recognition.manipulation.arm.sphere_checks import PointSets, groups_meet
from ortho_recognition.manipulation.arm.tool import Tool
from ortho_recognition.manipulation.drink.grasp import choose_grip
from ortho_recognition.manipulation.drink.obstacles import Obstacles
from ortho_recognition.manipulation.drink.planner import plan_drink
from ortho_recognition.manipulation.drink.survey import Sight, survey
from ortho_recognition.manipulation.drink.tabletop import SeenObject
from ortho_recognition.simulation.gazebo.conditions import conditions, hidden_shares
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, CAMERA_POSE, HOME, layout
from ortho_recognition.simulation.gazebo.referee import Referee, box_on_base
from ortho_recognition.simulation.kinect import Body


@pytest.mark.parametrize("seed", range(200, 225))
def test_a_plan_serves_every_cup_within_limits_and_touches_nothing(seed):
    world = ordinary(seed)
    plan, puppet = plan_drink(ARM, surveyed(world), HOME, SETTINGS), Puppet(world)
    assert len(puppet.perform(plan)) == len(world.objects) - 2 and puppet.referee.verdict()["success"]
    for step in (step for step in plan.steps if step.trajectory):
        times, positions = step.trajectory.times, step.trajectory.positions
        speeds = np.diff(positions, axis=0) / np.diff(times)[:, None]
        assert np.abs(speeds).max() <= 1 and np.abs(np.diff(speeds, axis=0) / np.diff(times)[1:, None]).max() <= 2
        assert (np.abs(positions) <= ARM.limits + 0.01).all()
        up_in_hand = ARM.hand_poses(plan.grasp.joints[None])[0, 2, :3]
        assert "carry" not in step.name or (ARM.hand_poses(positions)[:, 2, :3] @ up_in_hand).min() > 0.9995
    assert puppet.clearance() > 0.005 and puppet.finger_clearance > 0.003


@pytest.mark.parametrize("seed", [0, 6, 9])
def test_a_hard_table_is_served_with_no_false_alarm(seed):
    puppet = Puppet(conditions(seed, hard=True), interval=2.5)
    puppet.serve()
    assert puppet.referee.verdict()["success"] and not puppet.done.stops
    assert puppet.clearance() > 0.005 and puppet.finger_clearance > 0.002


@pytest.mark.parametrize("seed", range(3))
def test_a_hard_table_is_as_hard_as_it_says(seed):
    world = conditions(seed, hard=True)
    summary, rng = world.summary(), np.random.default_rng(0)
    assert 3 <= summary["camera_shift_mm"] <= 5 and summary["camera_turn_degrees"] <= 0.5
    assert 2 <= sum("distractor" in name for name in world.objects) <= 4 and "shelf" in world.furniture
    surfaces = [body.placed().sample(1500, rng)[0][:, :2] for body in world.objects.values()]
    assert 0.049 < min(cdist(a, b).min() for i, a in enumerate(surfaces) for b in surfaces[:i]) < 0.09
    assert max(hidden_shares(world.objects).values()) > 0.15


@given(st.integers(0, 10_000), st.floats(0.12, 0.2), st.floats(-3, 3))
def test_inverse_kinematics_agrees_with_the_urdf(seed, offset, twist):
    arm, joints = ARM if seed % 25 else Arm(Tool(offset, twist)), np.random.default_rng(seed).uniform(-2.9, 2.9, 6)
    hand = arm.hand_poses(joints[None])[0]
    assert np.allclose(arm.hand_poses(arm.solutions(hand, joints)), hand, atol=1e-5)
    assert np.allclose(arm.solutions(hand, joints)[0], joints, atol=1e-3)


@given(st.integers(0, 10_000))
def test_a_waypoint_is_recovered_from_its_pose_and_pitch_points_down(seed):
    waypoint = np.random.default_rng(seed).uniform([-1, -1, -1, -4, 0, 0, 0], [1, 1, 1, 4, 0, 0.6, 0.01])
    [pose] = hand_poses(waypoint[None])
    assert np.allclose(upright_waypoint(pose, waypoint + np.eye(7)[3]), waypoint)
    assert np.allclose(pose[2, 1:3], [0, -np.sin(waypoint[5])])


@given(st.integers(0, 10_000))
def test_the_sphere_checks_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    sets, gaps = [rng.uniform(-0.3, 0.3, (rng.integers(40), 3)) for _ in range(3)], rng.uniform(0, 0.05, 3)
    spheres = np.column_stack([rng.uniform(-0.4, 0.4, (30, 3)), rng.uniform(0.01, 0.06, 30)])
    near = {i for i in (0, 2) if (cdist(sets[i], spheres[:, :3]) < spheres[:, 3] + gaps[i]).any()}
    assert PointSets(sets, gaps).touched(spheres, but=1) in (near or {-1})
    overlaps = cdist(spheres[:12, :3], spheres[15:, :3]) < spheres[:12, 3:] + spheres[15:, 3]
    assert groups_meet(spheres[None], np.array([0, 12, 15, 30]), np.array([(0, 2)])) == overlaps.any()


def test_the_arm_folded_onto_itself_is_a_collision():
    obstacles = Obstacles(ARM, usual(), usual().bottles(SETTINGS)[0], SETTINGS)
    assert obstacles.hit(HOME[None]) == "" and obstacles.hit(np.radians([[180, 20, 0, 0, 0, 0]])) == "the table"
    assert obstacles.hit(np.radians([[180, -140, 168, -90, 0, 0]])) == "the arm itself"


def performed(seen, settings=SETTINGS, world=None):
    (puppet := Puppet(world or ordinary())).perform(plan_drink(ARM, seen, HOME, settings))
    return puppet


@cache
def in_the_usual_way():
    """A tall glass, where the usual plan comes low over the table and farthest from every object."""
    puppet = performed(usual())
    spheres = ARM.spheres(np.array([joints for joints, _ in puppet.visited[::5]]))[:, ARM.bodies > 3].reshape(-1, 3)
    low = spheres[(spheres[:, 2] < 0.2 - BASE_HEIGHT) & (np.abs(spheres[:, 1]) < 0.35), :2]
    place = low[cdist(low, [body.position[:2] for body in puppet.objects.values()]).min(axis=1).argmax()]
    return Body(lathe([(0, 0), (0.035, 0), (0.035, 0.2), (0, 0.2)]).painted((90, 90, 200)), "glass", (*place, 0))


@pytest.mark.parametrize("known_by", ["its points", "its blind spot", "an estimated box", "a keep-out box"])
def test_a_thing_in_the_usual_way_is_avoided(known_by):
    glass, seen, settings = in_the_usual_way(), usual(), SETTINGS
    box = box_on_base(glass)
    if known_by == "an estimated box":
        seen = replace(seen, objects=[*seen.objects, estimated(SeenObject(99, "", 0.0, box))])
    elif known_by == "a keep-out box":
        corners = np.append(box.centre - box.size / 2, box.centre + box.size / 2)
        settings = replace(SETTINGS, keep_out=" ".join(map(str, corners)))
    else:
        puppet = Puppet(with_objects(glass=glass))
        puppet.without_depth = ["glass"] if known_by == "its blind spot" else []
        sight = puppet.look()
        unboxed = Sight(sight.view, [obj for obj in sight.objects if obj.category != "glass"])
        seen = survey([unboxed], ARM.covering(HOME[None]), Calibration(), SETTINGS)
    assert performed(usual()).clearance(glass) < 0 < performed(seen, settings).clearance(glass)


@pytest.mark.parametrize("seed", range(4))
def test_a_thing_that_the_bottle_hides_is_not_touched(seed):
    bottle = ordinary(seed).objects["bottle"]
    away = np.subtract(bottle.position[:2], CAMERA_POSE[:2, 3])
    place = bottle.position[:2] + 0.11 * away / np.linalg.norm(away)
    hidden = Body(cuboid(0.025, 0.025, 0.09).painted((200, 50, 50)), "carton", (*place, 0))
    world = with_objects(ordinary(seed), hidden=hidden)
    assert hidden_shares(world.objects)["hidden"] > 0.9
    assert performed(surveyed(world), world=world).clearance(hidden) > 0


def with_each(kind, change):
    return replace(usual(), objects=[change(obj) if obj.category == kind else obj for obj in usual().objects])


def estimated(obj):
    return replace(obj, box=replace(obj.box, estimated=True))


def cups_as(change):
    cups = {name: replace(body, mesh=change(body.mesh)) for name, body in layout(0).items() if "cup" in name}
    return surveyed(with_objects(**cups))


def turned_cups(rotation):
    return cups_as(lambda mesh: mesh.moved(rotation=rotation).standing())


def with_bottle(*outline):
    mesh = lathe([(0, 0), *outline, (0, outline[-1][1])]).painted((40, 140, 60))
    return surveyed(with_objects(bottle=replace(layout(0)["bottle"], mesh=mesh)))


def bottle_of(width, shoulder=0.16):
    return with_bottle((width / 2, 0), (width / 2, shoulder), (0.013, shoulder + 0.04), (0.013, 0.28))


def out_of_reach():
    away = np.eye(4) + 0.6 * np.eye(4, k=3)
    objects = [replace(obj, box=obj.box.moved(away)) for obj in usual().objects]
    return replace(usual(), objects=objects, points=usual().points + away[:3, 3], view=usual().view.moved(away))


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        (lambda: with_each("bottle", lambda obj: replace(obj, category="")), "no usable bottle: in view are"),
        (lambda: with_each("cup", lambda obj: replace(obj, confidence=0.6)), "doubtful"),
        (lambda: with_each("cup", lambda obj: replace(obj, problem="too few points")), "too few points"),
        (lambda: with_each("bottle", estimated), "no usable bottle: .* only an estimate"),
        (lambda: with_each("cup", estimated), "no usable cup: .* only an estimate"),
        (lambda: turned_cups(np.diag([1, -1, -1])), "upturned"),
        (lambda: turned_cups(Rotation.from_euler("x", 90, degrees=True).as_matrix()), "no usable cup"),
        (lambda: turned_cups(Rotation.from_euler("y", 90, degrees=True).as_matrix()), "no usable cup"),
        (lambda: bottle_of(0.08), "mm wide, and with its place known to 4 mm the gripper takes 25 to 77"),
        (lambda: replace(bottle_of(0.0755), calibration=Calibration(least_doubt=0.005)), "takes 25 to 73 mm"),
        (lambda: bottle_of(0.065, shoulder=0.08), "no straight side .*its shoulder, at [789] cm"),
        (lambda: with_bottle((0.033, 0), (0.033, 0.22)), "shows no neck"),
        (lambda: cups_as(lambda mesh: replace(mesh, vertices=mesh.vertices * [1.4, 1.4, 0.75])), "as flat as a bowl"),
        (out_of_reach, "out of reach"),
    ],
)
def test_it_refuses_with_the_reason(scene, reason):
    with pytest.raises(RefusalError, match=reason):
        plan_drink(ARM, scene(), HOME, SETTINGS)


def test_a_clear_bottle_or_cup_is_neither_grasped_nor_poured_into():
    puppet = Puppet(ordinary())
    puppet.without_depth = ["cup0"]
    assert "only an estimate" in puppet.serve() and puppet.referee.verdict()["cups_served"] == 1
    puppet.without_depth = ["bottle"]
    with pytest.raises(RefusalError, match=r"no usable bottle: .* only an estimate"):
        puppet.serve()


@pytest.mark.parametrize("shoulder", [0.115, 0.13, 0.2])
def test_the_pads_stay_under_the_shoulder(shoulder):
    heights = np.add(choose_grip(bottle_of(0.065, shoulder), SETTINGS).heights, BASE_HEIGHT)
    assert heights.min() > 0.085 and heights.max() + 0.011 < shoulder + 0.004


def test_the_arm_is_neither_an_object_nor_an_obstacle():
    sight, spheres = Puppet(ordinary()).look(), ARM.covering(HOME[None])
    box = sight.objects[0].box
    elbow = replace(box, pose=np.column_stack([box.pose[:, :3], np.append(spheres[ARM.bodies == 3][0, :3], 1)]))
    seen = survey(
        [Sight(sight.view, [*sight.objects, replace(sight.objects[0], id=99, box=elbow)])],
        spheres,
        Calibration(),
        SETTINGS,
    )
    assert len(seen.objects) == len(sight.objects)
    assert (
        KDTree(sight.view.points).query(spheres[:, :3])[0].min()
        < 0.02
        < KDTree(seen.points).query(spheres[:, :3])[0].min()
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_last_look_finds_a_bottle_that_fell_or_strayed(seed):
    world, bottle = ordinary(seed), ordinary(seed).objects["bottle"]
    plan = plan_drink(ARM, surveyed(world), HOME, SETTINGS)

    def last_look(**change):
        plan.require_bottle_back(plan.seen, surveyed(with_objects(world, bottle=replace(bottle, **change))))

    last_look(position=np.add(bottle.position, [0.01, 0, 0]))
    lying = bottle.mesh.moved(rotation=Rotation.from_euler("x", 90, degrees=True).as_matrix()).standing()
    for change in ({"mesh": lying}, {"position": np.add(bottle.position, [0, 0.07, 0])}):
        with pytest.raises(RefusalError, match="not standing in its place"):
            last_look(**change)


def test_a_keep_out_box_may_be_endless():
    with pytest.raises(RefusalError, match="keep-out box 1"):
        plan_drink(ARM, usual(), HOME, replace(SETTINGS, keep_out="-inf -inf 0.3 inf inf inf"))


def test_the_referee_fails_a_pour_into_the_vase_a_nudged_cup_and_an_arm_in_the_table():
    objects = layout(0)
    poses = {name: [*body.position, 0, 0, 0, 1] for name, body in objects.items()}
    turn = Rotation.from_euler("x", 100, degrees=True)
    lip = np.add(objects["vase"].position, [0, 0, 0.4])
    poses["bottle"] = [*lip - turn.apply([0, 0, objects["bottle"].mesh.vertices[:, 2].max()]), *turn.as_quat()]
    poses["cup0"][0] += 0.006
    (referee := Referee(ordinary())).observe("poses", 0, poses)
    referee.observe("joints", 0, dict(zip(JOINTS, np.radians([0, 20, 0, 0, 0, 0]) - HOME, strict=True)))
    assert not any(value for value in referee.verdict().values() if isinstance(value, bool))

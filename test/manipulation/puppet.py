"""A robot that does exactly as told, a rendered camera, and a referee. No Gazebo and no ROS."""

import time
from collections import deque
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ortho_recognition.core.arrays import transformed
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.core.mesh import joined
from ortho_recognition.manipulation.arm.calibration import Calibration
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.description import JOINTS, KNUCKLE_CLOSED, finger_gap
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.tool import USUAL_TOOL
from ortho_recognition.manipulation.drink.grasp import OPENING
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.survey import Sight, survey
from ortho_recognition.manipulation.drink.tabletop import SeenObject
from ortho_recognition.manipulation.drink.task import Task
from ortho_recognition.perception.perceiver import Perceiver
from ortho_recognition.perception.settings import SceneSettings
from ortho_recognition.ros.launching.simulated_system import WORKSPACE
from ortho_recognition.simulation.gazebo.conditions import conditions
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, CAMERA_ON_BASE, CAMERA_POSE, HOME
from ortho_recognition.simulation.gazebo.referee import Referee
from ortho_recognition.simulation.kinect import Body, Kinect
from ortho_recognition.simulation.raster import rasterise

ARM, UP = Arm(USUAL_TOOL), np.array([0, 0, BASE_HEIGHT])
SETTINGS = DrinkSettings(arm_speed=1.0, resume_seconds=5.0, max_frame_age=3.0)
SCENE = SceneSettings(frame="base_link", workspace=WORKSPACE)
LOOK_SECONDS = 0.5


@cache
def ordinary(seed=0):
    return conditions(seed)


def with_objects(world=None, **changed):
    world = world or ordinary()
    return replace(world, objects=world.objects | changed)


def surveyed(world, settings=SETTINGS):
    return survey([Puppet(world).look()], ARM.covering(HOME[None]), Calibration(), settings)


@cache
def usual():
    return surveyed(ordinary())


def arm_body(joints):
    meshes = zip(ARM.meshes, ARM.body_poses(joints[None]), strict=True)
    return Body(
        joined(*(mesh.moved(pose[0, :3, 3] + UP, pose[0, :3, :3]) for mesh, pose in meshes)).painted((170,) * 3)
    )


class Puppet:
    """The task's robot and its camera. `script(puppet)` is called at every tick, and may change the world or raise.

    While the arm moves, the camera renders a frame each `interval` seconds. With none it stamps an old frame anew,
    which shows the table without the arm. Names come from the truth, unless there is a `pipeline`.
    """

    def __init__(self, conditions, script=lambda puppet: None, interval=None, pipeline=None, seed=0):
        self.conditions, self.script, self._interval, self._pipeline = conditions, script, interval, pipeline
        self.objects, self.extras, self.referee = dict(conditions.objects), {}, Referee(conditions)
        self.time, self.step, self.silent, self.without_depth = 0.0, "", False, ()
        self.grips, self.visited, self.position, self.finger_speed = [], [], HOME, conditions.gripper_speed
        self.radius = np.hypot(*self.objects["bottle"].mesh.vertices[:, :2].T).max()
        self.stop_at = np.interp(-2 * self.radius, -finger_gap(knuckles := np.linspace(0, 0.8)), knuckles)
        self.finger_clearance, self._knuckle, self._wanted, self._in_hand = np.inf, 0.0, 0.0, None
        self._history, self._rng, self._view = deque([(0.0, HOME)], 200), np.random.default_rng(seed), None
        self.bottle, self.looking_seconds = np.eye(4), 0.0
        self.bottle[:3, 3] = self.objects["bottle"].position - UP
        self._perceiver = pipeline.perceiver if pipeline else Perceiver(SCENE)
        claimed = conditions.claimed_camera
        sample = np.append(claimed[:3, 3], Rotation.from_matrix(claimed[:3, :3]).as_quat())
        self._perceiver.transforms.add("base_link", "camera", None, sample)

    def task(self, settings=SETTINGS, **options):
        return Task(ARM, self, self, settings, lambda name, _: setattr(self, "step", name), **options)

    def serve(self, settings=SETTINGS, **options):
        self.done = self.task(settings, **options)
        self.done.plan()
        return self.done.execute()

    def perform(self, plan, is_cancelled=lambda: False):
        """One plan, with no second try."""
        self.execution = self.task(is_cancelled=is_cancelled).execution
        self.execution.adopt(plan)
        self.execution.run()
        return self.execution.poured

    def now(self):
        return self.time

    def joints(self):
        return self.position

    def joints_at(self, stamp):
        return min(self._history, key=lambda entry: abs(entry[0] - stamp))[1]

    def knuckle(self):
        return self._knuckle

    def grip(self, knuckle):
        self.grips.append(knuckle)
        self._wanted, in_hand = knuckle, np.linalg.inv(ARM.hand_poses(self.position[None])[0]) @ self.bottle
        self._in_hand = in_hand if knuckle and self.finger_speed and self.stop_at < KNUCKLE_CLOSED else None
        self.finger_clearance = min(self.finger_clearance, OPENING / 2 - self.radius - abs(in_hand[1, 3]))

    def sleep(self, seconds):
        self.time += seconds
        self._history.append((self.time, self.position))
        step = self.finger_speed * seconds
        self._knuckle += np.clip(min(self._wanted, self.stop_at) - self._knuckle, -step, step)
        self.script(self)

    def follow(self, trajectory, check):
        hands, intervals = ARM.hand_poses(trajectory.positions), np.diff(trajectory.times, prepend=0)
        for self.position, hand, interval in zip(trajectory.positions, hands, intervals, strict=True):
            self.bottle = self.bottle if self._in_hand is None else hand @ self._in_hand
            poses = {name: [*body.position, 0, 0, 0, 1] for name, body in self.objects.items()}
            poses["bottle"] = [*self.bottle[:3, 3] + UP, *Rotation.from_matrix(self.bottle[:3, :3]).as_quat()]
            self.referee.observe("poses", self.time, poses)
            if len(self.visited) % 4 == 0 or self.position is trajectory.positions[-1]:
                self.referee.observe("joints", self.time, dict(zip(JOINTS, self.position - HOME, strict=True)))
            self.visited.append((self.position, self.bottle))
            self.sleep(interval / self.conditions.slider)
            check()

    def look(self):
        self.sleep(LOOK_SECONDS)
        if self.silent:
            raise RefusalError("perception is stale")
        start, bodies = time.process_time(), self._bodies()
        rgbd = Kinect(CAMERA_POSE, sensor=self.conditions.noise).shoot(list(bodies.values()), self._rng)
        lost = np.isin(rgbd.labels, [list(bodies).index(name) + 1 for name in self.without_depth])
        frame = replace(replace(rgbd, depth=np.where(lost, 0, rgbd.depth)).frame(), stamp=self.time, frame_id="camera")
        found = self._pipeline.process(frame) if self._pipeline else self._perceiver.perceive(frame).objects({})
        hidden = self._pipeline.hidden if self._pipeline else []
        seen, kinds = [], ["", *(body.category for body in bodies.values())]
        for obj in found:
            kind = kinds[np.bincount(rgbd.labels[::2, ::2].flat[obj.segment.cells]).argmax()]
            name = (obj.category or "", obj.confidence) if self._pipeline else (kind, 0.95)
            seen.append(SeenObject(obj.id + 1, *name, obj.box, obj.problem))
        seen += [SeenObject(obj.id + 1, obj.category or "", obj.confidence, obj.box, "been hidden") for obj in hidden]
        view = DepthView(frame.grid[..., 2], frame.K, self.conditions.claimed_camera, self.time)
        self._view = view if self._interval else self._view
        self.looking_seconds += time.process_time() - start
        return Sight(view, seen)

    def latest(self):
        if not self.silent and (self._view is None or self.time - self._view.time >= (self._interval or 0.4)):
            self._view = (
                self._depth_view() if self._interval or self._view is None else replace(self._view, time=self.time)
            )
        return self._view

    def clearance(self, *bodies):
        """The least distance so far from the bodies, or else all other objects, to the arm's spheres and the bottle."""
        bodies = bodies or [body for name, body in self.objects.items() if name != "bottle"]
        others = KDTree(np.vstack([body.placed().sample(3000, self._rng)[0] - UP for body in bodies]))
        joints, poses = zip(*self.visited[::-2], strict=True)
        spheres = ARM.covering(np.array(joints))
        bottle = np.vstack([transformed(pose, self.objects["bottle"].mesh.vertices[::3]) for pose in poses])
        gaps = others.query(spheres[:, :3], distance_upper_bound=0.15)[0] - spheres[:, 3]
        return min(gaps.min(), others.query(bottle, distance_upper_bound=0.1)[0].min())

    def _bodies(self, with_arm=True):
        bottle = self.objects["bottle"]
        moved = replace(
            bottle, mesh=bottle.mesh.moved(self.bottle[:3, 3] + UP, self.bottle[:3, :3]), position=(0, 0, 0), yaw=0.0
        )
        bodies = self.objects | {"bottle": moved} | self.extras | self.conditions.furniture
        return bodies | ({"arm": arm_body(self.position)} if with_arm else {})

    def _depth_view(self):
        mesh, K = joined(*(body.placed() for body in self._bodies(bool(self._interval)).values())), Kinect().K
        vertices = transformed(np.linalg.inv(CAMERA_ON_BASE), mesh.vertices - UP)
        depth = self.conditions.noise(rasterise(vertices, mesh.faces, K, 480, 640)[0], Kinect.focal, self._rng)
        return DepthView(depth, K, self.conditions.claimed_camera, self.time).thinned(2)

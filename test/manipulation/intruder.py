"""Put a block into the way of the arm in Gazebo while it moves, and time the stop by the simulator's own clock."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np
from helpers import eventually
from visualization_msgs.msg import MarkerArray

from ortho_recognition.core.arrays import unit
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.ros.conversions import xyz
from ortho_recognition.ros.drink.client import serve
from ortho_recognition.ros.qos import latched
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, CAMERA_ON_BASE, INTRUDER
from ortho_recognition.simulation.gazebo.referee import box_on_base
from ortho_recognition.simulation.gazebo.simulator import Relay
from ortho_recognition.simulation.kinect import Kinect

MOVING, STILL = 0.3, 0.03  # rad/s of the fastest joint
HALTED = 0.002  # metres between the hand and where it comes to rest
REST = 0.25  # seconds of stillness that make a stop
HEAD_START = 0.12  # metres from the arm and the bottle, at which the block appears
PATIENCE = 120
CAMERA = DepthView(np.zeros((Kinect.height, Kinect.width)), Kinect().K, CAMERA_ON_BASE)


@dataclass
class Trial:
    """Seconds from the block's coming until the hand has `halted`, and until every joint is `still`.

    `gap` is the least, in metres, between the block and the arm or the bottle.
    """

    step: str
    halted: float
    still: float
    gap: float


@contextmanager
def serving(client, referee):
    """The task runs meanwhile. Afterwards the intruder has its `result`."""
    with closing(Relay("stage", print)) as relay, ThreadPoolExecutor() as pool:
        relay.send("place", ("intruder", INTRUDER.position))  # the first request is slow
        intruder = Intruder(client, referee, relay)
        task = pool.submit(serve, client, intruder.on_step)
        intruder.is_over = task.done
        yield intruder
        intruder.result = task.result()


class Intruder:
    def __init__(self, client, referee, relay):
        self._referee, self._relay, self._plans = referee, relay, []
        self.step, self.cancel, self._reached = "", False, 0
        client.node.create_subscription(MarkerArray, "plan", self._on_plan, latched())

    def on_step(self, step):
        self.step = step
        return self.cancel

    def intrude(self, after=0.0):
        """Once the arm moves, and no sooner than `after` simulated seconds. None if the task has ended."""
        referee = self._referee
        start = referee.path[-1][0] + after
        while (block := self._place_ahead(start)) is None:
            if self.is_over():
                return None
            time.sleep(0.1)
        step = self.step
        first, box = len(referee.path) - 1, box_on_base(block)
        self._relay.send("place", ("intruder", block.position))
        rest = eventually(lambda: self._rest_since(first), PATIENCE)
        gap = min(referee.clearance(joints, box) for _, joints in referee.path[first:])
        gap = min(gap, box.distances(referee.bottle_points()).min())
        self._relay.send("place", ("intruder", INTRUDER.position))
        times, joints = map(np.array, zip(*referee.path[first:], strict=True))
        hand = referee.arm.hand_poses(joints[times <= rest])[:, :3, 3]
        halted = times[np.flatnonzero(np.linalg.norm(hand - hand[-1], axis=1) > HALTED).max(initial=-1) + 1]
        return Trial(step, halted - times[0], rest - times[0], gap)

    def _on_plan(self, message):
        self._plans.append(np.array([xyz(point) for point in message.markers[0].points]))
        self._reached = 0

    def _speeds(self, first):
        times, joints = map(np.array, zip(*self._referee.path[first:], strict=True))
        return times, np.abs(np.diff(joints, axis=0)).max(axis=1, initial=0) / np.maximum(np.diff(times), 1e-6)

    def _rest_since(self, first):
        times, speeds = self._speeds(first)
        for start in range(len(speeds)):
            if times[-1] > times[start] + REST and speeds[start:][times[start:-1] < times[start] + REST].max() < STILL:
                return times[start]
        return None

    def _place_ahead(self, start):
        """At the first place on the hand's way that is in full view, and touches nothing yet."""
        if not self._plans:
            return None
        referee, path, joints = self._referee, self._plans[-1], self._referee.path[-1][1]
        hand, spheres = referee.arm.hand_poses(joints[None])[0, :3, 3], referee.arm.covering(joints[None])
        self._reached += int(np.linalg.norm(path[self._reached :][:12] - hand, axis=1).argmin())
        if referee.path[-1][0] < start or self.step.startswith(("pour", "stopped")) or self._speeds(-2)[1][0] < MOVING:
            return None
        standing = [
            body.placed().vertices - [0, 0, BASE_HEIGHT]
            for name, body in referee.conditions.objects.items()
            if name != "bottle"
        ]
        bottle, others = referee.bottle_points(), np.vstack(standing)
        for point in path[self._reached :]:
            block = replace(INTRUDER, position=np.add(point, [0, 0, BASE_HEIGHT - 0.06]).tolist())
            box, towards = box_on_base(block), unit(CAMERA.eye - point)
            along = (spheres[:, :3] - point) @ towards
            aside = np.linalg.norm(spheres[:, :3] - point - along[:, None] * towards, axis=1) - spheres[:, 3]
            in_view = (
                CAMERA.project(point + np.array([[0, 0, 0.06]]))[0] >= 0 and not ((along > 0) & (aside < 0.03)).any()
            )
            if (
                in_view
                and box.distances(others).min() > 0.03
                and min(referee.clearance(joints, box), box.distances(bottle).min()) > HEAD_START
            ):
                return block
        return None

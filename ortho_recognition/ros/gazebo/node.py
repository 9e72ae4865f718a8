"""Run the Gazebo world, and offer it through the interfaces of a real camera, arm and gripper."""

import os
import queue
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from ortho_recognition.core.errors import InputError, UnavailableError
from ortho_recognition.io.messages import builders
from ortho_recognition.manipulation.arm.description import JOINTS, KNUCKLE_CLOSED
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.arm.tool import UR_ADAPTER
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.camera_output import RGBD, CameraOutput
from ortho_recognition.ros.environment import is_isolated
from ortho_recognition.ros.gazebo.controllers import GazeboControllers
from ortho_recognition.ros.launching.processes import Processes
from ortho_recognition.ros.node_settings import NAMESPACE
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.tf import publish_static
from ortho_recognition.simulation.gazebo.conditions import conditions
from ortho_recognition.simulation.gazebo.settings import WorldSettings
from ortho_recognition.simulation.gazebo.simulator import Relay, installation
from ortho_recognition.simulation.gazebo.world import write_world
from ortho_recognition.simulation.kinect import Kinect

KNUCKLE_STEP = KNUCKLE_CLOSED / 227  # the gripper reports its position in one byte


class GazeboNode(Node):
    def __init__(self) -> None:
        super().__init__("gazebo", namespace=NAMESPACE)
        if not is_isolated():
            raise InputError(
                "this node poses as a real arm, so it only runs through the launch files or `ortho serve-a-drink --sim`"
            )
        settings = declare(self, WorldSettings)
        self._rng, self._folder = np.random.default_rng(settings.seed), tempfile.TemporaryDirectory()
        self._conditions = conditions(settings.seed, settings.hard)
        self._start_gazebo(settings)
        self._camera, self._images = CameraOutput(self, "kinect", RGBD), queue.Queue[tuple[str, float, bytes]]()
        self._clock_output = self.create_publisher(Clock, "/clock", 10)
        self._joint_states = self.create_publisher(JointState, "/joint_states", 10)
        publish_static(self, "base_link", builders.OPTICAL_FRAME, self._conditions.claimed_camera)
        publish_static(self, "tool0", DriverSettings.gripper_frame, UR_ADAPTER)
        self._controllers = GazeboControllers(
            self, lambda kind, content: self._relay.send(kind, content), self._conditions.slider
        )
        self._relay = Relay("robot", self._on_message)
        threading.Thread(target=self._publish_images, daemon=True).start()
        every(self, 0.5, self._require_gazebo)

    def on_stop(self) -> bool:
        self._relay.close()
        self._processes.stop()
        self._folder.cleanup()
        return True

    def _start_gazebo(self, settings: WorldSettings) -> None:
        folder = Path(self._folder.name)
        world, self._log = write_world(self._conditions, settings.camera_rate, folder), folder / "gazebo.log"
        environment = installation()[1] | {"GZ_HOMEDIR": str(folder), "HOME": str(folder)}
        self._processes = Processes(self._log.open("w"))
        has_window = not settings.headless and bool(os.environ.get("DISPLAY"))
        self._processes.start(
            "Gazebo",
            ["gz", "sim", "-r", *([] if has_window else ["-s", "--headless-rendering"]), str(world)],
            environment,
        )

    def _require_gazebo(self) -> None:
        try:
            self._processes.require_alive()
        except UnavailableError as error:
            raise UnavailableError(f"{error}: {self._log.read_text(errors='replace')[-1500:]}") from error

    def _on_message(self, kind: str, time: float, content: Any) -> None:
        if kind != "joints":
            self._images.put((kind, time, content))
            return
        self._controllers.update(time, content)
        knuckle = round(self._controllers.knuckle / KNUCKLE_STEP) * KNUCKLE_STEP
        stamp, positions = Time(seconds=time).to_msg(), [*self._controllers.joints.tolist(), knuckle]
        self._clock_output.publish(Clock(clock=stamp))
        self._joint_states.publish(
            JointState(header=Header(stamp=stamp), name=[*JOINTS, DriverSettings.gripper_joint], position=positions)
        )

    def _publish_images(self) -> None:
        """On a thread of its own, so that adding the noise never holds up the joint states."""
        latest: dict[str, tuple[float, bytes]] = {}
        while True:
            kind, time, data = self._images.get()
            latest[kind] = time, data
            if len(latest) == 2 and latest["color"][0] == latest["depth"][0]:
                colors = np.frombuffer(latest["color"][1], np.uint8).reshape(Kinect.height, Kinect.width, 3)
                exact = np.frombuffer(latest["depth"][1], np.float32).reshape(Kinect.height, Kinect.width)
                depth = self._conditions.noise(
                    np.where(np.isfinite(exact), exact, np.float32(0)), Kinect.focal, self._rng
                )
                for role, message in builders.camera_messages(builders.header(time), depth, Kinect().K, colors).items():
                    self._camera.publish(role, message)

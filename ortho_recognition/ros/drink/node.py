"""The serve_a_drink action."""

import math
from functools import cache
from typing import Any

from geometry_msgs.msg import Point
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ortho_recognition.action import ServeADrink
from ortho_recognition.core.errors import OrthoError
from ortho_recognition.core.transforms import TransformError
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.arm.tool import USUAL_TOOL, Tool, known_tool
from ortho_recognition.manipulation.drink.plan import Plan
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.task import Task, warm_up
from ortho_recognition.ros.callbacks import in_thread
from ortho_recognition.ros.conversions import vector
from ortho_recognition.ros.drink.camera_input import CameraInput
from ortho_recognition.ros.drink.drivers import Drivers
from ortho_recognition.ros.node_settings import NAMESPACE
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.qos import latched


@cache
def _arm_with(tool: Tool) -> Arm:
    warm_up(arm := Arm(tool))
    return arm


class ServeADrinkNode(Node):
    def __init__(self) -> None:
        super().__init__("serve_a_drink", namespace=NAMESPACE)
        self._settings, self._names = declare(self, DrinkSettings), declare(self, DriverSettings)
        self._base_frame = f"{self._names.joint_prefix}base_link"
        self._arm = _arm_with(self._settings.stated_tool or USUAL_TOOL)
        self._busy = self._stopping = False
        self._drivers, self._camera = Drivers(self, self._names), CameraInput(self, self._base_frame)
        self._plan_markers = self.create_publisher(MarkerArray, "plan", latched())
        callbacks = {"goal_callback": self._admit, "cancel_callback": lambda _: CancelResponse.ACCEPT}
        self._server = ActionServer(self, ServeADrink, "serve_a_drink", in_thread(self, self._serve), **callbacks)

    def on_stop(self) -> bool:
        """Ctrl-C is a cancel, and the node stays until the arm is safe."""
        self._stopping = True
        return not self._busy

    def _admit(self, _: Any) -> GoalResponse:
        if self._busy or self._stopping:
            return GoalResponse.REJECT
        self._busy = True
        return GoalResponse.ACCEPT

    def _serve(self, goal: Any) -> Any:
        result = ServeADrink.Result(calibration_error=math.nan)
        try:
            with self._camera.watching():
                result.message, result.success = self._plan_and_execute(goal, result), True
        except OrthoError as error:
            result.message = str(error)
        finally:
            (goal.succeed if result.success else goal.canceled if goal.is_cancel_requested else goal.abort)()
            self._busy = False
        self.get_logger().info(result.message)
        return result

    def _plan_and_execute(self, goal: Any, result: Any) -> str:
        tool = known_tool(self._described_tool(), self._settings.stated_tool)
        self._arm = _arm_with(tool or USUAL_TOOL)
        task = Task(
            self._arm,
            self._drivers,
            self._camera,
            self._settings,
            on_step=lambda step, progress: goal.publish_feedback(ServeADrink.Feedback(step=step, progress=progress)),
            on_plan=self._show,
            is_cancelled=lambda: self._stopping or goal.is_cancel_requested,
        )
        if tool is None:
            task.unknowns.append(
                f"the tool is not known: TF does not join {self._names.joint_prefix}tool0 to "
                f"{self._names.gripper_frame}, and tool_offset is not set"
            )
        try:
            plan = task.plan()
            if not self._settings.execute:
                steps = ", ".join(dict.fromkeys(step.name for step in plan.steps))
                notes = [f"left out: {why}" for why in plan.left_out] + [
                    f"would refuse: {why}" for why in task.unknowns
                ]
                return "; ".join([f"planned, and not moved without execute:=true: {steps}", *notes])
            self._drivers.require_actions()
            return task.execute()
        finally:
            result.executed, result.cup_ids, result.stops = task.execution.has_moved, task.execution.poured, task.stops
            result.planning_seconds, result.calibration_error = task.planning_seconds, task.calibration.error

    def _described_tool(self) -> Tool | None:
        flange, stamp = f"{self._names.joint_prefix}tool0", self._drivers.now()
        try:
            return Tool.mounted_at(self._camera.transforms.lookup(flange, self._names.gripper_frame, stamp))
        except TransformError:
            return None

    def _show(self, plan: Plan) -> None:
        line = Marker(
            header=Header(frame_id=self._base_frame),
            ns="hand",
            type=Marker.LINE_STRIP,
            color=ColorRGBA(g=0.7, b=1.0, a=1.0),
        )
        line.scale.x = 0.005
        for trajectory in filter(None, (step.trajectory for step in plan.steps)):
            line.points += [vector(pose[:3, 3], Point) for pose in self._arm.hand_poses(trajectory.positions[::3])]
        self._plan_markers.publish(MarkerArray(markers=[line]))

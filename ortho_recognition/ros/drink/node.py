"""The serve_a_drink action."""

import time
from typing import Any

from geometry_msgs.msg import Point
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ortho_recognition.action import ServeADrink
from ortho_recognition.core.errors import OrthoError, RefusalError
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.settings import DriverSettings
from ortho_recognition.manipulation.drink.execution import execute, require_empty_hand
from ortho_recognition.manipulation.drink.obstacles import without_the_arm
from ortho_recognition.manipulation.drink.plan import Plan
from ortho_recognition.manipulation.drink.planner import plan_drink
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.ros.callbacks import in_thread
from ortho_recognition.ros.conversions import vector
from ortho_recognition.ros.drink.drivers import Drivers
from ortho_recognition.ros.drink.tabletop_input import TabletopInput
from ortho_recognition.ros.node_settings import NAMESPACE
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.qos import latched


class ServeADrinkNode(Node):
    def __init__(self) -> None:
        super().__init__("serve_a_drink", namespace=NAMESPACE)
        self._settings, drivers = declare(self, DrinkSettings), declare(self, DriverSettings)
        self._base_frame = f"{drivers.joint_prefix}base_link"
        self._arm = Arm(self._settings.tool_offset, self._settings.tool_twist)
        self._goal: Any = None
        self._busy = self._stopping = False
        self._drivers = Drivers(self, drivers, lambda: self._stopping or self._goal.is_cancel_requested)
        self._tabletop = TabletopInput(self, self._base_frame)
        self._plan_markers = self.create_publisher(MarkerArray, "plan", latched())
        callbacks = {"goal_callback": self._admit, "cancel_callback": lambda _: CancelResponse.ACCEPT}
        self._server = ActionServer(self, ServeADrink, "serve_a_drink", in_thread(self, self._serve), **callbacks)

    def on_stop(self) -> bool:
        """Ctrl-C is a cancel, and the node stays until the arm is safe."""
        self._stopping = True
        return not self._busy

    def _admit(self, _: Any) -> GoalResponse:
        admitted, self._busy = not self._busy and not self._stopping, True
        return GoalResponse.ACCEPT if admitted else GoalResponse.REJECT

    def _serve(self, goal: Any) -> Any:
        self._goal, result, poured = goal, ServeADrink.Result(), list[int]()
        try:
            result.message, result.success = self._plan_and_execute(result, poured), True
        except OrthoError as error:
            result.message = str(error)
        finally:
            result.cup_ids = poured
            (goal.succeed if result.success else goal.canceled if goal.is_cancel_requested else goal.abort)()
            self._busy = False
        self.get_logger().info(result.message)
        return result

    def _plan_and_execute(self, result: Any, poured: list[int]) -> str:
        self._announce("look and plan", 0.0)
        require_empty_hand(self._drivers)
        seen, home, start = self._tabletop.look(), self._drivers.joints(), time.perf_counter()
        seen = without_the_arm(seen, self._arm, home)
        plan = plan_drink(self._arm, seen, home, self._settings)
        result.planning_seconds = time.perf_counter() - start
        self._show(plan)
        left_out = "".join(f"; left out: {reason}" for reason in plan.left_out)
        if not self._settings.execute:
            steps = ", ".join(dict.fromkeys(step.name for step in plan.steps))
            return f"planned, and not moved without execute:=true: {steps}{left_out}"
        self._drivers.require_actions()
        plan.require_valid_for(self._arm, without_the_arm(self._tabletop.look(), self._arm, home), self._settings)
        require_empty_hand(self._drivers)
        result.executed = True
        execute(plan, self._drivers, self._settings, self._announce, poured)
        served = f"cups served: {len(poured)}{left_out}"
        try:
            plan.require_bottle_back(self._tabletop.look())
        except RefusalError as error:
            raise RefusalError(f"{served}; but at the last look, {error}") from error
        return served

    def _announce(self, step: str, progress: float) -> None:
        self._goal.publish_feedback(ServeADrink.Feedback(step=step, progress=progress))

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

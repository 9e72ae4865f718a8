"""What the launch files share: an argument for every setting, and the nodes that take them."""

import atexit
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown, TimerAction
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import TYPED, Settings, fields_of
from ortho_recognition.ros.environment import profile_variable
from ortho_recognition.ros.launching.parameter_file import normalised
from ortho_recognition.ros.launching.restarts import DELAY, Restarts, announcement
from ortho_recognition.ros.launching.simulated_system import plan_simulation
from ortho_recognition.ros.launching.system import GROUPS, NodePlan
from ortho_recognition.ros.node_settings import NAMESPACE

PACKAGE = "ortho_recognition"
COMMON = {
    "namespace": (NAMESPACE, "Of the nodes"),
    "use_sim_time": (False, "Follow /clock"),
    "params": ("", "A ROS parameter file; arguments override it"),
    "web": (True, "Serve the teacher's page"),
    "rviz": (False, "Start RViz"),
}
Values = dict[str, Any]


def describe(
    plan: Callable[[Values], list[Any]], *more_groups: type[Settings], **more: tuple[Any, str]
) -> LaunchDescription:
    """`plan` turns the arguments' values into node plans or launch actions. `more` gives (default, description)."""
    fields = fields_of((*GROUPS, *more_groups))
    arguments = more | {name: about for name, about in COMMON.items() if name not in more}
    arguments |= {
        field.name: (field.default, field.metadata["about"]) for field in fields if field.name not in arguments
    }

    typed: list[str] = []

    def note_what_was_typed(context: LaunchContext) -> None:
        # Before the arguments are declared, only those that the user typed have a value.
        typed.extend(context.launch_configurations)

    def start(context: LaunchContext) -> list[Any]:
        values = {
            name: _parsed(name, context.launch_configurations[name], default)
            for name, (default, _) in arguments.items()
        }
        values[TYPED] = typed
        if values["params"]:
            values["params"] = str(normalised(Path(values["params"]), _scratch(), values["namespace"]))
        restarts = Restarts()
        parts = plan(values)
        actions = [_node(part, values, restarts) if isinstance(part, NodePlan) else part for part in parts]
        remaps = {old: new for part in parts if isinstance(part, NodePlan) for old, new in part.remaps.items()}
        return actions + ([_rviz(values, remaps)] if values["rviz"] else [])

    declared = [
        DeclareLaunchArgument(
            name, default_value=str(default).lower() if isinstance(default, bool) else str(default), description=about
        )
        for name, (default, about) in arguments.items()
    ]
    return LaunchDescription([OpaqueFunction(function=note_what_was_typed), *declared, OpaqueFunction(function=start)])


def simulation(values: Values, with_task: bool) -> list[Any]:
    """The plan for Gazebo. Every process of the launch inherits its isolation."""
    values["use_sim_time"] = True
    actions: list[Any] = plan_simulation(values, _scratch(), with_task)
    names = ("ROS_DOMAIN_ID", profile_variable())
    actions.append(
        LogInfo(
            msg="To reach the simulation from another shell: export "
            + " ".join(f"{name}={os.environ[name]}" for name in names)
        )
    )
    if with_task:
        ortho = str(Path(get_package_prefix(PACKAGE), "bin", "ortho"))
        start = [ortho, "serve-a-drink", "--namespace", values["namespace"], "--wait", "180"]
        actions.append(ExecuteProcess(cmd=start, output="screen", on_exit=Shutdown()))
    return actions


def _scratch() -> Path:
    atexit.register(shutil.rmtree, folder := Path(tempfile.mkdtemp()), ignore_errors=True)
    return folder


def _parsed(name: str, text: str, default: Any) -> Any:
    try:
        return {"true": True, "false": False}[text.lower()] if isinstance(default, bool) else type(default)(text)
    except (KeyError, ValueError) as error:
        raise InputError(f"{name} must be of type {type(default).__name__}, not {text!r}") from error


def _node(plan: NodePlan, values: Values, restarts: Restarts) -> Node:
    # Launch's own respawn would also restart a node that refuses its settings, and without end.
    def on_exit(event: ProcessExited, context: LaunchContext) -> list[Any]:
        if context.is_shutdown or not restarts.grant(plan.name, event.returncode):
            return [Shutdown()]
        again = TimerAction(period=DELAY, actions=[_node(plan, values, restarts)])
        return [LogInfo(msg=announcement(plan.name, event.returncode)), again]

    parameters = plan.parameters | ({"use_sim_time": True} if values["use_sim_time"] else {})
    typed = {name: ParameterValue(value, value_type=type(value)) for name, value in parameters.items()}
    return Node(
        package=PACKAGE,
        executable=plan.name,
        # Unnamed, the arguments would go under /**, and lose to the parameter file's section for this node.
        name=plan.name,
        namespace=values["namespace"],
        parameters=[*filter(None, [values["params"]]), typed],
        remappings=list(plan.remaps.items()),
        output="screen",
        on_exit=on_exit,
    )


def _rviz(values: Values, remaps: dict[str, str]) -> Node:
    config = Path(get_package_share_directory(PACKAGE), "config", "ortho.rviz")
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=values["namespace"],
        prefix=shlex.join([sys.executable, "-P", "-m", f"{PACKAGE}.ros.launching.rviz", values["namespace"]]),
        arguments=["-d", str(config)],
        remappings=list(remaps.items()),
        output="screen",
        parameters=[{"use_sim_time": values["use_sim_time"]}],
    )

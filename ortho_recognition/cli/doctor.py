"""`ortho doctor`: why no objects appear, and how well the camera is calibrated to the arm."""

import time
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ortho_recognition.cli.options import Arguments, Commands, add_namespace, command
from ortho_recognition.cli.output import show
from ortho_recognition.perception.settings import CameraSettings, SceneSettings
from ortho_recognition.ros.environment import tune_for_streaming
from ortho_recognition.ros.node_settings import PerceptionSettings

if TYPE_CHECKING:
    from ortho_recognition.perception.perceiver import Percept
    from ortho_recognition.ros.client import Client

WATCH_SECONDS = 5.0


def add_commands(commands: Commands) -> None:
    about = "Say why no objects appear. It asks the perception node or, given topics or with none running, looks itself"
    parser = command(commands, "doctor", about, doctor, CameraSettings, SceneSettings)
    add_namespace(parser)


def doctor(arguments: Arguments) -> int:
    tune_for_streaming()
    from ortho_recognition.ros.client import Client

    camera, scene = CameraSettings.taken_from(vars(arguments)), SceneSettings.taken_from(vars(arguments))
    has_own_settings = CameraSettings.chosen_in(vars(arguments)) or SceneSettings.chosen_in(vars(arguments))
    with Client(arguments.namespace, patience=2.5) as client:
        discovered_by = time.monotonic() + client.patience
        from_node = None if has_own_settings else _ask_the_node(client)
        problems, figures = from_node or _look(client, camera, scene)
        # The arm's libraries are only installed where there is an arm.
        if from_node and find_spec("airo_models") and _is_published(client, "/joint_states", discovered_by):
            from ortho_recognition.ros.drink.calibration_check import check_calibration

            faults, measured = check_calibration(client)
            problems, figures = problems + faults, figures | measured
    if not problems and figures.get("objects") == "0":
        problems = ["there is a table, but nothing stands on it (within the workspace, if one is set)"]
    lines = ["Asked the running perception node." if from_node else "Looked at the camera's topics."]
    lines += [f"problem: {problem}" for problem in problems] or ["no problem found"]
    lines += [", ".join(f"{key} {value}" for key, value in figures.items())]
    show(arguments, {"success": not problems, "problems": problems, "figures": figures}, "\n".join(lines))
    return int(bool(problems))


def _is_published(client: "Client", topic: str, deadline: float) -> bool:
    """One node may be discovered seconds after another, so only the deadline says no."""
    while not client.node.count_publishers(topic) and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(client.node.count_publishers(topic))


def _ask_the_node(client: "Client") -> tuple[list[str], dict[str, str]] | None:
    from diagnostic_msgs.msg import DiagnosticArray

    from ortho_recognition.core.errors import UnavailableError

    name = client.node.resolve_topic_name("perception")
    try:
        array = client.next_message(
            DiagnosticArray, "/diagnostics", lambda array: any(s.name == name for s in array.status)
        )
    except UnavailableError:
        return None
    status = array.status[0]
    return [] if status.level == status.OK else [status.message], {pair.key: pair.value for pair in status.values}


def _look(client: "Client", camera: CameraSettings, scene: SceneSettings) -> tuple[list[str], dict[str, str]]:
    from ortho_recognition.perception.perceiver import Perceiver
    from ortho_recognition.perception.warm_up import warm_up_perception
    from ortho_recognition.ros.perception.live_perception import LivePerception

    warm_up_perception(with_labels=bool(scene.segmenter))
    counts = [0]

    def count(percept: "Percept | None", _: object) -> None:
        counts.append(len(percept.tracks) if percept else 0)

    live = LivePerception(client.node, camera, PerceptionSettings(), Perceiver(scene), count)
    time.sleep(WATCH_SECONDS)
    client.stop()
    return list(filter(None, [live.blocker(), *live.warnings()])), live.statistics() | {"objects": str(counts[-1])}

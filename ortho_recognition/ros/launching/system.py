"""Which nodes make up a running system, and with what parameters. `ortho run` and the launch files both follow it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.io.messages.topics import PRESETS, ROLE_TYPES
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.ros.node_settings import NODE_GROUPS, PerceptionSettings, ReplaySettings

GROUPS = (*NODE_GROUPS["perception"], *NODE_GROUPS["recognition"], *NODE_GROUPS["web"])


@dataclass(frozen=True)
class NodePlan:
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    remaps: dict[str, str] = field(default_factory=dict)


def plan_system(values: dict[str, Any]) -> list[NodePlan]:
    """From any of GROUPS' and ReplaySettings' values, and `source`, `camera` (a preset), `web` and TYPED."""
    if preset := values.get("camera"):
        if preset not in PRESETS:
            raise unknown_choice("camera", preset, PRESETS)
        values = values | {
            role: topic for role, topic in vars(PRESETS[preset]).items() if topic and not values.get(role)
        }
    camera, replay, plans, remaps = CameraSettings.chosen_in(values), ReplaySettings.chosen_in(values), [], {}
    perception, service = _chosen_for("perception", values), PerceptionSettings.taken_from(values).recognizer
    recognition, web = _chosen_for("recognition", values), _chosen_for("web", values)
    if service == PerceptionSettings.recognizer:
        plans.append(NodePlan("recognition", recognition))
    else:
        web["recognizer"] = service
    if source := values.get("source"):
        from ortho_recognition.io.recordings.recording import open_recording

        played = open_recording(Path(source), CameraSettings.taken_from(values)).types
        plans.append(NodePlan("replay", camera | replay | {"source": str(source)}))
        perception |= {role: f"replay/{role}" if role in played else "" for role in ROLE_TYPES}
        # A recording's transforms stay apart from those of any live robot.
        remaps = {"/tf": "replay/tf", "/tf_static": "replay/tf_static"}
    elif replay:
        raise InputError("loop, speed and hold need a source to replay")
    plans.append(NodePlan("perception", perception, remaps))
    return plans + [NodePlan("web", web)] * bool(values.get("web"))


def _chosen_for(node: str, values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for group in NODE_GROUPS[node] for name, value in group.chosen_in(values).items()}

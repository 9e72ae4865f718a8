"""Which nodes make up a running system, and with what parameters. `ortho run` and the launch files both follow it."""

import dataclasses
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.settings import Settings
from ortho_recognition.io.messages.topics import PRESETS, ROLE_TYPES
from ortho_recognition.perception.settings import CameraSettings
from ortho_recognition.ros.node_settings import NODE_GROUPS, ReplaySettings

GROUPS = (*NODE_GROUPS["perception"], *NODE_GROUPS["recognition"], *NODE_GROUPS["web"])


@dataclass(frozen=True)
class NodePlan:
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    remaps: dict[str, str] = field(default_factory=dict)


def changed(*groups: Settings, given: Container[str] = ()) -> dict[str, Any]:
    """A setting at its default is passed on only if the user has `given` it. Else a parameter file may set it."""
    return {
        f.name: value
        for group in groups
        for f in dataclasses.fields(group)
        if (value := getattr(group, f.name)) != f.default or f.name in given
    }


def plan_system(values: dict[str, Any]) -> list[NodePlan]:
    """From any of GROUPS' and ReplaySettings' values, and `source`, `camera` (a preset), `web` and `given`."""
    if preset := values.get("camera"):
        if preset not in PRESETS:
            raise unknown_choice("camera", preset, PRESETS)
        values = values | {role: topic for role, topic in changed(PRESETS[preset]).items() if not values.get(role)}
    camera, scene, perception, memory, model, web = (group.taken_from(values) for group in GROUPS)
    given = values.get("given", ())
    replay, plans, remaps = ReplaySettings.taken_from(values), [], {}
    recognizer = {name: value for name, value in changed(perception).items() if name == "recognizer"}
    if not recognizer:
        plans.append(NodePlan("recognition", changed(memory, model, given=given)))
    topics = changed(camera, given=given)
    if source := values.get("source"):
        from ortho_recognition.io.recordings.recording import open_recording

        played = open_recording(Path(source), CameraSettings.taken_from(values)).types
        plans.append(NodePlan("replay", changed(camera, replay, given=given) | {"source": str(source)}))
        topics |= {role: f"replay/{role}" if role in played else "" for role in ROLE_TYPES}
        # A recording's transforms stay apart from those of any live robot.
        remaps = {"/tf": "replay/tf", "/tf_static": "replay/tf_static"}
    elif changed(replay):
        raise InputError("loop, speed and hold need a source to replay")
    plans.append(NodePlan("perception", topics | changed(scene, perception, given=given), remaps))
    return plans + [NodePlan("web", changed(web, given=given) | recognizer)] * bool(values.get("web"))

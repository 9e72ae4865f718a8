"""Parameter files as people save them."""

from pathlib import Path
from typing import Any

from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.limits import MAX_SETTINGS_BYTES, read_whole
from ortho_recognition.ros.node_settings import NODE_GROUPS


def normalised(file: Path, scratch: Path, namespace: str) -> Path:
    """A copy for ROS to read. ROS itself silently ignores a section whose node name or namespace is mistyped."""
    import yaml

    try:
        content = yaml.safe_load(read_whole(file, MAX_SETTINGS_BYTES))
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from error
    sections: dict[str, dict[str, Any]] = {}
    for name, parameters in _sections(content or {}, "", file):
        home, _, node = name.rpartition("/")
        if node not in (*NODE_GROUPS, "**", "*"):
            raise unknown_choice(f"node in {file}:", node, NODE_GROUPS)
        if home.strip("/") not in ("", "**", "*", namespace.strip("/")):
            raise InputError(f"{file} sets {name}, but the nodes are in {namespace}")
        for key, value in parameters.items():
            if value is None:  # left blank, which ROS would take for the text "null"
                continue
            for receiver in _nodes_given(node, key):
                sections.setdefault(f"/**/{receiver}", {"ros__parameters": {}})["ros__parameters"][key] = value
    _share_weights(sections)
    (copy := scratch / "parameters.yaml").write_text(
        yaml.safe_dump(sections or {"/**": {"ros__parameters": {"use_sim_time": False}}})
    )
    return copy


def _share_weights(sections: dict[str, dict[str, Any]]) -> None:
    """One folder holds every trained file, so naming it for one node names it for both."""
    nodes = ("/**/perception", "/**/recognition")
    for giver, taker in (nodes, nodes[::-1]):
        if folder := sections.get(giver, {}).get("ros__parameters", {}).get("weights"):
            sections.setdefault(taker, {"ros__parameters": {}})["ros__parameters"].setdefault("weights", folder)


def _nodes_given(node: str, key: str) -> list[str]:
    receivers = [node]
    if "*" in node:
        # Each node refuses a name that it lacks, so a wildcard's settings go only to those that have them.
        owners = [name for name, groups in NODE_GROUPS.items() if any(key in vars(group()) for group in groups)]
        receivers = owners or ["*"]
    # A replayed folder must leave out its own scale when perception applies the user's.
    return [*receivers, "replay"] if key == "metres_per_unit" else receivers


def _sections(content: Any, name: str, file: Path) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(content, dict):
        raise InputError(f"{file} has {name or 'its content'} outside any node's ros__parameters")
    found = []
    for key, value in content.items():
        if key == "ros__parameters" and isinstance(value, dict | None):
            found.append((name, value or {}))
        else:
            found += _sections(value, f"{name}/{str(key).strip('/')}", file)
    return found

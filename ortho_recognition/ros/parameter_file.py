"""Parameter files as people save them."""

from pathlib import Path
from typing import Any

from ortho_recognition.errors import InputError, unknown_choice

NODE_NAMES = ("perception", "recognition", "replay", "web", "serve_a_drink")


def normalised(file: Path, scratch: Path, namespace: str) -> Path:
    """A copy for ROS to read. ROS itself silently ignores a section whose node name or namespace is mistyped."""
    import yaml

    try:
        content = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from error
    sections: dict[str, dict[str, Any]] = {}
    for name, parameters in _sections(content or {}, "", file):
        home, _, node = name.rpartition("/")
        if node not in (*NODE_NAMES, "**", "*"):
            raise unknown_choice(f"node in {file}:", node, NODE_NAMES)
        if home.strip("/") not in ("", "**", "*", namespace.strip("/")):
            raise InputError(f"{file} sets {name}, but the nodes are in {namespace}")
        sections.setdefault("/**" if "*" in node else f"/**/{node}", {"ros__parameters": {}})["ros__parameters"] |= (
            parameters
        )
    usable = {name: section for name, section in sections.items() if section["ros__parameters"]}
    (copy := scratch / "parameters.yaml").write_text(
        yaml.safe_dump(usable or {"/**": {"ros__parameters": {"use_sim_time": False}}})
    )
    return copy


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

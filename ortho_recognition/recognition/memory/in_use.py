"""Which memory each recognition node on this machine has open, so that `ortho memory` works on the same one."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.memory.settings import MemorySettings


def announce(namespace: str, memory: Path) -> None:
    """For as long as this process lives: it holds a lock on the note, which even a kill releases."""
    with suppress(OSError):  # a node on a read-only system still runs
        _folder().mkdir(parents=True, exist_ok=True)
        draft = _folder() / f"{os.urandom(8).hex()}.draft"
        draft.write_text(json.dumps([_domain(), namespace, str(memory.absolute())]))
        fcntl.flock(os.open(draft, os.O_RDONLY), fcntl.LOCK_EX)
        draft.rename(draft.with_suffix(".json"))
        _running()  # which clears away the notes of nodes that have ended


def meant_memory(named: str, namespace: str) -> MemorySettings:
    """The file that was named, else that of the node in this namespace, else the default one."""
    if named:
        return MemorySettings(named)
    running, default = _running(), str(MemorySettings().path.absolute())
    if (path := running.get((_domain(), namespace), default)) != default:
        return MemorySettings(path)
    if running and default not in running.values():
        (_, where), path = min(running.items())
        raise InputError(
            f"the node that runs in {where} uses {path}, not the default memory {default}: say which with --memory"
        )
    return MemorySettings()


def _running() -> dict[tuple[str, str], str]:
    found = {}
    for note in _folder().glob("*.json"):
        with suppress(OSError), note.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                note.unlink()
            except BlockingIOError:
                domain, namespace, path = json.load(file)
                found[domain, namespace] = path
    return found


def _folder() -> Path:
    return platformdirs.user_state_path("ortho_recognition") / "memories_in_use"


def _domain() -> str:
    return os.environ.get("ROS_DOMAIN_ID") or "0"

"""Find Gazebo, and start it and its relay."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from ortho_recognition.core.errors import UnavailableError

FOREIGN_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONPATH", "VIRTUAL_ENV", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")


def installation() -> tuple[str, dict[str, str]]:
    """Gazebo's Python, and the environment for it and for `gz`. The one that `make gazebo` installs comes first."""
    for prefix in (Path(sys.prefix, "gazebo"), Path(os.environ.get("CONDA_PREFIX", "/nonexistent"))):
        if (prefix / "bin" / "gz").exists():
            return str(prefix / "bin" / "python"), {
                name: value for name, value in os.environ.items() if name not in FOREIGN_VARIABLES
            } | {
                "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
                "CONDA_PREFIX": str(prefix),
                "OGRE_RESOURCE_PATH": str(prefix / "lib" / "OGRE"),
                "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
            }
    probe = ["/usr/bin/python3", "-c", "from gz.transport import Node"]
    if shutil.which("gz") and not subprocess.run(probe, capture_output=True, check=False).returncode:
        return probe[0], dict(os.environ)
    raise UnavailableError("there is no Gazebo 10 with Python bindings: `make gazebo` installs one")


class Relay:
    """Calls `on_message(kind, simulated time, content)` on a thread of its own. The relay ends with this process."""

    def __init__(self, role: str, on_message: Callable[[str, float, Any], None]) -> None:
        python, environment = installation()
        self._connection, theirs = Pipe()
        command = [python, "-P", str(Path(__file__).with_name("relay.py")), str(theirs.fileno()), role]
        self._process = subprocess.Popen(
            command, env=environment, pass_fds=[theirs.fileno()], process_group=0, stdout=sys.stderr
        )
        theirs.close()
        self._lock = threading.Lock()
        threading.Thread(target=self._read, args=(on_message,), daemon=True).start()

    def send(self, kind: str, content: Any) -> None:
        with self._lock:
            self._connection.send((kind, content))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _read(self, on_message: Callable[[str, float, Any], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                on_message(*self._connection.recv())

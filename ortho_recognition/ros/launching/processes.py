"""Start nodes as child processes that cannot outlive their parent."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from typing import IO, Self

from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.ros.launching.restarts import DELAY, Restarts, announcement
from ortho_recognition.ros.launching.system import NodePlan

QUIET = ("--log-level", "error")
PR_SET_PDEATHSIG = 1
GRACE = 10.0  # seconds; the arm's node may first have to right the bottle


def _stopped(name: str, status: int) -> UnavailableError:
    return UnavailableError(f"{name} has stopped, with exit status {status}")


class Processes:
    """Use it in a `with` block, on a thread that lives as long as the children should."""

    def __init__(self, output: IO[str] | None = None) -> None:
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        self._commands: dict[str, tuple[Sequence[str], dict[str, str] | None]] = {}
        self._output, self._restarts = output, Restarts()

    def start_nodes(self, plans: Iterable[NodePlan], *ros_arguments: str) -> None:
        for plan in plans:
            # JSON is YAML too, and quotes text that YAML would read as something else.
            rules = [
                ("-p", f"{name}:={json.dumps(value, ensure_ascii=False)}") for name, value in plan.parameters.items()
            ]
            rules += [("-r", f"{old}:={new}") for old, new in plan.remaps.items()]
            node = [sys.executable, "-P", "-m", "ortho_recognition", "node", plan.name]
            self.start(plan.name, [*node, "--ros-args", *ros_arguments, *(word for rule in rules for word in rule)])

    def start(self, name: str, command: Sequence[str], environment: dict[str, str] | None = None) -> None:
        self._commands[name] = command, environment
        prctl = ctypes.CDLL(None).prctl
        self.children[name] = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            process_group=0,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )

    def restart_crashed(self) -> list[str]:
        """Returns the nodes that it restarted. Any other that has ended is an error, as in `require_alive`."""
        restarted = []
        for name, child in list(self.children.items()):
            if (status := child.poll()) is None:
                continue
            if not self._restarts.grant(name, status):
                raise _stopped(name, status)
            print(f"ortho: {announcement(name, status)}", file=sys.stderr, flush=True)
            time.sleep(DELAY)
            self.start(name, *self._commands[name])
            restarted.append(name)
        return restarted

    def require_alive(self) -> None:
        for name, child in self.children.items():
            if child.poll() is not None:
                raise _stopped(name, child.returncode)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        running = [child for child in self.children.values() if child.poll() is None]
        for child in running:
            os.killpg(child.pid, signal.SIGTERM)
        deadline = time.monotonic() + GRACE
        for child in running:
            try:
                child.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()

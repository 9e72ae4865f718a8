"""When a node that has ended is started again. `ortho run` and the launch files both follow it."""

import os
import time
from collections import defaultdict

CRASHED = os.EX_SOFTWARE  # the exit status of a node that failed while it was running; a refusal's is 1
RESTARTED_NODES = ("perception", "recognition", "web", "replay")  # never one that moves an arm
DELAY = 1.0  # seconds
MAX_RESTARTS = 5  # of one node...
WINDOW = 120.0  # ...within this many seconds


class Restarts:
    def __init__(self) -> None:
        self._times: dict[str, list[float]] = defaultdict(list)

    def grant(self, node: str, status: int) -> bool:
        """Whether to restart a node that ended with this status, which is negative for a signal. A yes is counted."""
        now = time.monotonic()
        recent = self._times[node] = [then for then in self._times[node] if now - then < WINDOW]
        if node not in RESTARTED_NODES or not (status < 0 or status == CRASHED) or len(recent) >= MAX_RESTARTS:
            return False
        recent.append(now)
        return True


def announcement(node: str, status: int) -> str:
    return f"{node} has crashed, with exit status {status}: restarting it"

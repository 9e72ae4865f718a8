"""The page's port and token, left for the node that takes over after a crash, so that open pages come back."""

import json
import os
from contextlib import suppress
from urllib.parse import quote

import platformdirs


class Handover:
    """Only a node that the same parent starts in the same namespace finds it. A clean stop leaves none."""

    def __init__(self, namespace: str) -> None:
        folder = platformdirs.user_state_path("ortho_recognition") / "pages"
        self._file = folder / f"{os.getppid()} {quote(namespace, safe='')}.json"
        self.port: int | None = None
        self.token: str | None = None
        with suppress(OSError, ValueError):
            self.port, self.token = json.loads(self._file.read_text())

    def leave(self, port: int, token: str | None) -> None:
        with suppress(OSError):  # a node on a read-only system still runs
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.write_text(json.dumps([port, token]))

    def withdraw(self) -> None:
        with suppress(OSError):
            self._file.unlink()

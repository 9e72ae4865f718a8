"""Serve the teacher's page from the nodes' topics and services."""

import array
import base64
import os
import socket
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from rclpy.node import Node

from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.core.settings import Settings, setting
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.client import Services
from ortho_recognition.ros.node_settings import NAMESPACE, PerceptionSettings, WebSettings
from ortho_recognition.ros.page.handover import Handover
from ortho_recognition.ros.page.watch import Watch
from ortho_recognition.ros.parameters import declare
from ortho_recognition.web.access import Access
from ortho_recognition.web.server import PageServer

IDLE_UPDATE = 0.15  # seconds without a preview, after which the page is told the state anyway


@dataclass(frozen=True)
class RecognizerSettings(Settings):
    recognizer: str = setting(
        PerceptionSettings.recognizer, "As the perception node's: its neighbours are the page's services"
    )


class WebNode(Node):
    def __init__(self) -> None:
        super().__init__("web", namespace=NAMESPACE)
        settings = declare(self, WebSettings)
        home = self.resolve_service_name(declare(self, RecognizerSettings).recognizer).rpartition("/")[0] + "/"
        self._handover = Handover(self.get_namespace())
        # From the environment, since anyone on the ROS graph can read a parameter.
        access = Access(settings.address, os.environ.get("ORTHO_TOKEN") or self._handover.token)
        self._robot, self._replay = Services(self, patience=1.0, prefix=home), Services(self, patience=1.0)
        self._home, self._broadcast_at = home, 0.0
        self._watch: Watch | None = None
        self._server = PageServer(settings.address, settings.port or self._handover.port or 0, access, self._call)
        self._handover.leave(self._server.port, access.token)
        every(self, 0.1, self._tick)
        host = socket.gethostname() if settings.address in ("", "0.0.0.0", "::") else settings.address
        token = f"?token={quote(access.token)}" if access.token else ""
        # Not through the logger, which would publish the token on /rosout.
        print(
            f"The teacher's page: http://{f'[{host}]' if ':' in host else host}:{self._server.port}/{token}", flush=True
        )

    def on_stop(self) -> bool:
        self._handover.withdraw()
        return True

    def _call(self, name: str, fields: dict[str, Any]) -> Any:
        if name.startswith("replay/"):
            return _plain(self._replay.call(name, **fields))
        # A hung node would act on the request whenever it woke, long after the teacher had given up.
        if (watch := self._watch) is not None and not watch.hears_recognition():
            raise UnavailableError("the recognition node is not answering, so nothing was done")
        return _plain(self._robot.call(name, **fields))

    def _tick(self) -> None:
        # Perception draws previews only while they are subscribed to, so a closed page costs it nothing.
        if self._server.is_watched and self._watch is None:
            self._watch = Watch(self, self._home, self._broadcast)
        elif not self._server.is_watched and self._watch is not None:
            self._watch.close()
            self._watch = None
        if time.monotonic() - self._broadcast_at > IDLE_UPDATE:
            self._broadcast()

    def _broadcast(self) -> None:
        if self._watch is not None:
            self._broadcast_at = time.monotonic()
            state = {name: _plain(value) for name, value in self._watch.news().items()}
            self._server.broadcast(state | {"replay": self._replay.is_offered("replay/pause")})


def _plain(value: Any) -> Any:
    """A message as JSON data, with byte arrays in base64."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: _plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, array.array):
        return base64.b64encode(value).decode() if value.typecode == "B" else value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list) else value

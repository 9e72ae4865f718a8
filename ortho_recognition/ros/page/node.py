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
from vision_msgs.msg import VisionInfo

from ortho_recognition.core.settings import Settings, setting
from ortho_recognition.msg import Preview
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.client import Services
from ortho_recognition.ros.node_settings import NAMESPACE, PerceptionSettings, WebSettings
from ortho_recognition.ros.parameters import declare
from ortho_recognition.ros.qos import latched
from ortho_recognition.web.access import Access
from ortho_recognition.web.server import PageServer

SILENCE = 3.0  # seconds without a preview, after which perception counts as gone
IDLE_UPDATE = 0.5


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
        # From the environment, since anyone on the ROS graph can read a parameter.
        access = Access(settings.address, os.environ.get("ORTHO_TOKEN"))
        self._robot = Services(self, patience=1.0, prefix=home)
        self._server = PageServer(
            settings.address, settings.port, access, lambda name, fields: _plain(self._robot.call(name, **fields))
        )
        self._previews: Any = None
        self._preview: dict[str, Any] | None = None
        self._previewed_at, self._version = 0.0, 0
        self.create_subscription(
            VisionInfo,
            home + "vision_info",
            self._on_info,
            latched(),
        )
        every(self, IDLE_UPDATE / 2, self._tick)
        host = socket.gethostname() if settings.address in ("", "0.0.0.0", "::") else settings.address
        token = f"?token={quote(access.token)}" if access.token else ""
        # Not through the logger, which would publish the token on /rosout.
        print(
            f"The teacher's page: http://{f'[{host}]' if ':' in host else host}:{self._server.port}/{token}", flush=True
        )

    def _tick(self) -> None:
        # Perception draws previews only while they are subscribed to, so a closed page costs it nothing.
        if self._server.is_watched and self._previews is None:
            self._previews = self.create_subscription(Preview, "preview", self._on_preview, 1)
            self._preview, self._previewed_at = None, time.monotonic()
        elif not self._server.is_watched and self._previews is not None:
            self.destroy_subscription(self._previews)
            self._previews = None
        if self._previews is not None and time.monotonic() - self._previewed_at > IDLE_UPDATE:
            self._broadcast()

    def _on_preview(self, preview: Any) -> None:
        self._preview, self._previewed_at = _plain(preview), time.monotonic()
        self._broadcast()

    def _on_info(self, info: VisionInfo) -> None:
        self._version = info.database_version

    def _broadcast(self) -> None:
        is_alive = time.monotonic() - self._previewed_at < SILENCE
        state = {"perception": is_alive, "recognition": self._robot.is_offered("teach"), "version": self._version}
        self._server.broadcast(state | {"preview": self._preview if is_alive else None})


def _plain(value: Any) -> Any:
    """A message as JSON data, with byte arrays in base64."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: _plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, array.array):
        return base64.b64encode(value).decode() if value.typecode == "B" else value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list) else value

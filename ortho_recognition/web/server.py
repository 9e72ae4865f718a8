"""The page's HTTP server: static files, a stream of what the camera sees, and the robot's services as JSON."""

import asyncio
import errno
import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web

from ortho_recognition.core.errors import InputError, OrthoError
from ortho_recognition.web.access import HEADERS, Access

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 16_384
# The services that the page may call, with the type of each field.
SERVICES: dict[str, dict[str, type]] = {
    "teach": {"object_id": int, "category": str},
    "correct": {"object_id": int, "category": str},
    "inspect": {"object_id": int},
    "list_categories": {},
    "list_lessons": {"category": str, "skip": int},
    "forget": {"category": str},
    "rename": {"category": str, "new_name": str},
    "remove_lesson": {"lesson_id": int},
    "undo": {},
}


class PageServer:
    """Runs on a thread of its own. `call` makes a blocking service call and returns its response as JSON data."""

    def __init__(
        self, address: str, port: int, access: Access, call: Callable[[str, dict[str, Any]], dict[str, Any]]
    ) -> None:
        self._call, self._socket = call, _listen(address, port)
        self.port: int = self._socket.getsockname()[1]
        self._viewers: set[asyncio.Queue[bytes]] = set()
        self._loop = asyncio.new_event_loop()
        application = web.Application(middlewares=[access.guard], client_max_size=MAX_REQUEST_BYTES)
        application.on_response_prepare.append(_add_headers)
        application.add_routes(
            [web.get("/", _index), web.get("/events", self._events), web.post("/api/{service}", self._service)]
        )
        application.router.add_static("/static", STATIC)
        options = {"sock": self._socket, "loop": self._loop, "handle_signals": False, "print": None, "access_log": None}
        threading.Thread(target=web.run_app, args=(application,), kwargs=options, daemon=True).start()

    @property
    def is_watched(self) -> bool:
        return bool(self._viewers)

    def broadcast(self, state: dict[str, Any]) -> None:
        """From any thread. A slow viewer skips to the newest state."""
        self._loop.call_soon_threadsafe(self._offer, f"data: {json.dumps(state)}\n\n".encode())

    def _offer(self, event: bytes) -> None:
        for viewer in self._viewers:
            if viewer.full():
                viewer.get_nowait()
            viewer.put_nowait(event)

    async def _events(self, request: web.Request) -> web.StreamResponse:
        response, viewer = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), asyncio.Queue[bytes](1)
        self._viewers.add(viewer)
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await response.write(b"retry: 1000\n\n")
                while True:
                    await response.write(await viewer.get())
        finally:
            self._viewers.discard(viewer)
        return response

    async def _service(self, request: web.Request) -> web.Response:
        name = request.match_info["service"]
        if name not in SERVICES:
            raise web.HTTPNotFound(text="there is no such service")
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="send application/json")
        try:
            return web.json_response(await asyncio.to_thread(self._call, name, _fields(name, await request.read())))
        except OrthoError as error:
            return web.json_response(
                {"success": False, "message": str(error)}, status=400 if isinstance(error, InputError) else 503
            )


def _fields(service: str, body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body)
        json.dumps(fields, ensure_ascii=False).encode()  # a lone surrogate cannot go into a ROS string
    except (ValueError, RecursionError) as error:
        raise InputError(f"the request is not valid JSON text: {error}") from error
    if not isinstance(fields, dict) or {key: type(value) for key, value in fields.items()} != SERVICES[service]:
        raise InputError(f"{service} takes exactly: {', '.join(SERVICES[service]) or 'no fields'}")
    if any("\0" in value if isinstance(value, str) else not 0 <= value < 2**32 for value in fields.values()):
        raise InputError("a number is out of range, or a name holds a control character")
    return fields


def _listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and port:
            return _listen(address, 0)
        raise InputError(f"the page cannot listen on {address}, port {port}: {error}") from error


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)

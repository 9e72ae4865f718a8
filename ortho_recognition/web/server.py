"""The page's HTTP server: static files, a stream of what the camera sees, and the robot's services as JSON."""

import asyncio
import base64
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
from ortho_recognition.core.limits import MAX_PHOTO_BYTES
from ortho_recognition.recognition.operations import FIELDS, OPERATIONS
from ortho_recognition.web.access import HEADERS, Access

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 16_384
LARGEST_NUMBER = 2**32 - 1
# What the page may call: each service's fields, with their types and whether they are required.
SERVICES: dict[str, dict[str, tuple[type, bool]]] = {
    **{
        name: {field: (FIELDS[field].kind, required) for field, required in operation.parameters.items()}
        | ({"request_id": (str, False)} if operation.changes else {})
        for name, operation in OPERATIONS.items()
    },
    "undo": {},
    "redo": {},
    "replay/pause": {"data": (bool, True)},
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
        application = web.Application(middlewares=[access.guard])
        application.on_response_prepare.append(_add_headers)
        application.add_routes(
            [web.get("/", _index), web.get("/events", self._events), web.post("/api/{service:.+}", self._service)]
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
            return web.json_response(await asyncio.to_thread(self._call, name, _fields(name, await _body(request))))
        except OrthoError as error:
            return web.json_response(
                {"success": False, "message": str(error)}, status=400 if isinstance(error, InputError) else 503
            )


async def _body(request: web.Request) -> bytes:
    takes_photo = "image" in SERVICES[request.match_info["service"]]
    try:
        room = MAX_REQUEST_BYTES + (MAX_PHOTO_BYTES * 4 // 3 if takes_photo else 0)
        return await request.clone(client_max_size=room).read()
    except web.HTTPRequestEntityTooLarge as error:
        limit = f"a photo may have {MAX_PHOTO_BYTES >> 20} MiB" if takes_photo else "the request is too long"
        raise InputError(limit) from error


def _fields(service: str, body: bytes) -> dict[str, Any]:
    """Bytes come as base64 text."""
    wanted = SERVICES[service]
    try:
        fields = json.loads(body)
        json.dumps(fields, ensure_ascii=False).encode()  # a lone surrogate cannot go into a ROS string
        for name in (name for name, (kind, _) in wanted.items() if kind is bytes and name in fields):
            fields[name] = base64.b64decode(fields[name], validate=True)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the request is not valid JSON text: {error}") from error
    if (
        not isinstance(fields, dict)
        or any(name not in wanted or type(value) is not wanted[name][0] for name, value in fields.items())
        or any(required and name not in fields for name, (_, required) in wanted.items())
    ):
        listed = ", ".join(f"{name} ({kind.__name__})" for name, (kind, _) in wanted.items())
        raise InputError(f"{service} takes: {listed or 'no fields'}")
    if any(isinstance(value, int) and not 0 <= value <= LARGEST_NUMBER for value in fields.values()):
        raise InputError("a number is out of range")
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

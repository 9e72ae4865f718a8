"""A service for each operation on the memory."""

from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from ortho_recognition import msg
from ortho_recognition.core.arrays import Array
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.recognition.checking import Finding
from ortho_recognition.recognition.memory.history import Change
from ortho_recognition.recognition.memory.lesson import Lesson
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.operations import FIELDS, OPERATIONS, Operation, Workbench
from ortho_recognition.recognition.views.thumbnails import thumbnail, view_strip
from ortho_recognition.recognition.words.questions import Question
from ortho_recognition.ros.client import SERVICES
from ortho_recognition.ros.conversions import as_bytes
from ortho_recognition.ros.services import offer

PICTURES_IN_A_FINDING = 4  # on each side
MOST_FINDINGS = 100


def offer_operations(node: Node, bench: Workbench) -> None:
    for name, operation in OPERATIONS.items():
        offer(node, SERVICES[name], name, partial(_serve, bench, operation), operation.slow)
    for name in ("undo", "redo"):
        offer(node, Trigger, name, partial(_trigger, bench, OPERATIONS[f"{name}_change"]))


def _serve(bench: Workbench, operation: Operation, request: Any, response: Any) -> str:
    fields = {name: FIELDS[name].kind(getattr(request, name)) for name in operation.parameters}
    reply = operation.perform(bench, fields, getattr(request, "request_id", ""))
    if view := reply.pop("view", None):
        response.views, response.picture = _png(view_strip(view)), _png(thumbnail(view))
    if findings := reply.get("findings"):
        reply["findings"] = findings[:MOST_FINDINGS]
    for name, value in reply.items():
        setattr(response, name, _as_field(bench.memory, value))
    return str(response.message)


def _trigger(bench: Workbench, operation: Operation, *_: object) -> str:
    return str(operation.perform(bench, {})["message"])


def _as_field(memory: Memory, value: object) -> object:
    match value:
        case Lesson():
            cloud = memory.readable_cloud(value.digest)
            known = {name: getattr(value, name) for name in ("id", "category", "time", "source", "rejection")}
            return msg.Lesson(**known, picture=_png(thumbnail(cloud)) if cloud else [])
        case Change():
            return msg.Change(**value._asdict())
        case Question():
            return msg.Question(**value.fields())
        case Finding():
            lessons, others = (
                _as_field(memory, side[:PICTURES_IN_A_FINDING]) for side in (value.lessons, value.others)
            )
            return msg.Finding(kind=value.kind, message=value.message, lessons=lessons, others=others)
        case list():
            return [_as_field(memory, item) for item in value]
    return value


def _png(pixels: Array) -> object:
    return as_bytes(encode_image(pixels, ".png"))

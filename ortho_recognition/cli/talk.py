"""The commands that talk to running nodes."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ortho_recognition.cli.operations import add_fields, given_fields, show_reply
from ortho_recognition.cli.options import Arguments, Commands, add_namespace, at_least, command
from ortho_recognition.cli.output import answer_text, object_record, object_table, show
from ortho_recognition.recognition.operations import FIELDS, OPERATIONS
from ortho_recognition.ros.environment import tune_for_talking

if TYPE_CHECKING:
    from ortho_recognition.ros.client import Client


def add_commands(commands: Commands) -> None:
    def talking(name: str, about: str, run: Callable[[Arguments], None]) -> argparse.ArgumentParser:
        add_namespace(parser := command(commands, name, about, run))
        parser.add_argument(
            "--timeout", type=float, default=5.0, help="Seconds to wait for them (default: %(default)s)"
        )
        return parser

    talking("objects", "List the objects in view", list_objects)
    asking = talking("ask", "Ask what an object in view is", ask)
    asking.add_argument("object_id", metavar="ID", type=at_least(0), help=FIELDS["object_id"].about)
    for name, operation in OPERATIONS.items():
        if operation.command:
            add_fields(talking(operation.command, operation.about, partial(operate, name)), operation)
    talking("pause", "Hold the recording that `ortho run` replays", partial(pause, True))
    talking("resume", "Play the recording on", partial(pause, False))


def _client(arguments: Arguments) -> Client:
    tune_for_talking()
    from ortho_recognition.ros.client import Client

    return Client(arguments.namespace, arguments.timeout)


def operate(name: str, arguments: Arguments) -> None:
    operation = OPERATIONS[name]
    fields = given_fields(arguments, operation) | ({"request_id": arguments.request_id} if operation.changes else {})
    with _client(arguments) as client:
        response = client.call(name, **fields)
    reply = {field: getattr(response, field) for field in response.get_fields_and_field_types()}
    # The node may be on another machine, where `ortho memory undo` would not reach it.
    show_reply(arguments, name, reply, "; `ortho undo` takes it back" if name in ("forget", "rename") else "")


def pause(paused: bool, arguments: Arguments) -> None:
    with _client(arguments) as client:
        message = client.call("replay/pause", data=paused).message
    show(arguments, {"success": True, "message": message}, message)


def ask(arguments: Arguments) -> None:
    with _client(arguments) as client:
        answer = client.call("ask", object_id=arguments.object_id)
    ranking = list(zip(answer.categories, answer.scores, strict=True))
    result = {"success": True, "category": answer.category or None, "confidence": answer.confidence, "ranking": ranking}
    show(arguments, result, answer_text(answer))


def list_objects(arguments: Arguments) -> None:
    with _client(arguments) as client:
        message = client.objects()
    objects = [table_object_record(obj) for obj in message.objects]
    result = {"success": True, "frame_id": message.header.frame_id, "objects": objects, "problem": message.problem}
    show(arguments, result, object_table(objects) + (f": {message.problem}" if message.problem else ""))


def table_object_record(obj: Any) -> dict[str, Any]:
    position, turn, size = obj.pose.position, obj.pose.orientation, obj.size
    return object_record(
        obj, (position.x, position.y, position.z), (turn.x, turn.y, turn.z, turn.w), (size.x, size.y, size.z)
    )

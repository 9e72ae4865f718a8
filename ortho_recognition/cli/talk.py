"""The commands that talk to running nodes."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ortho_recognition.cli.operations import add_fields, given_fields, noted, show_reply, suggestions_of
from ortho_recognition.cli.options import Arguments, Commands, add_namespace, at_least, command
from ortho_recognition.cli.output import answer_text, guess_text, object_record, object_table, show
from ortho_recognition.core.answer import SURE_CONFIDENCE
from ortho_recognition.core.errors import OrthoError
from ortho_recognition.recognition.operations import FIELDS, OPERATIONS, Reply
from ortho_recognition.ros.environment import tune_for_talking

if TYPE_CHECKING:
    from ortho_recognition.ros.client import Client

ASK_AGAIN = 0.05  # seconds
DISCOVERY = 0.3  # seconds that `ortho objects` gives a recognition node to appear, once perception has been heard


def add_commands(commands: Commands) -> None:
    def talking(name: str, about: str, run: Callable[[Arguments], None]) -> argparse.ArgumentParser:
        add_namespace(parser := command(commands, name, about, run))
        parser.add_argument(
            "--timeout", type=float, default=5.0, help="Seconds to wait for them (default: %(default)s)"
        )
        if name in ("objects", "ask", "suggest"):
            about = "Seconds to wait for guesses at the names of unknown objects (default: %(default)s)"
            parser.add_argument("--wait", type=float, default=5.0, help=about)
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


def _reply(client: Client, arguments: Arguments, service: str, **fields: Any) -> Reply:
    """The response's fields. It is asked for again while guesses are being worked out, for up to --wait."""
    response, start = client.call(service, **fields), time.monotonic()
    while getattr(response, "suggestions_pending", False) and time.monotonic() - start < arguments.wait:
        time.sleep(ASK_AGAIN)
        response = client.call(service, **fields)
    return {field: getattr(response, field) for field in response.get_fields_and_field_types()}


def operate(name: str, arguments: Arguments) -> None:
    operation = OPERATIONS[name]
    fields = given_fields(arguments, operation) | ({"request_id": arguments.request_id} if operation.changes else {})
    with _client(arguments) as client:
        reply = _reply(client, arguments, name, **fields)
    # The node may be on another machine, where `ortho memory undo` would not reach it.
    show_reply(arguments, name, reply, "; `ortho undo` takes it back" if name in ("forget", "rename") else "")


def pause(paused: bool, arguments: Arguments) -> None:
    with _client(arguments) as client:
        message = client.call("replay/pause", data=paused).message
    show(arguments, {"success": True, "message": message}, message)


def ask(arguments: Arguments) -> None:
    with _client(arguments) as client:
        answer = argparse.Namespace(**_reply(client, arguments, "ask", object_id=arguments.object_id))
    ranking = list(zip(answer.categories, answer.scores, strict=True))
    result = {"success": True, "category": answer.category or None, "confidence": answer.confidence, "ranking": ranking}
    result["suggestions"] = suggestions_of(answer)
    text = "\n".join(filter(None, [answer_text(answer), guess_text(result["suggestions"])]))
    show(arguments, *noted((result, text), vars(answer)))


def list_objects(arguments: Arguments) -> None:
    with _client(arguments) as client:
        message = client.objects()
        reply: Reply = {"questions": [], "suggestions_pending": False, "suggestions_problem": ""}
        if any(not obj.category or obj.confidence < SURE_CONFIDENCE for obj in message.objects):
            client.patience, client.answer_timeout = DISCOVERY, max(arguments.wait, DISCOVERY)
            with suppress(OrthoError):  # objects are listed though no recognition node answers
                reply = _reply(client, arguments, "suggest")
    guesses = {question.id: suggestions_of(question) for question in reply["questions"]}
    objects = [table_object_record(obj) | {"suggestions": guesses.get(obj.id, [])} for obj in message.objects]
    result = {"success": True, "frame_id": message.header.frame_id, "objects": objects, "problem": message.problem}
    text = object_table(objects) + (f": {message.problem}" if message.problem else "")
    show(arguments, *noted((result, text), reply))


def table_object_record(obj: Any) -> dict[str, Any]:
    position, turn, size = obj.pose.position, obj.pose.orientation, obj.size
    return object_record(
        obj, (position.x, position.y, position.z), (turn.x, turn.y, turn.z, turn.w), (size.x, size.y, size.z)
    )

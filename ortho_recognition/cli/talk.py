"""The commands that talk to running nodes."""

from functools import partial
from typing import Any

from ortho_recognition.cli.options import Arguments, Commands, add_namespace, at_least, command
from ortho_recognition.cli.output import answer_text, object_record, object_table, show, show_counts
from ortho_recognition.core.category import category_name
from ortho_recognition.ros.environment import tune_for_talking


def add_commands(commands: Commands) -> None:
    for name, about, run, takes in (
        ("objects", "List the objects in view", list_objects, ()),
        ("teach", "Name an object in view", partial(tell, "teach"), ("object_id", "category")),
        ("ask", "Ask what an object in view is", ask, ("object_id",)),
        ("correct", "Name an object, and retract its other names", partial(tell, "correct"), ("object_id", "category")),
        ("forget", "Forget a category", partial(tell, "forget"), ("category",)),
        ("categories", "List what has been taught", list_categories, ()),
        ("pause", "Hold the recording that `ortho run` replays", partial(pause, True), ()),
        ("resume", "Play the recording on", partial(pause, False), ()),
    ):
        parser = command(commands, name, about, run)
        if "object_id" in takes:
            parser.add_argument(
                "object_id", metavar="ID", type=at_least(0), help="From `ortho objects`; 0 is the one clicked in RViz"
            )
        if "category" in takes:
            parser.add_argument("category", metavar="CATEGORY")
        add_namespace(parser)
        parser.add_argument(
            "--timeout", type=float, default=5.0, help="Seconds to wait for them (default: %(default)s)"
        )


def _client(arguments: Arguments) -> Any:
    tune_for_talking()
    from ortho_recognition.ros.client import Client

    return Client(arguments.namespace, arguments.timeout)


def tell(service: str, arguments: Arguments) -> None:
    fields = {"category": category_name(arguments.category)} | (
        {} if service == "forget" else {"object_id": arguments.object_id}
    )
    _call_and_report(arguments, service, **fields)


def pause(paused: bool, arguments: Arguments) -> None:
    _call_and_report(arguments, "replay/pause", data=paused)


def _call_and_report(arguments: Arguments, service: str, **fields: Any) -> None:
    with _client(arguments) as client:
        message = client.call(service, **fields).message
    show(arguments, {"success": True, "message": message}, message)


def ask(arguments: Arguments) -> None:
    with _client(arguments) as client:
        answer = client.call("ask", object_id=arguments.object_id)
    ranking = list(zip(answer.categories, answer.scores, strict=True))
    result = {"success": True, "category": answer.category or None, "confidence": answer.confidence, "ranking": ranking}
    show(arguments, result, answer_text(answer))


def list_categories(arguments: Arguments) -> None:
    with _client(arguments) as client:
        response = client.call("list_categories")
    show_counts(arguments, dict(zip(response.names, response.counts, strict=True)))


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

"""`ortho find`: wait for an object by its name, or by free words."""

import sys
from typing import Any

from ortho_recognition.cli.options import Arguments, Commands, add_namespace, command
from ortho_recognition.cli.output import object_table, show
from ortho_recognition.cli.talk import table_object_record
from ortho_recognition.ros.environment import tune_for_talking

PATIENCE = 5.0  # seconds that the nodes get to appear, at least


def add_commands(commands: Commands) -> None:
    parser = command(commands, "find", "Wait for an object by its name or by free words, and say where it is", find)
    parser.add_argument("words", metavar="WORDS", nargs="+", help="A category, or else English words to guess by")
    parser.add_argument(
        "--timeout", type=float, default=5.0, help="Seconds to wait for it to come into view (default: %(default)s)"
    )
    add_namespace(parser)


def find(arguments: Arguments) -> int:
    tune_for_talking()
    from ortho_recognition.ros.client import Client, find_error_name

    with Client(arguments.namespace, max(PATIENCE, arguments.timeout)) as client:
        result = client.find(" ".join(arguments.words), arguments.timeout)
    objects = [
        table_object_record(obj) | {"estimated": obj.estimated, "surface": obj.surface, "points": cloud.width}
        for obj, cloud in zip(result.objects, result.clouds, strict=True)
    ]
    record = {
        "success": result.success,
        "message": result.message,
        "error": find_error_name(result.error),
        "guess": result.guess,
        "frame_id": result.header.frame_id,
        "objects": objects,
        "surfaces": [_surface_record(surface) for surface in result.surfaces],
        "warnings": list(result.warnings),
    }
    if arguments.json or objects:
        show(arguments, record, object_table(objects) + (f"\nnote: {result.message}" if result.guess else ""))
    for warning in result.warnings:
        print(f"ortho: warning: {warning}", file=sys.stderr)
    if not result.success:
        print(f"ortho: {result.message}", file=sys.stderr)
    return 0 if result.success else 1


def _surface_record(surface: Any) -> dict[str, Any]:
    position, turn = surface.pose.position, surface.pose.orientation
    return {
        "id": surface.id,
        "position": [round(value, 4) for value in (position.x, position.y, position.z)],
        "orientation": [round(value, 4) for value in (turn.x, turn.y, turn.z, turn.w)],
        "outline": [[round(point.x, 4), round(point.y, 4)] for point in surface.outline.points],
        "floor": surface.floor,
    }

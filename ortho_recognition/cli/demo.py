"""`ortho demo`: the main job on generated scenes, through the real nodes and services."""

import tempfile
import time
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.cli.options import Arguments, Commands, command
from ortho_recognition.cli.output import answer_text
from ortho_recognition.cli.prepare import prepare
from ortho_recognition.core.errors import InputError, UnavailableError
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.ros.environment import isolate
from ortho_recognition.ros.launching.processes import QUIET, Processes
from ortho_recognition.ros.launching.system import plan_system

if TYPE_CHECKING:
    from ortho_recognition.msg import ObjectArray, TableObject
    from ortho_recognition.ros.client import Client

# Left to right. The second table holds other objects of the same kinds, and one that is never taught.
TABLES = (("mug", "bowl", "can", "box"), ("box", "can", "teapot", "mug", "bowl"))
SETTLING_FRAMES = 8


def add_commands(commands: Commands) -> None:
    parser = command(commands, "demo", "Teach, ask and correct on a generated table", demo, ModelSettings, prints=False)
    parser.add_argument(
        "--picture", type=Path, default=Path("demo.png"), help="Where to save it (default: %(default)s)"
    )


def demo(arguments: Arguments) -> None:
    prepare(arguments)
    with tempfile.TemporaryDirectory() as scratch, Processes() as processes:
        isolate(Path(scratch))
        from ortho_recognition.ros.client import Client

        own = {"memory": f"{scratch}/memory.sqlite", "depth": "camera/depth", "color": "camera/color"}
        processes.start_nodes(plan_system(vars(arguments) | own), *QUIET)
        with Client(patience=60) as client:
            _lesson(client, arguments.picture)


def _settled_objects(client: "Client", count: int) -> "list[TableObject]":
    """Wait until that many objects keep their ids, and the recognition node has seen them all."""
    recent: deque[list[int]] = deque(maxlen=SETTLING_FRAMES)

    def is_settled(message: "ObjectArray") -> bool:
        recent.append(ids := [obj.id for obj in message.objects])
        if len(ids) != count or recent.count(ids) < SETTLING_FRAMES:
            return False
        try:
            return all(client.call("ask", object_id=object_id) for object_id in ids)
        except InputError:
            return False

    return list(client.objects(is_settled).objects)


def _lesson(client: "Client", picture: Path) -> None:
    from sensor_msgs.msg import Image

    from ortho_recognition.io.messages.images import decode_color, encode_image
    from ortho_recognition.ros.camera_output import GeneratedCamera
    from ortho_recognition.simulation.scenes import lineup

    camera = GeneratedCamera(client.node, "camera")

    def look_at(table: int) -> dict[str, int]:
        camera.show(lineup(TABLES[table], seed=table))
        seen = _settled_objects(client, len(TABLES[table]))
        return dict(
            zip(TABLES[table], (obj.id for obj in sorted(seen, key=lambda obj: obj.pose.position.x)), strict=True)
        )

    def say(service: str, object_id: int, category: str | None = None) -> str:
        response = client.call(service, object_id=object_id, **({} if category is None else {"category": category}))
        typed = f"ortho {service} {object_id} {category or ''}"
        print(f"  $ {typed:<28}{response.message or answer_text(response)}", flush=True)
        return getattr(response, "category", "")

    print("On the table: a mug, a bowl, a can and a box. The robot knows nothing yet.")
    ids = look_at(0)
    say("ask", ids["mug"])
    for kind, typed in (("mug", "mug"), ("bowl", "bowl"), ("box", "box"), ("can", "cna")):
        say("teach", ids[kind], typed)
    say("ask", ids["can"])
    print("That was a typo.")
    say("correct", ids["can"], "can")
    say("ask", ids["can"])
    print(f"It now knows: {', '.join(client.call('list_categories').names)}.\n")
    print("Another table, with other objects: a box, a can, a teapot, a mug and a bowl.")
    ids = look_at(1)
    named = {kind: say("ask", object_id) for kind, object_id in ids.items()}
    time.sleep(0.3)
    picture.write_bytes(encode_image(decode_color(client.next_message(Image, "image")), ".png"))
    right = sum(name == (kind if kind in TABLES[0] else "") for kind, name in named.items())
    wrong = sum(name not in ("", kind) for kind, name in named.items())
    print(f"{right} of {len(named)} answers are right, with {wrong} wrong names. The teapot was never taught.")
    for kind in (kind for kind in TABLES[0] if not named[kind]):
        print(f"\nThis {kind} is too unlike the first one, so it needs a lesson of its own.")
        say("teach", ids[kind], kind)
        say("ask", ids[kind])
    print(f"\nThe picture is in {picture}.")
    if not right:
        raise UnavailableError("the demo recognised nothing")

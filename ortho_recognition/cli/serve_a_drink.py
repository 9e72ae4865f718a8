"""`ortho serve-a-drink`."""

import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.cli.options import Arguments, Commands, add_namespace, command
from ortho_recognition.cli.output import show_figures
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.simulation.gazebo.settings import WorldSettings

if TYPE_CHECKING:
    from ortho_recognition.ros.client import Client


def add_commands(commands: Commands) -> None:
    about = "Pour from the bottle into every cup: in Gazebo, or through a running serve_a_drink node"
    parser = command(commands, "serve-a-drink", about, serve_a_drink, WorldSettings, ModelSettings)
    parser.add_argument("--sim", action="store_true", help="Run and referee a whole episode in Gazebo")
    parser.add_argument("--film", type=Path, help="With --sim, save an MP4 film here")
    add_namespace(parser)
    parser.add_argument(
        "--wait", type=float, default=0.0, help="Seconds to wait for a running node to see named objects"
    )


def serve_a_drink(arguments: Arguments) -> int:
    outcome = _in_gazebo(arguments) if arguments.sim else _through_the_node(arguments)
    show_figures(arguments, outcome)
    return int(not outcome["success"])


def _serve(client: "Client") -> dict[str, object]:
    from ortho_recognition.ros.drink.client import serve

    result = serve(client, lambda step: print(f"  {step}", file=sys.stderr, flush=True))
    outcome = {name: getattr(result, name) for name in ("success", "message", "executed", "planning_seconds")}
    error = None if math.isnan(result.calibration_error) else round(1000 * result.calibration_error, 1)
    return outcome | {"calibration_error_mm": error, "stops": list(result.stops)}


def _in_gazebo(arguments: Arguments) -> dict[str, object]:
    from ortho_recognition.ros.gazebo.episode import episode

    with episode(vars(arguments), arguments.film) as (client, referee):
        task = _serve(client)
        time.sleep(0.3)  # for the last poses to reach the referee
        verdict = referee.verdict()
    success = task["success"] and verdict["success"]
    return task | verdict | {"success": success, "seed": arguments.seed} | referee.conditions.summary()


def _through_the_node(arguments: Arguments) -> dict[str, object]:
    of_the_world = WorldSettings.chosen_in(vars(arguments)).keys() - {"headless"}
    if arguments.film or of_the_world or ModelSettings.chosen_in(vars(arguments)):
        raise InputError("--seed, --hard, --camera-rate, --film and the model's options only apply with --sim")
    from ortho_recognition.ros.client import Client

    with Client(arguments.namespace, max(arguments.wait, 5.0)) as client:
        for _ in range(3 if arguments.wait else 0):
            client.objects(lambda message: any(obj.category for obj in message.objects))
        return _serve(client)

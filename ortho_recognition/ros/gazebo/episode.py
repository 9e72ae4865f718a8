"""One refereed episode of serve_a_drink in Gazebo."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
from sensor_msgs.msg import Image

from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.io.messages.images import decode_color
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.launching.processes import QUIET, Processes
from ortho_recognition.ros.launching.simulated_system import plan_simulation
from ortho_recognition.simulation.gazebo.conditions import conditions
from ortho_recognition.simulation.gazebo.referee import Referee
from ortho_recognition.simulation.gazebo.simulator import Relay, installation

START_SECONDS = 180.0
FILM_RATE = 8  # frames a second, which is four times as fast as the simulated camera took them


@contextmanager
def episode(values: dict[str, Any], film: Path | None = None) -> Iterator[tuple[Client, Referee]]:
    """Yields once the robot has had a good look at the table."""
    installation()
    with tempfile.TemporaryDirectory() as scratch, Processes(sys.stderr) as processes:
        processes.start_nodes(plan_simulation(values, Path(scratch), with_task=True), *QUIET)
        referee = Referee(conditions(values["seed"], values.get("hard", False)))
        relay, frames = Relay("truth", referee.observe), list[Any]()
        try:
            with Client(patience=2.0) as client:
                _wait_for_labels(client, processes)
                if film is not None:
                    client.node.create_subscription(Image, "image", lambda image: frames.append(decode_color(image)), 2)
                client.patience = START_SECONDS
                yield client, referee
        finally:
            relay.close()
            if film is not None and frames:
                _write_film(frames, film)


def _wait_for_labels(client: Client, processes: Processes) -> None:
    deadline, stamps = time.monotonic() + START_SECONDS, set[tuple[int, int]]()
    while len(stamps) < 3:
        processes.require_alive()
        if time.monotonic() > deadline:
            raise UnavailableError(f"the simulated camera showed no object in {START_SECONDS:g} s")
        with suppress(UnavailableError):
            stamp = client.objects(lambda message: any(obj.confidence for obj in message.objects)).header.stamp
            stamps.add((stamp.sec, stamp.nanosec))


def _write_film(frames: list[Any], file: Path) -> None:
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"mp4v"), FILM_RATE, frames[0].shape[1::-1])
    if not writer.isOpened():
        print(f"ortho: cannot write the film to {file}", file=sys.stderr)
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()

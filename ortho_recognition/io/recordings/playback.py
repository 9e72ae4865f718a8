"""A recording's frames, for the pipeline without ROS."""

from collections.abc import Iterator
from dataclasses import dataclass

from ortho_recognition.core.errors import InputError
from ortho_recognition.io.messages.assembler import FrameAssembler
from ortho_recognition.io.recordings.recording import Recording
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.perceiver import Perceiver


@dataclass(frozen=True)
class RecordedFrame:
    """A frame, or None and the reason why not. With a frame, `problem` is only a warning."""

    name: str
    frame: Frame | None
    problem: str = ""


def recorded_frames(recording: Recording, metres_per_unit: float, perceiver: Perceiver) -> Iterator[RecordedFrame]:
    """Every frame, put together as the live node would. Transforms go into the perceiver's tree as they pass."""
    assembler = FrameAssembler(
        metres_per_unit, "color" in recording.types, perceiver.has_transforms, perceiver.transforms
    )

    def finished(now: float) -> Iterator[RecordedFrame]:
        for arrival in assembler.due(now):
            try:
                yield RecordedFrame(arrival.name, assembler.frame(arrival), assembler.warning)
            except InputError as error:
                yield RecordedFrame(arrival.name, None, str(error))

    for arrival in recording.arrivals():
        if arrival.role == "error":
            yield RecordedFrame(arrival.name, None, str(arrival.message))
        elif arrival.role.startswith("tf"):
            perceiver.transforms.add_message(arrival.message, static=arrival.role == "tf_static")
        else:
            assembler.add(arrival)
        yield from finished(arrival.time)
    yield from finished(float("inf"))

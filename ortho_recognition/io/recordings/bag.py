"""ROS 1, db3 and MCAP bags, streamed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.highlevel import AnyReader

from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.builders import typestore
from ortho_recognition.io.messages.topics import ROLE_TYPES, TF, choose_topics, roles
from ortho_recognition.perception.settings import CameraSettings


class Bag:
    def __init__(self, path: Path, camera: CameraSettings) -> None:
        self._path = path
        with self._opened() as reader:
            offered = {_absolute(connection.topic): connection.msgtype for connection in reader.connections}
        chosen = {role: _absolute(topic) for role, topic in roles(choose_topics(camera, offered)).items()}
        for role, topic in chosen.items():
            if offered.get(topic) not in ROLE_TYPES[role]:
                raise unknown_choice(
                    f"{role} topic", topic, [name for name in offered if offered[name] in ROLE_TYPES[role]]
                )
        self._role_of = {topic: role for role, topic in chosen.items()}
        # ROS 1's tf/tfMessage has the layout of tf2's message.
        self._role_of.update((f"/{role}", role) for role in ("tf", "tf_static") if f"/{role}" in offered)
        self.types = {role: TF if role.startswith("tf") else offered[topic] for topic, role in self._role_of.items()}

    def arrivals(self) -> Iterator[Arrival]:
        with self._opened() as reader:
            wanted = [connection for connection in reader.connections if _absolute(connection.topic) in self._role_of]
            frames = 0
            for connection, nanoseconds, data in reader.messages(wanted):
                role = self._role_of[_absolute(connection.topic)]
                time, name = nanoseconds / 1e9, f"{frames:05d}"
                try:
                    serialised = data if reader.is2 else typestore().ros1_to_cdr(data, self.types[role])
                    message = typestore().deserialize_cdr(serialised, self.types[role])
                except Exception as error:  # the generated decoders fail with whatever they hit
                    problem = InputError(f"a message on {connection.topic} is damaged: {error or type(error).__name__}")
                    yield Arrival("error", problem, time, name)
                else:
                    yield Arrival(role, message, time, name)
                frames += role in ("points", "depth")

    @contextmanager
    def _opened(self) -> Iterator[AnyReader]:
        try:
            with AnyReader([self._path], default_typestore=typestore()) as reader:
                yield reader
        except Exception as error:  # a damaged bag fails in SQLite, YAML, a decompressor or a struct
            raise InputError(f"cannot read the bag {self._path}: {error or type(error).__name__}") from error


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")

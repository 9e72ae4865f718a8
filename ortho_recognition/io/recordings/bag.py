"""A camera's messages out of a bag, streamed."""

from collections.abc import Iterator
from typing import Any

from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.builders import typestore
from ortho_recognition.io.messages.lens import describe_rectified
from ortho_recognition.io.messages.topics import ROLE_TYPES, TF, choose_topics, describes_rectified, roles
from ortho_recognition.io.recordings.bag_storage import BagStorage, absolute
from ortho_recognition.perception.settings import CameraSettings


class Bag:
    def __init__(self, storage: BagStorage, camera: CameraSettings) -> None:
        self._storage, offered = storage, storage.topics
        try:
            self._camera = choose_topics(camera, offered)
        except InputError as error:
            raise InputError("; ".join(filter(None, (storage.problem, str(error))))) from error
        self._topics = {role: absolute(topic) for role, topic in roles(self._camera).items()}
        if not camera.color_info and self._topics.get("color_info") not in offered:
            self._topics.pop("color_info", None)  # colour that is registered needs none
        for role, topic in self._topics.items():
            if offered.get(topic) not in ROLE_TYPES[role]:
                raise unknown_choice(
                    f"{role} topic", topic, [name for name in offered if offered[name] in ROLE_TYPES[role]]
                )
        self._topics |= {role: f"/{role}" for role in ("tf", "tf_static") if f"/{role}" in offered}
        # ROS 1's tf/tfMessage has the layout of tf2's message.
        self.types = {role: TF if role.startswith("tf") else offered[topic] for role, topic in self._topics.items()}

    def arrivals(self) -> Iterator[Arrival]:
        frames, time = 0, 0.0
        for record in self._storage.records(set(self._topics.values())):
            for role in (role for role, topic in self._topics.items() if topic == record.topic):
                time, name = record.nanoseconds / 1e9, f"{frames:05d}"
                try:
                    message = self._message(role, record.data)
                except Exception as error:  # the generated decoders fail with whatever they hit
                    problem = InputError(f"a message on {record.topic} is damaged: {error or type(error).__name__}")
                    yield Arrival("error", problem, time, name)
                else:
                    yield Arrival(role, message, time, name)
                frames += role in ("points", "depth")
        if self._storage.problem:
            yield Arrival("error", InputError(self._storage.problem), time, f"{frames:05d}")

    def _message(self, role: str, data: bytes) -> Any:
        message = self._decoded(data, self.types[role])
        if describes_rectified(self._camera, role):
            describe_rectified(message)
        return message

    def _decoded(self, data: bytes, kind: str) -> Any:
        return typestore().deserialize_cdr(typestore().ros1_to_cdr(data, kind) if self._storage.is_ros1 else data, kind)

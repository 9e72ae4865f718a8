"""The bags of the RealSense SDK and its Viewer: ROS 1 files with their own names, units and transforms."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array, rotation_of
from ortho_recognition.core.errors import InputError
from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.images import decode_depth
from ortho_recognition.io.messages.lens import FISHEYE
from ortho_recognition.io.messages.topics import IMAGE_OF, TF
from ortho_recognition.io.recordings.bag import Bag
from ortho_recognition.io.recordings.bag_storage import BagStorage, absolute
from ortho_recognition.perception.settings import CameraSettings

IMAGE_TOPIC = re.compile(r"/device_\d+/sensor_\d+/(Depth|Color)_\d+/image/data")
FRAMES = {"depth": "camera_depth_optical_frame", "color": "camera_color_optical_frame"}
MODELS = {
    "None": "plumb_bob",
    "Brown Conrady": "plumb_bob",
    "Modified Brown Conrady": "plumb_bob",
    "Inverse Brown Conrady": "plumb_bob",
    "Kannala Brandt4": FISHEYE,
}
# Where a header has its frame id, the SDK writes a version. From version 1, an image ends in its depth units.
VERSION_PLACE, VERSION_1 = slice(12, 17), b"\x01\x00\x00\x001"


def is_from_the_sdk(storage: BagStorage) -> bool:
    return storage.is_ros1 and any(map(IMAGE_TOPIC.fullmatch, storage.topics))


class RealSenseBag(Bag):
    """Plays as the ROS driver would publish it. Depth is in metres, unless the user names the scale."""

    def __init__(self, storage: BagStorage, camera: CameraSettings) -> None:
        found = {match[1]: match[0] for match in map(IMAGE_TOPIC.fullmatch, storage.topics) if match}
        depth, color = camera.depth or found.get("Depth", ""), camera.color or found.get("Color", "")
        if not depth:
            raise InputError("the RealSense bag has no depth stream")
        self._streams = {"depth": absolute(depth).removesuffix("/image/data")}
        self._streams |= {"color": absolute(color).removesuffix("/image/data")} if color else {}
        infos = {
            role: getattr(camera, role) or f"{self._streams[image]}/info/camera_info"
            for role, image in IMAGE_OF.items()
            if image in self._streams
        }
        super().__init__(storage, replace(camera, depth=depth, color=color, **infos))  # type: ignore[arg-type]
        units = self._first(self._streams["depth"].rpartition("/")[0] + "/option/Depth Units/value")
        self._metres_per_unit = units.data if units else 0.001
        self._poses = {
            FRAMES[role]: _pose(extrinsics)
            for role, stream in self._streams.items()
            if (extrinsics := self._first(f"{stream}/tf/"))
        }
        self.types["tf_static"] = TF

    def arrivals(self) -> Iterator[Arrival]:
        yield Arrival("tf_static", builders.transform_message(builders.header(0, "camera_reference"), self._poses), 0.0)
        yield from super().arrivals()

    def _first(self, prefix: str) -> Any:
        """The first message on a topic that starts so, or None."""
        record = next(
            self._storage.records([topic for topic in self._storage.topics if topic.startswith(prefix)]), None
        )
        try:
            return record and self._decoded(record.data, record.kind)
        except Exception as error:  # the generated decoders fail with whatever they hit
            raise InputError(f"the message on {prefix} is damaged: {error or type(error).__name__}") from error

    def _message(self, role: str, data: bytes) -> Any:
        units = 0.0
        if role in FRAMES and data[VERSION_PLACE] == VERSION_1:
            data, (units,) = data[:-4], struct.unpack("<f", data[-4:])
        message = super()._message(role, data)
        message.header.frame_id = FRAMES[IMAGE_OF.get(role, role)]
        if role in IMAGE_OF:
            message.distortion_model = MODELS.get(message.distortion_model, message.distortion_model)
        if role != "depth" or self._camera.metres_per_unit:
            return message
        metres = decode_depth(message) * np.float32(units or self._metres_per_unit)
        return builders.image_message(message.header, metres)


def _pose(extrinsics: Any) -> Array:
    """Of a stream in the reference's frame. The SDK stores the inverse."""
    move, turn, pose = extrinsics.translation, extrinsics.rotation, np.eye(4)
    pose[:3, :3] = rotation_of(np.array([turn.x, turn.y, turn.z, turn.w])).T
    pose[:3, 3] = -pose[:3, :3] @ [move.x, move.y, move.z]
    return pose

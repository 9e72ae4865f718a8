"""Anything that can stand in for a camera: a bag, a depth folder or a point cloud file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.topics import CLOUD
from ortho_recognition.io.recordings.bag import Bag
from ortho_recognition.io.recordings.bag_storage import BagStorage, is_bag
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.io.recordings.realsense_bag import RealSenseBag, is_from_the_sdk
from ortho_recognition.perception.settings import CameraSettings


class Recording(Protocol):
    types: dict[str, str]
    """The message type of each role that it has: points, depth, color, camera_info, color_info, tf and tf_static."""

    def arrivals(self) -> Iterator[Arrival]:
        """In order of time. One with the role 'error' holds the InputError of an unreadable frame."""


class CloudFile:
    def __init__(self, path: Path) -> None:
        self.types = {"points": CLOUD}
        content = read_geometry(path)
        points, colors = (content.vertices, None) if isinstance(content, Mesh) else (content.points, content.colors)
        self._arrival = Arrival("points", builders.cloud_message(builders.header(1.0), points, colors), 1.0, path.stem)

    def arrivals(self) -> Iterator[Arrival]:
        yield self._arrival


def open_recording(path: Path, camera: CameraSettings | None = None) -> Recording:
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    camera = camera or CameraSettings()
    if is_bag(path):
        storage = BagStorage(path)
        return RealSenseBag(storage, camera) if is_from_the_sdk(storage) else Bag(storage, camera)
    return DepthFolder(path, unscaled=bool(camera.metres_per_unit)) if path.is_dir() else CloudFile(path)

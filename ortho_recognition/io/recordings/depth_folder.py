"""A folder of NAME-depth.png files, with optional NAME-color.jpg and NAME-label.png, and one camera.json."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.limits import MAX_SETTINGS_BYTES, read_whole
from ortho_recognition.io.messages import builders
from ortho_recognition.io.messages.arrival import Arrival
from ortho_recognition.io.messages.images import read_image
from ortho_recognition.io.messages.topics import CAMERA_INFO, IMAGE
from ortho_recognition.io.recordings.ordering import in_counting_order
from ortho_recognition.io.rgbd_image import RgbdImage

REQUIRED_KEYS = ("fx", "fy", "cx", "cy")
OPTIONAL_KEYS = ("width", "height", "metres_per_unit")
OFF_CENTRE = 0.15  # of the image's width and height
FOLDER_RATE = 10.0  # frames a second, since a folder has no clock


class DepthFolder:
    """With `unscaled`, depth stays in the files' own units, for a user who names the scale."""

    def __init__(self, path: Path, unscaled: bool = False) -> None:
        self._files = {file.name.lower(): file for file in path.iterdir() if not file.name.startswith(".")}
        names = [file.name[: -len("-depth.png")] for key, file in self._files.items() if key.endswith("-depth.png")]
        self.names = sorted(names, key=in_counting_order)
        if not self.names or "camera.json" not in self._files:
            raise InputError(
                f"{path} is neither a bag, with .mcap or .db3 files, nor NAME-depth.png files with a camera.json"
            )
        self._camera = _read_camera(self._files["camera.json"])
        self._scale = np.float32(1 if unscaled else self._camera.get("metres_per_unit", 0.001))
        fx, fy, cx, cy = (self._camera[key] for key in REQUIRED_KEYS)
        self.K = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)
        self.types = {"depth": IMAGE, "camera_info": CAMERA_INFO}
        if any(self._color_file(name) for name in self.names):
            self.types["color"] = IMAGE

    def depth(self, name: str) -> Array:
        """In float32 metres."""
        file = self._files[f"{name.lower()}-depth.png"]
        stored = read_image(file)
        if stored.dtype == np.uint8:
            raise InputError(f"{file} has 8 bits a pixel, so it is a picture of depth: save the 16-bit values")
        stated = (self._camera.get("height", stored.shape[0]), self._camera.get("width", stored.shape[1]))
        if stated != stored.shape:
            raise InputError(
                f"{file} is {stored.shape[1]}x{stored.shape[0]}, but camera.json is for {stated[1]}x{stated[0]}"
            )
        offsets = np.abs(self.K[:2, 2] / stored.shape[::-1] - 0.5)
        if "width" not in self._camera and offsets.min() > OFF_CENTRE:
            raise InputError(
                f"cx and cy in camera.json are far from the middle of {file}, so they seem to be for another size. "
                "If the image is cropped, add its width and height"
            )
        return stored.astype(np.float32) * self._scale

    def rgbd(self, name: str) -> RgbdImage:
        """A frame with its colour image, for evaluation. Its labels are all zero where the folder has none."""
        color, labels, depth = self._color_file(name), self._files.get(f"{name.lower()}-label.png"), self.depth(name)
        if color is None:
            raise InputError(f"the frame {name} has no colour image")
        return RgbdImage(
            depth,
            read_image(color, color=True),
            read_image(labels) if labels else np.zeros(depth.shape, np.uint8),
            self.K,
        )

    def arrivals(self) -> Iterator[Arrival]:
        for number, name in enumerate(self.names, 1):
            time = number / FOLDER_RATE
            try:
                depth = self.depth(name)
            except InputError as error:
                yield Arrival("error", error, time, name)
                continue
            colors = None
            with suppress(InputError):  # the frame goes on without colour, and says so
                colors = read_image(file, color=True) if (file := self._color_file(name)) else None
            for role, message in builders.camera_messages(builders.header(time), depth, self.K, colors).items():
                yield Arrival(role, message, time, name)

    def _color_file(self, name: str) -> Path | None:
        files = (self._files.get(f"{name.lower()}-color.{suffix}") for suffix in ("jpg", "jpeg", "png"))
        return next(filter(None, files), None)


def _read_camera(file: Path) -> dict[str, float]:
    content = read_whole(file, MAX_SETTINGS_BYTES)
    try:
        camera = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from error
    if not isinstance(camera, dict):
        raise InputError(f"{file} must hold an object with {', '.join(REQUIRED_KEYS)}")
    for key, value in camera.items():
        if key not in REQUIRED_KEYS + OPTIONAL_KEYS:
            raise unknown_choice(f"key in {file}:", key, REQUIRED_KEYS + OPTIONAL_KEYS)
        if type(value) not in (int, float) or not abs(value) < 1e6 or (value <= 0 and key not in ("cx", "cy")):
            raise InputError(f"{key} in {file} must be a positive number, not {value!r}")
    if missing := [key for key in REQUIRED_KEYS if key not in camera]:
        raise InputError(f"{file} lacks {', '.join(missing)}")
    return camera

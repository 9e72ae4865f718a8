"""A RealSense D435 as its driver starts it: wide depth, and finer, narrower colour from a lens beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array, rotation_of
from ortho_recognition.io.messages import builders
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at
from ortho_recognition.simulation.scenes import random_body, room, spread_out

DEPTH_FRAME, COLOR_FRAME = "camera_depth_optical_frame", "camera_color_optical_frame"
COLOR_FROM_DEPTH = np.eye(4)
COLOR_FROM_DEPTH[:3] = np.column_stack([rotation_of(np.array([0.002, -0.006, -0.005, 1])), [0.015, 0.0005, 0.0005]])
KINDS = ("mug", "bottle", "can", "carton", "ball", "jar", "cup", "cone")


@dataclass(frozen=True)
class UnregisteredImages:
    """One instant, through each lens. The colour lens's own depth is what perfect alignment would give."""

    depth: RgbdImage
    color: RgbdImage

    def messages(self, time: float) -> dict[str, Any]:
        """By role, with the depth last and in millimetres."""
        of_depth, of_color = builders.header(time, DEPTH_FRAME), builders.header(time, COLOR_FRAME)
        return {
            "color_info": builders.camera_info_message(of_color, self.color.K, *self.color.depth.shape),
            "color": builders.image_message(of_color, self.color.colors),
        } | builders.camera_messages(of_depth, np.round(1000 * self.depth.depth).astype(np.uint16), self.depth.K, None)


def static_transforms() -> Any:
    """The TFMessage that joins the two lenses."""
    poses = {COLOR_FRAME: np.eye(4), DEPTH_FRAME: COLOR_FROM_DEPTH}
    return builders.transform_message(builders.header(0, "camera_link"), poses)


def shoot(bodies: Sequence[Body], pose: Array, rng: Generator) -> UnregisteredImages:
    """`pose` takes the colour's optical frame to the world."""
    return UnregisteredImages(
        Kinect(pose @ COLOR_FROM_DEPTH, 848, 480, 425.0).shoot(bodies, rng),
        Kinect(pose, 1280, 720, 910.0).shoot(bodies, rng),
    )


def sweep(count: int, frames: int) -> list[UnregisteredImages]:
    """A hand-held pass around `count` objects that stand apart."""
    rng = np.random.default_rng(0)
    bodies = spread_out([random_body(KINDS[i % len(KINDS)], rng) for i in range(count)], rng) + room(rng)
    poses = (looking_at((0, 0, 0.05), 1.1, np.radians(48), np.radians(-98 + 0.4 * i)) for i in range(frames))
    return [shoot(bodies, pose, rng) for pose in poses]

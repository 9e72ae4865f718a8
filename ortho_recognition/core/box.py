"""An upright box around an object."""

from dataclasses import dataclass

import numpy as np

from ortho_recognition.core.arrays import Array, yaw_rotation


@dataclass(frozen=True)
class Box:
    """`pose` (4x4) takes the box's frame, z up and x along its length, to its parent's. Metres.

    A round object's box is centred on its axis. Its x points to its handle, if it has one.
    """

    pose: Array
    size: Array
    round: bool = False

    @property
    def centre(self) -> Array:
        return self.pose[:3, 3]

    def moved(self, transform: Array) -> "Box":
        return Box(transform @ self.pose, self.size, self.round)

    def distances(self, points: Array) -> Array:
        """Metres from (..., 3) points in the parent's frame, and 0 inside. A round object counts as a cylinder."""
        local = np.abs((points - self.centre) @ self.pose[:3, :3])
        x, y, z = (local[..., axis] for axis in range(3))
        length, width, height = self.size / 2
        if self.round and length == width:
            x, y = np.hypot(x, y), 0 * y
        return np.sqrt(np.maximum(x - length, 0) ** 2 + np.maximum(y - width, 0) ** 2 + np.maximum(z - height, 0) ** 2)

    def turned_like(self, earlier: "Box") -> "Box":
        """The same box, with whichever of its equivalent x axes is nearest to the earlier one's."""
        along, across = earlier.pose[:3, 0] @ self.pose[:3, :2]
        angle = float(np.arctan2(across, along))
        quarters = round(angle / (np.pi / 2))
        symmetric = self.round and self.size[0] == self.size[1]
        pose = self.pose.copy()
        pose[:3, :3] = pose[:3, :3] @ yaw_rotation(angle if symmetric else quarters * np.pi / 2)
        return Box(pose, self.size[[1, 0, 2]] if quarters % 2 else self.size, self.round)

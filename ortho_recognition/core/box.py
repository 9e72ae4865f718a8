"""An upright box around an object."""

from dataclasses import dataclass, field, replace

import numpy as np

from ortho_recognition.core.arrays import Array, yaw_rotation

TILT_DEVIATION = 0.02  # radians, of a measured surface's normal


@dataclass(frozen=True)
class Box:
    """`pose` (4x4) takes the box's frame, z up and x along its length, to its parent's. Metres.

    A round object's box is centred on its axis. Its x points to its handle, if it has one.

    Attributes:
        deviation: The standard deviation of the centre along each of the box's own axes.
        estimated: Depth missed the object, so the box is inferred from its outline and errs on the large side.
    """

    pose: Array
    size: Array
    round: bool = False
    deviation: Array = field(default_factory=lambda: np.zeros(3))
    estimated: bool = False

    @property
    def centre(self) -> Array:
        return self.pose[:3, 3]

    @property
    def covariance(self) -> Array:
        """6x6, of the centre and of turns about the parent's axes, as in geometry_msgs/PoseWithCovariance."""
        is_symmetric = self.round and self.size[0] == self.size[1]
        length = max(self.size[:2].max(), 1e-3)
        yaw = np.pi if is_symmetric else min(2 * self.deviation[:2].max() / length, np.pi / 4)
        turn = np.kron(np.eye(2), self.pose[:3, :3])
        return (turn * np.square([*self.deviation, TILT_DEVIATION, TILT_DEVIATION, yaw])) @ turn.T

    def moved(self, transform: Array) -> "Box":
        return replace(self, pose=transform @ self.pose)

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
        order = [1, 0, 2] if quarters % 2 else [0, 1, 2]
        return replace(self, pose=pose, size=self.size[order], deviation=self.deviation[order])

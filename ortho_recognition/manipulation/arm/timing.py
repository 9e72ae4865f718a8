"""Give a joint path its timing, within speed and acceleration limits."""

from dataclasses import dataclass

import numpy as np
import toppra

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError

FULL_SPEED, FULL_ACCELERATION = 1.0, 2.0  # rad/s and rad/s^2; the UR5e allows 3.14 rad/s
HEADROOM = 0.9  # the limits are only enforced at grid points
INTERVAL = 0.04  # seconds between the points of a trajectory
OFF_THE_PATH = 0.05  # radians


@dataclass(frozen=True)
class Trajectory:
    """From rest to rest: times (N,), then positions and velocities (N, 6)."""

    times: Array
    positions: Array
    velocities: Array

    def reversed(self) -> "Trajectory":
        return Trajectory(self.times[-1] - self.times[::-1], self.positions[::-1], -self.velocities[::-1])

    def ahead_of(self, joints: Array) -> Array:
        """The positions from the one nearest to `joints` on."""
        return self.positions[np.abs(self.positions - joints).sum(axis=1).argmin() :]

    def resumed(self, joints: Array, speed: float) -> "Trajectory":
        """The rest of it, for an arm that has stopped at `joints`. Raises RefusalError if those are off its path."""
        ahead = self.ahead_of(joints)
        if np.abs(ahead[0] - joints).max() > OFF_THE_PATH:
            raise RefusalError("the arm has left its path")
        between = [row for row in ahead[-2::-2][::-1] if min(np.abs(row - [joints, ahead[-1]]).max(axis=1)) > 0.02]
        path = np.array([joints, *between, ahead[-1]])
        if np.abs(path - joints).max() < 1e-3:
            return Trajectory(np.array([0, INTERVAL]), path, np.zeros_like(path))
        return timed(path, speed)


def timed(path: Array, speed: float) -> Trajectory:
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1) + 1e-6))
    limits = [
        toppra.constraint.JointVelocityConstraint(np.full(6, HEADROOM * speed * FULL_SPEED)),
        toppra.constraint.JointAccelerationConstraint(np.full(6, HEADROOM * speed * FULL_ACCELERATION)),
    ]
    spline = toppra.SplineInterpolator(lengths / lengths[-1], path)
    grid = np.linspace(0, 1, max(2 * len(path), 40))
    motion = toppra.algorithm.TOPPRA(limits, spline, grid, parametrizer="ParametrizeConstAccel").compute_trajectory()
    if motion is None:
        raise RefusalError("a path could not be timed within the joints' limits")
    times = np.linspace(0, motion.duration, int(motion.duration / INTERVAL) + 2)
    velocities = motion(times, 1)
    velocities[[0, -1]] = 0  # controllers refuse a last point that still moves, by however little
    return Trajectory(times, motion(times), velocities)

"""A box outside which nothing counts."""

from dataclasses import dataclass, field

import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.core.errors import InputError


@dataclass(frozen=True)
class Workspace:
    """Limits in metres along the axes of any frame; `from_sensor` takes the sensor's points into that frame."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    from_sensor: Array = field(default_factory=lambda: np.eye(4))

    def __post_init__(self) -> None:
        if len(self.low) != 3 or len(self.high) != 3 or not np.less(self.low, self.high).all():
            raise InputError(
                f"a workspace needs three lower limits under three upper ones, not {self.low} to {self.high}"
            )

    def contains(self, points: Array, margin: float = 0.0) -> Array:
        local = transformed(self.from_sensor, points)
        return np.asarray(((local > np.subtract(self.low, margin)) & (local < np.add(self.high, margin))).all(axis=-1))

"""A depth image with what belongs to it."""

from dataclasses import dataclass

import ortho_recognition
from ortho_recognition.arrays import Array


@dataclass(frozen=True)
class Shot:
    """Depth in float32 metres, RGB, true instance labels (0 is background), and the 3x3 intrinsics."""

    depth: Array
    colors: Array
    labels: Array
    K: Array

    def frame(self) -> "ortho_recognition.Frame":
        # By its lazy name, so that replaying a folder does not load Numba.
        return ortho_recognition.Frame.from_depth(self.depth, self.K, self.colors)

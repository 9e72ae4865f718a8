"""A depth image with what belongs to it."""

from dataclasses import dataclass

from ortho_recognition.arrays import Array
from ortho_recognition.perception.frame import Frame


@dataclass(frozen=True)
class Shot:
    """Depth in float32 metres, RGB, true instance labels (0 is background), and the 3x3 intrinsics."""

    depth: Array
    colors: Array
    labels: Array
    K: Array

    def frame(self) -> Frame:
        return Frame.from_depth(self.depth, self.K, self.colors)

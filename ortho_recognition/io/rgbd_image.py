"""A depth image with what belongs to it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ortho_recognition.core.arrays import Array

if TYPE_CHECKING:
    from ortho_recognition.perception.frame import Frame


@dataclass(frozen=True)
class RgbdImage:
    """Depth in float32 metres, RGB, true instance labels (0 is background), and the 3x3 intrinsics."""

    depth: Array
    colors: Array
    labels: Array
    K: Array

    def frame(self) -> "Frame":
        # Imported late, so that replaying a folder does not load Numba.
        from ortho_recognition.perception.frame import Frame

        return Frame.from_depth(self.depth, self.K, self.colors)

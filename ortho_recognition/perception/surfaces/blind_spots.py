"""Places on the table that return no depth, which is all that a depth camera sees of glass or of black things."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.surfaces.outlines import Surface

NARROWEST = 0.04  # radians; the projector's shadows are narrower


def count_blind_spots(frame: Frame, table: Surface, explained: list[Array]) -> int:
    """`explained` holds the cells of objects that were found without depth."""
    # Stray points in such a hole are specks, which the median takes away.
    missing = cv2.medianBlur((frame.grid[..., 2] == 0).astype(np.uint8), 5)
    for cells in explained:
        missing.flat[cells] = 0
    side = int(NARROWEST * frame.K[0, 0]) | 1
    _, _, _, centres = cv2.connectedComponentsWithStats(cv2.erode(missing, np.ones((side, side), np.uint8)))
    rays = np.column_stack([centres[1:], np.ones(len(centres) - 1)]) @ np.linalg.inv(frame.K).T
    falling = rays[rays @ table.up < 0]
    on_table = transformed(table.from_optical, falling * (-table.from_optical[2, 3] / (falling @ table.up))[:, None])
    return int(np.count_nonzero(table.beyond(on_table) < 0))

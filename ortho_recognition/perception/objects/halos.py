"""Stereo cameras smear an object's depth over the surface around it. Colour shows where the object really ends."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.perception.surfaces.backdrop import UNLIKE

WIDEST_HALO = 5  # cells
MARGIN = 4  # cells
_WINDOW = np.ones((2 * WIDEST_HALO + 1,) * 2, np.uint8)


def find_halos(raised: Array, unlike: Array) -> Array:
    """Raised cells of the surface's own colour that lie between a thing of another colour and the open.

    Args:
        raised: The grid's mask of the foreground.
        unlike: Each cell's deviations from the surface's colour.
    """
    halos = np.zeros(raised.shape, bool)
    left, top, width, height = cv2.boundingRect(raised.view(np.uint8))
    window = np.s_[max(top - MARGIN, 0) : top + height + MARGIN, max(left - MARGIN, 0) : left + width + MARGIN]
    halos[window] = _halos(raised[window], unlike[window])
    return halos


def _halos(raised: Array, unlike: Array) -> Array:
    like = unlike < UNLIKE
    distinct = cv2.erode((raised & (unlike > 1.5 * UNLIKE)).view(np.uint8), np.ones((2, 2), np.uint8))
    suspect: Array = raised & like & cv2.dilate(distinct, _WINDOW).view(bool)
    # What is too thick for a halo is a part of the object that happens to have the surface's colour.
    thick = cv2.morphologyEx((raised & like).view(np.uint8), cv2.MORPH_OPEN, _WINDOW[:7, :7])
    suspect &= ~cv2.dilate(thick, _WINDOW[:5, :5]).view(bool)
    reached = (~raised & like).view(np.uint8)
    for _ in range(WIDEST_HALO):
        reached |= cv2.dilate(reached, _WINDOW[:3, :3]) & suspect
    return (reached & suspect).view(bool)

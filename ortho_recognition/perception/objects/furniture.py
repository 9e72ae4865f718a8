"""What stands on a lower surface only to hold up a higher one."""

from ortho_recognition.core.arrays import transformed
from ortho_recognition.perception.scene import Segment
from ortho_recognition.perception.surfaces.outlines import Surface

BESIDE = 0.08  # metres outside an outline, which glare may cut short
AT_THE_EDGE = 0.03  # metres inside it
THICKEST = 0.15  # metres
SLENDER = 4  # height over width
REACHING = 0.09  # metres under a surface: its board and its apron
PARTLY_HIDDEN = 0.03  # share of an outline


def is_leg(segment: Segment, lower: Surface, higher: Surface) -> bool:
    """A leg is under a surface, and is slender, or runs up to it or out of sight behind it.

    So may things on a shelf, so over anything but the floor a leg must also be thin and stand at the edge.
    """
    box = segment.box
    centre = transformed(higher.from_optical @ higher.sensor_from_optical.T, box.centre)
    beyond, top = higher.beyond(centre), centre[2] + box.size[2] / 2
    if top > AT_THE_EDGE or (box.size[:2].max() > THICKEST and not lower.is_floor):
        return False
    is_slender = box.size[2] > SLENDER * box.size[:2].min()
    if beyond > BESIDE * (3 if is_slender else 1) or (beyond < -AT_THE_EDGE and not lower.is_floor):
        return False
    return bool(is_slender or top > -REACHING or segment.signature.hidden > PARTLY_HIDDEN)

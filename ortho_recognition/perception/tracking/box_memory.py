"""A box improves as the camera moves: each side is kept from the view that showed it best."""

from dataclasses import replace

import numpy as np

from ortho_recognition.core.box import Box

SAME_YAW = np.cos(np.radians(20))
SAME_SIZE = 0.012  # metres
DOUBT = 20  # deviations of the centre, by which an unseen back may reach farther
SURER = 0.75  # ratio of deviations


def refined(box: Box, earlier: Box) -> Box:
    """`box`, grown along each axis on which the earlier one was surer and larger. It still holds all that is seen."""
    box = box.turned_like(earlier)
    if box.estimated or earlier.estimated or box.pose[:3, 0] @ earlier.pose[:3, 0] < SAME_YAW:
        return box
    growth = earlier.size - box.size
    kept = (earlier.deviation < SURER * box.deviation) & (growth > 0)
    # A difference that this view's doubt does not explain means that the object has been turned over, or was miscut.
    if not kept.any() or (np.abs(growth) > SAME_SIZE + DOUBT * box.deviation * kept).any():
        return box
    slack = np.where(kept, growth, 0) / 2
    pose = box.pose.copy()
    pose[:3, 3] += pose[:3, :3] @ np.clip((earlier.centre - box.centre) @ pose[:3, :3], -slack, slack)
    deviation = np.where(kept, earlier.deviation, box.deviation)
    is_round = box.round and bool(slack[:2].max() < SAME_SIZE / 4)
    size = box.size + 2 * slack
    if is_round and box.size[0] == box.size[1]:
        size[:2] = size[:2].max()
    return replace(box, pose=pose, size=size, round=is_round, deviation=deviation)

"""Small pictures by which a person knows an object or a lesson."""

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.recognition.views.projection import VIEW_NAMES, three_views

VIEW_SIZE = 96


def view_strip(cloud: ObjectCloud) -> Array:
    """The top, front and side views next to each other, in grey. A photo has none, and gives a black strip."""
    if cloud.is_photo:
        return np.zeros((VIEW_SIZE, len(VIEW_NAMES) * VIEW_SIZE), np.uint8)
    return np.hstack(list(three_views(cloud, VIEW_SIZE)))


def thumbnail(cloud: ObjectCloud) -> Array:
    """The colour crop, or else the front view, at most VIEW_SIZE pixels a side."""
    if cloud.crop is None:
        return three_views(cloud, VIEW_SIZE)[VIEW_NAMES.index("front")]
    zoom = min(VIEW_SIZE / max(cloud.crop.shape[:2]), 1)
    size = [max(round(zoom * side), 1) for side in cloud.crop.shape[1::-1]]
    return cv2.resize(cloud.crop, size, interpolation=cv2.INTER_AREA)

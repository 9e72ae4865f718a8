"""Small pictures by which a person knows an object or a lesson."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.recognition.views.projection import VIEW_NAMES, three_views

VIEW_SIZE = 96


def view_strip(cloud: ObjectCloud) -> Array:
    """The top, front and side views next to each other, in grey."""
    return np.hstack(list(three_views(cloud, VIEW_SIZE)))


def thumbnail(cloud: ObjectCloud) -> Array:
    return cloud.crop if cloud.crop is not None else three_views(cloud, VIEW_SIZE)[VIEW_NAMES.index("front")]

"""The papers' encoders: a network over the three orthographic views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.recognition.views.projection import mirrored_views, three_views

BLUR = 2 / 128  # of a view's side

POOLINGS: dict[str, Callable[[Array], Array]] = {
    "max": lambda per_view: per_view.max(axis=1),
    "average": lambda per_view: per_view.mean(axis=1),
    "concatenate": lambda per_view: per_view.reshape(len(per_view), -1),
}


@dataclass
class EachViewEncoder:
    """OrthographicNet's layout: one pass for each view, then pooling over the three."""

    key: str
    network: Callable[[Array], Array]
    view_size: int
    pooling: str

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        return POOLINGS[self.pooling](self.per_view(clouds))

    def per_view(self, clouds: Sequence[ObjectCloud]) -> Array:
        views = np.concatenate([three_views(cloud, self.view_size) for cloud in clouds])
        return self.network(views[:, None]).reshape(len(clouds), 3, -1)


class MirroredViewsEncoder(EachViewEncoder):
    """Each view's mean and spread over the object's mirror images, since like objects often skew opposite ways."""

    def per_view(self, clouds: Sequence[ObjectCloud]) -> Array:
        views = np.stack([mirrored_views(cloud, self.view_size) for cloud in clouds])
        codes = self.network(views.reshape(-1, 1, *views.shape[3:])).reshape(*views.shape[:3], -1)
        return np.concatenate([codes.mean(axis=1), codes.std(axis=1)], axis=2)


@dataclass
class StackedViewsEncoder:
    """3D_DEN's layout: the three grey views are the channels of one image."""

    key: str
    network: Callable[[Array], Array]
    view_size: int

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        return self.network(np.stack([self.views(cloud) for cloud in clouds]))

    def views(self, cloud: ObjectCloud) -> Array:
        return three_views(cloud, self.view_size)


class BlurredStackEncoder(StackedViewsEncoder):
    """For a network trained on photographs, which takes the hard rims of the points' discs for texture."""

    def __init__(self, key: str, network: Callable[[Array], Array], view_size: int) -> None:
        super().__init__(f"{key} blurred", network, view_size)

    def views(self, cloud: ObjectCloud) -> Array:
        return blurred(super().views(cloud))


def blurred(views: Array) -> Array:
    return np.stack([cv2.GaussianBlur(view, (0, 0), BLUR * len(view)) for view in views])

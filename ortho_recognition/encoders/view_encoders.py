"""The papers' encoders: a network over the three orthographic views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ortho_recognition.arrays import Array
from ortho_recognition.cloud import ObjectCloud
from ortho_recognition.views.projection import three_views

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
    evened: bool

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        views = np.concatenate([three_views(cloud, self.view_size, self.evened) for cloud in clouds])
        return POOLINGS[self.pooling](self.network(views[:, None]).reshape(len(clouds), 3, -1))


@dataclass
class StackedViewsEncoder:
    """3D_DEN's layout: the three grey views are the channels of one image."""

    key: str
    network: Callable[[Array], Array]
    view_size: int

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        return self.network(np.stack([three_views(cloud, self.view_size) for cloud in clouds]))

"""What perception hands to recognition for a tracked object."""

from typing import NamedTuple

from ortho_recognition.core.cloud import ObjectCloud

RECENT_VIEWS = 4  # that recognition keeps of each object


class NewView(NamedTuple):
    """A view that `supersedes` is clearer than the object's earlier ones, which are dropped."""

    object_id: int
    cloud: ObjectCloud
    supersedes: bool = False

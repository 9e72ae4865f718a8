"""Which of the tracked objects a name asks for."""

from collections.abc import Iterable

from ortho_recognition.core.category import category_name, same_category
from ortho_recognition.perception.perceiver import TrackedObject


def objects_named(category: str, objects: Iterable[TrackedObject]) -> list[TrackedObject]:
    """Best first: those that can be grasped and whose boxes are measured, and among equals the surest."""
    name = category_name(category)
    named = [obj for obj in objects if same_category(obj.category, name)]
    return sorted(named, key=lambda obj: (bool(obj.problem), obj.box.estimated, -obj.confidence, obj.id))

"""What the perception node knows at one moment, and its parts as messages."""

from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import Point32, Polygon
from std_msgs.msg import Header

from ortho_recognition.msg import Surface, TableObject
from ortho_recognition.perception.perceiver import Percept, TrackedObject
from ortho_recognition.perception.tracking.surface_ids import TrackedSurface
from ortho_recognition.ros.conversions import pose_message, vector


@dataclass(frozen=True)
class Sight:
    """The latest frame with the latest labels. While no frame is current, `percept` is None and `problem` says why."""

    header: Header
    percept: Percept | None
    objects: list[TrackedObject]
    hidden: list[TrackedObject]
    problem: str
    warnings: list[str]

    @property
    def surfaces(self) -> list[TrackedSurface]:
        return self.percept.surfaces if self.percept else []


def table_object(obj: TrackedObject) -> Any:
    return TableObject(
        id=obj.id,
        category=obj.category or "",
        confidence=float(obj.confidence),
        pose=pose_message(obj.box.pose),
        size=vector(obj.box.size),
        round=bool(obj.box.round),
        estimated=obj.box.estimated,
        deviation=vector(obj.box.deviation),
        surface=obj.surface,
        state=TableObject.HIDDEN if obj.hidden else TableObject.ESTIMATED if obj.box.estimated else TableObject.SEEN,
        problem=obj.problem,
    )


def surface_message(surface: TrackedSurface) -> Any:
    outline = Polygon(points=[Point32(x=x, y=y) for x, y in surface.outline.tolist()])
    return Surface(id=surface.id, pose=pose_message(surface.pose), outline=outline, floor=surface.is_floor)

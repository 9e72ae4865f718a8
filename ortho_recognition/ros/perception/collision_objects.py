"""Keep MoveIt's planning scene in step with the surfaces and the objects.

Its monitor takes one CollisionObject a message, keeps only ten that it has not read, and gets nothing that was sent
before it subscribed. So changes go out a few at a time, and a new subscriber is sent everything.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose
from moveit_msgs.msg import CollisionObject
from rclpy.duration import Duration
from rclpy.node import Node
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive
from std_msgs.msg import Header

from ortho_recognition.core.arrays import Array, transformed
from ortho_recognition.perception.perceiver import TrackedObject
from ortho_recognition.perception.tracking.surface_ids import TrackedSurface
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import pose_message, vector
from ortho_recognition.ros.perception.object_outputs import publisher
from ortho_recognition.ros.perception.sight import Sight

INTERVAL = 0.1  # seconds
BATCH = 8
LINGER = 0.5  # seconds for which a thing may be missing before it is removed
TOLERANCE = 0.005  # metres
EDGE_TOLERANCE = 0.03  # of a surface's outline, which is rougher
THICKNESS = 0.02  # of a surface's slab, under its top
ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


@dataclass(frozen=True)
class Solid:
    """An upright prism. `corners` is (2N, 3), the top's and then the bottom's, in the frame of `pose`."""

    pose: Array
    corners: Array
    side_tolerance: float
    category: str = ""
    primitive: tuple[int, list[float]] | None = None

    def is_like(self, sent: "Solid") -> bool:
        """Whether it reaches as far as the one that was sent, all around, up and down."""
        now = transformed(np.linalg.inv(sent.pose) @ self.pose, self.corners)
        sides = (now[:, :2] @ CIRCLE.T).max(axis=0) - (sent.corners[:, :2] @ CIRCLE.T).max(axis=0)
        heights = now[:, 2].reshape(2, -1) - sent.corners[[0, -1], 2:]
        is_in_place = np.abs(sides).max() < self.side_tolerance and np.abs(heights).max() < TOLERANCE
        return self.category == sent.category and bool(is_in_place)


class CollisionObjects:
    """While no frame is current, the planning scene stays as it is: what is not seen has not gone."""

    def __init__(self, node: Node, topic: str, look: Callable[[], Sight]) -> None:
        self._node, self._look, self._publisher = node, look, publisher(node, CollisionObject, topic, 100)
        self._listeners: set[bytes] = set()
        self._sent: dict[str, Solid] = {}  # the longest unchanged first
        self._owed: set[str] = set()
        self._last_seen: dict[str, float] = {}
        self._header, self._stopping = Header(), False
        every(node, INTERVAL, self._update)

    def stop(self) -> bool:
        """True once all is removed. The next run has other ids, so nothing else would remove it."""
        self._stopping = True
        if self._sent and self._publisher.get_subscription_count():
            return False
        self._publisher.wait_for_all_acked(Duration(seconds=0.5))
        return True

    def _update(self) -> None:
        if not self._publisher.get_subscription_count():
            self._listeners = set()
            return
        self._greet_listeners()
        sight, now = self._look(), time.monotonic()
        if self._stopping:
            wanted, gone = {}, list(self._sent)
        elif sight.percept is None or not sight.percept.scene.frame.grid.any():
            wanted, gone = dict(self._sent), []
        else:
            self._header, wanted = sight.header, _solids(sight)
            self._last_seen = {name: self._last_seen[name] for name in self._sent} | dict.fromkeys(wanted, now)
            gone = [name for name in self._sent if now - self._last_seen[name] > LINGER]
        self._owed &= self._sent.keys()
        new = [name for name in wanted if name not in self._sent]
        changed = [
            n for n, sent in self._sent.items() if n in wanted and (n in self._owed or not wanted[n].is_like(sent))
        ]
        for name in [*new, *gone, *changed][:BATCH]:
            self._sent.pop(name, None)
            self._owed.discard(name)
            if name in wanted:
                self._sent[name] = wanted[name]
            self._publisher.publish(_message(self._header, name, wanted.get(name)))

    def _greet_listeners(self) -> None:
        found = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        listeners = {bytes(each.endpoint_gid) for each in found}
        if listeners - self._listeners:
            self._owed = set(self._sent)
        self._listeners = listeners


def _solids(sight: Sight) -> dict[str, Solid]:
    surfaces = {f"surface_{each.id}": _slab(each) for each in sight.surfaces if len(each.outline) > 2}
    return surfaces | {f"object_{obj.id}": _body(obj) for obj in (*sight.objects, *sight.hidden)}


def _slab(surface: TrackedSurface) -> Solid:
    return Solid(surface.pose, _prism(surface.outline, 0.0, -THICKNESS), EDGE_TOLERANCE)


def _body(obj: TrackedObject) -> Solid:
    length, width, height = obj.box.size.tolist()
    if obj.box.round and length == width:
        footprint, primitive = CIRCLE, (SolidPrimitive.CYLINDER, [height, width / 2])
    else:
        footprint, primitive = SQUARE, (SolidPrimitive.BOX, [length, width, height])
    corners = _prism(footprint * (length / 2, width / 2), height / 2, -height / 2)
    return Solid(obj.box.pose, corners, TOLERANCE, obj.category or "", primitive)


def _prism(footprint: Array, top: float, bottom: float) -> Array:
    return np.vstack([np.column_stack([footprint, np.full(len(footprint), z)]) for z in (top, bottom)])


def _message(header: Header, name: str, solid: Solid | None) -> Any:
    """MoveIt's ADD replaces an object of the same id."""
    if solid is None:
        return CollisionObject(header=header, id=name, operation=CollisionObject.REMOVE)
    message = CollisionObject(header=header, id=name, pose=pose_message(solid.pose), operation=CollisionObject.ADD)
    message.type.key = solid.category
    if solid.primitive is None:
        message.meshes, message.mesh_poses = [_mesh(solid.corners)], [Pose()]
    else:
        kind, dimensions = solid.primitive
        message.primitives, message.primitive_poses = [SolidPrimitive(type=kind, dimensions=dimensions)], [Pose()]
    return message


def _mesh(corners: Array) -> Any:
    """A convex prism's closed skin, wound so that it faces outwards."""
    n = len(corners) // 2
    ends = [face for i in range(1, n - 1) for face in ((0, i, i + 1), (n, n + i + 1, n + i))]
    sides = [face for i in range(n) for j in [(i + 1) % n] for face in ((i, n + i, n + j), (i, n + j, j))]
    triangles = [MeshTriangle(vertex_indices=list(face)) for face in ends + sides]
    return Mesh(triangles=triangles, vertices=[vector(corner, Point) for corner in corners])

"""The task's camera: the perception node's objects and depth, in the arm's base frame."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.box import Box
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.core.transforms import TransformTree, seconds
from ortho_recognition.io.messages.images import decode_depth
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.drink.survey import Sight
from ortho_recognition.manipulation.drink.tabletop import SeenObject
from ortho_recognition.msg import DepthGrid, ObjectArray
from ortho_recognition.ros.callbacks import every
from ortho_recognition.ros.conversions import pose_matrix, xyz
from ortho_recognition.ros.tf import listen_to_tf

PATIENCE, LONGEST_WAIT = 4.0, 60.0  # seconds for a new frame: on the node's clock, which may be simulated, and in all
KEPT = 8  # grids, which wait for the objects of their frame


class CameraInput:
    """Its calls block, so they belong on another thread than the one that spins the node."""

    def __init__(self, node: Node, base_frame: str) -> None:
        self._node, self._base_frame, self.transforms = node, base_frame, TransformTree()
        self._objects: Any = None
        self._grids: list[Any] = []
        self._latest: tuple[Any, DepthView | None] = (None, None)
        self._subscription: Any = None
        self._watching = False
        listen_to_tf(node, self.transforms)
        node.create_subscription(ObjectArray, "objects", lambda message: setattr(self, "_objects", message), 1)
        every(node, 0.1, self._follow_activity)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Depth is large, and perception only sends it while it is subscribed to."""
        self._grids, self._watching = [], True
        try:
            yield
        finally:
            self._watching = False

    def look(self) -> Sight:
        """From a frame that comes after this call."""
        objects, grid = self._wait_for_frame_after(self._objects)
        to_base = self._to_base(grid)
        seen = [_seen(obj, to_base, obj.problem) for obj in objects.objects]
        hidden = [_seen(obj, to_base, "been hidden from view") for obj in objects.hidden]
        return Sight(self._view(grid), seen + hidden)

    def latest(self) -> DepthView | None:
        if (grid := next(reversed(self._grids), None)) is not self._latest[0]:
            self._latest = grid, grid and self._view(grid)
        return self._latest[1]

    def _to_base(self, grid: Any) -> Array:
        return self.transforms.lookup(self._base_frame, grid.header.frame_id, seconds(grid.header.stamp))

    def _view(self, grid: Any) -> DepthView:
        pose = self._to_base(grid) @ pose_matrix(grid.camera)
        return DepthView(decode_depth(grid.depth), np.reshape(grid.k, (3, 3)), pose, seconds(grid.header.stamp))

    def _wait_for_frame_after(self, earlier: Any) -> tuple[Any, Any]:
        clock, start = self._node.get_clock(), time.monotonic()
        deadline = clock.now() + Duration(seconds=PATIENCE)
        while (waited := time.monotonic() - start) < PATIENCE or (clock.now() < deadline and waited < LONGEST_WAIT):
            objects = self._objects
            if objects is not None and (earlier is None or objects.header.stamp != earlier.header.stamp):
                for grid in (grid for grid in self._grids if grid.header == objects.header):
                    return objects, grid
            time.sleep(0.01)
        reason = self._objects.problem if self._objects is not None else "the perception node is not running"
        raise RefusalError(f"perception is stale: {reason or f'no new frame in {PATIENCE:g} s'}")

    def _follow_activity(self) -> None:
        if self._watching and self._subscription is None:
            self._subscription = self._node.create_subscription(
                DepthGrid, "depth_grid", lambda grid: setattr(self, "_grids", [*self._grids[1 - KEPT :], grid]), 1
            )
        elif not self._watching and self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None


def _seen(obj: Any, to_base: Array, problem: str) -> SeenObject:
    box = Box(to_base @ pose_matrix(obj.pose), xyz(obj.size), obj.round, xyz(obj.deviation), obj.estimated)
    return SeenObject(obj.id, obj.category, obj.confidence, box, problem)

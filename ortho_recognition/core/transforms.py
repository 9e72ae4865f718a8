"""One transform tree, for live TF and for bags."""

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array, rotation_of
from ortho_recognition.core.errors import InputError

HISTORY = 10.0  # seconds
MAX_SAMPLES = 5000


class TransformError(InputError):
    """Two frames are not connected at the time asked for."""


@dataclass
class _Link:
    parent: str
    static: bool
    times: deque[float] = field(default_factory=lambda: deque(maxlen=MAX_SAMPLES))
    samples: deque[Array] = field(default_factory=lambda: deque(maxlen=MAX_SAMPLES))


def seconds(stamp: Any) -> float:
    """Of a builtin_interfaces/Time."""
    return float(stamp.sec + 1e-9 * stamp.nanosec)


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add_message(self, message: Any, static: bool) -> None:
        """Take a tf2_msgs/TFMessage. Transforms that are not finite, or not rotations, are dropped."""
        for stamped in message.transforms:
            move, turn = stamped.transform.translation, stamped.transform.rotation
            sample = np.array([move.x, move.y, move.z, turn.x, turn.y, turn.z, turn.w])
            time = None if static else seconds(stamped.header.stamp)
            self.add(stamped.header.frame_id, stamped.child_frame_id, time, sample)

    def add(self, parent: str, child: str, time: float | None, sample: Array) -> None:
        """`sample` is the child's pose in the parent: x, y, z, then a quaternion x, y, z, w. No time means static."""
        if not (np.abs(sample) < 1e9).all() or np.abs(sample[3:]).max() < 0.1:
            return
        parent, child = parent.lstrip("/"), child.lstrip("/")
        link = self._links.get(child)
        jumped_back = link is not None and time is not None and link.times and time < link.times[-1] - 1.0
        if link is None or link.parent != parent or time is None or link.static or jumped_back:
            link = self._links[child] = _Link(parent, static=time is None)
        if not link.times or (time or 0.0) > link.times[-1]:
            link.times.append(time or 0.0)
            link.samples.append(sample)
        while link.times[0] < link.times[-1] - HISTORY:
            link.times.popleft()
            link.samples.popleft()

    def drop_after(self, time: float) -> None:
        """For when the clock has jumped back to `time`: forget links whose history lies wholly ahead of it."""
        self._links = {child: link for child, link in self._links.items() if link.static or link.times[0] <= time + 1.0}

    def connects(self, first: str, second: str) -> bool:
        """At any time."""
        return not set(self._ancestry(first)).isdisjoint(self._ancestry(second))

    def lookup(self, target: str, source: str, time: float) -> Array:
        """The 4x4 transform that takes points in `source` to `target`. It never extrapolates."""
        from_source, from_target = self._ancestry(source), self._ancestry(target)
        shared = next((frame for frame in from_source if frame in from_target), None)
        if shared is None:
            known = sorted({*self._links, *(link.parent for link in self._links.values())})
            raise TransformError(
                f"no transform from {source!r} to {target!r}; TF knows: {', '.join(known[:30]) or 'nothing'}"
            )
        return np.linalg.inv(self._chain(from_target, shared, time)) @ self._chain(from_source, shared, time)

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while frames[-1] in self._links and self._links[frames[-1]].parent not in frames:
            frames.append(self._links[frames[-1]].parent)
        return frames

    def _chain(self, ancestry: list[str], top: str, time: float) -> Array:
        transform = np.eye(4)
        for frame in ancestry[: ancestry.index(top)]:
            sample, step = self._sample(frame, time), np.eye(4)
            step[:3, :3], step[:3, 3] = rotation_of(sample[3:]), sample[:3]
            transform = step @ transform
        return transform

    def _sample(self, frame: str, time: float) -> Array:
        link = self._links[frame]
        if link.static:
            return link.samples[0]
        if not link.times[0] <= time <= link.times[-1]:
            raise TransformError(
                f"the transform from {frame!r} to {link.parent!r} is known from {link.times[0]:.3f} s "
                f"to {link.times[-1]:.3f} s, but the frame is stamped {time:.3f} s"
            )
        later = bisect_left(link.times, time)
        if link.times[later] == time:
            return link.samples[later]
        share = (time - link.times[later - 1]) / (link.times[later] - link.times[later - 1])
        first, second = link.samples[later - 1], link.samples[later].copy()
        if first[3:] @ second[3:] < 0:
            second[3:] *= -1
        return first + share * (second - first)

"""Keep a learner's lessons equal to the memory's, within a budget."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import StorageError
from ortho_recognition.recognition.encoders.base import Encoder
from ortho_recognition.recognition.learners.base import Key, Learner
from ortho_recognition.recognition.memory.cache import Cache
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.recognition.rejections import Rejections

BATCH = 256


class Group(NamedTuple):
    """A category's lessons, or its rejections."""

    category: str
    rejection: bool


def quota(sizes: Sequence[int], budget: int) -> int:
    """The most lessons that any category may have active, so that all fit the budget. Each keeps at least one."""
    ordered = np.sort(np.asarray(sizes, int))
    if ordered.sum() <= budget:
        return budget
    # If the i smallest are kept whole, the others share what they leave.
    shares = (budget - np.cumsum(ordered) + ordered) // np.arange(len(ordered), 0, -1)
    return max(int(shares[np.argmax(shares < ordered)]), 1)


class ActiveLessons:
    """Which lessons are active follows from the stored ones alone: see `quota` and `Memory.ranked_digests`.

    A lesson whose features are not cached is `waiting`, until its view has gone through `next_views` and `take`.
    One whose view is `damaged` stays inactive, as does a photo under an encoder that takes none.
    """

    def __init__(self, memory: Memory, encoder: Encoder, learner: Learner, budget: int) -> None:
        self._memory, self._learner, self._budget = memory, learner, budget
        self.takes_photos: bool = getattr(encoder, "takes_photos", False)
        self.features, self.rejections = Cache(memory.database, encoder.key), Rejections(learner)
        self.waiting: dict[bytes, set[Group]] = {}
        self.damaged: set[bytes] = set()
        self._active: dict[Group, set[bytes]] = defaultdict(set)
        self._sizes: dict[str, int] = {}
        self._quota = budget
        self._foreign_writes: int | None = None

    def synchronise(self) -> bool:
        """Take in what this process or any other has changed. True if there was anything."""
        memory = self._memory
        with memory.database.transaction():
            foreign_writes, changed = memory.database.foreign_writes(), set(memory.touched)
            if foreign_writes != self._foreign_writes:
                changed.update(self._sizes, memory.counts(), memory.counts(rejections=True))
            wanted = self._wanted(changed) if changed else {}
        self._select(wanted)
        memory.touched.clear()
        self._foreign_writes = foreign_writes
        return bool(changed)

    def recheck_everything(self) -> None:
        """Have the next `synchronise` look at every category."""
        self._foreign_writes = None

    def next_views(self, count: int) -> list[ObjectCloud]:
        """Some of those that are waiting to be encoded."""
        with self._memory.database.transaction():
            views = {digest: self._memory.readable_cloud(digest) for digest in islice(self.waiting, count)}
        for digest in (digest for digest, view in views.items() if view is None):
            del self.waiting[digest]
            if digest not in self.damaged:
                self.damaged.add(digest)
                logging.getLogger(__name__).warning("a lesson's view is damaged: `ortho memory check` says which")
        return [view for view in views.values() if view is not None]

    def take(self, views: Sequence[ObjectCloud], features: Array) -> None:
        with suppress(StorageError):  # a read-only memory still answers
            self.features.put_features(views, features)
        self._activate({view.digest: row for view, row in zip(views, features, strict=True)})

    def _wanted(self, changed: set[str]) -> dict[Group, list[bytes]]:
        def digests(category: str, rejections: bool = False) -> list[bytes]:
            return self._memory.ranked_digests(category, rejections, self.takes_photos)

        ranked = {category: digests(category) for category in changed}
        self._sizes.update((category, len(found)) for category, found in ranked.items())
        limit = quota(list(self._sizes.values()), self._budget)
        if limit != self._quota:
            capped = [name for name, size in self._sizes.items() if size > min(limit, self._quota)]
            ranked.update((name, digests(name)) for name in capped if name not in ranked)
        self._quota = limit
        lessons = {Group(category, False): found[:limit] for category, found in ranked.items()}
        return lessons | {Group(category, True): digests(category, True) for category in changed}

    def _select(self, wanted: dict[Group, list[bytes]]) -> None:
        if not wanted:
            return
        self.waiting = {digest: left for digest, groups in self.waiting.items() if (left := groups.difference(wanted))}
        missing = []
        for group, digests in sorted(wanted.items()):
            active = self._active[group]
            self._holder(group).remove(Key(group.category, digest) for digest in sorted(active.difference(digests)))
            active.intersection_update(digests)
            missing += [(rank, digest, group) for rank, digest in enumerate(digests) if digest not in active]
        # By rank, so that while a large memory is encoded every category is soon known a little.
        for _, digest, group in sorted(missing):
            self.waiting.setdefault(digest, set()).add(group)
        for start in range(0, len(missing), BATCH):
            with self._memory.database.transaction():
                cached = {digest: self.features.get_features(digest) for _, digest, _ in missing[start : start + BATCH]}
            self._activate({digest: row for digest, row in cached.items() if row is not None})

    def _activate(self, features: dict[bytes, Array]) -> None:
        found = [(group, digest) for digest in features for group in sorted(self.waiting.pop(digest, ()))]
        for holder in (self._learner, self.rejections):
            if keys := [Key(group.category, digest) for group, digest in found if self._holder(group) is holder]:
                holder.add(keys, np.stack([features[key.digest] for key in keys]))
        for group, digest in found:
            self._active[group].add(digest)
        self.damaged.difference_update(features)

    def _holder(self, group: Group) -> Learner | Rejections:
        return self.rejections if group.rejection else self._learner

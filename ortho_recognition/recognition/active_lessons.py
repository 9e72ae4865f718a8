"""Keep a learner's lessons equal to the memory's, within a budget."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import StorageError
from ortho_recognition.recognition.encoders.base import Encoder
from ortho_recognition.recognition.learners.base import Key, Learner
from ortho_recognition.recognition.memory.cache import Cache
from ortho_recognition.recognition.memory.memory import Memory

BATCH = 256


def quota(sizes: Sequence[int], budget: int) -> int:
    """The most lessons that any category may have active, so that all fit the budget. Each keeps at least one."""
    ordered = np.sort(np.asarray(sizes, int))
    if ordered.sum() <= budget:
        return budget
    # If the i smallest are kept whole, the others share what they leave.
    shares = (budget - np.cumsum(ordered) + ordered) // np.arange(len(ordered), 0, -1)
    return max(int(shares[np.argmax(shares < ordered)]), 1)


class ActiveLessons:
    """Which lessons are active follows from the stored ones alone: see `quota` and `Memory.ranked_digests`."""

    def __init__(self, memory: Memory, encoder: Encoder, learner: Learner, budget: int) -> None:
        self._memory, self._encoder, self._learner, self._budget = memory, encoder, learner, budget
        self.features = Cache(memory.database, encoder.key)
        self._active: dict[str, set[bytes]] = {}
        self._sizes: dict[str, int] = {}
        self._quota = budget
        self._foreign_writes: int | None = None

    def synchronise(self) -> bool:
        """Take in what this process or any other has changed. True if there was anything."""
        memory, foreign_writes = self._memory, self._memory.database.foreign_writes()
        changed = set(memory.touched)
        if foreign_writes != self._foreign_writes:
            changed |= set(self._sizes) | set(memory.counts())
        if changed:
            self._select(changed)
        memory.touched.clear()
        self._foreign_writes = foreign_writes
        return bool(changed)

    def recheck_everything(self) -> None:
        """Have the next `synchronise` look at every category."""
        self._foreign_writes = None

    def _select(self, changed: set[str]) -> None:
        with self._memory.database.transaction():
            ranked = {category: self._memory.ranked_digests(category) for category in changed}
            self._sizes.update((category, len(digests)) for category, digests in ranked.items())
            limit = quota(list(self._sizes.values()), self._budget)
            if limit != self._quota:
                capped = [name for name, size in self._sizes.items() if size > min(limit, self._quota)]
                ranked.update((name, self._memory.ranked_digests(name)) for name in capped if name not in ranked)
        missing = []
        for category, digests in sorted(ranked.items()):
            wanted, active = set(digests[:limit]), self._active.setdefault(category, set())
            self._learner.remove(Key(category, digest) for digest in sorted(active - wanted))
            active &= wanted
            missing += [Key(category, digest) for digest in sorted(wanted - active)]
        for start in range(0, len(missing), BATCH):
            self._activate(missing[start : start + BATCH])
        self._quota = limit

    def _activate(self, keys: list[Key]) -> None:
        features = self._features_of(key.digest for key in keys)
        self._learner.add(keys, np.stack([features[key.digest] for key in keys]))
        for key in keys:
            self._active[key.category].add(key.digest)

    def _features_of(self, digests: Iterable[bytes]) -> dict[bytes, Array]:
        with self._memory.database.transaction():
            cached = {digest: self.features.get(digest) for digest in digests}
            clouds = [self._memory.cloud(digest) for digest, content in cached.items() if content is None]
        found = {digest: np.frombuffer(content, np.float32) for digest, content in cached.items() if content}
        if clouds:
            rebuilt = self._encoder.encode(clouds)
            with suppress(StorageError):  # a read-only memory still answers
                self.features.put_features(clouds, rebuilt)
            found.update(zip((cloud.digest for cloud in clouds), rebuilt, strict=True))
        return found

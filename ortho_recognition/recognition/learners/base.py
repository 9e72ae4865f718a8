"""What every learner has: the active lessons' features, in one table."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array

State = dict[str, Array]


class Key(NamedTuple):
    """Names a lesson by its content alone, so that sorting by it forgets the order of teaching."""

    category: str
    digest: bytes


class Learner(ABC):
    """Row i of `table(name)` belongs to `keys[i]`. Removing a lesson moves the last one into its place."""

    same_object = 0.15
    """The distance between two views' features, over their length, under which they show one object."""

    def __init__(self) -> None:
        self.keys: list[Key] = []
        self.counts: Counter[str] = Counter()
        self.edits = 0
        self._row_of: dict[Key, int] = {}
        self._tables: dict[str, Array] = {}

    def add(self, keys: Sequence[Key], features: Array) -> None:
        start, end = len(self.keys), len(self.keys) + len(keys)
        for name, rows in self.rows_for(features).items():
            table = self._tables.get(name, rows[:0])
            if end > len(table):
                # Untouched pages cost no memory, and a rare copy keeps a lesson's time steady.
                self._tables[name] = np.empty((max(4 * end, 256), *rows.shape[1:]), rows.dtype)
                self._tables[name][:start] = table[:start]
            self._tables[name][start:end] = rows
        self._row_of.update(zip(keys, range(start, end), strict=True))
        self.keys += keys
        self.edits += 1
        self.counts.update(key.category for key in keys)

    def remove(self, keys: Iterable[Key]) -> None:
        for key in keys:
            row, last = self._row_of.pop(key), self.keys.pop()
            self.edits += 1
            self.counts[key.category] -= 1
            if not self.counts[key.category]:
                del self.counts[key.category]
            if last != key:
                self.keys[row], self._row_of[last] = last, row
                for table in self._tables.values():
                    table[row] = table[len(self.keys)]

    def table(self, name: str = "features") -> Array:
        return self._tables[name][: len(self.keys)]

    def rows_for(self, features: Array) -> dict[str, Array]:
        """What to keep of each lesson, by table."""
        return {"features": features}

    def nearest(self, distances: Array, count: int, rows: Array | None = None) -> Array:
        """Indices of the `count` smallest distances, nearest first. `rows` says whose they are, if not everyone's."""
        limit = np.partition(distances, count - 1)[count - 1] if count < len(distances) else np.inf
        close = np.flatnonzero(distances <= limit)
        owners = close if rows is None else rows[close]
        order = sorted(
            zip(distances[close].tolist(), map(self.keys.__getitem__, owners.tolist()), close.tolist(), strict=True)
        )
        return np.array([index for _, _, index in order[:count]], int)

    def resembling(self, features: Array, count: int) -> Array:
        """The rows of the lessons most like one object, nearest first."""
        return self.nearest(np.linalg.norm(self.table() - features, axis=1), count)

    def separations(self, features: Array, others: Array) -> Array:
        """How unlike one object each row of `others` is: 0 for the same view, and NaN where they share no features.

        Under 1, they are evidently views of the very same object.
        """
        return np.linalg.norm(others - features, axis=1) / (self.same_object * np.linalg.norm(features) + 1e-9)

    @abstractmethod
    def answer(self, features: Array) -> list[Answer]:
        """One answer for each row."""

    def pending_training(self) -> Callable[[], State] | None:
        """A job that catches up with the lessons, and that may run on another thread; `adopt` takes its result."""
        return None

    def adopt(self, state: State) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no trained state")

    def catch_up(self) -> State | None:
        """Run any pending training here and now, and return the new state."""
        if (job := self.pending_training()) is None:
            return None
        self.adopt(state := job())
        return state

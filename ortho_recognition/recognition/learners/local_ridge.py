"""The default learner: kernel ridge regression, solved at each question over the lessons nearest to it.

Nothing is fitted when a lesson comes. So a lesson counts at once, forgetting is exact, and order cannot matter.
"""

from collections import Counter

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array, softmax
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.familiarity import familiarities, squared_distances
from ortho_recognition.runtime.threads import one_blas_thread

SHORTLIST = 128
NEIGHBOURS = 48
PER_CATEGORY = 3  # a category gets at most one in this many, so that it cannot crowd out one with few lessons
RIDGE = 0.02
RIDGE_GAIN = 8.0


class LocalRidge(Learner):
    """For any encoder whose features are compared by Euclidean distance. `tolerance` is the unknown rule's."""

    def __init__(self, tolerance: float) -> None:
        super().__init__()
        self._tolerance = tolerance

    @one_blas_thread
    def answer(self, features: Array) -> list[Answer]:
        return [self._answer(row) if self.keys else Answer() for row in features]

    def _answer(self, query: Array) -> Answer:
        rows = varied_nearest(self, np.linalg.norm(self.table() - query, axis=1), NEIGHBOURS)
        names, labels = np.unique([self.keys[row].category for row in rows], return_inverse=True)
        to_query, between = squared_distances(self.table()[rows] - query)
        scale = self._tolerance * float(query @ query) + 1e-12
        chances = softmax(RIDGE_GAIN * np.bincount(labels, ridge_weights(to_query / scale, between / scale)))
        [known] = familiarities(query[None], self.table()[rows[labels == chances.argmax()]], self._tolerance)
        return Answer.from_scores(dict(zip(names.tolist(), known * chances, strict=True)))


def ridge_weights(to_query: Array, between: Array) -> Array:
    """How much each lesson says of the question, from squared distances in units of the kernel's width."""
    return np.linalg.solve(np.exp(-between) + RIDGE * np.eye(len(between)), np.exp(-to_query))


def varied_nearest(learner: Learner, distances: Array, count: int, rows: Array | None = None) -> Array:
    """As `Learner.nearest`, but with only a share of `count` from any one category."""
    chosen, taken = [], Counter[str]()
    for index in learner.nearest(distances, SHORTLIST, rows):
        taken[category := learner.keys[index if rows is None else rows[index]].category] += 1
        if taken[category] <= count // PER_CATEGORY and np.isfinite(distances[index]):
            chosen.append(index)
    return np.array(chosen[:count], int)

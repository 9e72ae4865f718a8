"""Instance-based learning: the k nearest lessons vote."""

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import unknown_choice
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.distances import DISTANCES, pairwise
from ortho_recognition.recognition.learners.familiarity import NEAREST_LESSONS, familiarities


class NearestNeighbours(Learner):
    def __init__(self, distance: str, k: int, tolerance: float) -> None:
        super().__init__()
        if distance not in DISTANCES:
            raise unknown_choice("distance", distance, DISTANCES)
        self._distance, self._k, self._tolerance = distance, k, tolerance

    def answer(self, features: Array) -> list[Answer]:
        if not self.keys:
            return [Answer() for _ in features]
        distances = pairwise(self._distance, features, self.table())
        return [self._vote(*query) for query in zip(features, distances, strict=True)]

    def _vote(self, features: Array, distances: Array) -> Answer:
        nearby = self.nearest(distances, max(self._k, 3 * NEAREST_LESSONS))
        rows = nearby[: self._k]
        if np.array_equal(self.table()[rows[0]], features):
            rows = rows[:1]  # what was just taught or corrected is not outvoted by its neighbours
        names, labels = np.unique([self.keys[row].category for row in rows], return_inverse=True)
        votes = tally(labels[None], len(names))[0]
        alike = [row for row in nearby if self.keys[row].category == names[votes.argmax()]]
        [known] = familiarities(features[None], self.table()[alike], self._tolerance)
        return Answer.from_scores(dict(zip(names.tolist(), known * votes / votes.sum(), strict=True)))


def tally(labels: Array, categories: int) -> Array:
    """(N, categories) votes from (N, k) neighbours' labels, nearest first. A tie goes to the nearest."""
    votes = np.zeros((len(labels), categories))
    for rank, column in enumerate(labels.T):
        votes[np.arange(len(labels)), column] += 1 + 0.5 ** (rank + 4)
    return votes

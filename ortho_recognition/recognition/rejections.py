"""Take a category out of an answer where the teacher has said "that is not one"."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.learners.base import Key, Learner


class Rejections:
    """The rejected views' features. They work on any learner's answers, and leave other categories' scores alone."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._views: dict[str, dict[bytes, Array]] = defaultdict(dict)
        self._rows: dict[str, list[int]] = {}
        self._edits = -1

    def add(self, keys: Sequence[Key], features: Array) -> None:
        for key, row in zip(keys, features, strict=True):
            self._views[key.category][key.digest] = row

    def remove(self, keys: Iterable[Key]) -> None:
        for key in keys:
            del self._views[key.category][key.digest]

    def applied(self, features: Array, answer: Answer) -> Answer:
        """The answer without each category that has a rejected view nearer to the question than all its lessons."""
        kept = {name: score for name, score in answer.ranking if not self._rules_out(features, name)}
        return answer if len(kept) == len(answer.ranking) else Answer.from_scores(kept)

    def _rules_out(self, features: Array, category: str) -> bool:
        if not (rejected := self._views.get(category)):
            return False
        if self._edits != self._learner.edits:
            self._rows, self._edits = {}, self._learner.edits
        if category not in self._rows:
            self._rows[category] = [row for row, key in enumerate(self._learner.keys) if key.category == category]
        lessons = self._learner.table()[self._rows[category]]
        return self._nearest(features, np.stack(list(rejected.values()))) < self._nearest(features, lessons)

    def _nearest(self, features: Array, others: Array) -> float:
        return float(np.fmin.reduce(self._learner.separations(features, others), initial=np.inf))

"""The default learner: kernel ridge regression, solved at each question over the lessons nearest to it.

Nothing is fitted when a lesson comes. So a lesson counts at once, forgetting is exact, and order cannot matter.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.encoders.fusion import COLOR, PICTURE, SHAPE, SIZE, shape_symmetries
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.evidence import Calibration, Evidence
from ortho_recognition.recognition.learners.familiarity import spread, squared_distances
from ortho_recognition.runtime.compiled import vectorised
from ortho_recognition.runtime.threads import one_blas_thread

SKETCH_LENGTH = 192
SHORTLIST = 128
NEIGHBOURS = 48
NEIGHBOURS_PER_CATEGORY = 16  # so that a category with many lessons cannot crowd out one with few
KERNEL_DECAY = 0.6
RIDGE = 0.02
# The squared distance charged for a part that the question has and a lesson lacks: about that of a fair match.
UNCOMPARED = ((SIZE, 0.03), (COLOR, 0.06), (PICTURE, 0.06))
NEAR_ZERO = (0.003, 0.02)  # squared distances that noise alone reaches, by geometry and by looks
NEAR_DUPLICATE = 0.3  # squared distance
# The fit would stretch a lone lesson over its relatives, a mug over bowls. A wrong name costs more than none.
LEAST_VARIETY = 2.0
UNSIZED_REACH = 2.0  # times the reach: CAD categories vary far more in shape than things on a table


class LocalRidge(Learner):
    def __init__(self, calibration: Calibration) -> None:
        super().__init__()
        self._calibration = calibration
        self._symmetries = shape_symmetries().astype(np.uint32)
        self._inverses = np.argsort(self._symmetries, axis=1)
        # Raw generator output, which unlike NumPy's distributions is the same in every version.
        bits = np.random.PCG64(0).random_raw(SHAPE.stop * SKETCH_LENGTH).reshape(SHAPE.stop, -1) & np.uint64(1)
        self._projection = ((2.0 * bits - 1) / np.sqrt(SKETCH_LENGTH)).astype(np.float32)

    @one_blas_thread
    def rows_for(self, features: Array) -> dict[str, Array]:
        # Row by row, since a batch's rounding depends on its size, and with it on the order of teaching.
        sketches = np.array([row @ self._projection for row in features[:, SHAPE]])
        lengths = (sketches * sketches).sum(axis=1)
        return {
            "features": features,
            "sketches": sketches,
            "lengths": lengths,
            "extras": features[:, SIZE.start : COLOR.stop],
        }

    @one_blas_thread
    def answer(self, features: Array) -> list[Answer]:
        return [self._answer(row) if self.keys else Answer() for row in features]

    def resembling(self, features: Array, count: int) -> Array:
        return self._neighbourhood(features)[0][:count]

    def separations(self, features: Array, others: Array) -> Array:
        shapes, _ = _best_turns(others, np.arange(len(others)), features.take(self._inverses))
        return np.sqrt(shapes + np.nansum((others[:, SIZE.start :] - features[SIZE.start :]) ** 2, axis=1)) / 0.8

    def evidence(self, query: Array) -> Evidence:
        rows, turns = self._neighbourhood(query)
        shapes = _turned_offsets(self.table(), rows, self._symmetries, turns, query)
        size, color, picture = (_offsets(self.table()[rows, part], query[part], charge) for part, charge in UNCOMPARED)
        geometry = tuple(map(np.add, squared_distances(shapes), squared_distances(size)))
        looks = squared_distances(np.hstack([color, picture]))
        to_query, between = map(np.add, geometry, looks)

        names, labels = np.unique([self.keys[row].category for row in rows], return_inverse=True)
        kernel = np.exp(-KERNEL_DECAY * between) + RIDGE * np.eye(len(rows))
        ridge = np.bincount(labels, np.linalg.solve(kernel, np.exp(-KERNEL_DECAY * to_query)))
        nearest = np.full((len(names), 2), np.inf)
        np.minimum.at(nearest, labels, np.column_stack([geometry[0], looks[0]]))
        clues = np.vstack([ridge, -np.log(nearest + NEAR_ZERO).T])
        spreads = [spread(geometry[1][labels == label][:, labels == label]) for label in range(len(names))]
        twins = (np.exp(-geometry[1] / NEAR_DUPLICATE) * (labels == labels[:, None])).sum(axis=1)
        return Evidence(names.tolist(), clues, np.array(spreads), np.bincount(labels, 1 / twins))

    def _answer(self, query: Array) -> Answer:
        evidence = self.evidence(query)
        evidence = replace(evidence, variety=np.maximum(evidence.variety, LEAST_VARIETY))
        chances = evidence.probabilities(self._calibration, UNSIZED_REACH if np.isnan(query[SIZE.start]) else 1)
        return Answer.from_scores(dict(zip(evidence.names, chances, strict=True)))

    def _neighbourhood(self, query: Array) -> tuple[Array, Array]:
        """The nearest lessons' rows, and for each the symmetry that brings it closest."""
        turned = query.take(self._inverses)
        extra = _extra_distances(self.table("extras"), query[SIZE.start : COLOR.stop])
        rows = np.arange(len(self.keys))
        if len(rows) > SHORTLIST:
            likeness = ((turned @ self._projection) @ self.table("sketches").T).max(axis=0)
            rows = self.nearest(self.table("lengths") - 2 * likeness + extra, SHORTLIST)
        distances, turns = _best_turns(self.table(), rows, turned)

        chosen, taken = [], Counter[str]()
        for index in self.nearest(distances + extra[rows], SHORTLIST, rows):
            taken[category := self.keys[rows[index]].category] += 1
            if taken[category] <= NEIGHBOURS_PER_CATEGORY:
                chosen.append(index)
        return rows[chosen[:NEIGHBOURS]], turns[chosen[:NEIGHBOURS]]


def _offsets(lessons: Array, query: Array, charge: float) -> Array:
    """Lessons minus the query, over one part. One that lacks the part lies off the query along an axis of its own."""
    offsets = lessons - query
    lacking = np.isnan(offsets[:, :1])
    return np.hstack([np.where(lacking, 0, offsets), np.sqrt(charge) * (lacking & ~np.isnan(query[0]))])


def _extra_distances(lessons: Array, query: Array) -> Array:
    """Squared distances by size and colour, for ranking only."""
    total = np.zeros(len(lessons), np.float32)
    for part, charge in UNCOMPARED[:2]:
        columns = slice(part.start - SIZE.start, part.stop - SIZE.start)
        if not np.isnan(query[columns.start]):
            offsets = lessons[:, columns] - query[columns]
            squared = np.einsum("nd,nd->n", offsets, offsets)
            total += np.where(np.isnan(squared), np.float32(charge), squared)
    return total


@vectorised
def _best_turns(table: Array, rows: Array, turned: Array) -> tuple[Array, Array]:
    distances, turns = np.full(len(rows), 1e30, np.float32), np.zeros(len(rows), np.int64)
    for i, row in enumerate(rows):
        lesson = table[row]
        for turn in range(len(turned)):
            query, total = turned[turn], np.float32(0)
            for k in range(len(query)):
                total += (lesson[k] - query[k]) * (lesson[k] - query[k])
            if total < distances[i]:
                distances[i], turns[i] = total, turn
    return distances, turns


@vectorised
def _turned_offsets(table: Array, rows: Array, symmetries: Array, turns: Array, query: Array) -> Array:
    offsets = np.empty((len(rows), symmetries.shape[1]), np.float32)
    for i, row in enumerate(rows):
        lesson, order, offset = table[row], symmetries[turns[i]], offsets[i]
        for k in range(len(order)):
            offset[k] = lesson[order[k]] - query[k]
    return offsets

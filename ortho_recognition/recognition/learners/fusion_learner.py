"""`fusion`'s learner: find the lessons nearest to a question, compare them part by part, and apply the match rule.

Nothing is fitted when a lesson comes. So a lesson counts at once, forgetting is exact, and order cannot matter.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from ortho_recognition.core.answer import Answer
from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.encoders.fusion import BOX, COLOR, FORM, PARTS, PICTURE, SHAPE, SPANS
from ortho_recognition.recognition.learners import part_distances as parts
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.local_ridge import NEIGHBOURS, SHORTLIST, ridge_weights, varied_nearest
from ortho_recognition.recognition.learners.match_rule import (
    NO_BASIS,
    Evidence,
    lesson_chances,
    lesson_odds,
    untaught_weight,
)
from ortho_recognition.runtime.threads import one_blas_thread

SKETCH_LENGTHS = {"shape": 192, "picture": 128}
# Ways of being near, as weights on the parts. They choose the lessons and shape the ridge's kernels.
STANDING = {"shape": 0.6, "box": 0.6, "form": 1.2}
LOOKS = {"color": 0.8, "picture": 1.2}
PICTURE_ALONE = {"picture": LOOKS["picture"]}  # another object of a kind may be of any colour
ANY_POSE = {"spans": 1.0, "form": 2.0, **LOOKS}
ANY_POSE_NEIGHBOURS = 24
UNCOMPARED = {"box": 0.03, "spans": 0.15, "form": 0.05, "color": 0.4, "picture": 0.8}  # about a fair match's distance
PLAINNESS_SCALE = 12  # about the bins that an ordinary object fills
NEAR_DUPLICATE = 0.18


class FusionLearner(Learner):
    """`lesson_chances` takes `rule`, and `separations` weighs the parts by `same_object`, (bases, parts)."""

    def __init__(self, rule: Mapping[str, Array], same_object: Array) -> None:
        super().__init__()
        self._rule, self._same_object = rule, same_object

    @one_blas_thread
    def rows_for(self, features: Array) -> dict[str, Array]:
        # Row by row, since a batch's rounding depends on its size, and with it on the order of teaching.
        shapes = np.array([row @ _projection("shape", SHAPE.stop) for row in features[:, SHAPE]])
        pictures = np.array(
            [row @ _projection("picture", PICTURE.stop - PICTURE.start) for row in features[:, PICTURE]]
        )
        small = {name: features[:, part] for name, part in PARTS.items() if part in (BOX, SPANS, FORM, COLOR)}
        sketches = {"shape": shapes, "picture": pictures, **small}
        lengths = {f"{name} lengths": (rows * rows).sum(axis=1) for name, rows in sketches.items()}
        return {"features": features, **sketches, **lengths}

    @one_blas_thread
    def answer(self, features: Array) -> list[Answer]:
        return [self._answer(row) for row in features]

    def resembling(self, features: Array, count: int) -> Array:
        rows, _, evidence = self.evidence(features)
        return rows[np.argsort(-lesson_odds(evidence, self._rule), kind="stable")[:count]]

    def separations(self, features: Array, others: Array) -> Array:
        distances, bases = parts.distances_to(features, others), parts.bases(features, others, np.arange(len(others)))
        weights = self._same_object[bases]
        share_compared = (weights * np.isfinite(distances)).sum(axis=1) / weights.sum(axis=1)
        usable = (bases != NO_BASIS) & (share_compared > 0)
        return np.sqrt(np.nansum(weights * distances, axis=1) / np.where(usable, share_compared, np.nan))

    def evidence(self, query: Array) -> tuple[Array, list[str], Evidence]:
        """The rows of the lessons near a question, their categories, and how they compare with it."""
        rows = self._neighbours(query)
        categories = [self.keys[row].category for row in rows]
        labels = np.unique(categories, return_inverse=True)[1]
        to_query, between = parts.part_distances(query, self.table(), rows)
        alike = labels[:, None] == labels
        known = np.isfinite(between) & (alike & ~np.eye(len(rows), dtype=bool))[..., None]
        spreads = (
            alike @ np.where(known, between, 0).sum(axis=1) / np.maximum(alike @ known.sum(axis=1, dtype=float), 1)
        )
        ridges = [alike @ _ridge(to_query, between, weights) for weights in (STANDING, LOOKS, PICTURE_ALONE)]
        twins = (np.exp(-np.nan_to_num(between) @ _weights(STANDING | ANY_POSE) / NEAR_DUPLICATE) * alike).sum(axis=1)
        clues = np.column_stack([*ridges, np.log(alike @ (1 / twins)), *_plainness(query, self.table()[rows, COLOR])])
        bases, shares = parts.bases(query, self.table(), rows), 1 / (twins * untaught_weight(len(self.counts)))
        return (
            rows,
            categories,
            Evidence(bases, 1.0 * np.isfinite(to_query), np.nan_to_num(to_query), spreads, clues, shares),
        )

    def _answer(self, query: Array) -> Answer:
        if not self.keys:
            return Answer()
        _, categories, evidence = self.evidence(query)
        if not categories:
            return Answer()
        names, labels = np.unique(categories, return_inverse=True)
        chances = np.bincount(labels, lesson_chances(evidence, self._rule, np.sum))
        return Answer.from_scores(dict(zip(names.tolist(), chances, strict=True)))

    def _neighbours(self, query: Array) -> Array:
        """The rows nearest as the object stands, and those nearest in any pose, in an order of their own content."""
        everyone, table = np.arange(len(self.keys)), self.table()
        stands_alike = np.flatnonzero(parts.comparable(query, table, everyone, SHAPE))
        chosen = set(self._nearest_standing(query, stands_alike).tolist()) if len(stands_alike) else set()
        if np.isfinite(query[[SPANS.start, COLOR.start]]).any() or len(stands_alike) < len(everyone):
            distances = sum(weight * self._rough(name, query) for name, weight in ANY_POSE.items())
            distances = np.where(parts.bases(query, table, everyone) == NO_BASIS, np.inf, distances)
            chosen.update(varied_nearest(self, distances, ANY_POSE_NEIGHBOURS).tolist())
        return np.array(sorted(chosen, key=self.keys.__getitem__), int)

    def _nearest_standing(self, query: Array, rows: Array) -> Array:
        turned, boxes = parts.turned_shapes(query), self._rough("box", query)
        if len(rows) > SHORTLIST:
            likeness = ((turned @ _projection("shape", SHAPE.stop)) @ self.table("shape").T).max(axis=0)
            rows = rows[self.nearest((self.table("shape lengths") - 2 * likeness + boxes)[rows], SHORTLIST, rows)]
        distances = parts.best_turns(self.table(), rows, turned)[0] + boxes[rows]
        count = NEIGHBOURS if np.isnan(query[PICTURE.start]) else ANY_POSE_NEIGHBOURS
        return rows[varied_nearest(self, distances, count, rows)]

    def _rough(self, name: str, query: Array) -> Array:
        """Every lesson's squared distance in one part, good enough for choosing which to compare."""
        own = query[PARTS[name]]
        if np.isnan(own[0]):
            return np.zeros(len(self.keys), np.float32)
        own = own @ _projection("picture", len(own)) if name == "picture" else own
        squared = self.table(f"{name} lengths") - 2 * (self.table(name) @ own) + own @ own
        return np.where(np.isnan(squared), np.float32(UNCOMPARED[name]), squared)


def _plainness(query: Array, colors: Array) -> Array:
    """How nearly of one colour the question is, and each lesson: (2, lessons), and 0 without colour."""
    histograms = np.stack([np.broadcast_to(query[COLOR], colors.shape), colors])
    return np.nan_to_num(np.log(PLAINNESS_SCALE * np.square(np.square(histograms)).sum(axis=2)))


def _weights(by_part: dict[str, float]) -> Array:
    return np.array([by_part.get(name, 0.0) for name in PARTS])


def _ridge(to_query: Array, between: Array, by_part: dict[str, float]) -> Array:
    """Each lesson's ridge weight, among those that share the first of these parts, and the most, with the question."""
    weights, result = _weights(by_part), np.zeros(len(to_query))
    shared = np.isfinite(to_query) @ weights * np.isfinite(to_query[:, np.flatnonzero(weights)[0]])
    if len(rows := np.flatnonzero((shared > 0) & (shared == shared.max(initial=0)))):
        kept = np.nan_to_num(between[rows[:, None], rows])
        result[rows] = ridge_weights(np.nan_to_num(to_query[rows]) @ weights, kept @ weights)
    return result


@cache
def _projection(sketch: str, length: int) -> Array:
    # Raw generator output, which unlike NumPy's distributions is the same in every version.
    bits = np.random.PCG64(0).random_raw(length * SKETCH_LENGTHS[sketch]).reshape(length, -1) & np.uint64(1)
    return ((2.0 * bits - 1) / np.sqrt(SKETCH_LENGTHS[sketch])).astype(np.float32)

"""Find what is wrong in a memory: lessons that may have the wrong name, categories that look alike, and damage."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.learners.base import Key, Learner
from ortho_recognition.recognition.memory.lesson import Lesson, listed

CANDIDATES = 48  # of the lessons most like a view, among which the same object or a rival is looked for
# In the unit of `Learner.separations`, where under 1 is the very same object.
ALIKE = 1.5
VARIETY = 1.5  # times the usual separation between two objects of a category
CLEARLY_NEARER = 0.8  # times the separation from its own category


class Finding(NamedTuple):
    """Something for a person to look at.

    Attributes:
        kind: "suspect", "confusable" or "damaged".
        lessons: Those that are in doubt.
        others: Those that they were compared with.
    """

    kind: str
    message: str
    lessons: list[Lesson]
    others: list[Lesson]


class Neighbours(NamedTuple):
    """What lies around one lesson, with separations from it.

    Attributes:
        kin: To the nearest lesson of its category that shows another object; infinite if there is none.
        rival: The nearest lesson of another category.
        twins: How many times its object was taught under its name, and how many under others.
    """

    kin: float
    rival: Lesson | None
    to_rival: float
    twins: tuple[int, int]


def views_of_same_object(learner: Learner, features: Array) -> list[Key]:
    """The active lessons that evidently show the very object that one row of features does."""
    rows, separations = _nearby(learner, features)
    return [learner.keys[row] for row in rows[separations < 1]]


class Survey:
    """Compares active lessons with each other, one at a time, so that teaching can go on in between."""

    def __init__(self, learner: Learner, lessons: Sequence[Lesson]) -> None:
        self._learner, self._lessons = learner, {Key(lesson.category, lesson.digest): lesson for lesson in lessons}
        self._rows: dict[str, dict[Key, int]] = {}
        self._edits = -1
        self._seen: dict[tuple[str, object], list[tuple[Lesson, Neighbours]]] = defaultdict(list)

    def look_at(self, lesson: Lesson) -> None:
        learner, rows = self._learner, self._rows_of(lesson.category)
        if (row := rows.get(Key(lesson.category, lesson.digest))) is None:
            return
        features = learner.table()[row]
        own = zip(learner.separations(features, learner.table()[list(rows.values())]), rows, strict=True)
        # Views of one object do not vouch for each other.
        kin = [(gap, _object(self._lessons[key])) for gap, key in own if key in self._lessons]
        same = {_object(lesson), *(other for gap, other in kin if gap < 1)}
        rivals = sorted(
            (float(gap), rival)
            for other, gap in zip(*_nearby(learner, features), strict=True)
            if (rival := self._lessons.get(learner.keys[other])) and rival.category != lesson.category and gap >= 0
        )
        to_rival, nearest = rivals[0] if rivals else (np.inf, None)
        to_kin = min((float(gap) for gap, other in kin if other not in same and gap >= 0), default=np.inf)
        twins = len(same), len({_object(rival) for gap, rival in rivals if gap < 1})
        self._seen[lesson.category, _object(lesson)].append((lesson, Neighbours(to_kin, nearest, to_rival, twins)))

    def findings(self) -> list[Finding]:
        """The suspects first. Two categories are not called alike merely because of a suspect."""
        by_object = defaultdict(list)
        for (_, shown), views in self._seen.items():
            by_object[shown].append(views)
        bounds = self._likeness_bounds()
        found = (_two_names(names) or _suspicion(names[0], bounds) for names in by_object.values())
        suspects = [finding for finding in found if finding]
        # A misnamed object also makes its rightly named neighbours look stray. It is the one further from its own kind.
        to_kin = {lesson: near.kin for views in self._seen.values() for lesson, near in views}
        accused = {
            lesson: min(map(to_kin.__getitem__, found.lessons)) for found in suspects for lesson in found.lessons
        }
        suspects = [
            found
            for found in suspects
            if not found.others or any(accused.get(other, 0) <= accused[found.lessons[0]] for other in found.others)
        ]
        doubted = {lesson for finding in suspects for lesson in finding.lessons}
        alike: dict[tuple[str, ...], set[Lesson]] = defaultdict(set)
        for lesson, near in (view for views in self._seen.values() for view in views):
            if near.rival and _strays(near, bounds) and not doubted & {lesson, near.rival}:
                alike[tuple(sorted((lesson.category, near.rival.category)))].update((lesson, near.rival))
        return suspects + [_confusable(sorted(lessons), *names) for names, lessons in sorted(alike.items())]

    def _likeness_bounds(self) -> dict[str, float]:
        """For each category, the separation within which a view looks like it: more for one that varies much."""
        gaps: dict[str, list[float]] = defaultdict(list)
        for (category, _), views in self._seen.items():
            gaps[category] += [near.kin for _, near in views if near.kin < np.inf]
        return {name: max(ALIKE, VARIETY * float(np.median(own))) for name, own in gaps.items() if own}

    def _rows_of(self, category: str) -> dict[Key, int]:
        if self._edits != self._learner.edits:
            self._rows, self._edits = defaultdict(dict), self._learner.edits
            for row, key in enumerate(self._learner.keys):
                self._rows[key.category][key] = row
        return self._rows[category]


def _two_names(names: list[list[tuple[Lesson, Neighbours]]]) -> Finding | None:
    lessons = [lesson for views in names for lesson, _ in views]
    return Finding("suspect", f"one object is both {listed(lessons)}", lessons, []) if len(names) > 1 else None


def _confusable(lessons: list[Lesson], one: str, other: str) -> Finding:
    first, second = ([lesson for lesson in lessons if lesson.category == name] for name in (one, other))
    return Finding("confusable", f"{listed(first)} and {listed(second)} look alike", first, second)


def _strays(near: Neighbours, bounds: dict[str, float], margin: float = 1.0) -> bool:
    """Whether a view looks like another category, and more so than like its own."""
    return near.rival is not None and near.to_rival < min(margin * near.kin, bounds.get(near.rival.category, ALIKE))


def _suspicion(views: list[tuple[Lesson, Neighbours]], bounds: dict[str, float]) -> Finding | None:
    """Whether one object, as taught under one name, seems to have the wrong one."""
    lessons = [lesson for lesson, _ in views]
    usual = bounds.get(lessons[0].category, ALIKE)
    # Of two names for one object, one is not in doubt if it was taught more often, or if its category bears it out.
    doubled = [
        near.rival
        for _, near in views
        if near.rival and near.twins[1] >= near.twins[0] and (near.kin > usual or near.twins[1] > near.twins[0])
    ]
    if doubled:
        others = sorted(set(doubled))
        return Finding("suspect", f"{listed(lessons)} seems to be the same object as {listed(others)}", lessons, others)
    strayed = [
        near.rival for _, near in views if near.rival and near.kin < np.inf and _strays(near, bounds, CLEARLY_NEARER)
    ]
    for category, votes in Counter(rival.category for rival in strayed).most_common(1):
        if 2 * votes > len(views):
            others = sorted({rival for rival in strayed if rival.category == category})
            message = f"{listed(lessons)} looks more like {listed(others)} than like any other '{lessons[0].category}'"
            return Finding("suspect", message, lessons, others)
    return None


def _nearby(learner: Learner, features: Array) -> tuple[Array, Array]:
    """The rows of the lessons most like one object, and their separations from it."""
    rows = np.asarray(learner.resembling(features, CANDIDATES) if learner.keys else [], int)
    return rows, learner.separations(features, learner.table()[rows]) if len(rows) else np.zeros(0)


def _object(lesson: Lesson) -> object:
    return lesson.object_uuid or lesson.digest

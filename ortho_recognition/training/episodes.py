"""Short made-up histories of teaching and asking, to fit the match rule on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.encoders.fusion import (
    BOX,
    BOX_WEIGHTS,
    GROUPS,
    HAS_POINTS,
    IS_METRIC,
    SIDES,
    SPANS,
    without,
)
from ortho_recognition.recognition.learners.match_rule import untaught_weight

QUESTIONS = 12
# Of questions about a taught kind, the shares about a view just taught, about a taught object, and about another.
TAUGHT_SHARES = (0.04, 0.49, 0.47)
SIZE_SPREAD = 0.17
NAMED_APART = 0.25  # share of kinds whose objects get a name each, as two brands of can do
VIEWS_TAUGHT, VIEWS_TAUGHT_SHARES = (1, 2, 4, 12), (0.5, 0.2, 0.22, 0.08)


@dataclass(frozen=True)
class Pool:
    """One row for each view: its features, its features had its up been unknown, and its kind and object, numbered."""

    features: Array
    without_up: Array
    kinds: Array
    objects: Array


@dataclass(frozen=True)
class Episode:
    """`answers` holds the right name for each question, or None."""

    lessons: Array
    names: list[str]
    questions: Array
    answers: list[str | None]


def in_other_sizes(pool: Pool, rng: Generator) -> Pool:
    """Each object scaled as a whole. Real bowls and boxes come in far more sizes than generated ones."""
    growth = rng.normal(0, SIZE_SPREAD, pool.objects.max() + 1)[pool.objects, None].astype(np.float32)
    features, without_up = pool.features.copy(), pool.without_up.copy()
    for rows in (features, without_up):
        rows[:, BOX] += growth * BOX_WEIGHTS
        rows[:, SIDES] += growth
        rows[:, SPANS] += growth
    return replace(pool, features=features, without_up=without_up)


def _as_photos(pool: Pool, rows: Array) -> Array:
    features = without(pool.features[rows], ("shape", "size"))
    features[:, HAS_POINTS:] = 0
    return features


def _without_size(pool: Pool, rows: Array) -> Array:
    features = without(pool.features[rows], ("size", "color", "picture"))
    features[:, IS_METRIC] = 0
    return features


INPUTS: dict[str, Callable[[Pool, Array], Array]] = {
    "whole": lambda pool, rows: pool.features[rows],
    "no up": lambda pool, rows: pool.without_up[rows],
    "coloured points": lambda pool, rows: without(pool.features[rows], ("picture",)),
    "coloured points, no up": lambda pool, rows: without(pool.without_up[rows], ("picture",)),
    "depth": lambda pool, rows: without(pool.features[rows], ("color", "picture")),
    "depth, no up": lambda pool, rows: without(pool.without_up[rows], ("color", "picture")),
    "no size": _without_size,
    "photo": _as_photos,
}
# What the lessons and the questions have, and how often. "mixed" gives each name an input of its own.
SITUATIONS = {
    ("whole", "whole"): 44,
    ("no up", "no up"): 4,
    ("no up", "whole"): 6,
    ("coloured points", "coloured points"): 6,
    ("coloured points, no up", "whole"): 3,
    ("depth", "depth"): 10,
    ("depth, no up", "depth, no up"): 6,
    ("depth, no up", "whole"): 3,
    ("no size", "no size"): 2,
    ("photo", "whole"): 6,
    ("whole", "photo"): 2,
    ("mixed", "whole"): 8,
}
ABLATED = 0.04  # share of episodes that lack one group of parts, so that the rule knows what its absence means


def episodes(taught: Pool, asked: Pool, count: int, rng: Generator) -> Iterator[Episode]:
    """Lessons come from one pool and questions from another, or the same. Both number kinds and objects alike."""
    has_depth_and_size = bool(asked.features[0, IS_METRIC])
    for _ in range(count):
        rows, names, name_of_object, name_of_kind = _lessons(taught, rng)
        questions = _questions(asked, rows if taught is asked else rows[:0], name_of_object, taught.kinds[rows], rng)
        answers = [name_of_object.get(asked.objects[row], name_of_kind.get(asked.kinds[row])) for row in questions]
        shown, seen = _drawn(SITUATIONS, rng) if has_depth_and_size else ("whole", "whole")
        inputs = {name: str(rng.choice([*INPUTS, *["whole"] * 4])) if shown == "mixed" else shown for name in names}
        lessons = np.concatenate([INPUTS[inputs[name]](taught, rows[[i]]) for i, name in enumerate(names)])
        ablated = [str(rng.choice(list(GROUPS)))] if has_depth_and_size and rng.random() < ABLATED else []
        yield Episode(without(lessons, ablated), names, without(INPUTS[seen](asked, questions), ablated), answers)


def _lessons(pool: Pool, rng: Generator) -> tuple[Array, list[str], dict[int, str], dict[int, str]]:
    """The rows to teach and their names; then the name of each taught object, and of each kind that has one."""
    kinds = np.unique(pool.kinds)
    views, has_one_view_each = (
        rng.choice(VIEWS_TAUGHT, p=VIEWS_TAUGHT_SHARES),
        len(set(pool.objects)) == len(pool.objects),
    )
    most_objects = rng.choice((1, 3, 10, 50, 120)) if has_one_view_each else rng.choice((1, 1, 2, 4))
    rows, names, name_of_object, name_of_kind = list[int](), list[str](), {}, {}
    for kind in rng.permutation(kinds)[: int(len(kinds) ** np.sqrt(rng.random()))]:
        objects = np.unique(pool.objects[pool.kinds == kind])
        objects = np.roll(objects, rng.integers(len(objects)))  # not shuffled, so that twins are taught together
        if has_one_view_each or rng.random() > NAMED_APART:
            name_of_kind[kind] = f"kind {kind}"
        count = rng.integers(1, most_objects + 1) if kind in name_of_kind else rng.integers(1, 5)
        for one in objects[: most_objects if has_one_view_each else count]:
            name_of_object[one] = name_of_kind.get(kind, f"object {one}")
            own = rng.permutation(np.flatnonzero(pool.objects == one))
            rows += (chosen := own[: min(rng.integers(1, views + 1), max(len(own) - 1, 1))].tolist())
            names += [name_of_object[one]] * len(chosen)
    return np.array(rows), names, name_of_object, name_of_kind


def _questions(
    pool: Pool, lessons: Array, taught_objects: dict[int, str], taught_kinds: Array, rng: Generator
) -> Array:
    groups = np.select(
        [
            np.isin(np.arange(len(pool.kinds)), lessons),
            np.isin(pool.objects, list(taught_objects)),
            np.isin(pool.kinds, taught_kinds),
        ],
        [0, 1, 2],
        3,
    )
    # Each object of a group is as likely as any other, however many views it has.
    chances = 1 / np.bincount(pool.objects)[pool.objects]
    names = len(set(taught_objects.values()))
    shares = [*TAUGHT_SHARES, untaught_weight(names) / names]
    chances *= np.take(shares, groups) / np.bincount(groups, chances)[groups]
    return rng.choice(len(chances), QUESTIONS, p=chances / chances.sum())


def _drawn(shares: dict[tuple[str, str], int], rng: Generator) -> tuple[str, str]:
    return list(shares)[rng.choice(len(shares), p=np.array([*shares.values()]) / sum(shares.values()))]

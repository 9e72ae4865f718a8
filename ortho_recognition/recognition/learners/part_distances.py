"""Compare rows of `fusion`'s features, part by part."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.recognition.encoders.fusion import (
    BOX,
    COLOR,
    HAS_POINTS,
    HAS_UP,
    IS_METRIC,
    PARTS,
    PICTURE,
    SHAPE,
    shape_symmetries,
)
from ortho_recognition.recognition.learners.familiarity import squared_distances
from ortho_recognition.recognition.learners.match_rule import BASES, NO_BASIS
from ortho_recognition.runtime.compiled import vectorised


def part_distances(query: Array, table: Array, rows: Array) -> tuple[Array, Array]:
    """Squared distances from those rows to the query, (rows, parts), and between them, (rows, rows, parts).

    They are NaN for a row that cannot be compared with the query in that part.
    """
    to_query, between = np.full((len(rows), len(PARTS)), np.nan), np.full((len(rows), len(rows), len(PARTS)), np.nan)
    for column, usable, offsets in _offsets(query, table, rows):
        to_query[usable, column], between[usable[:, None], usable, column] = squared_distances(offsets)
    return to_query, between


def distances_to(query: Array, table: Array) -> Array:
    """The first of those two, for every row."""
    to_query = np.full((len(table), len(PARTS)), np.nan)
    for column, usable, offsets in _offsets(query, table, np.arange(len(table))):
        to_query[usable, column] = np.einsum("nd,nd->n", offsets, offsets)
    return to_query


def _offsets(query: Array, table: Array, rows: Array) -> Iterator[tuple[int, Array, Array]]:
    """For each part: which rows have it, and those less the query. A shape is first turned to fit the query's best."""
    for column, part in enumerate(PARTS.values()):
        if not len(usable := np.flatnonzero(comparable(query, table, rows, part))):
            continue
        if part == SHAPE:
            turns = best_turns(table, rows[usable], turned_shapes(query))[1]
            yield column, usable, _turned_offsets(table, rows[usable], _permutations()[0], turns, query)
        else:
            yield column, usable, table[rows[usable], part] - query[part]


def comparable(query: Array, table: Array, rows: Array, part: slice) -> Array:
    """A shape and a box drawn about a known up cannot be compared with those drawn about principal axes."""
    both_have_it = ~np.isnan(table[rows, part.start] + query[part.start])
    return both_have_it & (table[rows, HAS_UP] == query[HAS_UP]) if part in (SHAPE, BOX) else both_have_it


def bases(query: Array, table: Array, rows: Array) -> Array:
    """For each row, the index in BASES of what it shares with the query, or NO_BASIS."""
    points, up, metric = (table[rows, flag] * query[flag] > 0 for flag in (HAS_POINTS, HAS_UP, IS_METRIC))
    color, picture = (comparable(query, table, rows, part) for part in (COLOR, PICTURE))
    shared = {
        "depth and picture": points & picture,
        "depth and colour": metric & color,
        "depth": metric & up,
        "depth without up": metric,
        "shape without size": points,
        "picture": picture | color,
    }
    return np.select([shared[name] for name in BASES], range(len(BASES)), NO_BASIS)


def turned_shapes(query: Array) -> Array:
    """The query's shape under each of its eight symmetries."""
    return query.take(_permutations()[1])


@cache
def _permutations() -> tuple[Array, Array]:
    return shape_symmetries().astype(np.uint32), np.argsort(shape_symmetries(), axis=1)


@vectorised
def best_turns(table: Array, rows: Array, turned: Array) -> tuple[Array, Array]:
    """For each row, its least squared distance to any of the turned shapes, and which that is."""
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

"""Whether an object is near enough to a category's lessons to be named at all."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array

NEAREST_LESSONS = 12
SPREAD_TOLERANCE = 1.6  # times the usual squared distance from a lesson to its category's next
STEEPNESS = 4.0


def squared_distances(offsets: Array) -> tuple[Array, Array]:
    """From lessons' offsets to a query: their squared distances to it, and to each other."""
    products = (offsets @ offsets.T).astype(float)
    lengths = products.diagonal()
    return lengths, np.maximum(lengths[:, None] + lengths - 2 * products, 0)


def spread(between: Array) -> float:
    """The usual squared distance from one of a category's lessons to its next; 0 where there are too few to tell."""
    return float(np.sort(np.partition(between, 1, axis=1)[:, 1])[len(between) // 2]) if len(between) > 2 else 0.0


def strangeness(nearest: Any, spreads: Any, tolerance: float) -> Any:
    """The log of the squared distance to a category's nearest lesson, over what the category tolerates.

    That is `tolerance`, or more where the category's own lessons lie far apart, as chairs do.
    """
    return np.log((nearest + 1e-9) / np.maximum(tolerance, SPREAD_TOLERANCE * spreads))


def relative_distances(queries: Array, lessons: Array) -> Iterator[tuple[Array, Array]]:
    """For each query, `squared_distances` to its nearest lessons, in units of its own length."""
    ranking = np.einsum("nd,nd->n", lessons, lessons) - 2 * queries @ lessons.T
    for query, nearest in zip(queries, np.argsort(ranking, axis=1)[:, :NEAREST_LESSONS], strict=True):
        yield squared_distances((lessons[nearest] - query) / (np.linalg.norm(query) + 1e-9))


def familiarities(queries: Array, lessons: Array, tolerance: float) -> Array:
    """The unknown rule of the papers' models, which on their own name everything: from 1 for a lesson itself to 0."""
    nearest, spreads = np.array(
        [(own.min(), spread(between)) for own, between in relative_distances(queries, lessons)]
    ).T
    return 1 / (1 + np.exp(STEEPNESS * strangeness(nearest, spreads, tolerance)))

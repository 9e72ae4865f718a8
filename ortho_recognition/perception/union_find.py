"""Disjoint sets over an array of parents, for use inside compiled loops."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.runtime.compiled import compiled, inlined


@inlined
def root(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inlined
def join(parent: Array, first: int, second: int) -> None:
    first, second = root(parent, first), root(parent, second)
    parent[max(first, second)] = min(first, second)


@compiled
def numbered(parent: Array) -> Array:
    """For each item, the number of its set, counting from 0 in order of first appearance."""
    numbers = np.full(len(parent), -1, np.int64)
    count = 0
    for item in range(len(parent)):
        top = root(parent, item)
        if numbers[top] < 0:
            numbers[top] = count
            count += 1
        numbers[item] = numbers[top]
    return numbers


@compiled
def grouped(numbers: Array) -> tuple[Array, Array]:
    """The items sorted by their set's number, and where each set starts. An item numbered under 0 is in none."""
    starts = np.zeros(max(numbers.max(), -1) + 3 if len(numbers) else 2, np.int64)
    for number in numbers:
        if number >= 0:
            starts[number + 2] += 1
    starts = np.cumsum(starts)
    items = np.empty(starts[-1], np.int64)
    for item, number in enumerate(numbers):
        if number >= 0:
            items[starts[number + 1]] = item
            starts[number + 1] += 1
    return items, starts[:-1]

"""Which rows are taught and which are asked about."""

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.features import Encoded

Split = tuple[Array, Array]


def folds(data: Encoded, rows: Array, count: int, rng: Generator, object_disjoint: bool = False) -> list[Split]:
    """Stratified by category. Each split holds one fold out."""
    groups = data.objects[rows] if object_disjoint else np.arange(len(rows))
    fold_of_group, dealt = np.zeros(groups.max() + 1, int), 0
    for label in np.unique(data.labels[rows]):
        members = rng.permutation(np.unique(groups[data.labels[rows] == label]))
        fold_of_group[members] = (dealt + np.arange(len(members))) % count
        dealt += len(members)
    if dealt < count:
        raise InputError(f"{dealt} objects are too few for {count} folds")
    return [(rows[fold_of_group[groups] != fold], rows[fold_of_group[groups] == fold]) for fold in range(count)]


def train_test(data: Encoded, rng: Generator, object_disjoint: bool = False) -> Split:
    """The dataset's own split where it has one, else a fifth held out."""
    is_test = data.splits == "test"
    if is_test.any() and not is_test.all():
        return np.flatnonzero(~is_test), np.flatnonzero(is_test)
    return folds(data, np.arange(len(is_test)), 5, rng, object_disjoint)[0]


def few_shot(data: Encoded, rows: Array, lessons: int, rng: Generator, object_disjoint: bool = False) -> Split:
    taught = np.concatenate(
        [rng.permutation(rows[data.labels[rows] == label])[:lessons] for label in np.unique(data.labels[rows])]
    )
    asked = rows[~np.isin(data.objects[rows], data.objects[taught])] if object_disjoint else np.setdiff1d(rows, taught)
    if not len(asked):
        raise InputError(f"nothing is left to ask about after {lessons} lessons a category")
    return taught, asked

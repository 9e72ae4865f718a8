"""A dataset's features, computed once and kept in the user's cache directory."""

import hashlib
import os
import sys
from dataclasses import dataclass
from itertools import islice
from zipfile import BadZipFile

import numpy as np
import platformdirs

from ortho_recognition.core.arrays import Array
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.recognition.encoders.base import Encoder, encode_as_stored
from ortho_recognition.recognition.learners.base import Key, Learner

VIEWS_PER_BATCH = 16


@dataclass(frozen=True)
class Encoded:
    """One row for each view. `labels` index `names`; `objects` number the physical objects."""

    features: Array
    labels: Array
    names: list[str]
    splits: Array
    objects: Array

    def teach(self, learner: Learner, rows: Array | list[int]) -> None:
        learner.add([Key(self.names[self.labels[row]], int(row).to_bytes(4)) for row in rows], self.features[rows])
        learner.catch_up()

    def guesses(self, learner: Learner, rows: Array | list[int]) -> tuple[Array, Array]:
        """Each row's best-ranked label, as the papers score it, and whether the learner would have named it."""
        batches = (rows[start : start + 256] for start in range(0, len(rows), 256))
        answers = [answer for batch in batches for answer in learner.answer(self.features[batch])]
        labels = [self.names.index(answer.best_guess) if answer.best_guess else -1 for answer in answers]
        return np.array(labels, int), np.array([answer.category is not None for answer in answers])


def encode_dataset(dataset: Dataset, encoder: Encoder) -> Encoded:
    stamps = [
        (str(item.path.resolve()), item.path.stat().st_size, item.path.stat().st_mtime_ns) for item in dataset.items
    ]
    strays = dataset.skipped
    key = hashlib.sha256(ascii((encoder.key, dataset.settings, stamps)).encode()).hexdigest()[:24]
    file = platformdirs.user_cache_path("ortho_recognition", ensure_exists=True) / f"features-{key}.npz"
    try:
        with np.load(file, allow_pickle=False) as cached:
            features, owners = cached["features"], cached["owners"]
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        features, owners = _encode(dataset, encoder)
        np.savez(partial := file.with_suffix(f".{os.getpid()}.npz"), features=features, owners=owners)
        partial.replace(file)
    if left_out := strays + len(dataset.items) - len(set(owners)):
        print(f"{left_out} files of {dataset.name} were skipped, as not objects or not readable", file=sys.stderr)
    items = [dataset.items[owner] for owner in owners]
    names, labels = np.unique([item.category for item in items], return_inverse=True)
    objects = np.unique([item.object_name for item in items], return_inverse=True)[1]
    return Encoded(features, labels, names.tolist(), np.array([item.split for item in items]), objects)


def _encode(dataset: Dataset, encoder: Encoder) -> tuple[Array, Array]:
    views = ((index, cloud) for index, clouds in dataset.readable() for cloud in clouds)
    batches, owners = [], list[int]()
    while batch := list(islice(views, VIEWS_PER_BATCH)):
        owners += [index for index, _ in batch]
        batches.append(encode_as_stored(encoder, [cloud for _, cloud in batch]))
    return np.concatenate(batches), np.array(owners)

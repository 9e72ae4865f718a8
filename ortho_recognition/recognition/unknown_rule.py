"""Fit the unknown rule to any encoder, on the generated sample views that ship with the package."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.weight_files import fingerprint, read_tensors, trained_file
from ortho_recognition.recognition.encoders.base import Encoder
from ortho_recognition.recognition.learners.familiarity import familiarities, relative_distances

SAMPLE_VIEWS = "sample_views.safetensors"
COVERED = 0.9  # of the views of a taught category's other objects
DRAWS = 12
MOST_LESSONS = 5


class UnknownRule:
    """Whether an object is near enough to a category's lessons to be named. Fitted at first use, then kept on disk."""

    def __init__(self, encoder: Encoder, weights: Path | None) -> None:
        self._encoder, self._samples = encoder, trained_file(SAMPLE_VIEWS, weights)

    def familiarity(self, features: Array, lessons: Array) -> float:
        """For one row and the rows of one category's lessons: 1 for a lesson itself, 0.5 at the limit, then to 0."""
        return float(familiarities(np.nan_to_num(features)[None], np.nan_to_num(lessons), self.tolerance)[0])

    @cached_property
    def tolerance(self) -> float:
        """The squared distance to a category's nearest lesson, over the question's squared length, at that limit."""
        name = hashlib.sha256(f"{self._encoder.key} {fingerprint(self._samples)}".encode()).hexdigest()[:24]
        file = platformdirs.user_cache_path("ortho_recognition") / "tolerances" / name
        with suppress(OSError, ValueError):
            return float(file.read_text())
        labels, clouds = read_sample_views(self._samples)
        tolerance = _covering_distance(np.nan_to_num(self._encoder.encode(clouds)), labels)
        with suppress(OSError):  # a read-only home only makes each start slower
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(repr(tolerance))
        return tolerance


def write_sample_views(labels: Array, clouds: list[ObjectCloud], file: Path) -> None:
    arrays = {
        f"{number} {name}": value.copy() for number, cloud in enumerate(clouds) for name, value in cloud.packed.items()
    }
    file.write_bytes(safetensors.numpy.save(arrays | {"labels": labels}))


def read_sample_views(file: Path) -> tuple[Array, list[ObjectCloud]]:
    """Each view is of another object. Equal labels mean one category."""
    arrays = read_tensors(file, "labels")
    views: list[dict[str, Array]] = [{} for _ in arrays["labels"]]
    for key, value in arrays.items():
        if " " in key:
            views[int(key.split()[0])][key.split()[1]] = value
    return arrays["labels"], [ObjectCloud.unpacked(view, metric=True) for view in views]


def _covering_distance(features: Array, labels: Array) -> float:
    rng, gaps = np.random.default_rng(0), []
    for label in np.repeat(np.unique(labels), DRAWS):
        rows = rng.permutation(np.flatnonzero(labels == label))
        lessons = rng.integers(1, min(MOST_LESSONS + 1, len(rows)))
        gaps += [own.min() for own, _ in relative_distances(features[rows[lessons:]], features[rows[:lessons]])]
    return max(float(np.quantile(gaps, COVERED)), 1e-9)

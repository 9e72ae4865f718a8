"""How well predicted instance labels match the true ones, in one image."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ortho_recognition.core.arrays import Array

BOUNDARY_TOLERANCE = 0.003  # of the image's diagonal
GOOD_OBJECT = 0.75
OUTLINED = 0.5
IGNORED = 255  # the label of pixels whose truth is not known


@dataclass(frozen=True)
class SegmentationScore:
    """The first four are of opaque objects. A phantom is a predicted object that lies mostly on the background."""

    overlap_f: float
    boundary_f: float
    good_objects: int
    objects: int
    phantoms: int
    outlined_clear: int
    clear: int


def score_segmentation(predicted: Array, truth: Array, valid: Array, clear: Sequence[int] = ()) -> SegmentationScore:
    """Match objects one to one by their pairwise F, over `valid` pixels. Label 0 is background.

    The true labels in `clear` are scored apart, over all pixels. What lies mostly on them or on IGNORED counts
    neither for nor against the opaque objects.
    """
    apart = [*clear, IGNORED]
    everywhere = _shared(predicted, truth)
    sizes = everywhere.sum(axis=1)
    phantoms = int(np.count_nonzero(2 * everywhere[1:, 0] > sizes[1:]))
    of_clear = _pairwise_f(everywhere)[:, np.array(clear, int) - 1]
    outlined = int((of_clear[linear_sum_assignment(-of_clear)] > OUTLINED).sum())

    valid = valid & ~np.isin(truth, apart)
    excused = 2 * everywhere[:, apart].sum(axis=1) > sizes
    predicted, truth = np.where(valid & ~excused[predicted], predicted, 0), np.where(valid, truth, 0).astype(int)
    shared = _shared(predicted, truth)[:, : truth.max() + 1]
    predicted_sizes, true_sizes = shared.sum(axis=1)[1:], shared.sum(axis=0)[1:]
    if not predicted_sizes.any() and not true_sizes.any():
        return SegmentationScore(1.0, 1.0, 0, 0, phantoms, outlined, len(clear))
    pairwise = _pairwise_f(shared)
    rows, columns = linear_sum_assignment(-pairwise)
    return SegmentationScore(
        float(2 * shared[rows + 1, columns + 1].sum() / (predicted_sizes.sum() + true_sizes.sum())),
        _boundary_f(predicted, truth, list(zip(rows + 1, columns + 1, strict=True))),
        int((pairwise[rows, columns] > GOOD_OBJECT).sum()),
        int(np.count_nonzero(true_sizes)),
        phantoms,
        outlined,
        len(clear),
    )


def _shared(predicted: Array, truth: Array) -> Array:
    """How many pixels each predicted label shares with each true one."""
    shape = (int(predicted.max()) + 1, max(int(truth.max()), IGNORED) + 1)
    pairs = predicted.astype(int) * shape[1] + truth
    return np.bincount(pairs.ravel(), minlength=shape[0] * shape[1]).reshape(shape)


def _pairwise_f(shared: Array) -> Array:
    return 2 * shared[1:, 1:] / np.maximum(shared.sum(axis=1)[1:, None] + shared.sum(axis=0)[1:], 1)


def _boundary_f(predicted: Array, truth: Array, matches: list[tuple[int, int]]) -> float:
    radius = int(np.ceil(BOUNDARY_TOLERANCE * np.hypot(*truth.shape)))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    ours, theirs = (
        {label: _outline(labels == label) for label in range(1, labels.max() + 1)} for labels in (predicted, truth)
    )
    precise = sum(np.count_nonzero(ours[i] & cv2.dilate(theirs[j], disc)) for i, j in matches)
    recalled = sum(np.count_nonzero(theirs[j] & cv2.dilate(ours[i], disc)) for i, j in matches)
    precision = precise / max(sum(map(np.count_nonzero, ours.values())), 1)
    recall = recalled / max(sum(map(np.count_nonzero, theirs.values())), 1)
    return float(2 * precision * recall / max(precision + recall, 1e-12))


def _outline(mask: Array) -> Array:
    return mask.astype(np.uint8) - cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8))

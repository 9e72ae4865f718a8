"""How well predicted instance labels match the true ones, in one image."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ortho_recognition.core.arrays import Array

BOUNDARY_TOLERANCE = 0.003  # of the image's diagonal
GOOD_OBJECT = 0.75


@dataclass(frozen=True)
class SegmentationScore:
    overlap_f: float
    boundary_f: float
    good_objects: int
    objects: int


def score_segmentation(predicted: Array, truth: Array, valid: Array) -> SegmentationScore:
    """Match objects one to one by their pairwise F, over `valid` pixels. Label 0 is background."""
    predicted, truth = (np.where(valid, labels, 0).astype(int) for labels in (predicted, truth))
    shared = np.zeros((predicted.max() + 1, truth.max() + 1))
    np.add.at(shared, (predicted, truth), 1)
    predicted_sizes, true_sizes = shared.sum(axis=1)[1:], shared.sum(axis=0)[1:]
    if not predicted_sizes.any() and not true_sizes.any():
        return SegmentationScore(1.0, 1.0, 0, 0)
    pairwise = 2 * shared[1:, 1:] / np.maximum(predicted_sizes[:, None] + true_sizes, 1)
    rows, columns = linear_sum_assignment(-pairwise)
    return SegmentationScore(
        float(2 * shared[rows + 1, columns + 1].sum() / (predicted_sizes.sum() + true_sizes.sum())),
        _boundary_f(predicted, truth, list(zip(rows + 1, columns + 1, strict=True))),
        int((pairwise[rows, columns] > GOOD_OBJECT).sum()),
        int(np.count_nonzero(true_sizes)),
    )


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

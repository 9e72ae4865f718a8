"""Our segmentation beside the baseline's, on labelled scenes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ortho_recognition.core.errors import InputError
from ortho_recognition.evaluation.baseline import baseline_labels
from ortho_recognition.evaluation.result import Result, means
from ortho_recognition.evaluation.segmentation_scores import score_segmentation
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.picture import tinted
from ortho_recognition.perception.segmenter import Segmenter

METHODS = ("ours", "unorganised", "baseline")


def evaluate_segmentation(rgbd_images: Iterable[tuple[str, RgbdImage]], segmenter: Segmenter) -> Result:
    """'unorganised' is ours on the same points, shuffled and without their image."""
    rows, pictures = [], {}
    for name, rgbd in rgbd_images:
        frame, valid = rgbd.frame(), rgbd.depth > 0
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(valid))
        unorganised = np.zeros(valid.shape, int)
        loose = Frame.from_points(frame.points.reshape(-1, 3)[shuffled], rgbd.colors.reshape(-1, 3)[shuffled])
        unorganised.flat[shuffled] = segmenter.segment(loose).labels
        found = dict(zip(METHODS, (segmenter.segment(frame).labels, unorganised, baseline_labels(rgbd)), strict=True))
        row: dict[str, Any] = {"scene": name}
        for method, labels in found.items():
            score = score_segmentation(labels, rgbd.labels, valid)
            row |= {
                "objects": score.objects,
                f"{method}_overlap_f": score.overlap_f,
                f"{method}_boundary_f": score.boundary_f,
            }
            row[f"{method}_good"] = score.good_objects
        rows.append(row)
        panels = [tinted(rgbd.colors, labels)[::2, ::2] for labels in (rgbd.labels, found["ours"], found["baseline"])]
        pictures[f"{name}: truth, ours, baseline"] = encode_image(np.hstack(panels), ".jpg")
    if not (objects := sum(row["objects"] for row in rows)):
        raise InputError("these scenes have no labelled objects: each needs a NAME-label.png")
    summary: dict[str, Any] = {"scenes": len(rows), "objects": objects}
    for method in METHODS:
        summary |= means(rows, f"{method}_overlap_f", f"{method}_boundary_f")
        summary[f"{method}_share_above_0.75"] = sum(row[f"{method}_good"] for row in rows) / objects
    return Result(summary, rows, pictures)

"""Our segmentation beside the baseline's, on labelled scenes."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ortho_recognition.core.errors import InputError
from ortho_recognition.evaluation.baseline import baseline_labels
from ortho_recognition.evaluation.result import Result, means
from ortho_recognition.evaluation.segmentation_scores import IGNORED, score_segmentation
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.frame import Frame
from ortho_recognition.perception.picture import tinted
from ortho_recognition.perception.segmenter import Segmenter

METHODS = ("ours", "unorganised", "baseline")


def labelled_scenes(folders: Sequence[Path]) -> Iterator[tuple[str, RgbdImage, list[int]]]:
    """Each frame's name, image and the labels of its clear objects. A folder may also be one of depth folders."""
    paths = [each for path in folders for each in sorted(file.parent for file in path.glob("*/camera.json")) or [path]]
    for path in paths:
        folder, clear = DepthFolder(path), _clear_objects(path / "instances.csv")
        for name in folder.names:
            labels = [label for frame, label in clear if frame == name]
            yield f"{path.name}/{name}" if len(paths) > 1 else name, folder.rgbd(name), labels


def _clear_objects(file: Path) -> list[tuple[str, int]]:
    if not file.exists():
        return []
    try:
        rows = csv.DictReader(file.read_text("utf-8-sig").splitlines())
        clear = [(row["frame"], int(row["id"])) for row in rows if row.get("clear") == "1"]
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{file} needs the columns frame, id and clear: {error!r}") from error
    if not all(0 < label < IGNORED for _, label in clear):
        raise InputError(f"the ids in {file} must be from 1 to {IGNORED - 1}")
    return clear


def evaluate_segmentation(scenes: Iterable[tuple[str, RgbdImage, Sequence[int]]], segmenter: Segmenter) -> Result:
    """'unorganised' is ours on the same points, shuffled and without their image."""
    rows, pictures = [], {}
    for name, rgbd, clear in scenes:
        frame, valid = rgbd.frame(), rgbd.depth > 0
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(valid))
        unorganised = np.zeros(valid.shape, int)
        loose = Frame.from_points(frame.points.reshape(-1, 3)[shuffled], rgbd.colors.reshape(-1, 3)[shuffled])
        unorganised.flat[shuffled] = segmenter.segment(loose).labels
        found = dict(zip(METHODS, (segmenter.segment(frame).labels, unorganised, baseline_labels(rgbd)), strict=True))
        row: dict[str, Any] = {"scene": name}
        for method, labels in found.items():
            score = score_segmentation(labels, rgbd.labels, valid, clear)
            row |= {
                "objects": score.objects,
                "clear_objects": score.clear,
                f"{method}_overlap_f": score.overlap_f,
                f"{method}_boundary_f": score.boundary_f,
                f"{method}_phantoms": score.phantoms,
                f"{method}_clear_outlined": score.outlined_clear,
            }
            row[f"{method}_good"] = score.good_objects
        rows.append(row)
        truth = np.where(rgbd.labels == IGNORED, 0, rgbd.labels)
        panels = [tinted(rgbd.colors, labels)[::2, ::2] for labels in (truth, found["ours"], found["baseline"])]
        pictures[f"{name}: truth, ours, baseline"] = encode_image(np.hstack(panels), ".jpg")
    objects, clear_objects = (sum(row[key] for row in rows) for key in ("objects", "clear_objects"))
    if not objects + clear_objects:
        raise InputError("these scenes have no labelled objects: each needs a NAME-label.png")
    summary: dict[str, Any] = {"scenes": len(rows), "objects": objects, "clear_objects": clear_objects}
    for method in METHODS:
        summary |= means(rows, f"{method}_overlap_f", f"{method}_boundary_f")
        summary[f"{method}_share_above_0.75"] = sum(row[f"{method}_good"] for row in rows) / max(objects, 1)
        summary[f"{method}_phantoms"] = sum(row[f"{method}_phantoms"] for row in rows)
        if clear_objects:
            summary[f"{method}_clear_outlined"] = sum(row[f"{method}_clear_outlined"] for row in rows)
    return Result(summary, rows, pictures)

"""Find and name the objects of whole scenes, taught from the other scenes."""

import csv
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import MIN_POINTS, ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.evaluation.result import Result
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.perception.picture import tinted
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.recognition.learners.base import Learner

PIXEL_SLACK = 6  # a marked pixel may have no depth


def evaluate_rooms(
    path: Path,
    encode: Callable[[list[ObjectCloud]], Array],
    new_learner: Callable[[], Learner],
    draws: int,
    rng: Generator,
) -> Result:
    """For a depth folder with an objects.csv of frame, category, u, v. A missed object counts as wrong."""
    folder, marks = DepthFolder(path), _marks(path / "objects.csv")
    found: list[tuple[int, str, ObjectCloud]] = []
    rows: list[dict[str, Any]] = []
    pictures = {}
    for number, name in enumerate(folder.names):
        scene = Segmenter().segment((rgbd := folder.rgbd(name)).frame())
        hits = [(category, _label_at(scene.labels, u, v)) for frame, category, u, v in marks if frame == name]
        shares = Counter(label for _, label in hits)
        alone = [(category, scene.objects[label - 1]) for category, label in hits if label and shares[label] == 1]
        found += [(number, category, cloud) for category, cloud in alone if len(cloud.points) >= MIN_POINTS]
        rows.append(
            {
                "scene": name,
                "objects": len(hits),
                "found": len(alone),
                "other_segments": len(scene.objects) - len(alone),
            }
        )
        pictures[name] = encode_image(tinted(rgbd.colors, scene.labels), ".jpg")
    if not found:
        raise InputError(f"none of the objects in {path / 'objects.csv'} was found")
    scenes, categories, clouds = zip(*found, strict=True)
    names, labels = np.unique(categories, return_inverse=True)
    data = Encoded(encode(list(clouds)), labels, names.tolist(), np.full(len(labels), ""), np.array(scenes))
    summary: dict[str, float] = {key: sum(row[key] for row in rows) for key in ("objects", "found", "other_segments")}

    def trial(lessons: int, untaught: int) -> Array:
        """For each found object: whether its best guess was right, and whether it was named."""
        outcome = np.zeros((2, len(labels)), bool)
        for scene_number in set(scenes):
            asked, others = np.flatnonzero(data.objects == scene_number), data.objects != scene_number
            pools = [np.flatnonzero(others & (labels == label)) for label in range(len(names)) if label != untaught]
            if taught := [row for pool in pools for row in rng.permutation(pool)[:lessons]]:
                data.teach(learner := new_learner(), taught)
                guesses, outcome[1, asked] = data.guesses(learner, asked)
                outcome[0, asked] = guesses == labels[asked]
        return outcome

    for lessons in (1, 3):
        right, named = np.stack([trial(lessons, -1) for _ in range(draws)], axis=1)
        summary[f"{lessons}_lessons_best_guess"] = right.sum() / (draws * len(marks))
        summary[f"{lessons}_lessons_named_rightly"] = (right & named).sum() / (draws * len(marks))
    left_out = np.repeat(np.arange(len(names)), draws)
    right, named = np.stack([trial(3, int(label)) for label in left_out], axis=1)
    is_untaught = left_out[:, None] == labels
    summary["untaught_called_unknown"] = (~named & is_untaught).sum() / (draws * len(marks))
    summary["taught_named_rightly"] = (right & named).sum() / max(draws * len(marks) * (len(names) - 1), 1)
    return Result(summary | {"draws": draws}, rows, pictures)


def _marks(file: Path) -> list[tuple[str, str, int, int]]:
    reader = csv.DictReader(file.read_text("utf-8-sig").splitlines(keepends=True), restval="", skipinitialspace=True)
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    try:
        return [
            (row["frame"].strip(), category_name(row["category"]), round(float(row["u"])), round(float(row["v"])))
            for row in reader
            if any(row.values())
        ]
    except (KeyError, ValueError, OverflowError) as error:
        columns = "the comma-separated columns frame, category, u and v"
        raise InputError(f"{file} needs {columns}; line {reader.line_num} fails with {error}") from error


def _label_at(labels: Array, u: int, v: int) -> int:
    around = labels[max(v - PIXEL_SLACK, 0) : v + PIXEL_SLACK + 1, max(u - PIXEL_SLACK, 0) : u + PIXEL_SLACK + 1]
    return int(np.bincount(around[around > 0], minlength=1).argmax())

"""Find and name the objects of whole scenes, taught from the other scenes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.datasets.scene_objects import marked_frames
from ortho_recognition.evaluation.result import Result
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.perception.picture import tinted
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.recognition.learners.base import Learner


def evaluate_rooms(
    path: Path,
    segmenter: Segmenter,
    encode: Callable[[list[ObjectCloud]], Array],
    new_learner: Callable[[], Learner],
    draws: int,
    rng: Generator,
) -> Result:
    """For a depth folder with an objects.csv of frame, category, u, v. A missed object counts as wrong."""
    found: list[tuple[int, str, ObjectCloud]] = []
    rows: list[dict[str, Any]] = []
    pictures = {}
    for number, (name, rgbd, scene, views) in enumerate(marked_frames(path, segmenter, path / "objects.csv")):
        found += (alone := [(number, view.category, view.cloud) for view in views if view.cloud])
        others = len(scene.objects) - len(alone)
        rows.append({"scene": name, "objects": len(views), "found": len(alone), "other_segments": others})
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

    asked, left_out = draws * summary["objects"], np.repeat(np.arange(len(names)), draws)
    for lessons in (1, 3):
        right, named = np.stack([trial(lessons, -1) for _ in range(draws)], axis=1)
        figures = {"best_guess": right.sum() / asked, "named_rightly": (right & named).sum() / asked}
        named = np.stack([trial(lessons, int(label))[1] for label in left_out])
        figures["untaught_called_unknown"] = (~named & (left_out[:, None] == labels)).sum() / asked
        summary |= {f"{lessons}_lessons_{name}": value for name, value in figures.items()}
    return Result(summary | {"draws": draws}, rows, pictures)

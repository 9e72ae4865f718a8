"""The simulated teacher: ask, correct each mistake, and bring in a new category whenever the robot is doing well."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.evaluation.plots import bar_plot, line_plot
from ortho_recognition.evaluation.result import Result, means
from ortho_recognition.recognition.learners.base import Learner

THRESHOLD = 0.67
FIRST_VIEWS = 3
WINDOW_PER_CATEGORY = 3
PATIENCE = 100  # questions past a full window


@dataclass
class Run:
    """For each question: whether the answer was right, the score after it, and the categories known by then."""

    right: list[bool] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    known: list[int] = field(default_factory=list)
    crossings: list[float] = field(default_factory=list)
    stored: Counter[str] = field(default_factory=Counter)
    ending: str = "all categories learned"

    def figures(self) -> dict[str, float]:
        return {
            "QCI": len(self.right),
            "ALC": len(self.stored),
            "AIC": self.stored.total() / len(self.stored),
            "GCA": float(np.mean(self.right)),
            "APA": float(np.mean(self.crossings or self.scores[-1:])),
        }


def simulate_teacher(data: Encoded, learner: Learner, rng: Generator, object_disjoint: bool = False) -> Run:
    """No view is used twice; with `object_disjoint`, no physical object is."""
    order = rng.permutation(len(data.labels))
    if object_disjoint:
        order = order[np.sort(np.unique(data.objects[order], return_index=True)[1])]
    unseen = [order[data.labels[order] == label].tolist() for label in rng.permutation(len(data.names))]
    unseen = [views for views in unseen if len(views) > FIRST_VIEWS]
    if len(unseen) < 2:
        kind = "objects" if object_disjoint else "views"
        raise InputError(f"the teacher needs two categories with more than {FIRST_VIEWS} {kind} each")
    run = Run()

    def teach(rows: list[int]) -> None:
        data.teach(learner, rows)
        run.stored[data.names[data.labels[rows[0]]]] += len(rows)

    for known, views in enumerate(unseen, 1):
        teach([views.pop() for _ in range(FIRST_VIEWS)])
        asked = 0
        while known > 1:
            if not unseen[asked % known]:
                run.ending = "a category ran out of views"
                return run
            row = unseen[asked % known].pop()
            run.right.append(bool(data.guesses(learner, [row])[0][0] == data.labels[row]))
            if not run.right[-1]:
                teach([row])
            asked += 1
            run.scores.append(score := float(np.mean(run.right[-min(asked, WINDOW_PER_CATEGORY * known) :])))
            run.known.append(known)
            if asked >= known and score > THRESHOLD:
                run.crossings.append(score)
                break
            if asked > WINDOW_PER_CATEGORY * known + PATIENCE:
                run.crossings.append(score)
                run.ending = "breakpoint"
                return run
    return run


def evaluate_teacher(
    data: Encoded, new_learner: Callable[[], Learner], count: int, seed: int, object_disjoint: bool
) -> Result:
    runs, rows = [], []
    for number in range(seed, seed + count):
        start = time.perf_counter()
        runs.append(run := simulate_teacher(data, new_learner(), np.random.default_rng(number), object_disjoint))
        rows.append({"seed": number, **run.figures(), "seconds": time.perf_counter() - start, "ending": run.ending})
    so_far = [np.cumsum(run.right) / np.arange(1, len(run.right) + 1) for run in runs]
    last_of_each = [np.flatnonzero(np.diff(run.known, append=0)) for run in runs]
    accuracy_lines = [
        (np.array(run.known)[ends], total[ends]) for run, total, ends in zip(runs, so_far, last_of_each, strict=True)
    ]
    pictures = {
        "The first run's first 500 questions": line_plot(
            [(range(len(first := runs[0].scores[:500])), first)], "question", "score", THRESHOLD
        ),
        "Categories over time": line_plot(
            [(range(len(run.known)), run.known) for run in runs], "question", "categories"
        ),
        "Global accuracy by categories learned": line_plot(accuracy_lines, "categories", "global accuracy"),
        "Views stored in the first run": bar_plot(dict(runs[0].stored), "views"),
    }
    return Result(means(rows, "QCI", "ALC", "AIC", "GCA", "APA", "seconds") | {"runs": count}, rows, pictures)

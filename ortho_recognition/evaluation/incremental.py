"""3D_DEN's protocol: one whole category at a time, tested after each on all those so far."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.evaluation.plots import line_plot
from ortho_recognition.evaluation.result import Result, means
from ortho_recognition.evaluation.splits import Split
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.den import Den


def evaluate_incremental(
    data: Encoded, split: Split, new_learner: Callable[[], Learner], count: int, seed: int
) -> Result:
    categories = np.intersect1d(data.labels[split[0]], data.labels[split[1]])
    if len(categories) < 2:
        raise InputError("this protocol needs two categories that each have objects to teach and to test")
    orders = []
    for number in range(seed, seed + count):
        tasks = _tasks(data, split, new_learner(), np.random.default_rng(number).permutation(categories))
        orders.append(
            [{"seed": number, **task} for task in tqdm(tasks, f"order {number}", len(categories) - 1, disable=None)]
        )
    rows, finals = [task for order in orders for task in order], [order[-1] for order in orders]
    summary = {
        "final_accuracy": means(finals, "accuracy")["accuracy"],
        "final_accuracy_deviation": float(np.std([task["accuracy"] for task in finals])),
        "mean_accuracy": means(rows, "accuracy")["accuracy"],
        "seconds_per_task": means(rows, "seconds")["seconds"],
        "slowest_task_seconds": max(task["seconds"] for task in rows),
        **means(finals, "neurons", "parameters"),
        "orders": count,
    }
    pictures = {
        f"{key.title()} by task": line_plot(
            [(range(1, len(order) + 1), [task[key] for task in order]) for order in orders], "task", key
        )
        for key in ("accuracy", "seconds", "neurons")
    }
    return Result(summary, rows, pictures)


def _tasks(data: Encoded, split: Split, learner: Learner, order: Array) -> Iterator[dict[str, Any]]:
    train, test = split
    for known in range(2, len(order) + 1):
        start = time.perf_counter()
        data.teach(learner, train[np.isin(data.labels[train], order[0 if known == 2 else known - 1 : known])])
        seconds = time.perf_counter() - start
        asked = test[np.isin(data.labels[test], order[:known])]
        network = learner.network if isinstance(learner, Den) else None
        yield {
            "category": data.names[order[known - 1]],
            "accuracy": float((data.guesses(learner, asked)[0] == data.labels[asked]).mean()),
            "seconds": seconds,
            "neurons": sum(network.widths[:2]) if network else 0,
            "parameters": sum(part.size for part in network.weights + network.biases) if network else 0,
        }

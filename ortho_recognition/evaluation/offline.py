"""Teach one set of rows and ask about another: train and test, k-fold, or a few lessons a category."""

from collections.abc import Callable

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.evaluation.plots import confusion_plot
from ortho_recognition.evaluation.result import Result, means
from ortho_recognition.evaluation.splits import Split
from ortho_recognition.recognition.learners.base import Learner


def accuracies(truth: Array, guesses: Array) -> dict[str, float]:
    per_class = [(guesses[truth == label] == label).mean() for label in np.unique(truth)]
    return {"instance_accuracy": float((truth == guesses).mean()), "class_accuracy": float(np.mean(per_class))}


def evaluate_splits(data: Encoded, splits: list[Split], new_learner: Callable[[], Learner]) -> Result:
    rows, truths, answers = [], [], []
    for taught, asked in splits:
        data.teach(learner := new_learner(), taught)
        truth, (guesses, named) = data.labels[asked], data.guesses(learner, asked)
        naming = {"named_rightly": float((named & (guesses == truth)).mean()), "called_unknown": float((~named).mean())}
        rows.append({"taught": len(taught), "asked": len(asked), **accuracies(truth, guesses), **naming})
        truths.append(truth)
        answers.append(guesses)
    picture = confusion_plot(np.concatenate(truths), np.concatenate(answers), data.names)
    return Result(means(rows, *rows[0]) | {"splits": len(rows)}, rows, {"Confusion matrix": picture})

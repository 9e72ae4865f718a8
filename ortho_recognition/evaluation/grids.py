"""The papers' two grid searches. Both choose on the training split alone, then test their choice once."""

import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ortho_recognition.core.arrays import Array
from ortho_recognition.datasets.features import Encoded
from ortho_recognition.evaluation.offline import accuracies
from ortho_recognition.evaluation.plots import bar_plot, confusion_plot
from ortho_recognition.evaluation.result import Result
from ortho_recognition.evaluation.splits import Split, folds, train_test
from ortho_recognition.recognition.encoders.view_encoders import POOLINGS
from ortho_recognition.recognition.learners.den import network_inputs
from ortho_recognition.recognition.learners.distances import DISTANCES, pairwise
from ortho_recognition.recognition.learners.neighbours import tally
from ortho_recognition.recognition.learners.perceptron import Examples, Perceptron, Regime
from ortho_recognition.recognition.learners.perceptron import train as train_network

VIEW_SIZES, NEIGHBOUR_COUNTS, PAPER_POOLINGS = (32, 64, 96), (1, 3, 5, 7, 9), ("max", "average")
FIRST_WIDTHS, SECOND_WIDTHS = (512, 1024, 2048), (128, 256, 512)
# Each optimizer has a rate of its own: at Adam's, SGD would be far from done.
HEAD_REGIMES = {"sgd": Regime(15, 128, 0.03, "sgd"), "adam": Regime(15, 128, 1e-3, "adam")}


def neighbour_grid(
    encoded_at: Callable[[int], Encoded], poolings: tuple[str, ...], fold_count: int, rng: Generator
) -> Result:
    """View size x pooling x distance x k. `encoded_at` gives concatenated per-view features for a view size."""
    by_size = {size: encoded_at(size) for size in VIEW_SIZES}
    start, data = time.perf_counter(), by_size[VIEW_SIZES[0]]
    train, test = train_test(data, rng)
    splits = folds(data, train, fold_count, rng)
    truth = data.labels[np.concatenate([asked for _, asked in splits])]

    def neighbours(size: int, pooling: str, distance: str, taught: Array, asked: Array) -> Array:
        features = by_size[size].features.reshape(len(data.labels), 3, -1)
        distances = pairwise(distance, POOLINGS[pooling](features[asked]), POOLINGS[pooling](features[taught]))
        nearest = np.argpartition(distances, min(NEIGHBOUR_COUNTS[-1], len(taught)) - 1, axis=1)[
            :, : NEIGHBOUR_COUNTS[-1]
        ]
        order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
        return data.labels[taught][np.take_along_axis(nearest, order, axis=1)]

    rows: list[dict[str, Any]] = []
    for size, pooling, distance in tqdm(list(product(VIEW_SIZES, poolings, DISTANCES)), "grid", disable=None):
        found = [neighbours(size, pooling, distance, *split) for split in splits]
        for k in NEIGHBOUR_COUNTS:
            guesses = np.concatenate([tally(labels[:, :k], len(data.names)).argmax(axis=1) for labels in found])
            rows.append(
                {"view_size": size, "pooling": pooling, "distance": distance, "k": k, **accuracies(truth, guesses)}
            )

    def test_guesses(best: dict[str, Any]) -> Array:
        labels = neighbours(best["view_size"], best["pooling"], best["distance"], train, test)
        return tally(labels[:, : best["k"]], len(data.names)).argmax(axis=1)

    return _chosen(rows, test_guesses, data, test, start)


def head_grid(data: Encoded, rng: Generator) -> Result:
    """Two fixed layer widths x optimizer, with all categories trained at once, chosen on one held-out fifth."""
    start = time.perf_counter()
    train, test = train_test(data, rng)
    fitting, judging = folds(data, train, 5, rng)[0]

    def guesses(setting: dict[str, Any], taught: Array, asked: Array) -> Array:
        return fixed_head_guesses(
            data, (taught, asked), (setting["first"], setting["second"]), setting["optimizer"], rng
        )

    settings = [
        {"first": a, "second": b, "optimizer": c} for a, b, c in product(FIRST_WIDTHS, SECOND_WIDTHS, HEAD_REGIMES)
    ]
    rows = [
        one | accuracies(data.labels[judging], guesses(one, fitting, judging))
        for one in tqdm(settings, "grid", disable=None)
    ]
    return _chosen(rows, lambda best: guesses(best, train, test), data, test, start)


def fixed_head_guesses(data: Encoded, split: Split, hidden: tuple[int, int], optimizer: str, rng: Generator) -> Array:
    """Train on the split's first rows, and label its second.

    Training does not stop early: held-out loss turns upward while accuracy is still rising.
    """
    taught, asked = split
    network = Perceptron.random([data.features.shape[1], *hidden, len(data.names)], rng)
    examples = Examples(network_inputs(data.features[taught]), data.labels[taught], np.ones(len(taught)))
    train_network(network, examples, None, HEAD_REGIMES[optimizer], rng)
    return network.logits(network_inputs(data.features[asked])).argmax(axis=1)


def _chosen(
    rows: list[dict[str, Any]],
    test_guesses: Callable[[dict[str, Any]], Array],
    data: Encoded,
    test: Array,
    start: float,
) -> Result:
    rows = sorted(rows, key=lambda row: -row["instance_accuracy"])
    best = {key: value for key, value in rows[0].items() if not key.endswith("accuracy")}
    guesses = test_guesses(best)
    summary = best | {"validation_accuracy": rows[0]["instance_accuracy"], **accuracies(data.labels[test], guesses)}
    pictures = {
        "Confusion matrix of the chosen setting, on the test split": confusion_plot(
            data.labels[test], guesses, data.names
        )
    }
    for key in best:
        tops = {str(row[key]): row["instance_accuracy"] for row in reversed(rows)}
        pictures[f"Best validation accuracy by {key}"] = bar_plot(dict(sorted(tops.items())), "instance accuracy")
    return Result(summary | {"settings": len(rows), "seconds": time.perf_counter() - start}, rows, pictures)

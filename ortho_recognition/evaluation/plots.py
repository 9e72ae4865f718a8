"""The reports' plots, as PNG files."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ortho_recognition.core.arrays import Array

matplotlib.rcParams["text.parse_math"] = False  # category names are text, even with a $ in them


def line_plot(lines: Sequence[tuple[Any, Any]], x: str, y: str, threshold: float | None = None) -> bytes:
    axes = (figure := Figure((6, 3.4), layout="constrained")).subplots()
    for xs, ys in lines:
        axes.plot(xs, ys, linewidth=1.2)
    if threshold is not None:
        axes.axhline(threshold, color="grey", linestyle="--")
    axes.set(xlabel=x, ylabel=y)
    return _png(figure)


def bar_plot(values: dict[str, float], y: str) -> bytes:
    axes = (figure := Figure((max(6, len(values) / 6), 3.6), layout="constrained")).subplots()
    axes.bar(list(values), list(values.values()))
    axes.tick_params(axis="x", rotation=90, labelsize=7)
    axes.set(ylabel=y)
    return _png(figure)


def confusion_plot(truth: Array, guesses: Array, names: list[str]) -> bytes:
    counts = np.zeros((len(names), len(names)))
    np.add.at(counts, (truth, guesses), 1)
    axes = (figure := Figure((min(5 + len(names) / 10, 14),) * 2, layout="constrained")).subplots()
    axes.imshow(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
    axes.set(xlabel="answer", ylabel="truth")
    return _png(figure)


def _png(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="png", dpi=100)
    return stream.getvalue()

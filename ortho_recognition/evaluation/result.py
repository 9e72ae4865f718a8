"""What an experiment returns, and how it is written as JSON and as an HTML report."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ortho_recognition.arrays import Array

matplotlib.rcParams["text.parse_math"] = False  # category names are text, even with a $ in them


@dataclass
class Result:
    """`summary` holds the headline figures, `rows` one table of detail, and `pictures` PNG or JPEG files by caption."""

    summary: dict[str, Any]
    rows: list[dict[str, Any]] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)

    def write(self, folder: Path, name: str, settings: dict[str, Any]) -> Path:
        """NAME.json and NAME.html, which needs no other file. Returns the latter."""
        folder.mkdir(parents=True, exist_ok=True)
        content = {"settings": settings, "summary": self.summary, "rows": self.rows}
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1, default=str) + "\n")
        template = jinja2.Template(Path(__file__).with_name("report.html").read_text(), autoescape=True)
        pictures = {caption: _data_url(data) for caption, data in self.pictures.items()}
        (report := folder / f"{name}.html").write_text(
            template.render(name=name, pictures=pictures, **content), "utf-8"
        )
        return report


def means(rows: Sequence[dict[str, Any]], *keys: str) -> dict[str, float]:
    return {key: float(np.mean([row[key] for row in rows])) for key in keys}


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


def _data_url(picture: bytes) -> str:
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def _png(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="png", dpi=100)
    return stream.getvalue()

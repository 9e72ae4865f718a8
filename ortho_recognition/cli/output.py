"""Results as text or JSON."""

import json
from collections.abc import Sequence
from typing import Any

from ortho_recognition.cli.options import Arguments
from ortho_recognition.core.category import UNKNOWN


def show(arguments: Arguments, result: Any, text: str) -> None:
    print(json.dumps(result, ensure_ascii=False) if arguments.json else text, flush=True)


def show_figures(arguments: Arguments, figures: dict[str, Any]) -> None:
    show(arguments, figures, table(("figure", "value"), list(figures.items())))


def table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    cells = [
        list(headings),
        *([f"{value:.3f}" if isinstance(value, float) else str(value) for value in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
    )


def object_table(objects: Sequence[dict[str, Any]]) -> str:
    def metres(values: Sequence[float]) -> str:
        return " ".join(f"{value:6.3f}" for value in values)

    def remark(obj: dict[str, Any]) -> str:
        return obj["problem"] or guess_text(obj.get("suggestions", ()))

    rows = [
        (o["id"], o["category"] or UNKNOWN, o["confidence"], metres(o["position"]), metres(o["size"]), remark(o))
        for o in objects
    ]
    return table(("id", "category", "confidence", "centre (m)", "size (m)", ""), rows) if rows else "no objects"


def object_record(obj: Any, position: Any, orientation: Any, size: Any) -> dict[str, Any]:
    """The JSON form of a TrackedObject or a TableObject. The orientation is a quaternion: x, y, z, w."""
    geometry = {"position": position, "orientation": orientation, "size": size}
    record = {"id": obj.id, "category": obj.category or None, "confidence": round(float(obj.confidence), 4)}
    return (
        record
        | {name: [round(float(value), 4) for value in values] for name, values in geometry.items()}
        | {"problem": obj.problem}
    )


def guess_text(suggestions: Sequence[tuple[str, float]]) -> str:
    return "guesses: " + ", ".join(f"{name} ({score:.2f})" for name, score in suggestions) if suggestions else ""


def answer_text(answer: Any) -> str:
    if answer.category:
        return f"{answer.category} ({answer.confidence:.2f})"
    return f"unknown (most like {answer.categories[0]}, {answer.confidence:.2f})" if answer.categories else "unknown"

"""From the table of operations to commands, and from their replies to text or JSON."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ortho_recognition.cli.options import Arguments, at_least
from ortho_recognition.cli.output import answer_text, guess_text, show, table
from ortho_recognition.core.category import UNKNOWN, category_name
from ortho_recognition.core.limits import MAX_PHOTO_BYTES, read_whole
from ortho_recognition.recognition.operations import FIELDS, Operation, Reply

FLAGS = ("skip", "count")
Listing = tuple[dict[str, Any], str]  # as JSON data, and as text


def add_fields(parser: argparse.ArgumentParser, operation: Operation) -> None:
    for name, is_required in operation.parameters.items():
        kind, label, about = FIELDS[name]
        parse: Any = {int: at_least(0), str: str, bytes: Path}[kind]
        if name in FLAGS:
            parser.add_argument(f"--{name}", type=parse, default=0, metavar=label, help=about)
        else:
            parser.add_argument(name, type=parse, nargs=None if is_required else "?", metavar=label, help=about)
    if operation.changes:
        parser.add_argument("--request-id", default="", help="Any text; run again with the same, it counts once")


def given_fields(arguments: Arguments, operation: Operation) -> dict[str, Any]:
    read: dict[type, Callable[[Any], object]] = {
        int: int,
        str: category_name,
        bytes: lambda path: read_whole(path, MAX_PHOTO_BYTES),
    }
    typed = {name: getattr(arguments, name) for name in operation.parameters}
    return {name: read[FIELDS[name].kind](value) for name, value in typed.items() if value is not None}


def show_reply(arguments: Arguments, name: str, reply: Reply, where: str = "") -> None:
    """`where` follows a message, to say which memory it is about."""
    result, text = LISTINGS[name](reply) if name in LISTINGS else (reply, reply["message"] + where)
    show(
        arguments,
        {"success": True} | {key: reply[key] for key in ("memory", "message") if reply.get(key)} | result,
        text,
    )


def _categories(reply: Reply) -> Listing:
    counts = dict(zip(reply["names"], reply["counts"], strict=True))
    text = table(("category", "lessons"), list(counts.items())) if counts else "nothing has been taught"
    return {"categories": counts}, text


def _lesson_records(lessons: list[Any]) -> list[dict[str, Any]]:
    return [
        {key: getattr(lesson, key) for key in ("id", "category", "time", "source", "rejection")} for lesson in lessons
    ]


def _lessons(reply: Reply) -> Listing:
    headings = ("id", "time", "correction", "object", "source", "rejection")
    rows = [
        (lesson.id, lesson.time, lesson.correction, lesson.object_uuid or "", lesson.source, lesson.rejection)
        for lesson in reversed(reply["lessons"])
    ]
    return {"lessons": [dict(zip(headings, row, strict=True)) for row in rows]}, table(headings, rows)


def _history(reply: Reply) -> Listing:
    keys = ("id", "time", "kind", "description", "lessons", "undone", "merged")
    records = [{key: getattr(change, key) for key in keys} for change in reply["changes"]]
    rows = [
        (c["id"], c["time"], c["lessons"] or "", c["description"], " ".join(key for key in keys[-2:] if c[key]))
        for c in records
    ]
    return {"changes": records}, table(("id", "time", "lessons", "change", ""), rows) if rows else "no changes yet"


def _findings(reply: Reply) -> Listing:
    records = [
        {
            "kind": f.kind,
            "message": f.message,
            "lessons": _lesson_records(f.lessons),
            "others": _lesson_records(f.others),
        }
        for f in reply["findings"]
    ]
    return {"findings": records}, "\n".join([*(f"{r['kind']}: {r['message']}" for r in records), reply["message"]])


def _inspection(reply: Reply) -> Listing:
    nearest, ranking = _lesson_records(reply["nearest"]), list(zip(reply["categories"], reply["scores"], strict=True))
    rows = table(("nearest lesson", "category", "time"), [(n["id"], n["category"], n["time"]) for n in nearest])
    result = {"category": reply["category"] or None, "confidence": reply["confidence"], "ranking": ranking}
    return result | {"nearest": nearest}, answer_text(argparse.Namespace(**reply)) + (f"\n{rows}" if nearest else "")


def suggestions_of(message: Any) -> list[tuple[str, float]]:
    """From a Question or an Ask response."""
    return [(name, round(score, 4)) for name, score in zip(message.suggestions, message.suggestion_scores, strict=True)]


def noted(listing: Listing, reply: Reply) -> Listing:
    """With the reason why guesses are missing, if some are."""
    state = {key: reply[key] for key in ("suggestions_pending", "suggestions_problem")}
    note = reply["suggestions_problem"] or "guesses are still being worked out" * reply["suggestions_pending"]
    return listing[0] | state, listing[1] + (f"\nnote: {note}" if note else "")


def _questions(reply: Reply) -> Listing:
    records: list[dict[str, Any]] = [
        {"id": q.id, "category": q.category or None, "confidence": q.confidence, "suggestions": suggestions_of(q)}
        for q in reply["questions"]
    ]
    rows = [(r["id"], r["category"] or UNKNOWN, r["confidence"], guess_text(r["suggestions"])) for r in records]
    text = table(("id", "category", "confidence", ""), rows) if rows else "no object in view is unknown or doubted"
    return noted(({"questions": records}, text), reply)


LISTINGS = {
    "suggest": _questions,
    "list_categories": _categories,
    "list_lessons": _lessons,
    "history": _history,
    "check": _findings,
    "inspect": _inspection,
}

"""Flags from groups of settings, and results as text or JSON."""

import argparse
import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any

from ortho_recognition.settings import Settings

Arguments = argparse.Namespace


class _Given(argparse.Action):
    """Also notes the name, so that a flag typed at its default value still overrides a parameter file."""

    def __call__(self, _: Any, namespace: Arguments, value: Any, _option: str | None = None) -> None:
        setattr(namespace, self.dest, value)
        namespace.given += (self.dest,)


def command(
    commands: Any,
    name: str,
    about: str,
    run: Callable[[Arguments], int | None],
    *groups: type[Settings],
    prints: bool = True,
) -> argparse.ArgumentParser:
    """A subcommand with a flag for each setting of the groups, and --json if it prints results."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=about, description=about)
    parser.set_defaults(run=run, given=())
    for field in (field for group in groups for field in dataclasses.fields(group)):
        flag, text = "--" + field.name.replace("_", "-"), field.metadata["about"].replace("%", "%%")
        if field.type is bool:
            parser.add_argument(flag, action="store_true", help=text)
        else:
            text += f" (default: {field.default})" if field.default else ""
            parser.add_argument(
                flag,
                action=_Given,
                type=type(field.default),
                default=field.default,
                choices=field.metadata["choices"],
                help=text,
            )
    if prints:
        parser.add_argument("--json", action="store_true", help="Print the result as JSON")
    return parser


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"must be from {least} to {2**32 - 1}")
        return int(text)

    return whole_number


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

    rows = [
        (o["id"], o["category"] or "(unknown)", o["confidence"], metres(o["position"]), metres(o["size"]), o["problem"])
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

"""The history of a memory, which only grows, and the lessons that follow from it.

A change has an entry for each lesson that it names or retracts. A lesson is what the latest entry says, among the
changes that stand. An undo is one more change, after which its target does not stand. None of this depends on the
order in which changes arrived, so memories that hold the same changes agree.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from ortho_recognition.core.category import category_key
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.memory.schema import STATE

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


class State(NamedTuple):
    """What an entry says of a lesson. Without a category, it retracts the lesson."""

    category: str | None = None
    correction: bool | None = None
    object_uuid: str | None = None
    source: str | None = None
    time: str | None = None


class Change(NamedTuple):
    """One line of the history. `lessons` is how many it named or retracted, and `merged` that it was made elsewhere."""

    id: int
    time: str
    kind: str
    description: str
    lessons: int
    undone: bool
    merged: bool


def now() -> str:
    return time.strftime(TIME_FORMAT, time.gmtime())


def not_taken_back(table: str) -> str:
    """SQL: this row of `changes` or `entries` did not come with a merge that has been undone."""
    return f"({table}.brought_by IS NULL OR (SELECT stands FROM changes AS merge WHERE merge.id = {table}.brought_by))"


def append(sql: Connection, kind: str, description: str, subject: str | None = None, target: int | None = None) -> int:
    clock = max(sql.execute("SELECT coalesce(max(clock), 0) + 1 FROM changes").fetchone()[0], time.time_ns() // 1000)
    row = (os.urandom(16), clock, now(), kind, description, subject, target)
    columns = "uid, clock, time, kind, description, subject, target"
    return sql.execute(f"INSERT INTO changes ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def record(sql: Connection, kind: str, description: str, states: dict[int, State], subject: str | None = None) -> int:
    """Add a change that gives these lessons new states, and return its id.

    One that alters nothing is recorded too, or the undo meant for it would take back someone else's. But if it merely
    repeats the latest change, the two count as one.
    """
    if not states and (latest := changes(sql, 1)) and latest[0].description == description and not latest[0].undone:
        return latest[0].id
    change = append(sql, kind, description, subject)
    rows = [(change, *state, lesson) for lesson, state in states.items()]
    sql.executemany(f"INSERT INTO entries (change, {STATE}, lesson) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    sql.executemany(f"UPDATE lessons SET (change, {STATE}) = (?, ?, ?, ?, ?, ?) WHERE id = ?", rows)
    return change


def changes(sql: Connection, count: int, skip: int = 0, only: int | None = None) -> list[Change]:
    """Newest first."""
    rows = sql.execute(
        "SELECT id, time, kind, description, (SELECT count(*) FROM entries WHERE change = changes.id) + "
        "(SELECT count(DISTINCT lesson) FROM entries WHERE brought_by = changes.id), stands, brought_by FROM changes "
        f"{'' if only is None else f'WHERE id = {only:d}'} ORDER BY id DESC LIMIT ? OFFSET ?",
        (count, skip),
    )
    return [Change._make((*row[:5], not row[5], row[6] is not None)) for row in rows]


def next_to_undo(sql: Connection) -> int | None:
    """The change that was last made or redone in this memory, of those that stand."""
    row = sql.execute(
        "SELECT done.id FROM changes JOIN changes AS done ON done.id = coalesce(changes.target, changes.id) "
        "WHERE changes.kind != 'undo' AND changes.brought_by IS NULL AND done.stands ORDER BY changes.id DESC LIMIT 1"
    ).fetchone()
    return row[0] if row else None


def next_to_redo(sql: Connection) -> int | None:
    """The change that was last undone, unless something new has been done since."""
    row = sql.execute(
        "SELECT changes.target FROM changes LEFT JOIN changes AS done ON done.id = changes.target "
        "WHERE changes.brought_by IS NULL AND (changes.target IS NULL OR changes.kind = 'undo' AND NOT done.stands) "
        "ORDER BY changes.id DESC LIMIT 1"
    ).fetchone()
    return row[0] if row else None


def reverse(sql: Connection, kind: str, wanted: int | None) -> tuple[Change, set[str]]:
    """Undo or redo a change, by default the next in turn. Returns it, and the categories that it bears on."""
    in_turn = (next_to_undo if kind == "undo" else next_to_redo)(sql)
    if (target := wanted or in_turn) is None:
        older = kind == "redo" and sql.execute("SELECT 1 FROM changes WHERE NOT stands").fetchone()
        hint = " since the latest change; give the id of an older one, from the history" if older else ""
        raise InputError(f"there is nothing to {kind}{hint}")
    if not (found := changes(sql, 1, only=target) if 0 < target < 2**63 else []):
        raise InputError(f"there is no change {target}")
    if target != in_turn:
        _require_independent(sql, kind, found[0])
    append(sql, kind, f"{kind}: {found[0].description}", target=target)
    return found[0], settle(sql, None if found[0].kind == "merge" else target)


def settle(sql: Connection, change: int | None = None) -> set[str]:
    """Work out what follows from the history, for one change's lessons or for all. Returns the categories involved."""
    # In this order, since each group decides whether the next one stands.
    for group in (f"id = {change:d}",) if change else ("kind = 'merge'", "target IS NOT NULL", "target IS NULL"):
        sql.execute(
            f"UPDATE changes SET stands = {not_taken_back('changes')} AND 'undo' IS NOT (SELECT kind FROM changes AS "
            f"later WHERE target = changes.id AND stands ORDER BY clock DESC, uid DESC LIMIT 1) WHERE {group}"
        )
    scope = f"WHERE id IN (SELECT lesson FROM entries WHERE change = {change:d})" if change else ""
    involved = _first_column(sql.execute(f"SELECT DISTINCT category FROM lessons {scope}"))
    sql.execute(
        f"UPDATE lessons SET (change, {STATE}) = (SELECT change, category, correction, object_uuid, source, "
        "entries.time FROM entries JOIN changes ON changes.id = change WHERE lesson = lessons.id AND stands "
        f"AND {not_taken_back('entries')} ORDER BY clock DESC, uid DESC LIMIT 1) {scope}"
    )
    involved |= _first_column(sql.execute(f"SELECT DISTINCT category FROM lessons {scope}"))
    return involved | _join_spellings(sql)


def names_in_force(sql: Connection) -> list[str]:
    """Of lessons and of rejections."""
    return sorted(_first_column(sql.execute("SELECT DISTINCT category FROM lessons")))


def _join_spellings(sql: Connection) -> set[str]:
    """Show each category as it was spelled first. Returns every spelling of those that had several."""
    spellings = defaultdict(list)
    for name in names_in_force(sql):
        spellings[category_key(name)].append(name)
    several = [names for names in spellings.values() if len(names) > 1]
    for names in several:
        of_these = f"category IN ({', '.join('?' * len(names))})"
        query = f"SELECT category FROM lessons JOIN changes ON changes.id = change WHERE {of_these} ORDER BY clock, 1"
        first = sql.execute(query, names).fetchone()[0]
        sql.execute(f"UPDATE lessons SET category = ? WHERE {of_these}", (first, *names))
    return {name for names in several for name in names}


def _require_independent(sql: Connection, kind: str, change: Change) -> None:
    """Out of turn, a change can be reversed only if no later one builds on it."""
    named = f"change {change.id} ({change.description})"
    if change.kind in ("undo", "redo"):
        raise InputError(f"{named} is itself an undo or a redo: give the id of the change that it reversed")
    if change.undone == (kind == "undo"):
        raise InputError(f"{named} {'is undone already' if change.undone else 'has not been undone'}")
    if change.merged or change.kind == "merge":
        raise InputError(f"{named} belongs to a merge, which can only be reversed as a whole and in its turn")
    later = sql.execute(
        "SELECT changes.id, description FROM entries JOIN changes ON changes.id = change "
        "WHERE stands AND clock > (SELECT clock FROM changes WHERE id = :id) AND ("
        "lesson IN (SELECT lesson FROM entries WHERE change = :id) OR object_uuid IN (SELECT object_uuid FROM entries "
        "WHERE lesson IN (SELECT lesson FROM entries WHERE change = :id))) ORDER BY clock DESC LIMIT 1",
        {"id": change.id},
    ).fetchone()
    if later:
        raise InputError(f"change {later[0]} ({later[1]}) came after {named}, on the same object: undo that first")


def _first_column(rows: Iterable[tuple[str | None]]) -> set[str]:
    return {name for (name,) in rows if name is not None}

"""One memory's history into another: a merge is their union, and an export is a merge of a part into a blank file."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, NamedTuple

from ortho_recognition.core.category import category_key, same_category
from ortho_recognition.recognition.memory import history
from ortho_recognition.recognition.memory.database import DamageError
from ortho_recognition.recognition.memory.draft import lesson_id
from ortho_recognition.recognition.memory.history import State, not_taken_back
from ortho_recognition.recognition.memory.lesson import Lesson, counted, listed
from ortho_recognition.recognition.memory.schema import STATE

if TYPE_CHECKING:
    from ortho_recognition.recognition.memory.memory import Memory


class Merged(NamedTuple):
    """How many lessons a merge added, renamed and retracted, and what a person should look at.

    Attributes:
        conflicts: A sentence for each thing that the two memories said differently.
        damaged: The other memory's lessons that were left out because their views cannot be read.
    """

    added: int
    renamed: int
    retracted: int
    conflicts: list[str]
    damaged: list[Lesson]


class _Change(NamedTuple):
    clock: int
    time: str
    kind: str
    description: str
    subject: str | None
    target: bytes | None
    stands: bool


class _Entry(NamedTuple):
    digest: bytes
    slot: str
    change: bytes


class _History(NamedTuple):
    """With nothing that is particular to one file: changes go by their uid, and lessons by digest and slot."""

    changes: dict[bytes, _Change]
    entries: dict[_Entry, State]

    @classmethod
    def of(cls, sql: Connection) -> "_History":
        """Merges are left out, with their undos: to take one back must not cost the other memory its lessons."""
        changes = sql.execute(
            "SELECT changes.uid, changes.clock, changes.time, changes.kind, changes.description, changes.subject, "
            "target.uid, changes.stands FROM changes LEFT JOIN changes AS target ON target.id = changes.target "
            f"WHERE 'merge' != coalesce(target.kind, changes.kind) AND {not_taken_back('changes')} ORDER BY changes.id"
        ).fetchall()
        entries = sql.execute(
            "SELECT digest, slot, uid, entries.category, entries.correction, entries.object_uuid, entries.source, "
            "entries.time FROM entries JOIN lessons ON lessons.id = lesson JOIN changes ON changes.id = entries.change "
            f"WHERE {not_taken_back('entries')} AND {not_taken_back('changes')} ORDER BY lesson"
        )
        return cls({row[0]: _Change(*row[1:]) for row in changes}, {_Entry(*e[:3]): State(*e[3:]) for e in entries})

    def deciding(self) -> dict[tuple[bytes, str], _Entry]:
        """The entry that holds for each lesson."""
        standing = (entry for entry in self.entries if self.changes[entry.change].stands)
        return {entry[:2]: entry for entry in sorted(standing, key=lambda e: (self.changes[e.change].clock, e.change))}


def merge(memory: "Memory", other: "Memory") -> Merged:
    with memory.database.transaction(write=True) as sql, other.database.transaction() as their_sql:
        ours, theirs = _History.of(sql), _History.of(their_sql)
        before, twice_named = {lesson.id: lesson for lesson in memory.lessons()}, _twice_named(memory)
        denied = _taught_and_rejected(memory)
        damaged = _take_in(memory, other, ours, theirs, f"merge {Path(other.database.name).name}")
        after = {lesson.id: lesson for lesson in memory.lessons()}
        conflicts = [
            *_named_differently(memory, ours, theirs),
            *_taught_meanwhile(memory, ours, theirs),
            *(
                f"{listed([one])} was taught in one memory and rejected in the other"
                for one in sorted(_taught_and_rejected(memory) - denied)
            ),
            *(
                f"one object is both {listed(lessons)}"
                for key, lessons in _twice_named(memory).items()
                if key not in twice_named
            ),
        ]
    renamed = sum(not same_category(before[i].category, after[i].category) for i in before.keys() & after.keys())
    return Merged(len(after.keys() - before), renamed, len(before.keys() - after), conflicts, damaged)


def copy_lessons(blank: "Memory", source: "Memory", lessons: Collection[Lesson], whole: bool) -> list[Lesson]:
    """Each under the change that gave it its name, so that the copy merges like its source. Returns the damaged ones.

    A `whole` copy also records which lessons were retracted, though not their views.
    """
    with blank.database.transaction(write=True), source.database.transaction() as sql:
        everything = _History.of(sql)
        wanted = {(lesson.digest, category_key(lesson.category)) for lesson in lessons}
        deciding = set(everything.deciding().values())
        entries = {
            entry: state
            for entry, state in everything.entries.items()
            if entry in deciding
            and (whole if state.category is None else (entry.digest, category_key(state.category)) in wanted)
        }
        # Earlier changes go along without their entries, to show that the copy's names came after them.
        places = {entry[:2] for entry in entries}
        used = {entry.change for entry in everything.entries if entry[:2] in places}
        changes = {uid: change for uid, change in everything.changes.items() if (change.target or uid) in used}
        description = f"copy from {Path(source.database.name).name}"
        return _take_in(blank, source, _History({}, {}), _History(changes, entries), description)


def copy_view(memory: "Memory", other: "Memory", digest: bytes, repair: bool = False) -> bool:
    """With its cached features, which saves encoding it again. False if neither memory can give it."""
    with memory.database.transaction(write=True) as sql:
        is_here = sql.execute("SELECT 1 FROM clouds WHERE digest = ?", (digest,)).fetchone()
        if is_here and (not repair or memory.readable_cloud(digest)):
            return True
        if (cloud := other.readable_cloud(digest)) is None:
            return False
        memory.store_view(cloud)
        copy_features(memory, other, digest)
    return True


def copy_features(memory: "Memory", other: "Memory", digest: bytes) -> None:
    cached = []
    with suppress(DamageError), other.database.transaction() as theirs:
        cached = theirs.execute("SELECT * FROM cache WHERE digest = ?", (digest,)).fetchall()
    with memory.database.transaction(write=True) as sql:
        sql.executemany("INSERT OR IGNORE INTO cache VALUES (?, ?, ?, ?)", cached)


def _take_in(memory: "Memory", other: "Memory", ours: _History, theirs: _History, description: str) -> list[Lesson]:
    """Returns the other's lessons whose views are damaged."""
    changes = {uid: change for uid, change in theirs.changes.items() if uid not in ours.changes}
    entries = {entry: state for entry, state in theirs.entries.items() if entry not in ours.entries}
    with memory.database.transaction(write=True) as sql:
        needed = dict.fromkeys(entry.digest for entry, state in entries.items() if state.category)
        lost = {digest for digest in needed if not copy_view(memory, other, digest)}
        if not changes and not entries:
            return []
        merge = history.append(sql, "merge", description)
        # A row that is here already came with a merge that was undone, and now comes with this one.
        again = "ON CONFLICT DO UPDATE SET brought_by = excluded.brought_by"
        sql.executemany(
            "INSERT INTO changes (uid, clock, time, kind, description, subject, target, brought_by) "
            f"VALUES (?, ?, ?, ?, ?, ?, (SELECT id FROM changes WHERE uid = ?), ?) {again}",
            [(uid, *change[:-1], merge) for uid, change in changes.items()],
        )
        sql.executemany(
            f"INSERT INTO entries (lesson, change, {STATE}, brought_by) "
            f"VALUES (?, (SELECT id FROM changes WHERE uid = ?), ?, ?, ?, ?, ?, ?) {again}",
            [
                (lesson_id(sql, entry.digest, entry.slot), entry.change, *state, merge)
                for entry, state in entries.items()
                if entry.digest not in lost
            ],
        )
        history.settle(sql)
    return other.lessons_of_views(lost)


def _named_differently(memory: "Memory", ours: _History, theirs: _History) -> list[str]:
    """Lessons to which each memory did something else, unaware of the other."""
    tried = defaultdict(set)
    for side, known in enumerate((ours, theirs)):
        for entry, state in known.entries.items():
            tried[side, entry[:2]].add(state.category and category_key(state.category))
    their_deciding, groups = theirs.deciding(), defaultdict(list)
    for place, our in ours.deciding().items():
        if (their := their_deciding.get(place)) is None or their.change in ours.changes or our.change in theirs.changes:
            continue
        names = ours.entries[our].category, theirs.entries[their].category
        winner = int((theirs.changes[their.change].clock, their.change) > (ours.changes[our.change].clock, our.change))
        # A name that the winner once had too, and moved on from, is merely out of date.
        if ((lost := names[1 - winner]) and category_key(lost)) not in tried[winner, place]:
            groups[*names, winner].append(place)
    with memory.database.transaction() as sql:
        return [
            f"{counted(len(places))}, such as {lesson_id(sql, *places[0])}: {_said(here)} here, but {_said(there)} "
            f"in the other memory. The later change holds: {_said(there if winner else here)}"
            for (here, there, winner), places in groups.items()
        ]


def _taught_meanwhile(memory: "Memory", ours: _History, theirs: _History) -> list[str]:
    """Categories that one memory forgot or renamed, while the other taught more of them."""
    conflicts = []
    for one, other in ((ours, theirs), (theirs, ours)):
        unseen = defaultdict(set)
        for entry in other.deciding().values():
            if entry not in one.entries and (name := other.entries[entry].category):
                unseen[category_key(name)].add(entry.digest)
        for uid, change in one.changes.items():
            if change.subject and change.stands and uid not in other.changes:
                left = memory.lessons_of_views(unseen.pop(category_key(change.subject), ()))
                if left := [lesson for lesson in left if same_category(lesson.category, change.subject)]:
                    conflicts.append(f"{listed(left)} stays: it was not in the memory that did {change.description}")
    return conflicts


def _taught_and_rejected(memory: "Memory") -> set[Lesson]:
    lessons = memory.lessons(rejections=True)
    rejected = {(one.digest, category_key(one.category)) for one in lessons if one.rejection}
    return {one for one in lessons if not one.rejection and (one.digest, category_key(one.category)) in rejected}


def _twice_named(memory: "Memory") -> dict[tuple[object, ...], list[Lesson]]:
    by_object = defaultdict(list)
    for lesson in memory.lessons():
        by_object[lesson.object_uuid or lesson.digest].append(lesson)
    names = {key: sorted({lesson.category for lesson in lessons}) for key, lessons in by_object.items()}
    return {(key, *names[key]): lessons for key, lessons in by_object.items() if len(names[key]) > 1}


def _said(category: str | None) -> str:
    return f"'{category}'" if category else "retracted"

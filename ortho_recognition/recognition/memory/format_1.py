"""Read the history out of a memory of format 1. Copies of one file get the same changes, so that they merge."""

import calendar
import hashlib
import time
import zlib
from collections import defaultdict
from sqlite3 import Connection

from ortho_recognition.core.category import category_name
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.memory import history
from ortho_recognition.recognition.memory.history import State
from ortho_recognition.recognition.memory.lesson import free_slot
from ortho_recognition.recognition.memory.schema import HISTORY_TABLES, STATE

TABLES = ("actions", "lessons")
Place = tuple[bytes, str]  # a lesson's digest and slot


def migrate(sql: Connection, schema: str) -> None:
    """Into "main", in place of the old tables, or into "temp", which hides them and leaves the file as it is."""
    actions = sql.execute("SELECT id, description, time FROM main.actions ORDER BY id").fetchall()
    added, retracted = defaultdict(list), defaultdict(list)
    query = "SELECT added_by, retracted_by, id, category, digest, object_uuid, correction FROM main.lessons ORDER BY id"
    for added_by, retracted_by, *lesson in sql.execute(query).fetchall():
        added[added_by].append(lesson)
        retracted[retracted_by].append(lesson[0])
    ever = int(sql.execute("SELECT total(seq) FROM main.sqlite_sequence WHERE name = 'actions'").fetchone()[0])
    for table in TABLES if schema == "main" else ():
        sql.execute(f"DROP TABLE {table}")
    for statement in HISTORY_TABLES:
        sql.execute(statement.format(schema))

    places: dict[int, Place] = {}
    in_force: dict[bytes, dict[str, State]] = defaultdict(dict)
    entries: list[tuple[Place, int, State]] = []
    clock = 0
    # The version counted each undo too, and must not fall.
    for change, (action, description, when) in enumerate(actions, 2 * (ever - len(actions)) + 1):
        kind = description.split()[0].replace("add", "import")
        before = {places[old]: in_force[places[old][0]].pop(places[old][1]) for old in retracted[action]}
        states = dict.fromkeys(before, State())
        for old, category, digest, uuid, correction in added[action]:
            place = places[old] = digest, free_slot("", in_force[digest])
            taught = before[place].time if kind == "rename" and place in before else when
            state = State(_legal(category), correction, uuid, "camera" if uuid else "", taught)
            states[place] = in_force[digest][place[1]] = state
        entries += [(place, change, state) for place, state in states.items()]
        clock = max(clock + 1, calendar.timegm(time.strptime(when, history.TIME_FORMAT)) * 10**6)
        uid = hashlib.sha256(ascii((action, description, when, list(states))).encode()).digest()[:16]
        subject = next((state.category for state in before.values() if kind in ("forget", "rename")), None)
        sql.execute(
            "INSERT INTO changes (id, uid, clock, time, kind, description, subject) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (change, uid, clock, when, kind, description, subject),
        )

    ids = {place: old for old, place in places.items()}  # the last to hold a place, so that those in force keep theirs
    sql.executemany("INSERT INTO lessons (id, digest, slot) VALUES (?, ?, ?)", ((ids[at], *at) for at in ids))
    sql.executemany(
        f"INSERT INTO entries (lesson, change, {STATE}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((ids[place], change, *state) for place, change, state in entries),
    )
    history.settle(sql)


def _legal(name: str) -> str:
    """Format 1 took names that show nothing. Their lessons are kept, under a name that can be typed."""
    try:
        return category_name(name)
    except InputError:
        return f"unnamed {zlib.crc32(name.encode()):08x}"

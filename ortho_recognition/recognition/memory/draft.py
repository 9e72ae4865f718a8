"""A change while it is being put together."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from ortho_recognition.core.category import category_key, category_name
from ortho_recognition.recognition.memory import history
from ortho_recognition.recognition.memory.history import State
from ortho_recognition.recognition.memory.lesson import Lesson, free_slot
from ortho_recognition.recognition.memory.schema import NOT, STATE


class Told(NamedTuple):
    """What came of naming or rejecting.

    Attributes:
        category: As the memory spells it.
        added: How many of the views did not have that name yet.
        retracted: The lessons that gave way, as they were.
    """

    category: str
    added: int
    retracted: list[Lesson]


class Draft:
    """Gathers new `states` by lesson id, inside a transaction. `record` adds their categories to `touched`."""

    def __init__(self, sql: Connection, touched: set[str]) -> None:
        self.sql, self._touched = sql, touched
        self.states: dict[int, State] = {}
        self._retracted: dict[int, Lesson] = {}
        self._added: set[int] = set()
        self._spellings = {category_key(name): name for name in history.names_in_force(sql)}

    def spelling(self, typed: str) -> str:
        name = category_name(typed)
        return self._spellings.setdefault(category_key(name), name)

    def retract(self, lessons: Iterable[Lesson]) -> None:
        for lesson in lessons:
            self.states.setdefault(lesson.id, State())
            self._retracted[lesson.id] = lesson

    def put(self, digest: bytes, state: State, rejection: bool) -> None:
        """Give a view its name, or a rejection. Saying the same again adds no lesson."""
        query = f"SELECT id, slot, {STATE} FROM lessons WHERE digest = ? AND category IS NOT NULL"
        held = {
            slot: (lesson, State(*old))
            for lesson, slot, *old in self.sql.execute(query, (digest,))
            if slot.startswith(NOT) == rejection
        }
        for lesson, old in held.values():
            if old.category == state.category:
                uuid, correction = state.object_uuid or old.object_uuid, state.correction or old.correction
                renewed = old._replace(object_uuid=uuid, correction=correction)
                if renewed != old or lesson in self.states:
                    self.states[lesson] = renewed
                self._retracted.pop(lesson, None)
                return
        slot = free_slot(NOT + category_key(state.category or ""), held) if rejection else ""
        if slot in held:
            state = state._replace(object_uuid=state.object_uuid or held[slot][1].object_uuid)
        self.states[lesson := lesson_id(self.sql, digest, slot)] = state
        self._added.add(lesson)

    def record(self, kind: str, description: str, category: str) -> Told:
        history.record(self.sql, kind, description, self.states, category if kind in ("forget", "rename") else None)
        names = [category, *(state.category for state in self.states.values())]
        self._touched.update(filter(None, names), (lesson.category for lesson in self._retracted.values()))
        return Told(category, len(self._added), list(self._retracted.values()))


def state_of(lesson: Lesson) -> State:
    return State(lesson.category, lesson.correction, lesson.object_uuid, lesson.source, lesson.time)


def lesson_id(sql: Connection, digest: bytes, slot: str) -> int:
    """A lesson that is new to this memory gets one."""
    sql.execute("INSERT OR IGNORE INTO lessons (digest, slot) VALUES (?, ?)", (digest, slot))
    return int(sql.execute("SELECT id FROM lessons WHERE digest = ? AND slot = ?", (digest, slot)).fetchone()[0])

"""What the robot was shown and told. Every method that alters it is one change, which can be undone."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import safetensors.numpy
from safetensors import SafetensorError

from ortho_recognition.core.category import category_key, category_name, no_such_category
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.memory import history, merging
from ortho_recognition.recognition.memory.database import DamageError, Database
from ortho_recognition.recognition.memory.draft import Draft, Told, lesson_id, state_of
from ortho_recognition.recognition.memory.history import Change, State
from ortho_recognition.recognition.memory.lesson import Lesson
from ortho_recognition.recognition.memory.schema import NOT, STATE

IS_REJECTION = f"slot GLOB '{NOT}*'"
KEPT_REPLIES = 1000


class Memory:
    """Lessons in a file or, given None, in RAM. `touched` gathers the categories that this instance has changed."""

    def __init__(self, path: str | Path | None = None, read_only: bool = False) -> None:
        self.database = Database(None if path is None else Path(path).expanduser(), read_only)
        self.touched: set[str] = set()

    def teach(self, clouds: Iterable[ObjectCloud], category: str) -> Told:
        """Name the views. Any other name that their objects had, going by uuid and digest, is retracted."""
        return self._name("teach", "teach", list(clouds), category, ())

    def correct(self, clouds: Iterable[ObjectCloud], category: str, also: Iterable[bytes] = ()) -> Told:
        """As `teach`, with priority within the budget. `also` has the digests of other views of the same objects."""
        return self._name("correct", "correct to", list(clouds), category, also)

    def reject(self, clouds: Iterable[ObjectCloud], category: str, also: Iterable[bytes] = ()) -> Told:
        """Store that the views are not of this category, and retract their objects' lessons of it."""
        with self._draft() as draft:
            clouds, name = list(clouds), self.existing_name(category)
            own = self.lessons_of_objects(clouds, also)
            draft.retract(lesson for lesson in own if lesson.category == name and not lesson.rejection)
            for cloud in clouds:
                self._put(draft, cloud, State(name, False, cloud.uuid, _source(cloud), history.now()), rejection=True)
            return draft.record("reject", f"reject '{name}'", name)

    def add(self, lessons: Iterable[tuple[Lesson, ObjectCloud]], description: str) -> Told:
        """Teach lessons from elsewhere, each with its own name, time and source."""
        with self._draft() as draft:
            for lesson, cloud in lessons:
                name = draft.spelling(lesson.category)
                own = [] if lesson.rejection else self.lessons_of_objects([cloud])
                draft.retract(other for other in own if _contradicts(other, name))
                state = State(name, lesson.correction, cloud.uuid, lesson.source, lesson.time)
                self._put(draft, cloud, state, lesson.rejection)
            return draft.record("import", description, "")

    def forget(self, category: str) -> int:
        """Retract a category's lessons and rejections, and return how many lessons there were."""
        with self._draft() as draft:
            name = self.existing_name(category)
            draft.retract(lessons := self._select("category = ?", name))
            draft.record("forget", f"forget '{name}'", name)
            return sum(not lesson.rejection for lesson in lessons)

    def remove(self, lesson: int) -> Lesson:
        with self._draft() as draft:
            if not 0 < lesson < 2**63 or not (found := self._select("id = ?", lesson)):
                raise InputError(f"there is no lesson {lesson}")
            draft.retract(found)
            draft.record("remove", f"remove lesson {lesson} of '{found[0].category}'", found[0].category)
            return found[0]

    def rename(self, category: str, new_name: str) -> int:
        """Move a category's lessons to another name, which may exist already. Returns how many moved."""
        with self._draft() as draft:
            name, new_name = self.existing_name(category), category_name(new_name)
            if category_key(name) != category_key(new_name):
                new_name = draft.spelling(new_name)
            for lesson in (lessons := self._select("category = ?", name)):
                draft.states[lesson.id] = state_of(lesson)._replace(category=new_name)
            draft.record("rename", f"rename '{name}' to '{new_name}'", name)
            return sum(not lesson.rejection for lesson in lessons)

    def merge(self, other: "Memory") -> merging.Merged:
        """Take in those of the other's changes that this memory lacks."""
        with self.database.transaction(write=True) as sql:
            self.touched.update(history.names_in_force(sql))
            merged = merging.merge(self, other)
            self.touched.update(history.names_in_force(sql))
            return merged

    def restore(self, backup: "Memory") -> list[Lesson]:
        """Make every lesson what it is in the backup. Returns those left out, whose views are damaged in both."""
        with self._draft() as draft, backup.database.transaction() as theirs:
            query = f"SELECT digest, slot, {STATE} FROM lessons WHERE category IS NOT NULL"
            wanted = {(digest, slot): State(*state) for digest, slot, *state in theirs.execute(query)}
            lost = {digest for digest, _ in wanted if not merging.copy_view(self, backup, digest, repair=True)}
            ours = {(digest, slot): State(*state) for digest, slot, *state in draft.sql.execute(query)}
            for place in sorted(ours.keys() | wanted.keys()):
                if (state := State() if place[0] in lost else wanted.get(place, State())) != ours.get(place, State()):
                    draft.states[lesson_id(draft.sql, *place)] = state
            self.touched.update(history.names_in_force(draft.sql))
            draft.record("restore", f"restore {Path(backup.database.name).name}", "")
            self.touched |= history.settle(draft.sql)
            return [lesson for lesson in backup.lessons(rejections=True) if lesson.digest in lost]

    def undo(self, change: int | None = None) -> str:
        """Take back a change, by default the latest that stands, and return its description."""
        return self._reverse("undo", change)

    def redo(self, change: int | None = None) -> str:
        """Make an undone change stand again, by default the last one undone, and return its description."""
        return self._reverse("redo", change)

    def changes(self, count: int = -1, skip: int = 0) -> list[Change]:
        """The history, newest first."""
        with self.database.transaction() as sql:
            return history.changes(sql, count, skip)

    def in_turn(self) -> tuple[Change | None, Change | None]:
        """What `undo` and what `redo` would reverse."""
        with self.database.transaction() as sql:
            turns = history.next_to_undo(sql), history.next_to_redo(sql)
            undo, redo = (history.changes(sql, 1, only=turn)[0] if turn else None for turn in turns)
            return undo, redo

    def version(self) -> int:
        """The id of the latest change. It rises with every undo too."""
        with self.database.transaction() as sql:
            return int(sql.execute("SELECT coalesce(max(id), 0) FROM changes").fetchone()[0])

    def counts(self, rejections: bool = False) -> dict[str, int]:
        """Lessons, or else rejections, for each category, in alphabetical order."""
        with self.database.transaction() as sql:
            query = f"SELECT category, count(*) FROM lessons WHERE category IS NOT NULL AND ({IS_REJECTION}) = ?"
            return dict(sql.execute(f"{query} GROUP BY 1 ORDER BY 1", (rejections,)))

    def lessons(self, category: str | None = None, rejections: bool = False) -> list[Lesson]:
        """Those in force, oldest first, with the rejections among them if wanted."""
        with self.database.transaction():
            found = self._select("1") if category is None else self._select("category = ?", self.spelling(category))
        return [lesson for lesson in found if rejections or not lesson.rejection]

    def lessons_of(self, categories: Iterable[str]) -> list[Lesson]:
        """The lessons and rejections of the given categories, which must exist, or of all if none is given."""
        with self.database.transaction():
            names = sorted({self.existing_name(name) for name in categories})
            return self._select(f"category IN ({', '.join('?' * len(names))})", *names) if names else self._select("1")

    def lessons_of_views(self, digests: Iterable[bytes]) -> list[Lesson]:
        with self.database.transaction():
            return [lesson for digest in dict.fromkeys(digests) for lesson in self._select("digest = ?", digest)]

    def lessons_of_objects(self, clouds: Sequence[ObjectCloud], also: Iterable[bytes] = ()) -> list[Lesson]:
        """The lessons and rejections of these views, and of every view that shares a uuid with one of them."""
        with self.database.transaction():
            found = self.lessons_of_views([*(cloud.digest for cloud in clouds), *also])
            for uuid in {cloud.uuid for cloud in clouds} | {lesson.object_uuid for lesson in found}:
                found += self._select("object_uuid = ?", uuid)
        return sorted(set(found))

    def spelling(self, typed: str) -> str:
        """The name of the category that this is a spelling of, or else the name that a new one would get."""
        with self.database.transaction() as sql:
            return Draft(sql, self.touched).spelling(typed)

    def existing_name(self, typed: str) -> str:
        with self.database.transaction() as sql:
            if (name := self.spelling(typed)) not in (known := history.names_in_force(sql)):
                raise no_such_category(name, known)
        return name

    def ranked_digests(self, category: str, rejections: bool = False, photos: bool = True) -> list[bytes]:
        """A category's distinct views, corrections first, in an order that depends on their content alone."""
        with self.database.transaction() as sql:
            query = (
                f"SELECT digest FROM lessons WHERE category = ? AND ({IS_REJECTION}) = ? AND (? OR source != 'photo') "
                "GROUP BY digest ORDER BY max(correction) DESC, digest"
            )
            return [digest for (digest,) in sql.execute(query, (category, rejections, photos))]

    def cloud(self, digest: bytes, uuid: str | None = None) -> ObjectCloud:
        with self.database.transaction() as sql:
            row = sql.execute("SELECT metric, arrays FROM clouds WHERE digest = ?", (digest,)).fetchone()
        try:
            cloud = ObjectCloud.unpacked(safetensors.numpy.load(row[1]), row[0], uuid)
            if cloud.digest == digest:
                return cloud
        except (SafetensorError, InputError, TypeError, KeyError):
            pass
        raise DamageError(f"{self.database.name} is damaged: the stored view {digest.hex()} cannot be read")

    def readable_cloud(self, digest: bytes, uuid: str | None = None) -> ObjectCloud | None:
        """None where the view is damaged."""
        try:
            return self.cloud(digest, uuid)
        except DamageError:
            return None

    def store_view(self, cloud: ObjectCloud) -> None:
        cloud.require_shape()
        arrays = safetensors.numpy.save({name: value.copy() for name, value in cloud.packed.items()})
        with self.database.transaction(write=True) as sql:
            sql.execute("INSERT OR REPLACE INTO clouds VALUES (?, ?, ?)", (cloud.digest, cloud.metric, arrays))

    def reply_to(self, request: str) -> dict[str, object] | None:
        """What `keep_reply` was given for this request, if it is among the latest."""
        with self.database.transaction() as sql:
            row = sql.execute("SELECT reply FROM replies WHERE request = ?", (request,)).fetchone()
        return json.loads(row[0]) if row else None

    def keep_reply(self, request: str, reply: dict[str, object]) -> None:
        with self.database.transaction(write=True) as sql:
            newest = sql.execute("INSERT INTO replies VALUES (?, ?)", (request, json.dumps(reply))).lastrowid
            sql.execute("DELETE FROM replies WHERE rowid <= ? - ?", (newest, KEPT_REPLIES))

    def close(self) -> None:
        self.database.close()

    def _name(self, kind: str, verb: str, clouds: list[ObjectCloud], category: str, also: Iterable[bytes]) -> Told:
        with self._draft() as draft:
            name = draft.spelling(category)
            draft.retract(lesson for lesson in self.lessons_of_objects(clouds, also) if _contradicts(lesson, name))
            for cloud in clouds:
                self._put(draft, cloud, State(name, kind == "correct", cloud.uuid, _source(cloud), history.now()))
            return draft.record(kind, f"{verb} '{name}'", name)

    def _put(self, draft: Draft, cloud: ObjectCloud, state: State, rejection: bool = False) -> None:
        self.store_view(cloud)
        draft.put(cloud.digest, state, rejection)

    def _reverse(self, kind: str, wanted: int | None) -> str:
        with self.database.transaction(write=True) as sql:
            change, categories = history.reverse(sql, kind, wanted)
            self.touched |= categories
            return change.description

    def _select(self, condition: str, *values: object) -> list[Lesson]:
        with self.database.transaction() as sql:
            # The plus keeps SQLite from scanning every lesson in force instead of using the condition's index.
            rows = sql.execute(
                f"SELECT id, category, digest, object_uuid, correction, time, source, {IS_REJECTION} FROM lessons "
                f"WHERE +category IS NOT NULL AND {condition} ORDER BY id",
                values,
            )
            return [Lesson._make((*row[:4], bool(row[4]), *row[5:7], bool(row[7]))) for row in rows]

    @contextmanager
    def _draft(self) -> Iterator[Draft]:
        with self.database.transaction(write=True) as sql:
            yield Draft(sql, self.touched)


def _contradicts(lesson: Lesson, name: str) -> bool:
    return (lesson.category == name) == lesson.rejection


def _source(cloud: ObjectCloud) -> str:
    return "photo" if cloud.is_photo else "camera" if cloud.origin is not None else "library"

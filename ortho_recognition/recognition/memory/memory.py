"""What the robot was shown and told. Every change is one action, which can be undone."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy
from safetensors import SafetensorError

from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError, StorageError, unknown_choice
from ortho_recognition.recognition.memory.database import Database


class Lesson(NamedTuple):
    """One view of one object, with its name."""

    id: int
    category: str
    digest: bytes
    object_uuid: str | None
    correction: bool
    time: str


class Memory:
    """Lessons in a file or, given None, in RAM. `touched` gathers the categories that this instance has changed."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.database = Database(None if path is None else Path(path).expanduser())
        self.touched: set[str] = set()

    def teach(self, clouds: Iterable[ObjectCloud], category: str) -> None:
        category = category_name(category)
        with self._action(f"teach {category!r}") as (sql, action):
            for cloud in clouds:
                self._insert(sql, action, category, cloud, correction=False)

    def correct(self, clouds: list[ObjectCloud], category: str) -> int:
        """Teach, and retract every other name that these objects were given. Returns how many lessons that was."""
        category, retracted = category_name(category), 0
        with self._action(f"correct to {category!r}") as (sql, action):
            for cloud in clouds:
                same_object = "category != ? AND (object_uuid = ? OR digest = ?)"
                retracted += self._retract(sql, action, same_object, category, cloud.uuid, cloud.digest)
                self._insert(sql, action, category, cloud, correction=True)
        return retracted

    def forget(self, category: str) -> int:
        """Retract a category's lessons, and return how many there were."""
        category = category_name(category)
        with self._action(f"forget {category!r}") as (sql, action):
            return self._retract_category(sql, action, category)

    def remove(self, lesson: int) -> None:
        with self._action(f"remove lesson {lesson}") as (sql, action):
            if not 0 < lesson < 2**63 or not self._retract(sql, action, "id = ?", lesson):
                raise InputError(f"there is no lesson {lesson}")

    def rename(self, category: str, new_name: str) -> int:
        """Move a category's lessons to another name, which may exist already. Returns how many moved."""
        category, new_name = category_name(category), category_name(new_name)
        with self._action(f"rename {category!r} to {new_name!r}") as (sql, action):
            moved = self._retract_category(sql, action, category)
            sql.execute(
                "INSERT INTO lessons (category, digest, object_uuid, correction, added_by) "
                "SELECT ?, digest, object_uuid, correction, retracted_by FROM lessons WHERE retracted_by = ?",
                (new_name, action),
            )
            self.touched.add(new_name)
            return moved

    def merge(self, other: "Memory", revive: bool = False) -> int:
        """Copy in those of the other's lessons that this memory lacks, and return how many that was.

        One that was corrected, renamed or forgotten here stays out, unless `revive` is set.
        """
        with self.database.transaction() as sql:
            known = set(
                sql.execute("SELECT category, digest FROM lessons WHERE retracted_by IS NULL OR NOT ?", (revive,))
            )
        new = [lesson for lesson in other.lessons() if (lesson.category, lesson.digest) not in known]
        if new:
            self.copy_from(other, new)
        return len(new)

    def copy_from(self, other: "Memory", lessons: list[Lesson]) -> None:
        """With their cached features, which saves encoding them again."""
        with self._action(f"add {len(lessons)} lessons") as (sql, action), other.database.transaction() as theirs:
            for lesson in lessons:
                self._insert(
                    sql, action, lesson.category, other.cloud(lesson.digest, lesson.object_uuid), lesson.correction
                )
                cached = theirs.execute("SELECT * FROM cache WHERE digest = ?", (lesson.digest,))
                sql.executemany("INSERT OR IGNORE INTO cache VALUES (?, ?, ?, ?)", cached)

    def undo(self) -> str:
        """Take back the latest action that still stands, and return its description."""
        with self.database.transaction(write=True) as sql:
            latest = sql.execute("SELECT id, description FROM actions ORDER BY id DESC LIMIT 1").fetchone()
            if latest is None:
                raise InputError("there is nothing to undo")
            action = latest[:1]
            removed = sql.execute(
                "DELETE FROM lessons WHERE added_by = ? RETURNING category, digest", action
            ).fetchall()
            restored = sql.execute(
                "UPDATE lessons SET retracted_by = NULL WHERE retracted_by = ? RETURNING category, digest", action
            ).fetchall()
            orphaned = "digest = :d AND NOT EXISTS (SELECT 1 FROM lessons WHERE digest = :d)"
            for table in ("clouds", "cache"):
                sql.executemany(f"DELETE FROM {table} WHERE {orphaned}", ({"d": digest} for _, digest in removed))
            sql.execute("DELETE FROM actions WHERE id = ?", action)
            self.touched.update(category for category, _ in removed + restored)
            return str(latest[1])

    def version(self) -> int:
        """Rises with every action and every undo, across restarts."""
        with self.database.transaction() as sql:
            ever = sql.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'actions'").fetchone()[0]
            standing = sql.execute("SELECT count(*) FROM actions").fetchone()[0]
        return int(ever + (ever - standing))

    def counts(self) -> dict[str, int]:
        """Lessons for each category, in alphabetical order."""
        with self.database.transaction() as sql:
            return dict(
                sql.execute("SELECT category, count(*) FROM lessons WHERE retracted_by IS NULL GROUP BY 1 ORDER BY 1")
            )

    def lessons(self, category: str | None = None) -> list[Lesson]:
        """Those in force, oldest first."""
        condition, values = ("", ()) if category is None else ("AND category = ?", (category_name(category),))
        with self.database.transaction() as sql:
            rows = sql.execute(
                "SELECT lessons.id, category, digest, object_uuid, correction, time FROM lessons "
                f"JOIN actions ON actions.id = added_by WHERE retracted_by IS NULL {condition} ORDER BY 1",
                values,
            )
            return [Lesson._make((*row[:4], bool(row[4]), row[5])) for row in rows]

    def lessons_of(self, categories: Iterable[str]) -> list[Lesson]:
        """Those of the given categories, which must exist, or of all if none is given."""
        names, known = sorted({category_name(name) for name in categories}), self.counts()
        for name in set(names) - set(known):
            raise unknown_choice("category", name, list(known)[:50])
        return [lesson for name in names for lesson in self.lessons(name)] if names else self.lessons()

    def ranked_digests(self, category: str) -> list[bytes]:
        """A category's distinct clouds, corrections first, in an order that depends on their content alone."""
        with self.database.transaction() as sql:
            query = (
                "SELECT digest FROM lessons WHERE retracted_by IS NULL AND category = ? "
                "GROUP BY digest ORDER BY max(correction) DESC, digest"
            )
            return [digest for (digest,) in sql.execute(query, (category,))]

    def cloud(self, digest: bytes, uuid: str | None = None) -> ObjectCloud:
        with self.database.transaction() as sql:
            row = sql.execute("SELECT metric, arrays FROM clouds WHERE digest = ?", (digest,)).fetchone()
        try:
            cloud = ObjectCloud.unpacked(safetensors.numpy.load(row[1]), row[0], uuid)
            if cloud.digest == digest:
                return cloud
        except (SafetensorError, InputError, TypeError, KeyError):
            pass
        raise StorageError(f"{self.database.name} is damaged: the stored view {digest.hex()} cannot be read")

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _action(self, description: str) -> Iterator[tuple[sqlite3.Connection, int]]:
        with self.database.transaction(write=True) as sql:
            yield sql, sql.execute("INSERT INTO actions (description) VALUES (?)", (description,)).lastrowid or 0

    def _insert(
        self, sql: sqlite3.Connection, action: int, category: str, cloud: ObjectCloud, correction: bool
    ) -> None:
        cloud.require_shape()
        arrays = safetensors.numpy.save({name: value.copy() for name, value in cloud.packed.items()})
        sql.execute("INSERT OR REPLACE INTO clouds VALUES (?, ?, ?)", (cloud.digest, cloud.metric, arrays))
        sql.execute(
            "INSERT INTO lessons (category, digest, object_uuid, correction, added_by) VALUES (?, ?, ?, ?, ?)",
            (category, cloud.digest, cloud.uuid, correction, action),
        )
        self.touched.add(category)

    def _retract(self, sql: sqlite3.Connection, action: int, condition: str, *values: object) -> int:
        # The plus keeps SQLite from scanning every lesson in force instead of using the condition's index.
        query = f"UPDATE lessons SET retracted_by = ? WHERE +retracted_by IS NULL AND {condition} RETURNING category"
        categories = [category for (category,) in sql.execute(query, (action, *values)).fetchall()]
        self.touched.update(categories)
        return len(categories)

    def _retract_category(self, sql: sqlite3.Connection, action: int, category: str) -> int:
        retracted = self._retract(sql, action, "category = ?", category)
        if not retracted:
            raise unknown_choice("category", category, list(self.counts())[:50])
        return retracted
